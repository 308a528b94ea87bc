// What every probe needs: the plan that owed wrote, and the journal that owed reads.
"use strict";
const { appendFileSync, readFileSync } = require("fs");
const { join } = require("path");
const { inspect } = require("util");

// Taken now, because tests replace globals and clocks.
const { stringify } = JSON;
const plan = JSON.parse(readFileSync(join(__dirname, "plan.json"), "utf8"));
const JOINERS = [" > ", " › ", "::", " "];
const FLAKY = "it is flaky: it passed only on a retry";

// A test and the suites around it, outermost first and without the root.
const lineage = (test) => (test.parent ? [...lineage(test.parent), test] : []);

function write(kind, fields) {
  // For instrumented code, which says what test reached it.
  if (kind === "start") globalThis[Symbol.for("owed.test")] = fields.titles.join(" > ");
  // Half a surrogate pair is legal in a JavaScript string, but not in JSON that others read.
  const whole = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
  appendFileSync(join(__dirname, "journal.jsonl"), stringify({ kind, ...fields }, whole) + "\n");
}

function explain(error) {
  if (typeof error === "string") return error;
  if (typeof error?.message !== "string") return inspect(error);
  const stack = String(error.stack ?? "");
  const text = stack.includes(error.message) ? stack : `${error.message}\n${stack}`;
  return error.diff ? `${text}\n${error.diff}` : text;
}

// The same runs of whole segments as `sources.py` spells.
function spellings(file, titles) {
  const folders = file.split("/");
  const segments = [...folders, ...titles];
  const found = new Set();
  for (const joiner of JOINERS) {
    segments.forEach((name, first) => {
      found.add(name);
      for (let next = first + 1; next < segments.length; next++) {
        found.add((name += (next < folders.length ? "/" : joiner) + segments[next]));
      }
    });
  }
  return [...found];
}

function fits(pieces, name) {
  if (!name.startsWith(pieces[0])) return false;
  let at = pieces[0].length;
  for (const piece of pieces.slice(1, -1)) {
    at = name.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  const last = pieces[pieces.length - 1];
  return name.length - last.length >= at && name.endsWith(last);
}

// Tells whether any glob fits a name. Each is tried only where its rarest piece is found.
function matcher(selectors) {
  const globs = selectors.filter((glob) => glob.includes("*")).map((glob) => glob.split("*"));
  const [uses, byPiece] = [new Map(), new Map()];
  for (const piece of globs.flat()) uses.set(piece, piece ? (uses.get(piece) ?? 0) + 1 : Infinity);
  for (const pieces of globs) {
    const rarest = pieces.reduce((best, piece) => (uses.get(piece) < uses.get(best) ? piece : best));
    if (!byPiece.has(rarest)) byPiece.set(rarest, []);
    byPiece.get(rarest).push(pieces);
  }
  const sizes = new Set([...byPiece.keys()].map(({ length }) => length));
  return (name) => {
    for (const size of sizes) {
      for (let at = 0; at + size <= name.length; at++) {
        if (byPiece.get(name.slice(at, at + size))?.some((pieces) => fits(pieces, name))) return true;
      }
    }
    return false;
  };
}

// The part of the plan for one test file. A file that was not asked for runs nothing.
function planFor(file) {
  const { name = file, selectors = [], templates = [], settled = [] } = plan.files[file] ?? {};
  const plain = new Set(selectors);
  const [fitsGlob, fitsTable] = [matcher(selectors), matcher(templates)];
  const over = new Set(settled.map((titles) => stringify(titles)));
  return {
    selectors,
    searching: plan.searching,
    canaries: plan.canaries,
    isSettled: (titles) => over.has(stringify(titles)),
    spell: (titles) => spellings(name, titles),
    wants(titles, each) {
      const meant = (spelled) => plain.has(spelled) || fitsGlob(spelled) || (each && fitsTable(spelled));
      return !over.has(stringify(titles)) && spellings(name, titles).some(meant);
    },
  };
}

// The files to load even if the runner's own settings do not name them.
const plannedFiles = () => Object.keys(plan.files).filter((file) => plan.files[file].load);

module.exports = { FLAKY, explain, lineage, planFor, plannedFiles, write };
