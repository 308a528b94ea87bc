// Calls a library as the lines on descriptor 3 say, and answers on 4. The manual's guide to libraries
// describes the protocol.
"use strict";
const fs = require("fs");
const path = require("path");
const { createRequire } = require("module");
const { pathToFileURL } = require("url");
const { types } = require("util");

const MOST_ITEMS = 100000, DEEPEST = 100;
const { stringify, parse } = JSON;
const variables = new Map();
class Cannot extends Error {}

const unknown = (text) => ({ $: "unknown", text });
const plain = (name) => name.slice(0, 1) + name.slice(1).replaceAll("_", "").toLowerCase();

// `depth` is "all", "fields" to leave iterators unused, or "data" to leave objects closed too.
function encoded(value, depth, above = []) {
  if (value === undefined || value === null) return null;
  if (typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : { $: "int", text: String(value) };
  if (typeof value === "number") {
    if (!Number.isFinite(value)) return { $: "float", text: String(value) };
    return Math.abs(value) < 2 ** 53 ? value : encoded(BigInt(value));
  }
  if (typeof value === "symbol") return unknown("a symbol");
  if (types.isBoxedPrimitive(value)) return encoded(value.valueOf());
  if (types.isDate(value)) return { $: "date", text: Number.isNaN(value.getTime()) ? "invalid" : value.toISOString() };
  if (types.isUint8Array(value) || types.isArrayBuffer(value)) return { $: "bytes", hex: Buffer.from(value).toString("hex") };
  if (above.includes(value) || above.length > DEEPEST) return unknown("a value that holds itself, or is nested too deeply");
  const within = [...above, value], inner = (each) => encoded(each, depth, within);
  const isIterator = typeof value.next === "function" && Symbol.iterator in value;
  if (Array.isArray(value) || types.isTypedArray(value) || (isIterator && depth === "all")) {
    const items = [];
    for (const each of iterated(value)) if (items.push(inner(each)) > MOST_ITEMS) return unknown(`more than ${MOST_ITEMS} items`);
    return items;
  }
  if (types.isSet(value)) return { $: "set", items: [...value].map(inner) };
  const parent = Object.getPrototypeOf(value);
  if (types.isMap(value) || (!isIterator && (!parent || !Object.getPrototypeOf(parent)))) {
    const items = (types.isMap(value) ? [...value] : Object.entries(value)).map((pair) => pair.map(inner));
    return items.every(([key]) => typeof key === "string" && key !== "$") ? Object.fromEntries(items) : { $: "map", items };
  }
  const isClosed = depth === "data" || isIterator || typeof value === "function";
  const shown = (isClosed ? [] : fields(value)).map(([key, each]) => [key, inner(each)]);
  return { $: "object", class: String(value.constructor?.name), fields: Object.fromEntries(shown) };
}

// Holds what an iterator threw, which counts as the call's error.
class Late extends Error {}

function* iterated(value) {
  try {
    yield* value;
  } catch (error) {
    throw Object.assign(new Late(), { error });
  }
}

// A value that cannot be read must not pass for an error, which any other error would match.
function returned(result, depth) {
  try {
    return encoded(result, depth);
  } catch (thrown) {
    if (thrown instanceof Late) throw thrown.error;
    return unknown("a value that throws when it is read");
  }
}

function* lineage(value) {
  for (let each = Object(value); each && each !== Object.prototype; each = Object.getPrototypeOf(each)) yield each;
}

function fields(value) {
  const getters = [...lineage(value)].flatMap((each) => Object.entries(Object.getOwnPropertyDescriptors(each)).filter(([, own]) => own.get));
  return [...new Set([...Object.keys(value), ...getters.map(([key]) => key)])].flatMap((key) => {
    try {
      return key.startsWith("_") || typeof value[key] === "function" ? [] : [[key, value[key]]];
    } catch {
      return [];
    }
  });
}

function variable(name) {
  if (!variables.has(name)) throw new Cannot(`the call that sets \`${name}\` failed`);
  return variables.get(name);
}

const TAGS = {
  variable: (value) => variable(value.name),
  bytes: (value) => Buffer.from(value.hex, "hex"),
  int: (value) => BigInt(value.text),
  float: (value) => Number(value.text),
  decimal: (value) => Number(value.text),
  date: (value) => new Date(value.text),
  set: (value) => new Set(decoded(value.items)),
  map: (value) => new Map(decoded(value.items)),
};

function decoded(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(decoded);
  return "$" in value ? TAGS[value.$](value) : Object.fromEntries(Object.entries(value).map(([key, each]) => [key, decoded(each)]));
}

function member(holder, name) {
  if (holder !== null && holder !== undefined) {
    if (name in Object(holder)) return holder[name];
    const found = [...lineage(holder)].flatMap(Object.getOwnPropertyNames).find((each) => plain(each) === plain(name));
    if (found) return holder[found];
  }
  throw new Cannot(`there is no \`${name}\``);
}

// The folders of a package. Every one, so that a nearer copy does not draw the eye from the real one.
function folders(root, target) {
  if (target.startsWith("/")) return [target];
  const name = target.split("/").slice(0, target.startsWith("@") ? 2 : 1).join("/");
  const places = createRequire(`${root}/`).resolve.paths(target) || [];
  return places.map((each) => path.join(each, name)).filter((each) => fs.existsSync(each));
}

function mainFile(root, target) {
  const [folder] = folders(root, target);
  const chosen = (entry) => typeof entry === "string" ? entry
    : Object.entries(entry || {}).map(([key, each]) => /^(\.|node|import|default|\d+)$/.test(key) && chosen(each)).find(Boolean);
  try {
    return createRequire(`${root}/`).resolve(target);
  } catch (error) {
    // A package that is only an ES module, or a folder that has only `exports`.
    const manifest = `${folder}/package.json`, file = fs.existsSync(manifest) && chosen(parse(fs.readFileSync(manifest, "utf8") || "{}").exports);
    if (file) return path.join(folder, file);
    throw error;
  }
}

// A module that is itself a function goes by its own name, by its package's, and by `default`.
function exported(module, target) {
  const main = typeof module === "function" ? module : module?.default;
  const all = { ...(typeof main === "object" ? main : {}), ...module };
  if (typeof main !== "function") return { all: typeof main === "object" || types.isModuleNamespaceObject(module) ? all : module, names: Object.keys(all) };
  const own = path.basename(target).replace(/\.[cm]?js$/, "").replace(/\W/g, "_");
  const name = /^(default|exports|)$/.test(main.name) ? own : main.name;
  return { all: { [own]: main, [name]: main, default: main, ...all }, names: [...new Set([name, ...Object.keys(all)])] };
}

const isClass = (value) => /^class\b/.test(Function.prototype.toString.call(value))
  || (/^[A-Z]/.test(value.name) && Object.getOwnPropertyNames(value.prototype || {}).length > 1);

let library;
async function load(root, target) {
  try {
    const file = mainFile(root, target);
    let module;
    try {
      module = require(file);
    } catch (error) {
      if (!/^ERR_REQUIRE_/.test(error?.code) && !(error instanceof SyntaxError)) throw error;
      module = await import(pathToFileURL(file));
    }
    return { ...exported(module, target), file };
  } catch (error) {
    throw new Cannot(String(error?.message ?? error).split("\n")[0]);
  }
}

function where(root, target) {
  try {
    const file = mainFile(root, target);
    return path.isAbsolute(file) ? [file, ...folders(root, target)] : null;
  } catch {
    return folders(root, target);
  }
}

function listed() {
  const names = library.names.filter((name) => {
    const value = library.all[name];
    return typeof value === "function" && !/^(_|default$)/.test(name) && !(value.prototype instanceof Error);
  });
  return { exports: names, places: Object.fromEntries(names.map((name) => [name, [library.file, name]])) };
}

const camel = (name) => name.replace(/(?<=[^_])_([a-z])/g, (_, letter) => letter.toUpperCase());

async function called(request) {
  let holder, target, args;
  try {
    target = "on" in request ? variable(request.on) : library.all;
    for (const name of request.call.split(".")) if (name) [holder, target] = [target, member(target, name)];
    args = decoded(request.args || []);
    if (request.named) args.push(Object.fromEntries(Object.entries(request.named).map(([key, each]) => [camel(key), decoded(each)])));
  } finally {
    variables.delete(request.keep);
  }
  // What is a method in one language is a property in another.
  const isCall = request.args && (typeof target === "function" || args.length);
  if (isCall && typeof target !== "function") throw new Cannot("it is no function");
  const given = () => encoded(request.named ? [...args.slice(0, -1), ...Object.values(args.at(-1))] : args, "data");
  const before = args.some((each) => typeof each === "object") && stringify(given());
  let answer;
  try {
    let result = !isCall ? target : classes(target) ? new target(...args) : target.apply(holder, args);
    if (typeof result?.then === "function") result = await result;
    if (request.keep) variables.set(request.keep, result);
    else if (typeof result?.[Symbol.asyncIterator] === "function") result = await gathered(result);
    answer = { returns: returned(result, request.keep ? "fields" : "all") };
  } catch (error) {
    answer = { raises: String(error?.name ?? "Error"), message: String(error?.message ?? error) };
  }
  return before && stringify(given()) !== before ? { ...answer, arguments: given() } : answer;
}

const known = new WeakMap();
function classes(value) {
  if (!known.has(value)) known.set(value, isClass(value));
  return known.get(value);
}

async function gathered(source) {
  const items = [];
  for await (const each of source) if (items.push(each) > MOST_ITEMS) break;
  return items;
}

async function serve(root, target) {
  // What an earlier call left running must not end a later one.
  process.on("uncaughtException", () => {}).on("unhandledRejection", () => {});
  const chunk = Buffer.alloc(1 << 16);
  let rest = "";
  for (let size; (size = fs.readSync(3, chunk)); ) {
    const lines = (rest + chunk.latin1Slice(0, size)).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      const request = parse(line);
      let answer;
      try {
        if (!request.where) library ||= await load(root, target);
        answer = request.where ? { where: where(root, target) } : request.exports ? listed() : await called(request);
      } catch (error) {
        answer = { cannot: String(error?.message) };
      }
      const text = Buffer.from(`${stringify({ id: request.id, ...answer })}\n`);
      for (let sent = 0; sent < text.length; ) sent += fs.writeSync(4, text, sent);
    }
  }
  process.exit(0);
}

module.exports = { encoded, exported, isClass, mainFile };
if (require.main === module) {
  const [root, target] = process.argv.splice(2);
  serve(root.slice("--root=".length), target);
}
