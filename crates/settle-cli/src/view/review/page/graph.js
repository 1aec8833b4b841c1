"use strict";

// The graph of causes: each cause, then the blocks that it changes, then those that follow from them.

const MOST_NODES = 150;
const BOX = { height: 36, gapX: 44, gapY: 8, margin: 12, letter: 7, longest: 38 };
const SEVERITY = ["destroy", "replace", "forget", "add", "change", "read"];

function svgElement(name, attributes, text) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  if (text !== undefined) made.textContent = text;
  return made;
}

// The nodes in columns, each one further right than the nearest node that leads to it.
function graphColumns(causes, objects) {
  const nodes = new Map();
  for (const cause of causes) {
    const [label, tone] = [`${cause.number}. ${cause.title}`, cause.isDrift ? "drift" : "cause"];
    nodes.set(cause.number, { cause: cause.number, label, detail: cause.tally, tone, next: new Set() });
  }
  for (const { block, module, action } of objects) {
    if (!nodes.has(block)) {
      const label = module ? block.slice(module.length + 1) : block;
      nodes.set(block, { block, label, module, counts: new Map(), next: new Set() });
    }
    const { counts } = nodes.get(block);
    counts.set(action, (counts.get(action) ?? 0) + 1);
  }
  for (const { block, direct, follows } of objects) {
    for (const earlier of [...direct, ...follows]) nodes.get(earlier)?.next.add(nodes.get(block));
  }
  for (const node of nodes.values()) {
    if (!node.counts) continue;
    const actions = SEVERITY.filter((action) => node.counts.has(action));
    node.tone = actions[0];
    node.detail = actions.map((action) => `${node.counts.get(action)} to ${action}`).join(", ");
    if (node.module) node.detail += ` in ${node.module}`;
  }
  const [columns, seen] = [[], new Set()];
  let column = causes.slice(0, MOST_NODES / 3).map((cause) => nodes.get(cause.number));
  while (column.length > 0) {
    columns.push(column);
    column.forEach((node) => seen.add(node));
    const next = new Set(column.flatMap((node) => [...node.next]));
    column = [...next].filter((node) => !seen.has(node)).slice(0, MOST_NODES - seen.size);
  }
  return { columns, leftOut: nodes.size - seen.size };
}

function placeColumns(columns) {
  let [x, height] = [BOX.margin, 0];
  for (const column of columns) {
    const letters = Math.min(BOX.longest, Math.max(...column.flatMap((it) => [it.label.length, it.detail.length])));
    const width = letters * BOX.letter + 18;
    let y = BOX.margin;
    for (const node of column) {
      Object.assign(node, { x, y: Math.max(y, node.wantedY ?? 0), width });
      y = node.y + BOX.height + BOX.gapY;
      // A cause leaves room for its blocks, so that each stands level with the first of its own.
      const own = [...node.next].filter((later) => later.wantedY === undefined);
      own.forEach((later) => (later.wantedY = node.y));
      if (node.cause) y = Math.max(y, node.y + Math.min(own.length, 8) * (BOX.height + BOX.gapY));
      height = Math.max(height, node.y + BOX.height + BOX.margin);
    }
    x += width + BOX.gapX;
  }
  return { width: x - BOX.gapX + BOX.margin, height };
}

function graphEdge(from, to) {
  const [x1, y1, y2] = [from.x + from.width, from.y + BOX.height / 2, to.y + BOX.height / 2];
  const isOnward = to.x > from.x;
  const x2 = isOnward ? to.x : to.x + to.width;
  const [pull, tip] = isOnward ? [-BOX.gapX / 2, -5] : [BOX.gapX / 2, 5];
  const curve = `M${x1} ${y1}C${x1 + BOX.gapX / 2} ${y1} ${x2 + pull} ${y2} ${x2} ${y2}`;
  return svgElement("path", { d: `${curve}m${tip} -3L${x2} ${y2}l${tip} 3` });
}

function graphNode(node, choose) {
  const short = (text) => (text.length > BOX.longest ? `${text.slice(0, BOX.longest - 1)}…` : text);
  const name = `${node.block ?? node.label}: ${node.detail}`;
  const group = svgElement("g", { class: node.tone, role: "button", tabindex: 0, "aria-label": name });
  Object.assign(group.dataset, node.cause ? { cause: node.cause } : { block: node.block });
  group.append(
    svgElement("title", {}, name),
    svgElement("rect", { x: node.x, y: node.y, width: node.width, height: BOX.height, rx: 6 }),
    svgElement("text", { x: node.x + 9, y: node.y + 15 }, short(node.label)),
    svgElement("text", { x: node.x + 9, y: node.y + 29 }, short(node.detail)),
  );
  group.addEventListener("click", () => choose(node));
  group.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose(node);
  });
  return group;
}

// Returns how many nodes did not fit.
function drawGraph(container, causes, objects, choose) {
  const { columns, leftOut } = graphColumns(causes, objects);
  const nodes = columns.flat();
  const { width, height } = nodes.length > 0 ? placeColumns(columns) : { width: 0, height: 0 };
  const svg = svgElement("svg", { width, viewBox: `0 0 ${width} ${height}` });
  // It shrinks a little to fit, and scrolls beyond that.
  svg.style.minWidth = `${width * 0.78}px`;
  for (const from of nodes) {
    for (const to of from.next) if (to.x !== undefined) svg.append(graphEdge(from, to));
  }
  svg.append(...nodes.map((node) => graphNode(node, choose)));
  container.replaceChildren(svg);
  return leftOut;
}
