// The report as trees, what the user has chosen, and what all views share.
// Users' names reach the page only as text nodes and canvas text.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const report = data.report;
const unit = report.basis === "samples" ? "samples" : "cycles";

const WHY_PARTS = ["busy", "stall", "wait", "barrier", "idle", "end"];
const PALETTE = [
  0x8ab8f0, 0xf5b267, 0x8fd19e, 0xf29b9b, 0xc3a6ec, 0xe8d66b, 0x7fd3d3, 0xf0a6d2, 0xb9d470, 0xd9ac8c, 0xa3abf0, 0x9fd6f5,
];
const NEUTRAL = 0xc5ccd6;
const INK = "#14181f";
const FONT = "12px system-ui, sans-serif";

const numberFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const grouped = (number) => numberFormat.format(number);
const percent = (fraction) => `${(fraction * 100).toFixed(1)}%`;
const counted = (count, one, many = `${one}s`) => `${grouped(count)} ${count === 1 ? one : many}`;
const realTime = (ns) => (ns >= 1e6 ? `${grouped(ns / 1e6)} ms` : ns >= 1e3 ? `${grouped(ns / 1e3)} µs` : `${grouped(ns)} ns`);
const css = (rgb) => `#${rgb.toString(16).padStart(6, "0")}`;
const themeColor = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function swatch(color) {
  const made = element("span", "swatch");
  made.style.background = color;
  return made;
}

// Colours go to names in order of appearance, so that neighbours differ and a name looks the same in every view.
const colors = new Map();
function colorOf(name) {
  if (!colors.has(name)) colors.set(name, PALETTE[colors.size % PALETTE.length]);
  return colors.get(name);
}

function makeScope(row, name, parent) {
  const isNeutral = !parent || row.kind === "unattributed";
  const scope = {
    row, name, parent,
    depth: parent ? parent.depth + 1 : 0,
    total: row[`total_${unit}`],
    own: row[`self_${unit}`],
    color: isNeutral ? NEUTRAL : colorOf(name),
    children: new Map(),
    points: [],
  };
  parent?.children.set(name, scope);
  return scope;
}

// The root of each kernel's tree, by name. The rows list each scope before its children.
const kernels = new Map(report.kernels.map((it) => [it.name, { ...makeScope(it.root, it.name, null), facts: it }]));
const scopeAt = (kernel, path) => path.reduce((scope, name) => scope?.children.get(name), kernels.get(kernel));
for (const row of report.scopes) {
  if (row.path.length > 0) makeScope(row, row.path.at(-1), scopeAt(row.kernel, row.path.slice(0, -1)));
}
for (const point of report.points) scopeAt(point.kernel, point.path).points.push(point);

// A scope and all above it, outermost first. Timeline labels have the same links.
function ancestry(scope) {
  const all = [];
  for (let above = scope; above; above = above.parent) all.push(above);
  return all.reverse();
}

function pathText(scope) {
  return scope.parent ? ancestry(scope).slice(1).map((above) => above.name).join(" › ") : scope.name;
}

// Visits a tree in preorder without recursion, because scopes can be thousands deep. `visit` returns the children to go on with.
function walk(root, visit) {
  for (const pending = [root]; pending.length > 0; ) {
    const children = visit(pending.pop());
    for (let index = children.length - 1; index >= 0; index--) pending.push(children[index]);
  }
}

function whyParts(why) {
  const stall = Object.values(why.stall).reduce((sum, part) => sum + part, 0);
  const parts = WHY_PARTS.map((name) => ({ name, amount: name === "stall" ? stall : why[name] }));
  return { parts, total: Math.max(1, parts.reduce((sum, part) => sum + part.amount, 0)) };
}

// What the user has chosen. Every view follows it.
const state = { kernel: null, selected: null, search: "" };
const listeners = [];
function choose(changes) {
  const before = { ...state };
  Object.assign(state, changes);
  state.kernel = state.selected ? ancestry(state.selected)[0] : null;
  for (const listener of listeners) listener(before);
}

const matchesSearch = (name) => name.toLowerCase().includes(state.search);

function showTip(event, lines) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", "", line)));
  const [right, below] = [event.clientX + 14, event.clientY + 16];
  tip.style.left = `${clamp(right, 0, document.documentElement.clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${below + tip.offsetHeight > innerHeight ? event.clientY - tip.offsetHeight - 8 : below}px`;
}

// A canvas that shows one window of a tall picture, so that drawing costs the same however tall that is.
class Surface {
  constructor(scroller, draw) {
    this.scroller = scroller;
    [this.canvas, this.spacer] = scroller.children;
    this.context = this.canvas.getContext("2d");
    this.draw = draw;
    this.fullHeight = 0;
    scroller.addEventListener("scroll", () => this.redraw());
    scroller.addEventListener("pointerleave", (event) => showTip(event, null));
    new ResizeObserver(() => this.redraw()).observe(scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  setHeight(fullHeight) {
    this.fullHeight = fullHeight;
    this.layOut();
  }

  layOut() {
    this.height = Math.min(this.fullHeight, Math.floor(parseFloat(getComputedStyle(this.scroller).maxHeight)));
    this.canvas.style.height = `${this.height}px`;
    this.spacer.style.height = `${this.fullHeight - this.height}px`;
    this.width = this.scroller.clientWidth;
    this.canvas.style.width = `${this.width}px`;
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.drawNow();
    });
  }

  drawNow() {
    this.layOut();
    if (this.width === 0 || this.height === 0) return;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = FONT;
    this.context.textBaseline = "middle";
    this.draw(this.context, this.scroller.scrollTop);
  }

  // Writes as much of a text as fits.
  label(text, x, y, room) {
    if (room < 16) return;
    let shown = text.slice(0, Math.ceil(room / 3));
    const width = this.context.measureText(shown).width;
    if (width > room || shown.length < text.length) {
      shown = `${shown.slice(0, Math.floor((shown.length * Math.min(room - 12, width)) / width))}…`;
    }
    if (shown.length > 3 || shown === text) this.context.fillText(shown, x, y, room);
  }
}
