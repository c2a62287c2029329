// Users' text enters the page only as text nodes. The server counts code points, where JavaScript counts UTF-16 units.

const MOST_ANSWERS = 3;
const LEAST_CONFIDENCE = 0.05; // of an answer after the first
const MOST_SKIPPED = 100;
const byId = (id) => document.getElementById(id);
const form = byId("asking");
const selections = new WeakMap(); // for each passage, its selected [start, end]
let latest = 0; // the newest question's number, so that a slow reply to an earlier one is dropped

async function send(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Is bidaf serve still running?");
  });
  if (response.status === 413) throw new Error("The text is too long. Save it as a file, and serve its folder.");
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function say(where, text, failed = false) {
  where.textContent = text;
  where.classList.toggle("failed", failed);
}

function confidenceOf(answer) {
  return `confidence ${Math.round(100 * answer.confidence)}%${answer.calibrated ? "" : ", not calibrated"}`;
}

function markedText(passage, answers, className) {
  const characters = [...passage.text];
  const nodes = [];
  let done = 0;
  for (const answer of answers.toSorted((a, b) => a.start - b.start)) {
    nodes.push(characters.slice(done, answer.start - passage.offset).join(""), element("mark", answer.text, className));
    done = answer.end - passage.offset;
  }
  return [...nodes, characters.slice(done).join("")];
}

function card(question, passage, answers, closest) {
  const article = byId("card").content.firstElementChild.cloneNode(true);
  const part = (name) => article.querySelector(`.${name}`);
  for (const answer of answers) {
    const item = part("answers").appendChild(element("li", ""));
    item.append(element("strong", answer.text), " ", element("small", confidenceOf(answer)));
  }
  const { page, line } = answers[0] ?? passage;
  const place = page ? `page ${page}` : line && `line ${line}`;
  say(part("source"), [passage.file, place, passage.heading].filter(Boolean).join(" · "));

  const text = part("passage");
  const draw = () => text.replaceChildren(...markedText(passage, closest ? [closest] : answers, closest && "closest"));
  draw();
  text.addEventListener("beforeinput", (event) => event.preventDefault());
  text.addEventListener("input", draw); // an input method's text cannot be refused

  async function correct(start, end) {
    try {
      const reply = await send("corrections", { question, context: passage.text, start, end, file: passage.file });
      const answer = end ? `“${[...passage.text].slice(start, end).join("").trim()}”` : "“no answer”";
      say(part("saved"), `Saved ${answer}. ${reply.file} now holds ${reply.saved}.`);
    } catch (error) {
      say(part("saved"), `Not saved: ${error.message}`, true);
    }
  }
  part("selected").addEventListener("click", () => correct(...selections.get(text)));
  part("none").addEventListener("click", () => correct(0, 0));
  return article;
}

function show(question, answers) {
  const [best] = answers;
  let cards;
  if (best.text) {
    const likely = answers.filter((answer) => answer === best || answer.confidence >= LEAST_CONFIDENCE);
    const groups = Map.groupBy(likely, ({ source }) => `${source.file}:${source.offset}`);
    cards = [...groups.values()].map((group) => card(question, group[0].source, group));
    say(byId("verdict"), `Answer: ${best.text}`);
  } else {
    const passages = best.closest_passages;
    const holdsClosest = ({ file, offset, text }) =>
      best.closest?.file === file && offset <= best.closest.start && best.closest.end <= offset + [...text].length;
    cards = passages.map((passage) => card(question, passage, [], holdsClosest(passage) ? best.closest : undefined));
    const closest = passages[0]?.file ? " These passages come closest." : "";
    const why = passages.length ? ` (${confidenceOf(best)})` : ": no passage shares a word with the question";
    say(byId("verdict"), `No answer${why}.${closest}`);
  }
  byId("passages").replaceChildren(...cards);
  for (const text of document.querySelectorAll(".passage")) {
    text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - text.clientHeight / 2;
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const number = ++latest;
  const question = byId("question").value;
  const context = byId("pasting").hidden ? undefined : byId("text").value;
  byId("passages").replaceChildren();
  if (context?.trim() === "") return say(byId("verdict"), "Paste a text first.", true);
  say(byId("verdict"), "Reading…");
  try {
    const answers = await send("ask", { question, context, k: MOST_ANSWERS });
    if (number === latest) show(question, answers);
  } catch (error) {
    if (number === latest) say(byId("verdict"), error.message, true);
  }
});

// A selection is remembered, because the tap or the Tab that reaches the button clears it.
function rememberSelection() {
  const selection = getSelection();
  if (!selection.rangeCount) return;
  const range = selection.getRangeAt(0);
  const text = [...document.querySelectorAll(".passage")].find((each) => each.contains(range.commonAncestorContainer));
  if (!text) return;
  const before = new Range();
  before.setStart(text, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const start = [...before.toString()].length;
  selections.set(text, [start, start + [...range.toString()].length]);
  text.parentElement.querySelector(".selected").disabled = !range.toString().trim();
}
// selectionchange can come too late for a quick key.
for (const name of ["selectionchange", "keydown", "pointerdown"]) document.addEventListener(name, rememberSelection);

const showSource = () => (byId("pasting").hidden = form.elements.source.value === "folder");
byId("sources").addEventListener("change", showSource);

const { folders, skipped } = await send("about");
if (folders.length) {
  byId("folder").textContent = folders.join(", ");
  byId("sources").hidden = false;
  form.elements.source.value = "folder";
  showSource();
}
const faults = Object.entries(skipped).map(([file, reason]) => `${file}: ${reason}`);
byId("skipped").hidden = !faults.length;
byId("skipped").firstElementChild.textContent = `Files that are not read, or not in full: ${faults.length}`;
byId("skipped").lastElementChild.append(...faults.slice(0, MOST_SKIPPED).map((fault) => element("li", fault)));
