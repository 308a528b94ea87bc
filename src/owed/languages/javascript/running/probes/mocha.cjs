// Given to mocha's `--require`. Loads the files one at a time, and takes the place of the reporter.
"use strict";
const { readFileSync, realpathSync } = require("fs");
const { relative } = require("path");
const { HIDDEN, checkAssertions, checkTest } = require("./canary.cjs");
const { FLAKY, explain, lineage, planFor, plannedFiles, write } = require("./journal.cjs");

const CANARY = "owed: this test must fail";
const DEFINES_TESTS = /(?<![\w.$])(it|test|specify|describe|suite)(\.\w+)*\s*\(/;
const titles = (test) => lineage(test).map(({ title }) => String(title));
const place = (test) => ({ file: test.file, titles: titles(test) });
const testsIn = (suite) => [...suite.tests, ...suite.suites.flatMap(testsIn)];
const failure = (error) => (error?.code === "ERR_MOCHA_TIMEOUT" ? ["broken", "timeout"] : ["failed"]);

// From the mocha that is running, which need not be the one that the project would import.
function internal(name) {
  const path = new RegExp(`/mocha/lib/${name}\\.c?js$`);
  return require.cache[Object.keys(require.cache).find((file) => path.test(file))].exports;
}

// All that the settings name, since any file may add root hooks. Then the other files that may hold a test.
function filesToLoad({ files, options }) {
  const named = new Set(files.map((file) => realpathSync(require.resolve(file))));
  const others = new Set(plannedFiles().map((file) => realpathSync(file)));
  const spec = [...others].filter((file) => !named.has(file)).map((file) => relative(".", file));
  const found = internal("cli/collect-files")({ ignore: [], ...options, spec, file: [__filename] });
  return [...new Set([...files, ...(found.files ?? found)])].filter((file) => file !== __filename);
}

const Mocha = internal("mocha");
const { loadFilesAsync } = Mocha.prototype;
Mocha.prototype.loadFilesAsync = async function (...rest) {
  const [plans, { exit }] = [new Map(), process];
  const exitFails = (process.exit = (status) => {
    throw new Error(`process.exit(${status ?? ""}) was called while the file loaded`);
  });
  const files = filesToLoad(this);
  for (const file of files) {
    const plan = planFor(file);
    write("load", { file });
    try {
      this.files = [file];
      await loadFilesAsync.apply(this, rest);
      if (plan.canaries) defineCanary();
      plans.set(file, plan);
      write("idle", { file });
    } catch (error) {
      if (!DEFINES_TESTS.test(readFileSync(require.resolve(file), "utf8"))) {
        // It may be set-up that every test needs.
        write("idle", { file });
        process.exit = exit;
        throw error;
      }
      write("done", { file, error: explain(error) });
      // A `describe` that threw is still open, and would take in the next file's tests.
      this.ui(this.options.ui);
    }
  }
  if (process.exit === exitFails) process.exit = exit;
  this.files = files;
  this.reporter(function (runner) {
    this.done = listen(runner, plans);
  });
};

// mocha would drop these errors, and exit with status 0.
for (const name of ["runGlobalSetup", "runGlobalTeardown"]) {
  const run = Mocha.prototype[name];
  Mocha.prototype[name] = function (...rest) {
    return run.apply(this, rest).catch((error) => {
      console.error(explain(error));
      process.exit(1);
    });
  };
}

function defineCanary() {
  try {
    (globalThis.it ?? globalThis.test)(CANARY, () => {
      throw new Error("no");
    });
  } catch {}
}

// Returns what mocha calls last, after the global teardown.
function listen(runner, plans) {
  const root = runner.suite;
  const [chosen, waiting, called, threw] = [new Set(), new Set(), new Set(), new Set()];
  const original = (test) => test.retriedTest() ?? test;
  let defined, current;

  function report(test, outcome, reason, error, cause) {
    const fields = { ...place(test), outcome, reason, cause, error: error && explain(error) };
    if (waiting.delete(original(test))) write("result", { ...fields, seconds: (test.duration ?? 0) / 1000 });
    else if (error) write("suite", fields);
  }

  function watch(test) {
    test.fn = new Proxy(test.fn, {
      apply(body, context, values) {
        called.add(test);
        try {
          const result = Reflect.apply(body, context, values);
          if (result instanceof Promise && !body.length) result.catch(() => threw.add(test));
          return result;
        } catch (error) {
          threw.add(test);
          // mocha ignores what a test throws after it has called `done`.
          if (test.isPassed()) report(test, "failed", "after `done()`", error);
          throw error;
        }
      },
    });
  }

  function keepChosen(suite) {
    suite.tests = suite.tests.filter((test) => chosen.has(test));
    suite.bail(false).suites.forEach(keepChosen);
  }

  const { filterOnly } = root;
  root.filterOnly = function () {
    defined = testsIn(root);
    return filterOnly.call(this);
  };

  runner.on("start", () => {
    const kept = new Set(testsIn(root));
    for (const test of (defined ??= [...kept])) {
      if (!plans.has(test.file) || test.title.includes(CANARY)) continue;
      write("seen", place(test));
      if (!plans.get(test.file).wants(titles(test))) continue;
      waiting.add(test);
      if (test.isPending()) report(test, "skipped", "marked pending");
      else if (!kept.has(test)) report(test, "skipped", "excluded by an `only`");
      else if (!runner.grepTotal({ eachTest: (visit) => visit(test) })) report(test, "skipped", "excluded by `grep`");
      else chosen.add(test);
    }
    chosen.forEach(watch);
    keepChosen(root);
  });

  // So that a hook which hangs or exits is blamed on its file.
  runner.on("suite", ({ parent, file }) => parent === root && write("load", { file }));
  runner.on("suite end", ({ parent, file }) => parent === root && write("idle", { file }));
  runner.on("test", (test) => waiting.has((current = original(test))) && write("start", place(test)));
  runner.on("pending", (test) => report(test, "skipped", "it was skipped by `this.skip()`"));
  runner.on("pass", (test) => {
    if (test.currentRetry()) report(test, "broken", FLAKY);
    else if (threw.has(test) || !called.has(test)) report(test, "broken", HIDDEN);
    else report(test, "passed");
  });
  runner.on("test end", (test) => report(test, "broken", "mocha gave it no result"));
  runner.on("fail", (failed, error) => {
    const [outcome, cause] = failure(error);
    if (failed.type === "test") return report(failed, outcome, "", error, cause);
    // mocha reports only the hook, and drops the rest of its suite. Tests whose own turn went well stand.
    const { parent } = failed;
    const isEach = [...parent.getHooks("beforeEach"), ...parent.getHooks("afterEach")].includes(failed);
    for (const test of chosen) {
      const isBelow = parent === root || lineage(test).includes(parent);
      if (isBelow && (!isEach || test === current || waiting.has(test))) {
        report(test, outcome, `in the ${failed.originalTitle ?? failed.title}`, error, cause);
      }
    }
  });

  return async (failures, finish) => {
    for (const test of waiting) report(test, "broken", "mocha stopped before it ran this test");
    const ran = new Set([...chosen].map(({ file }) => file));
    for (const file of ran) checkAssertions(file, globalThis.expect);
    for (const { file, title, fn } of defined ?? []) {
      if (ran.has(file) && title.includes(CANARY)) await checkTest(file, fn);
    }
    for (const file of plans.keys()) write("done", { file });
    write("end", {});
    finish(failures);
  };
}
