"use strict";
const MOST_SHOWN = 500;
const WORST_FIRST = ["fail", "advisory", "pass", "unsupported"];
const [dialog, heading, filter, shown, list] =
  ["cases", "heading", "filter", "shown", "list"].map((id) => document.getElementById(id));
const data = JSON.parse(document.getElementById("data").textContent);
const names = [...document.querySelectorAll(".implementation")].map((cell) => cell.textContent);

// Strings become text nodes, so nothing from an adapter is ever parsed as markup.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function caseElement(index, column, isOpen) {
  const [kind, outcome, details] = data.reports[data.results[column][index]];
  const others = names.map((name, other) => `${name}: ${data.reports[data.results[other][index]][1]}`);
  const text = [details, `replay   hfile conform --run ${data.ids[index]} -- ADAPTER`, `all      ${others.join(", ")}`];
  const summary = element("summary", "", element("b", kind, outcome), element("code", "", data.ids[index]));
  return Object.assign(element("details", "", summary, element("pre", "", text.join("\n").trim())), { open: isOpen });
}

// The address holds the choice, so that a link can lead to one cell.
function show() {
  const choice = new URLSearchParams(location.hash.slice(1));
  const [row, column] = [choice.get("row"), Number(choice.get("column"))];
  if (!Object.hasOwn(data.rows, row) || !data.results[column]) return dialog.close();

  const report = (index) => data.reports[data.results[column][index]];
  const wanted = filter.value.toLowerCase();
  const cases = data.rows[row]
    .filter((index) => `${data.ids[index]} ${report(index).slice(1)}`.toLowerCase().includes(wanted))
    .sort((left, right) => WORST_FIRST.indexOf(report(left)[0]) - WORST_FIRST.indexOf(report(right)[0]));
  heading.textContent = `${names[column]}: ${row}`;
  shown.textContent = `${Math.min(cases.length, MOST_SHOWN)} of ${cases.length} cases, failures first`;
  list.replaceChildren(...cases.slice(0, MOST_SHOWN).map((index, place) => caseElement(index, column, place === 0)));
  if (!dialog.open) dialog.showModal();
}

addEventListener("hashchange", show);
filter.addEventListener("input", show);
dialog.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("close").addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => {
  filter.value = "";
  location.replace("#closed");
});
show();
