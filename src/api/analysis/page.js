"use strict";
// Names come from the model's file, so they reach the page only as text nodes.
const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const { operators, steps } = report;
const pageWidth = document.body.clientWidth;

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

const figure = (value) => String(Number(value.toPrecision(3)));
const duration = (s) => (s < 1e-3 ? `${figure(s * 1e6)} \u00b5s` : `${figure(s * 1e3)} ms`);
const size = (bytes) => (bytes < 1e6 ? `${figure(bytes / 1e3)} kB` : `${figure(bytes / 1e6)} MB`);
const percent = (share) => (share === null ? "" : `${(100 * share).toFixed(1)}%`);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const numbered = (op) => `${op.subgraph ? `${op.subgraph}:` : ""}${op.index} ${op.name}`;

steps.forEach((step, number) => Object.assign(step, { number, members: [], marks: [] }));
for (const op of operators) for (const number of op.steps) steps[number].members.push(op);
const slowest = largest(steps.map((step) => step.seconds)) || 1;
const heat = (seconds) => `hsl(${50 - (42 * seconds) / slowest} 95% ${95 - (33 * seconds) / slowest}%)`;
const backends = [...new Set(steps.map((step) => step.backend))];
const OUTLINES = ["#0969da", "#bf3989", "#1a7f37", "#8250df", "#1f2328"];
const outline = (name) => OUTLINES[backends.indexOf(name) % OUTLINES.length] ?? "#d0d7de";

function choose(chosen, heading = "") {
  for (const mark of document.querySelectorAll(".chosen")) mark.classList.remove("chosen");
  const lines = heading ? [heading] : [];
  for (const step of chosen) {
    for (const mark of step.marks) mark.classList.add("chosen");
    const members = step.members.map(numbered).join(", ");
    lines.push(`Step ${step.number} on ${step.backend}, ${duration(step.seconds)}: ${step.kernel}` +
      (members && ` (${members})`));
  }
  byId("details").textContent = lines.join("\n");
}

function reveal(step) {
  choose([step]);
  const pane = byId("graph").parentNode;
  const drawn = step.members.find((op) => op.y !== undefined);
  if (drawn) pane.scrollTop = drawn.y - pane.clientHeight / 2;
}

function writeHeading() {
  document.title = byId("title").textContent = report.title;
  byId("summary").textContent =
    `${duration(report.seconds)} a run: ${counted(operators.length, "operator")} ` +
    `in ${counted(steps.length, "step")}, ` +
    `on ${counted(report.threads, "thread")} with ${report.cpu_tier}. ` +
    `Each step's time is its median over ${counted(report.runs, "run")}.`;
  for (const seconds of [0, slowest / 2, slowest]) {
    add(byId("legend"), "span", { style: `background: ${heat(seconds)}` }, duration(seconds));
  }
  for (const name of backends) {
    const own = steps.filter((step) => step.backend === name);
    const share = own.reduce((sum, step) => sum + step.seconds, 0) / (report.seconds || 1);
    add(byId("legend"), "span", { style: `border-color: ${outline(name)}` }, `${name} ${percent(share)}`);
  }
}

// An operator stands one place after the last that it reads from. Those that only prepare
// constants are left out.
function layersOf(members) {
  const writers = new Map();
  const layers = [];
  for (const op of members) {
    op.sources = [...new Set(op.reads.map((tensor) => writers.get(tensor)).filter(Boolean))];
    if (op.backend === "none" && op.sources.length === 0) continue;
    op.depth = largest(op.sources.map((source) => source.depth + 1));
    (layers[op.depth] ??= []).push(op);
    for (const tensor of op.writes) writers.set(tensor, op);
  }
  return layers;
}

const BOX = { width: 78, height: 20, across: 92, down: 26, margin: 12 };

// Skips arch over what lies between. Where the graph wraps, an edge leaves at one side and comes
// back at the other, like a line of text.
function edge(from, to, width) {
  const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.x, to.y + BOX.height / 2];
  const arch = to.depth - from.depth > 1 ? BOX.down - 4 : 0;
  const curve = (a, b, c, d) => `M${a} ${b}C${a + 8} ${b - arch} ${c - 8} ${d - arch} ${c} ${d}`;
  return from.line === to.line ? curve(x1, y1, x2, y2) : curve(x1, y1, width, y1) + curve(0, y2, x2, y2);
}

function drawOperator(graph, op) {
  const own = op.steps.map((number) => steps[number]);
  const seconds = own.reduce((sum, step) => sum + step.seconds, 0);
  const box = add(graph, "rect", {
    x: op.x, y: op.y, width: BOX.width, height: BOX.height, rx: 4,
    fill: own.length ? heat(Math.min(seconds, slowest)) : "#fff", stroke: outline(op.backend),
  });
  const heading = `${numbered(op)} \u2192 ${op.output}${op.reason && `; refused by ${op.reason}`}`;
  add(box, "title", {}, heading);
  box.addEventListener("click", () => choose(own, heading));
  for (const step of own) step.marks.push(box);
  const label = op.name.length > 10 ? `${op.name.slice(0, 9)}\u2026` : op.name;
  add(graph, "text", { class: "operator", x: op.x + BOX.width / 2, y: op.y + 14 }, label);
}

function drawGraph() {
  const graph = byId("graph");
  const perLine = Math.max(3, Math.floor((pageWidth - 2 * BOX.margin) / BOX.across));
  const width = perLine * BOX.across + BOX.margin;
  const edges = add(graph, "path");
  const subgraphs = [];
  for (const op of operators) (subgraphs[op.subgraph] ??= []).push(op);
  const curves = [];
  let top = BOX.margin;
  subgraphs.forEach((members, subgraph) => {
    const layers = layersOf(members);
    if (subgraph > 0 && layers.length > 0) {
      add(graph, "text", { x: BOX.margin, y: top + 8 }, `Subgraph ${subgraph}`);
      top += BOX.down;
    }
    for (let first = 0; first < layers.length; first += perLine) {
      const line = layers.slice(first, first + perLine);
      line.forEach((layer, column) => layer.forEach((op, lane) => {
        Object.assign(op, { x: BOX.margin + column * BOX.across, y: top + lane * BOX.down, line });
        drawOperator(graph, op);
        for (const source of op.sources) curves.push(edge(source, op, width));
      }));
      top += largest(line.map((layer) => layer.length)) * BOX.down + BOX.margin;
    }
  });
  edges.setAttribute("d", curves.join(""));
  graph.setAttribute("width", width);
  graph.setAttribute("height", top);
}

function drawMemory() {
  const chart = byId("memory");
  const [left, height, width] = [56, 90, pageWidth];
  chart.setAttribute("width", width);
  chart.setAttribute("height", height + 16);
  const most = largest(steps.map((step) => step.live_bytes));
  const scale = (width - left) / (report.seconds || 1);
  let x = left;
  for (const step of steps) {
    const tall = Math.max(1, (height * step.live_bytes) / (most || 1));
    const bar = add(chart, "rect", {
      x, y: height - tall, width: step.seconds * scale, height: tall, fill: outline(step.backend),
    });
    add(bar, "title", {}, `Step ${step.number}: ${size(step.live_bytes)}`);
    bar.addEventListener("click", () => reveal(step));
    step.marks.push(bar);
    x += step.seconds * scale;
  }
  add(chart, "text", { x: left - 6, y: 10, "text-anchor": "end" }, size(most));
  add(chart, "text", { x: left - 6, y: height + 12, "text-anchor": "end" }, "0");
  add(chart, "text", { x: width, y: height + 12, "text-anchor": "end" }, duration(report.seconds));
}

// A column is its title, its value for a step, and for numbers how to show one.
const COLUMNS = [
  ["Step", (step) => step.number, String],
  ["Time", (step) => step.seconds, duration],
  ["Share", (step) => step.seconds / (report.seconds || 1), percent],
  ["Of peak", (step) => step.share_of_peak, percent],
  ["Memory", (step) => step.live_bytes, size],
  ["Backend", (step) => step.backend],
  ["Operators", (step) => step.members.map(numbered).join(", ")],
  ["Output", (step) => step.members.at(-1)?.output ?? ""],
  ["Kernel", (step) => step.kernel],
];

// A browser takes seconds to lay out thousands of rows.
const ROWS_AT_A_TIME = 500;
let rowsShown = ROWS_AT_A_TIME;
let sortedRows = [];

function showRows() {
  byId("rows").replaceChildren(...sortedRows.slice(0, rowsShown));
  byId("more").hidden = rowsShown >= steps.length;
  byId("more").textContent = `Show more than these ${rowsShown} of ${steps.length} steps`;
}

function sortBy(column) {
  const [, valueOf, show] = COLUMNS[column];
  const header = byId("head").children[column];
  const before = header.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : Boolean(show) && column > 0;
  for (const other of byId("head").children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const collator = new Intl.Collator("en", { numeric: true });
  const order = show ? (a, b) => a - b : collator.compare;
  const keyed = steps.map((step) => [valueOf(step), step.row]);
  keyed.sort(([a], [b]) => (descending ? order(b, a) : order(a, b)));
  sortedRows = keyed.map(([, row]) => row);
  showRows();
}

function fillTable() {
  COLUMNS.forEach(([title, , show], column) => {
    const header = add(byId("head"), "th", { class: show ? "number" : "" });
    add(header, "button", {}, title).addEventListener("click", () => sortBy(column));
  });
  for (const step of steps) {
    step.row = add(byId("rows"), "tr");
    step.row.addEventListener("click", () => reveal(step));
    step.marks.push(step.row);
    for (const [, valueOf, show] of COLUMNS) {
      const value = valueOf(step);
      add(step.row, "td", show ? { class: "number" } : { title: value }, show ? show(value) : value);
    }
  }
  byId("more").addEventListener("click", () => {
    rowsShown += ROWS_AT_A_TIME;
    showRows();
  });
  sortBy(1);
}

writeHeading();
drawGraph();
drawMemory();
fillTable();
