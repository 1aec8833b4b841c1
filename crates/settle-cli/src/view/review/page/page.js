
// The lists and their filters. What comes from the plan is only ever set as `textContent`.

const PAGE_SIZE = 200;
const ACTIONS = [...SEVERITY, "import", "move", "keep", "drift"];
const byId = (id) => document.getElementById(id);
const plan = JSON.parse(byId("plan").textContent);
const view = { block: "", matching: [], shown: 0 };

function element(name, className, ...children) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...children);
  return made;
}

function diffElement(lines) {
  const tones = { "+": "add", "-": "destroy", "~": "change" };
  const made = element("pre", "");
  for (const line of lines) made.append(element("span", tones[line.trimStart()[0]] ?? "keep", `${line}\n`));
  return made;
}

function causeCard(cause) {
  const title = element("button", "title", `${cause.number}. ${cause.title}`);
  title.dataset.cause = cause.number;
  title.addEventListener("click", () => choose({ cause: cause.number }));
  const lines = diffElement([...cause.alternatives, ...cause.differences]);
  return element("div", `card ${cause.isDrift ? "drift" : "cause"}`, title, lines, element("p", "quiet", cause.tally));
}

function objectRow(object) {
  const numbers = object.causes.slice(0, 8).join(", ") + (object.causes.length > 8 ? ", …" : "");
  const summary = element(
    "summary",
    "",
    element("span", `badge ${object.action}`, object.action),
    element("span", "address", object.address),
    element("span", "quiet", numbers && `${object.causes.length > 1 ? "causes" : "cause"} ${numbers}`),
  );
  const row = element("details", "", summary);
  const fill = () => {
    for (const number of object.causes) row.append(element("p", "quiet", `${number}. ${plan.causes[number - 1].title}`));
    if (object.follows.length > 0) row.append(element("p", "quiet", `Follows ${object.follows.join(", ")}`));
    row.append(diffElement(object.diff.split("\n")));
  };
  summary.addEventListener("click", fill, { once: true });
  return row;
}

function showMore() {
  const rows = view.matching.slice(view.shown, view.shown + PAGE_SIZE).map(objectRow);
  byId("objects").append(...rows);
  view.shown += rows.length;
  byId("more").hidden = view.shown === view.matching.length;
  return rows;
}

function filterObjects() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [action, cause, module] = ["action", "cause", "module"].map((id) => byId(id).value);
  const isInModule = (object) => (module === "." ? !object.module : `${object.module}.`.startsWith(`${module}.`));
  view.matching = plan.objects.filter(
    (object) =>
      (!action || object.action === action) &&
      (!cause || object.causes.includes(Number(cause))) &&
      (!module || isInModule(object)) &&
      (!view.block || object.block === view.block) &&
      words.every((word) => (object.text ??= `${object.address}\n${object.diff}`.toLowerCase()).includes(word)),
  );
  view.shown = 0;
  byId("objects").replaceChildren();
  const rows = showMore();
  if (rows.length === 1) rows[0].firstChild.click();
  const within = view.block && `, in ${view.block}`;
  byId("count").textContent = `${view.matching.length} of ${plan.objects.length} objects${within}`;
  for (const button of document.querySelectorAll("[data-cause], [data-block]")) {
    button.setAttribute("aria-pressed", button.dataset.cause === cause || button.dataset.block === view.block);
  }
}

function showCause() {
  const chosen = Number(byId("cause").value);
  const causes = chosen ? [plan.causes[chosen - 1]] : plan.causes;
  const objects = plan.objects.filter((it) => (chosen ? it.causes.includes(chosen) : it.causes.length > 0));
  const leftOut = drawGraph(byId("graph"), causes, objects, choose);
  const advice = "Choose a cause or a block to see its objects.";
  byId("graph-note").textContent = leftOut > 0 ? `${leftOut} more causes and blocks do not fit. ${advice}` : advice;
  view.block = "";
  filterObjects();
}

// Choosing what is chosen already takes that back.
function choose({ cause, block }) {
  if (block) {
    view.block = view.block === block ? "" : block;
    filterObjects();
    return byId("objects").firstChild?.scrollIntoView({ block: "nearest" });
  }
  const wasInGraph = byId("graph").contains(document.activeElement);
  byId("cause").value = byId("cause").value === String(cause) ? "" : cause;
  showCause();
  if (wasInGraph) byId("graph").querySelector(`[data-cause="${cause}"]`)?.focus();
}

function showSummary() {
  document.title = byId("closing").textContent = plan.closing;
  byId("time").textContent = `Planned by settle at ${plan.time}`;
  byId("losses-heading").textContent = `Destroys and replacements (${plan.lossCount})`;
  for (const { action, addresses, reason } of plan.losses) {
    const badge = element("span", `badge ${action}`, action);
    byId("losses").append(element("li", "", badge, addresses, element("span", "quiet", reason)));
  }
  for (const cause of plan.causes) byId(cause.isDrift ? "drift" : "edits").append(causeCard(cause));
  for (const id of ["losses", "edits", "drift"]) byId(`${id}-section`).hidden = !byId(id).hasChildNodes();
  byId("overview").hidden = plan.causes.length === 0;
  byId("objects-section").hidden = plan.objects.length === 0;
  for (const { heading, count, lines } of plan.notes) {
    byId("notes").append(element("h2", "", `${heading} (${count})`), element("pre", "", lines.join("\n")));
  }
  if (plan.rest) byId("notes").append(element("h2", "", "Actions and outputs in full"), diffElement(plan.rest.split("\n")));
}

function setUpFilters() {
  const actions = new Set(plan.objects.map((object) => object.action));
  for (const action of ACTIONS.filter((it) => actions.has(it))) byId("action").append(new Option(action, action));
  for (const { number, title } of plan.causes) byId("cause").append(new Option(`${number}. ${title}`, number));
  for (const module of [...new Set(plan.objects.map((object) => object.module))].sort()) {
    byId("module").append(new Option(module || "the root module", module || "."));
  }
  for (const id of ["search", "action", "module"]) byId(id).addEventListener("input", filterObjects);
  byId("cause").addEventListener("input", showCause);
  byId("more").addEventListener("click", () => showMore()[0]?.firstChild.focus());
  byId("clear").addEventListener("click", () => {
    for (const id of ["search", "action", "cause", "module"]) byId(id).value = "";
    showCause();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
}

plan.objects = plan.objects.map((object) => ({ causes: [], direct: [], follows: [], ...object }));
plan.objects.sort((a, b) => ACTIONS.indexOf(a.action) - ACTIONS.indexOf(b.action));
showSummary();
setUpFilters();
showCause();
