// Runs inside a test suite, and notes its outermost calls of a library's exported functions.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const { types } = require("util");
const { encoded, exported, isClass, mainFile } = require("./driver.cjs");

const { OWED_LIBRARY: target, OWED_ROOT: root, OWED_CALLS: log } = process.env;
const { appendFileSync } = fs;
const wrappers = new Map();
let isInside = false;

function quietly(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function noted(name, real) {
  function apply(_, self, args) {
    if (isInside) return Reflect.apply(real, self, args);
    isInside = true;
    // An argument that is left out is `undefined` too.
    const note = { call: name, args: quietly(() => encoded(args.slice(0, args.findLastIndex((each) => each !== undefined) + 1), "data")) };
    try {
      const result = Reflect.apply(real, self, args);
      note.returns = quietly(() => encoded(result, "data"));
      return result;
    } catch (error) {
      note.raises = String(error?.name);
      throw error;
    } finally {
      quietly(() => appendFileSync(log, `${JSON.stringify(note)}\n`));
      isInside = false;
    }
  }
  return new Proxy(real, { apply });
}

function learn(module) {
  const { all, names } = exported(module, target);
  for (const name of names) {
    const each = all[name];
    if (typeof each === "function" && !name.startsWith("_") && !isClass(each) && !wrappers.has(each)) wrappers.set(each, noted(name, each));
  }
}

const wrapped = (value) => wrappers.get(value) ?? value;

// A test may require a function from the file that defines it.
function withWrappers(module) {
  if (Object(module) !== module || types.isProxy(module)) return module;
  const fixed = Object.keys(module).filter((key) => wrappers.has(module[key]) && !Reflect.set(module, key, wrapped(module[key])));
  if (!fixed.length) return wrapped(module);
  // Compiled modules export through getters, which cannot be replaced.
  const copy = Object.fromEntries(Object.entries(module).map(([key, each]) => [key, wrapped(each)]));
  return Object.defineProperty(copy, "__esModule", { value: module.__esModule });
}

function watchRequire(main, folder) {
  const load = Module._load;
  let state = "waiting";
  Module._load = function (request, parent, ...rest) {
    const file = state !== "loading" && quietly(() => Module._resolveFilename(request, parent));
    const isOwn = file && file.startsWith(`${folder}/`) && !file.slice(folder.length).includes("/node_modules/");
    if (isOwn && state === "waiting") {
      state = "loading";
      quietly(() => learn(require(main)));
      state = "loaded";
    }
    const module = load.call(this, request, parent, ...rest);
    return isOwn ? (quietly(() => withWrappers(module)) ?? module) : module;
  };
}

// These two run in the loader's thread, so they take nothing from this file.
async function resolve(specifier, context, next) {
  const found = await next(specifier, context);
  const isOurs = context.parentURL?.startsWith("data:") || context.parentURL === `${MAIN}?owed`;
  return found.url === MAIN && !isOurs ? { ...found, url: `${MAIN}?owed` } : found;
}

async function load(url, context, next) {
  if (url !== `${MAIN}?owed`) return next(url, context);
  const names = Object.keys(await import(MAIN)).map((name) => JSON.stringify(name));
  const lines = names.map((name, at) => `const v${at} = wrapped(real[${name}]); export { v${at} as ${name} };`);
  const start = `import * as real from ${JSON.stringify(MAIN)}; const wrapped = globalThis[Symbol.for("owed.noting")](real);`;
  return { format: "module", shortCircuit: true, source: [start, ...lines].join("\n") };
}

function watchImport(main) {
  globalThis[Symbol.for("owed.noting")] = (module) => (learn(module), wrapped);
  const hooks = `const MAIN = ${JSON.stringify(pathToFileURL(main))}; export ${resolve}; export ${load}`;
  Module.register(`data:text/javascript,${encodeURIComponent(hooks)}`);
}

const main = quietly(() => mainFile(root, target));
if (main && require("worker_threads").isMainThread) {
  let folder = path.dirname(main);
  while (folder !== "/" && !fs.existsSync(`${folder}/package.json`)) folder = path.dirname(folder);
  const type = quietly(() => JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8")).type);
  if (main.endsWith(".mjs") || (type === "module" && !main.endsWith(".cjs"))) watchImport(main);
  else watchRequire(main, folder === "/" ? path.dirname(main) : folder);
}
