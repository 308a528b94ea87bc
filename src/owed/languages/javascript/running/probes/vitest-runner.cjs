// Adds a listener to the class that runs tests in a vitest worker.
"use strict";
const { HIDDEN, checkAssertions } = require("./canary.cjs");
const { FLAKY, explain, planFor, write } = require("./journal.cjs");

const lineage = (task) => (!task || task.filepath ? [] : [...lineage(task.suite), task]);
const titles = (task) => lineage(task).map(({ name }) => name);
const isEach = (task) => lineage(task).some(({ each }) => each);
const place = (task) => ({ file: task.file.filepath, titles: titles(task), each: isEach(task) });
const errorOf = ({ result }) => (result?.errors ?? []).map(explain).join("\n");

// The tests whose function was called and has not finished without an error.
const unfinished = new WeakSet();

function outcome(test) {
  const { state, retryCount, note } = test.result ?? {};
  if (state === "fail" && /^(Error: )?(Test|Hook) timed out in/.test(errorOf(test))) return ["broken", "", "timeout"];
  if (state === "fail") return ["failed"];
  if (lineage(test).some(({ mode }) => mode === "todo")) return ["skipped", "marked todo"];
  if (state !== "pass") return ["skipped", note ? `skipped: ${note}` : "skipped"];
  if (test.fails) return ["skipped", "expected to fail"];
  if (retryCount) return ["broken", FLAKY];
  return unfinished.has(test) ? ["broken", HIDDEN] : ["passed"];
}

module.exports = (Base) => {
  const waiting = new Set();
  const started = new Set();
  const tried = new WeakSet();
  const loaded = [];

  // A test that skips itself is not followed by `onAfterRunTask`, and would look like a hang.
  const reportSkips = () => [...started].filter(({ result }) => result?.state === "skip").forEach(report);

  function report(test) {
    started.delete(test);
    if (!waiting.delete(test)) return;
    const [verdict, reason, cause] = outcome(test);
    const [error, seconds] = [reason ? "" : errorOf(test), (test.result?.duration ?? 0) / 1000];
    write("result", { ...place(test), outcome: verdict, reason, cause, error, seconds });
  }

  // Says whether anything in the task is to run, so that an idle suite's hooks do not.
  function choose(task, plan) {
    let wanted;
    if (task.tasks) {
      wanted = task.tasks.filter((child) => choose(child, plan)).length > 0;
      if (!task.tasks.length && task.mode !== "run" && !task.filepath) {
        write("suite", { ...place(task), outcome: "skipped", reason: "skipped" });
      }
    } else {
      write("seen", place(task));
      wanted = plan.wants(titles(task), isEach(task));
      if (wanted) waiting.add(task);
    }
    if (!wanted) task.mode = "skip";
    return wanted;
  }

  return class extends Base {
    importFile(file, source) {
      if (source === "collect") {
        loaded.push(file);
        write("load", { file });
      }
      return super.importFile(file, source);
    }

    onBeforeRunSuite(suite) {
      reportSkips();
      if (suite.filepath && suite.result?.state !== "fail") choose(suite, planFor(suite.filepath));
      return super.onBeforeRunSuite?.(suite);
    }

    onBeforeRunTask(test) {
      reportSkips();
      if (waiting.has(test)) {
        started.add(test);
        write("start", place(test));
      }
      return super.onBeforeRunTask?.(test);
    }

    onBeforeTryTask(test, ...rest) {
      unfinished.add(test);
      tried.add(test.file);
      return super.onBeforeTryTask?.(test, ...rest);
    }

    // Not called after a test that threw, and called before the hooks that could rewrite its result.
    onAfterTryTask(test, ...rest) {
      if (test.result?.state !== "fail") unfinished.delete(test);
      return super.onAfterTryTask?.(test, ...rest);
    }

    async onAfterRunTask(test) {
      await super.onAfterRunTask?.(test);
      report(test);
    }

    async onAfterRunSuite(suite) {
      await super.onAfterRunSuite?.(suite);
      if (tried.has(suite)) checkAssertions(suite.filepath, globalThis.expect ?? globalThis[Symbol.for("expect-global")]);
      const error = errorOf(suite);
      if (error && !suite.filepath) write("suite", { ...place(suite), outcome: "failed", error });
    }

    async onAfterRunFiles(files) {
      [...waiting].forEach(report);
      await super.onAfterRunFiles?.(files);
      for (const file of loaded.splice(0)) write("idle", { file });
    }
  };
};
