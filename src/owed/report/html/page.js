// Filters, keys and the theme. It only hides and unfolds what is already there, and never writes markup.
"use strict";

const controls = document.getElementById("controls");
const search = document.getElementById("search");
const theme = document.getElementById("theme");
const MOST_UNFOLDED = 50;

let tree;

// Contracts hold obligations and results, and obligations hold results. Each is found by its holders' words too.
function index(element, inherited) {
  const isResult = element.matches(".result");
  const parts = isResult ? [element] : [...element.querySelectorAll(":scope > .head, :scope > .facts > dl")];
  const text = `${inherited} ${parts.map(wordsOf).join(" ")}`;
  const facts = isResult ? null : element.querySelector(":scope > .facts");
  const children = isResult ? [] : [...element.querySelectorAll(":scope > .obligation, :scope > .result")];
  const name = isResult ? "" : parts.flatMap((part) => [...part.querySelectorAll(".name, code")]).map(wordsOf);
  return {
    element,
    isResult,
    text: facts ? `${text} ${wordsOf(facts)}` : text,
    sorts: (element.dataset.is ?? "").split(" "),
    wasOpen: element.open,
    children: children.map((child) => index(child, `${inherited} ${name.join(" ")}`)),
  };
}

function wordsOf(element) {
  return element.textContent.toLowerCase();
}

function filter() {
  tree ??= [...document.querySelectorAll(".contract")].map((contract) => index(contract, ""));
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const sort = controls.elements.show.value;
  const isFiltered = Boolean(sort || words.length);
  let shown = 0;
  let total = 0;
  let unfolded = 0;

  function visit(node) {
    const holdsMatch = node.children.map(visit).includes(true);
    const matches = (!sort || node.sorts.includes(sort)) && words.every((word) => node.text.includes(word));
    const isShown = matches || holdsMatch;
    if (node.element.hidden === isShown) node.element.hidden = !isShown;
    if (node.isResult) {
      total += 1;
      shown += isShown;
    } else if (node.wasOpen !== undefined) {
      node.element.open = isFiltered ? isShown && unfolded++ < MOST_UNFOLDED : node.wasOpen;
    }
    return isShown;
  }

  const isAnyShown = tree.map(visit).includes(true);
  const tally = isAnyShown ? `${shown.toLocaleString("en")} of ${total.toLocaleString("en")} results` : "Nothing matches";
  document.getElementById("shown").textContent = isFiltered ? tally : "";
}

function clear() {
  controls.reset();
  filter();
}

function move(step) {
  const rows = [...document.querySelectorAll(".obligation > summary, .result > summary")].filter(
    (row) => !row.closest("[hidden]") && !row.parentElement.parentElement.closest("details:not([open])"),
  );
  const here = document.activeElement.closest(".result, .obligation")?.firstElementChild;
  rows[Math.max(0, rows.indexOf(here) + step)]?.focus();
}

function reveal(anchor) {
  const target = document.getElementById(anchor);
  if (!target?.matches(".obligation")) return;
  if (target.closest("[hidden]")) clear();
  target.open = true;
  target.scrollIntoView();
  target.firstElementChild.focus();
}

function isDark() {
  const chosen = document.documentElement.dataset.theme;
  return chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}

function labelTheme() {
  theme.textContent = isDark() ? "Light" : "Dark";
}

controls.addEventListener("input", filter);
controls.addEventListener("submit", (event) => {
  event.preventDefault();
  move(1);
});
theme.addEventListener("click", () => {
  document.documentElement.dataset.theme = isDark() ? "light" : "dark";
  labelTheme();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", labelTheme);
document.addEventListener("click", (event) => {
  const link = event.target.closest(".graph a[href]");
  if (!link) return;
  event.preventDefault();
  reveal(link.getAttribute("href").slice(1));
});
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.key === "Escape") return clear();
  const action = { "/": () => search.focus(), j: () => move(1), k: () => move(-1) }[event.key];
  if (action && event.target !== search) {
    event.preventDefault();
    action();
  }
});

controls.hidden = theme.hidden = false;
labelTheme();
reveal(location.hash.slice(1));
