// The command line. Lines that are typed ahead wait their turn, so that they run in order.
const LONGEST_LINE = 65536;
const PATIENCE_MS = 12000; // a command line is killed after 8 s
const [field, help, note] = ["textarea", ".help", ".note"].map((name) => element.querySelector(name));
const history = [];
let waiting = [];
let recalled = 0;
let draft = "";
let timer;

function show(text) {
  field.value = text;
  field.rows = Math.min(8, text.split("\n").length);
}

function sendNext() {
  clearTimeout(timer);
  note.textContent = waiting.length ? `Running ${waiting[0].slice(0, 80)}` : "";
  if (!waiting.length) return;
  trigger("submit", { line: waiting[0] });
  timer = setTimeout(giveUp, PATIENCE_MS);
}

// Gradio says nothing of a request that never arrived.
function giveUp() {
  waiting = [];
  note.textContent = "The server did not answer. The up arrow brings your line back.";
}

function enter() {
  const line = field.value.trim();
  if (line.length > LONGEST_LINE) {
    note.textContent = `A command may have at most ${LONGEST_LINE} characters.`;
    return;
  }
  show("");
  help.hidden = line !== "help";
  if (line) recalled = history.push(line);
  if (line && help.hidden && waiting.push(line) === 1) sendNext();
}

function recall(offset) {
  if (recalled === history.length) draft = field.value;
  recalled = Math.max(0, Math.min(history.length, recalled + offset));
  show(history[recalled] ?? draft);
}

field.addEventListener("keydown", (event) => {
  const onFirstLine = !field.value.slice(0, field.selectionStart).includes("\n");
  const onLastLine = !field.value.slice(field.selectionEnd).includes("\n");
  const hasSelection = field.selectionStart < field.selectionEnd || String(getSelection());
  if (event.isComposing) return;
  if (event.key === "Enter" && !event.shiftKey) enter();
  else if (event.key === "ArrowUp" && onFirstLine) recall(-1);
  else if (event.key === "ArrowDown" && onLastLine) recall(1);
  else if (event.key === "c" && event.ctrlKey && !hasSelection) show("");
  else return;
  event.preventDefault();
});

field.addEventListener("input", () => show(field.value));

document.addEventListener("oncall:answered", () => {
  waiting.shift();
  sendNext();
  const isPlaying = !document.querySelector("#debrief .grade");
  if (isPlaying && document.activeElement === field) element.scrollIntoView({ block: "nearest" });
});

document.addEventListener("oncall:paged", () => {
  waiting = [];
  sendNext();
  // On a phone, the keyboard would cover the page.
  if (matchMedia("(pointer: fine)").matches) field.focus({ preventScroll: true });
});

element.closest("#terminal").addEventListener("click", () => {
  if (!String(getSelection())) field.focus({ preventScroll: true });
});
