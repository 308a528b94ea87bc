// Reports how each file, and the run, ended.
"use strict";
const { explain, write } = require("./journal.cjs");

module.exports = class {
  onTestResult({ path }, { testExecError: error, failureMessage, testResults }) {
    const failed = testResults.filter(({ status }) => status === "failed");
    // jest can still fail a test after the listener has seen it pass.
    for (const { ancestorTitles, title, failureMessages } of failed) {
      const titles = [...ancestorTitles, title];
      write("suite", { file: path, titles, outcome: "failed", error: failureMessages.join("\n") });
    }
    const message = failureMessage?.replace(/^.*Test suite failed to run.*/m, "");
    write("done", { file: path, error: error && (message || explain(error)) });
  }

  onRunComplete(_, { runExecError }) {
    write("end", { error: runExecError && explain(runExecError) });
  }
};
