// jest's `testRunner`: the project's own jest-circus, with a listener.
"use strict";
const { dirname } = require("path");
const { HIDDEN, checkAssertions, checkTest } = require("./canary.cjs");
const { FLAKY, explain, lineage, planFor, write } = require("./journal.cjs");

function findCircus(...starts) {
  let paths = starts;
  // A strict package manager shows each package only to the one that depends on it.
  for (const name of ["jest", "jest-cli", "jest-config"]) {
    try {
      paths = [dirname(require.resolve(`${name}/package.json`, { paths })), ...paths];
    } catch {}
  }
  const circus = require(require.resolve("jest-circus/runner", { paths }));
  return circus.default ?? circus;
}

const titles = (block) => lineage(block).map(({ name }) => String(name));
const testsIn = (block) => block.children.flatMap((child) => (child.children ? testsIn(child) : [child]));

function explainFailure(failure) {
  const [error, origin] = Array.isArray(failure) ? failure : [failure];
  return error?.stack || !origin?.stack ? explain(error) : `${explain(error)}\n${origin.stack}`;
}

function listener(file, environment, threw) {
  const plan = planFor(file);
  const [wanted, fromTable] = [new Set(), new Set()];
  const isEach = (test) => lineage(test).some((block) => fromTable.has(block));
  const place = (test) => ({ file, titles: titles(test), each: isEach(test) });
  const result = (test, outcome, reason, error, cause) =>
    write("result", { ...place(test), outcome, reason, cause, error, seconds: (test.duration ?? 0) / 1000 });
  const inTable = (event) => /jest-each/.test(event.asyncError?.stack?.split("\n").slice(0, 6).join());

  function finish(test) {
    const error = test.errors.map(explainFailure).join("\n");
    if (/Exceeded timeout of/.test(error)) return result(test, "broken", "", error, "timeout");
    if (error) return result(test, "failed", "", error);
    if (test.failing) return result(test, "skipped", "expected to fail");
    if (test.invocations > 1) return result(test, "broken", FLAKY);
    if (threw.has(test)) return result(test, "broken", HIDDEN);
    result(test, "passed");
  }

  // Defined as the project's tests are, and taken out again so that no hook or count meets it.
  let canaries;
  function defineCanaries(block, title) {
    canaries = [];
    for (const define of [environment.global.test, environment.global.it]) {
      const count = block.children.length;
      try {
        define(title, () => {
          throw new Error("no");
        });
      } catch {}
      for (const found of block.children.splice(count)) {
        canaries.push(found.fn);
        if (block.tests?.includes(found)) block.tests.pop();
      }
    }
  }

  return ({ name, test, ...event }, state) => {
    const block = state.currentDescribeBlock;
    if (name === "start_describe_definition" && inTable(event)) fromTable.add(block);
    if (name === "add_test" && inTable(event)) fromTable.add(block.children[block.children.length - 1]);
    if (name === "run_start") {
      for (const found of testsIn(state.rootDescribeBlock)) {
        if (plan.wants(titles(found), isEach(found))) wanted.add(found);
        else found.mode = "skip";
        write("seen", place(found));
      }
    }
    if (name === "add_test" && plan.canaries && !canaries) defineCanaries(block, event.testName);
    if (name === "run_finish" && wanted.size) {
      checkAssertions(file, environment.global.expect);
      return Promise.all((canaries ?? []).map((run) => checkTest(file, run)));
    }
    if (!wanted.has(test)) return;
    if (name === "test_start") write("start", place(test));
    if (name === "test_start") environment.global[Symbol.for("owed.test")] = titles(test).join(" > ");
    if (name === "test_retry") write("retry", place(test));
    if (name === "test_done") finish(test);
    if (name === "test_todo") result(test, "skipped", "marked todo");
    if (name === "test_skip") {
      const excluded = state.hasFocusedTests && !lineage(test).some(({ mode }) => mode === "skip");
      result(test, "skipped", excluded ? "excluded by an `only` in its file" : "skipped");
    }
  };
}

module.exports = function (globalConfig, config, environment, runtime, file, ...rest) {
  write("load", { file });
  const threw = new WeakSet();
  const [own, listen] = [environment.handleTestEvent?.bind(environment), listener(file, environment, threw)];
  environment.handleTestEvent = (event, state) => {
    if (event.name === "test_fn_failure") threw.add(event.test);
    const pending = own?.(event, state);
    // The project's environment may still change a result.
    if (pending?.then && event.name === "test_done") return pending.then(() => listen(event, state));
    const checking = listen(event, state);
    return checking?.then ? checking.then(() => pending) : pending;
  };
  const circus = findCircus(dirname(require.main?.filename ?? file), config.rootDir);
  return circus(globalConfig, config, environment, runtime, file, ...rest);
};
