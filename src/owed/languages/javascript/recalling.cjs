// Added to a file of the project: notes the calls of a function, or makes them again with other arguments.
// `languages.protocol.Recall` describes the files. A declaration, so that it is there before the first line runs.
function owedCall(name, self, args, call) {
  const load = (id) => (process.getBuiltinModule ? process.getBuiltinModule(id) : require(id));
  const own = (globalThis[Symbol.for("owed.calls")] ||= { seen: {}, plan: JSON.parse(load("fs").readFileSync(FOLDER + "/plan", "utf8")) });
  const say = (fields) => load("fs").appendFileSync(FOLDER + "/calls", JSON.stringify(fields) + "\n");
  const places = FOLDER.slice(0, FOLDER.lastIndexOf("/"));
  const tag = (value) => Object.prototype.toString.call(value).slice(8, -1);
  const isPlain = (value) => tag(value) === "Object" && !Object.getPrototypeOf(Object.getPrototypeOf(value) || {});

  // Objects are opened unless `opens` is false, and iterators are used up only if it is true.
  function shown(value, depth, opens) {
    const inner = (each) => shown(each, depth - 1, opens);
    const fields = () => Object.fromEntries(Object.entries(value).slice(0, 60).map(([key, each]) => [key, inner(each)]));
    if (typeof value === "string") return value.includes(places) ? "" : Buffer.from(value.slice(0, 2000)).toString();
    if (value === null || typeof value === "boolean" || Math.abs(typeof value === "number" ? value : NaN) < 2 ** 63) return value;
    if (typeof value === "function") return { $: "function" };
    if (typeof value !== "object") return { $: typeof value, text: String(value) };
    if (depth && Array.isArray(value)) return value.slice(0, 60).map(inner);
    if (depth && isPlain(value) && !value.next) return fields();
    const kind = { $: value.constructor?.name || tag(value) };
    if (!depth || opens === false) return kind;
    if (value[Symbol.iterator] && (opens || !value.next)) {
      const items = [];
      for (const each of value) if (items.push(inner(each)) >= 60) break;
      return { ...kind, items };
    }
    return tag(value) === "Object" ? { ...fields(), ...kind } : { ...kind, text: String(value) };
  }

  function copied(value, copies) {
    if (copies.has(value)) return copies.get(value);
    if (tag(value) === "Date") return new Date(value);
    if (tag(value) === "Set") return new Set(copied([...value], copies));
    if (tag(value) === "Map") return new Map(copied([...value], copies));
    if (!Array.isArray(value) && tag(value) !== "Object") return value;
    const copy = Array.isArray(value) ? [] : Object.create(Object.getPrototypeOf(value));
    copies.set(value, copy);
    for (const [key, property] of Object.entries(Object.getOwnPropertyDescriptors(value))) {
      if ("value" in property) Object.assign(property, { value: copied(property.value, copies), writable: true });
      Object.defineProperty(copy, key, property);
    }
    return copy;
  }

  function run(key, number, edits) {
    const [receiver, ...given] = copied([self, [...args], {}], new Map());
    for (const [path, value] of edits) {
      const holder = path.slice(0, -1).reduce((whole, step) => whole[step], given), last = path.at(-1);
      holder[last] = value?.$take ? value.$take.map((at) => holder[last][at]) : value;
    }
    const finds = shown([...given, receiver], 5, null);
    const tell = (outcome) => say({ key, number, outcome: { ...outcome, finds } });
    const returned = (result) => ({ returns: shown(result, 5, true), leaves: shown([...given, receiver], 5, null) });
    const raised = (error) => error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? own.hangs++ : tell({ raises: error?.name || "Error" });
    function attempt() {
      const result = call.apply(receiver, given[0]);
      if (tag(result) === "Promise") result.then((value) => tell(returned(value))).catch(raised);
      else tell(returned(result));
    }
    try {
      load("vm").runInNewContext("attempt()", { attempt }, { timeout: 500 });
    } catch (error) {
      raised(error);
    }
  }

  const test = globalThis[Symbol.for("owed.test")], seen = (own.seen[name] ||= new Set());
  if (test && !own.isBusy && seen.size < 400) {
    own.isBusy = true;
    own.hangs = 0;
    try {
      const key = JSON.stringify([name, test, shown([[...args], {}], 5, false)]);
      if (!seen.has(key) && !own.plan) say({ key });
      for (const [number, edits] of Object.entries((!seen.has(key) && own.plan?.[key]) || {})) {
        if (own.hangs < 3) run(key, number, edits);
      }
      seen.add(key);
    } finally {
      own.isBusy = false;
    }
  }
  return call.apply(self, args);
}
