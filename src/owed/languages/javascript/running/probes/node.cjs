// Preloaded into each test file's process. node:test cannot select a test by its suite, and sends results
// late and through stdout, so this patches the tests themselves, which are async resources.
"use strict";
const isTestFile = process.env.NODE_TEST_CONTEXT && process.env.OWED_PROBE === __dirname;
if (isTestFile && require("worker_threads").isMainThread) watch(require("./journal.cjs"));

function watch({ explain, lineage, planFor, write }) {
  // The programs that a test starts are not test files.
  delete process.env.OWED_PROBE;
  const file = require("path").resolve(process.argv[1]);
  const plan = planFor(file);
  const { HIDDEN, checkAssertions } = require("./canary.cjs");
  const threw = new WeakSet();
  let hasRun = false;
  const [patched, passedOver, reported] = [new WeakSet(), new WeakSet(), new WeakSet()];
  const [errors, ending] = [[], []];
  let [finished, failures, uncaught] = [false, 0, undefined];

  const isSuite = (test) => test.constructor.name === "Suite";
  const isHook = (test) => test.constructor.name === "TestHook";
  const titles = (test) => lineage(test).map(({ name }) => String(name));
  const place = (test) => ({ file, titles: titles(test) });
  const unwrap = (error) => (error?.code === "ERR_TEST_FAILURE" && error.cause ? unwrap(error.cause) : error);

  // Subtests exist only once their parent runs.
  function mayHoldWanted(test) {
    const starts = plan.spell(titles(test)).filter((name) => name.endsWith(test.name));
    const prefixes = starts.flatMap((start) => [" > ", " › ", "::"].map((joiner) => start + joiner));
    const below = (selector) => prefixes.some((prefix) => selector.startsWith(prefix));
    if (plan.selectors.some(below)) return true;
    const source = String(test.fn);
    const context = /^[^(=]*?\(?\s*([\w$]+)\s*(?:[,)]|=>)/.exec(source)?.[1].replaceAll("$", "\\$");
    const nests = new RegExp(`\\b${context}\\.test\\(|[^.\\w](test|it|describe|suite)\\(`).test(source);
    const handsOn = context && source.split(new RegExp(`[(,]\\s*${context}\\s*[,)]`)).length > 2;
    if (plan.searching) return plan.selectors.length > 0 && (nests || handsOn);
    const named = (selector) => selector.includes("*") || source.includes(selector.split(/ [>›] |::/)[0]);
    return nests && plan.selectors.some(named);
  }

  function begin(test) {
    if (!test.parent || isHook(test) || isSuite(test)) return;
    const isSubtest = !lineage(test.parent).every(isSuite);
    const wanted = isSubtest || plan.wants(titles(test)) || mayHoldWanted(test);
    if (wanted && !plan.isSettled(titles(test))) {
      hasRun = true;
      return write("start", place(test));
    }
    passedOver.add(test);
    Object.assign(test, { fn() {}, plan: null, expectedAssertions: null, expectFailure: false });
    test.skip();
    write("seen", place(test));
  }

  function outcome(test) {
    if (lineage(test).some(({ isTodo }) => isTodo)) return ["skipped", "marked todo"];
    const failure = test.error?.failureType;
    if (failure === "testTimeoutFailure") return ["broken", "", "timeout"];
    if (test.error) return [["cancelledByParent", "testAborted"].includes(failure) ? "broken" : "failed"];
    if (test.skipped) return ["skipped", test.message ? `skipped: ${test.message}` : "skipped"];
    if (test.expectFailure) return ["skipped", "expected to fail"];
    if (test.fn === Function.prototype) return ["skipped", "it has no body"];
    if (threw.has(test)) return ["broken", HIDDEN];
    return test.passed === true ? ["passed"] : ["broken", "node:test gave it no result"];
  }

  function end(test) {
    if (isHook(test) || reported.has(test)) return;
    reported.add(test);
    if (test.error) failures++;
    if (!test.parent) {
      finished = true;
      if (test.error && test.error.failureType !== "subtestsFailed") errors.push(explain(unwrap(test.error)));
      return;
    }
    const [verdict, reason, cause] = outcome(test);
    const error = test.error ? explain(unwrap(test.error)) : "";
    if (!isSuite(test)) {
      const seconds = Number((test.endTime ?? 0n) - (test.startTime ?? test.endTime ?? 0n)) / 1e9;
      const opaque = verdict !== "passed" && test.error?.failureType !== "subtestsFailed";
      const result = { ...place(test), outcome: verdict, reason, cause, error, opaque, seconds };
      if (!passedOver.has(test)) write("result", result);
      // A parent that failed by itself, or skipped itself, overrules its subtests.
      if (opaque && test.subtests?.length) write("suite", result);
    } else if (test.skipped || (test.error && test.error.failureType !== "subtestsFailed")) {
      write("suite", { ...place(test), outcome: verdict, reason, error });
    }
  }

  function patch(prototype) {
    if (!prototype || patched.has(prototype)) return;
    patched.add(prototype);
    patch(Object.getPrototypeOf(prototype));
    if (!Object.hasOwn(prototype, "postRun") || !Object.hasOwn(prototype, "diagnostic")) return;
    const { run, postRun, diagnostic, fail } = prototype;
    prototype.fail = function (...rest) {
      threw.add(this);
      return fail.apply(this, rest);
    };
    prototype.run = function (...rest) {
      // A test's `postRun` starts the next test before it returns.
      ending.forEach(end);
      begin(this);
      return run.apply(this, rest);
    };
    prototype.postRun = function (...rest) {
      ending.push(this);
      const result = postRun.apply(this, rest);
      end(ending.pop());
      return result;
    };
    prototype.diagnostic = function (message) {
      // An error that comes after its test has ended is only reported this way.
      if (!this.parent && /^(Error|Warning): .*asynchronous activity/.test(message)) errors.push(message);
      return diagnostic.call(this, message);
    };
    hook.disable();
  }

  const hook = require("async_hooks").createHook({
    init: (_id, type, _trigger, resource) => type === "Test" && patch(Object.getPrototypeOf(resource)),
  });
  hook.enable();

  write("load", { file });
  if (process.execArgv.includes("--test-update-snapshots")) {
    write("done", { file, error: "its snapshots could not fail: remove `--test-update-snapshots`" });
    process.exit(1);
  }
  process.on("uncaughtExceptionMonitor", (error) => (uncaught ??= explain(error)));
  process.on("beforeExit", () => (finished = true));
  process.on("exit", (status) => {
    if (!finished) return uncaught && write("crash", { file, error: uncaught });
    if (status && !failures) errors.unshift(uncaught ?? errors[0] ?? `it exited with status ${status}`);
    if (hasRun) checkAssertions(file);
    write("done", { file, error: errors[0] });
  });
}
