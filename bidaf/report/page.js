"use strict";
// Lists the examples. Text enters the page only through `append` and `Option`, which never read it as markup.
const { passages, rows } = JSON.parse(document.getElementById("data").textContent);
const [form, list, more, matches] = ["filters", "list", "more", "matches"].map((id) => document.getElementById(id));
const filters = [...form.querySelectorAll("[data-filter]")];
const PAGE = 30;
const LONGEST_UNMARKED = 4000; // characters; a longer stretch shows only its ends
const MISTAKES = "any mistake";
let matching = [];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Offsets count code points, as Python does, so texts are spread into arrays before they are measured or cut.
function markedPassage(row) {
  const characters = [...passages[row.passage]];
  const spans = [...(row.golds ?? []).map((gold) => ["gold", ...gold]), ["predicted", ...row.prediction]]
    .filter(([, text, start]) => text && start !== null)
    .map(([kind, text, start]) => ({ kind, start, end: start + [...text].length }));
  const cuts = [...new Set([0, characters.length, ...spans.flatMap((span) => [span.start, span.end])])];
  cuts.sort((a, b) => a - b);
  const pieces = cuts.slice(1).flatMap((end, index) => {
    const start = cuts[index];
    const text = (from, to) => characters.slice(from, to).join("");
    const kinds = new Set(spans.filter((span) => span.start <= start && end <= span.end).map((span) => span.kind));
    if (kinds.size) return element("mark", [...kinds].join(" "), text(start, end));
    if (end - start <= LONGEST_UNMARKED) return text(start, end);
    const [from, to] = [start + LONGEST_UNMARKED / 4, end - LONGEST_UNMARKED / 4];
    const rest = element("button", "", `… ${(to - from).toLocaleString("en")} more characters …`);
    rest.onclick = () => rest.replaceWith(text(from, to));
    return [text(start, from), rest, text(to, end)];
  });
  return element("p", "passage", ...pieces);
}

function card(row) {
  const said = (name, text) => element("span", "", element("span", "note", `${name}: `), text || "(no answer)");
  const answers = [said("Prediction", row.prediction[0])];
  if (row.golds) answers.push(said("Gold", [...new Set(row.golds.map(([text]) => text))].join(" | ")));
  if (row.change && row.change !== "same") answers.push(said("The other run", row.other ?? "(missing)"));
  const facts = [row.outcome, row.golds && `F1 ${row.f1}`, `confidence ${row.confidence.toFixed(2)}`, row.change];
  return element(
    "article",
    "",
    element("h3", "", row.question),
    element("p", "note", [...facts, row.dataset, row.id].filter(Boolean).join(" · ")),
    element("p", "answers", ...answers),
    markedPassage(row),
  );
}

function showMore() {
  list.append(...matching.slice(list.children.length, list.children.length + PAGE).map(card));
  more.hidden = list.children.length === matching.length;
}

function passes(row, { name, value }) {
  if (name === "outcome" && value === MISTAKES) return row.outcome && !row.outcome.startsWith("right");
  return !value || row[name] === value;
}

function refresh() {
  const sought = form.elements.search.value.trim().toLowerCase();
  const holds = (text) => text.toLowerCase().includes(sought);
  const inPassage = passages.map(holds);
  const found = (row) => inPassage[row.passage] || [row.id, row.question, ...(row.golds ?? []).map(([t]) => t)].some(holds);
  matching = rows.filter((row) => filters.every((filter) => passes(row, filter)) && found(row));
  const order = Number(form.elements.order.value);
  if (order) matching.sort((a, b) => order * (a.confidence - b.confidence));
  matches.textContent = `${matching.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} questions.`;
  list.replaceChildren();
  showMore();
}

for (const filter of filters) {
  const values = [...new Set(rows.map((row) => row[filter.name]).filter(Boolean))].sort();
  filter.parentElement.hidden = !values.length;
  for (const value of filter.name === "outcome" ? [MISTAKES, ...values] : values) filter.add(new Option(value, value));
}
for (const link of document.querySelectorAll("a[data-field]")) {
  link.onclick = () => {
    form.reset();
    filters.find((filter) => filter.name === link.dataset.field).value = link.dataset.value;
    refresh();
  };
}
form.oninput = refresh;
form.onsubmit = (event) => event.preventDefault();
more.onclick = showMore;
refresh();
