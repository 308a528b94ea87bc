// Puts the listener into each project's workers, and reports how each file, and the run, ended.
import { existsSync, realpathSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const { explain, write } = createRequire(import.meta.url)("./journal.cjs");
const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

// The path of the class that runs tests. Later versions export it from the index.
function stockRunner(vitest) {
  const dist = vitest.distPath ?? dirname(realpathSync(process.argv[1])) + "/dist";
  return ["runners.js", "index.js"].map((name) => join(dist, name)).find(existsSync);
}

const runnerSource = (base) => `import * as base from ${JSON.stringify(pathToFileURL(base).href)};
import listen from "./vitest-runner.cjs";
export default listen(base.default ?? base.VitestTestRunner ?? base.TestRunner);`;

export default class {
  onInit(vitest) {
    // Whatever `update` says, in the settings or the command.
    for (const { config } of [vitest, ...vitest.projects]) config.snapshotOptions.updateSnapshot = "none";
    vitest.projects.forEach(({ config }, index) => {
      const runner = beside(`vitest-runner-${index}.mjs`);
      writeFileSync(runner, runnerSource(config.runner ?? stockRunner(vitest)));
      config.runner = runner;
    });
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map(({ task }) => task), errors);
  }

  onFinished(files = [], errors = []) {
    if (this.ended) return;
    this.ended = true;
    for (const { filepath: file, result } of files) {
      const own = errors.filter((error) => error?.VITEST_TEST_PATH === file);
      const error = [...(result?.errors ?? []), ...own].find((e) => !/^No test (suite )?found/.test(e.message));
      const isOver = ["pass", "fail", "skip", "todo"].includes(result?.state);
      if (isOver) write("done", { file, error: error && explain(error) });
    }
    const stray = errors.find((error) => !files.some(({ filepath }) => filepath === error?.VITEST_TEST_PATH));
    write("end", { error: stray === undefined ? "" : explain(stray) });
  }
}
