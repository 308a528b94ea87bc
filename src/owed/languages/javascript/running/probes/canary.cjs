// Assertions that must fail. If one does not, no pass in its file counts.
"use strict";
const assert = require("assert");
const { write } = require("./journal.cjs");

const HIDDEN = "it threw an error, yet was reported as passed: look for a hook that hides failures";
const idle = () => {};
const ASSERTS = {
  ok: [false],
  equal: [1, 2],
  strictEqual: [1, 2],
  notEqual: [1, 1],
  notStrictEqual: [1, 1],
  deepEqual: [[1], [2]],
  deepStrictEqual: [[1], [2]],
  match: ["a", /b/],
  throws: [idle, Error],
  fail: [],
};
const MATCHERS = {
  toBe: [1, 2],
  toEqual: [1, 2],
  toStrictEqual: [1, 2],
  toBeCloseTo: [1, 2],
  toBeGreaterThan: [1, 2],
  toBeLessThan: [2, 1],
  toBeTruthy: [0],
  toBeFalsy: [1],
  toBeNull: [1],
  toContain: ["a", "b"],
  toMatch: ["a", "b"],
  toMatchObject: [{ a: 1 }, { a: 2 }],
  toHaveLength: ["a", 2],
  toThrow: [idle],
};

function passes(attempt) {
  try {
    attempt();
    return true;
  } catch {
    return false;
  }
}

function deadAssertion(expect) {
  for (const [name, values] of Object.entries(ASSERTS)) {
    if ([assert, assert.strict].some((api) => passes(() => api[name](...values, "no")))) return `assert.${name}`;
  }
  // A project may have another library's `expect`, which throws for want of these matchers.
  for (const [name, [actual, ...expected]] of Object.entries(MATCHERS)) {
    if (passes(() => expect(actual)[name](...expected))) return `expect().${name}`;
  }
}

// For the end of a file, when no test counts its assertions any more.
function checkAssertions(file, expect) {
  const name = deadAssertion(expect);
  const reason = `\`${name}\` accepts what is false: remove what patches it`;
  if (name) write("suite", { file, titles: [], outcome: "broken", reason });
}

// The function that the project's `test` made of a body that must fail.
async function checkTest(file, run) {
  const ending = new Promise((resolve, reject) => {
    const done = Object.assign((error) => (error ? reject(error) : resolve()), { fail: reject });
    if (run.length) Promise.resolve(run.call({}, done)).catch(reject);
    else resolve(run.call({}));
  });
  const survived = await ending.then(() => true, () => false);
  const reason = "a test that must fail did not: remove what wraps or replaces `test`";
  if (survived) write("suite", { file, titles: [], outcome: "broken", reason });
}

module.exports = { HIDDEN, checkAssertions, checkTest };
