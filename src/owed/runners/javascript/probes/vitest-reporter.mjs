// Puts the listener into each project's workers, and tells how each file, and the run, ended.
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const { explain, write } = createRequire(import.meta.url)("./journal.cjs");
const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

function runnerSource(own, version) {
  const [major, minor] = version.split(".").map(Number);
  const stock =
    major * 100 + minor >= 401 ? '{ TestRunner as Base } from "vitest"' : '{ VitestTestRunner as Base } from "vitest/runners"';
  return `import ${own ? `Base from ${JSON.stringify(own)}` : stock};
    import { createRequire } from "node:module";
    const listener = ${JSON.stringify(beside("vitest-runner.cjs"))};
    export default createRequire(listener)(listener)(Base);`;
}

export default class {
  onInit(vitest) {
    vitest.projects.forEach(({ config }, index) => {
      const runner = beside(`vitest-runner-${index}.mjs`);
      writeFileSync(runner, runnerSource(config.runner, vitest.version ?? "0.0"));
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
      if (["pass", "fail", "skip", "todo"].includes(result?.state)) write("done", { file, error: error && explain(error) });
    }
    const stray = errors.find((error) => !files.some(({ filepath }) => filepath === error?.VITEST_TEST_PATH));
    write("end", { error: stray === undefined ? "" : explain(stray) });
  }
}
