// The viewer's state, its side panel and its controls.

const MOST_MATCHES = 50;
const state = { zoom: 1, showSizes: false };
const element = (id) => document.getElementById(id);

// The picture

function applyZoom() {
  const { left, width, height } = state.bounds;
  fill(element("picture"),
    { viewBox: `${left} 0 ${width} ${height}`, width: width * state.zoom, height: height * state.zoom }, []);
}

function trailOf(graph) {
  const crumb = html("a", { click: () => enter(graph) }, graph.owner ? `${graph.owner.name}: ${graph.name}` : state.title);
  return graph.owner ? [...trailOf(graph.owner.graph), crumb] : [crumb];
}

function redraw() {
  const { boxes, arrows } = boxesOf(state.graph, state.values, state.showSizes);
  state.bounds = layOut(boxes, arrows);
  state.boxes = new Map(boxes.map((box) => [box.item, box]));
  replace("picture", arrows.map(drawArrow), boxes.map(drawLabels), boxes.map((box) => drawBox(box, choose)));
  replace("trail", trailOf(state.graph));
  applyZoom();
}

function scrollToBox(box) {
  box?.element.scrollIntoView({ block: "center", inline: "center" });
}

function enter(graph) {
  if (!graph.wasEntered) openModules(graph);
  graph.wasEntered = true;
  state.graph = graph;
  redraw();
  scrollToBox(state.boxes.values().next().value);
}

// Brings a node into view, however it was hidden, and shows its details.
function reveal(node) {
  if (node.graph !== state.graph) enter(node.graph);
  if (node.kind === "size" && !node.severity) element("sizes").checked = state.showSizes = true;
  for (const module of modulesAround(node)) module.open = true;
  redraw();
  scrollToBox(state.boxes.get(node));
  choose(node);
}

function setOpen(module, open) {
  module.open = open;
  redraw();
  const first = module.nodes.find((node) => isShown(node, state.showSizes));
  scrollToBox(first && state.boxes.get(standIn(first, state.showSizes)));
}

function choose(item) {
  if (item.children) return setOpen(item, true);
  document.querySelector(".chosen")?.classList.remove("chosen");
  state.boxes.get(item)?.element.classList.add("chosen");
  replace("details", item.op ? describeNode(item) : describeValue(item.type ? item : state.values[item.value]));
}

// The panel

function section(title, lines) {
  return lines.length ? [html("h2", {}, title), lines] : [];
}

function nodeLink(name) {
  const node = state.byName.get(name);
  return node ? html("a", { click: () => reveal(node) }, name) : name;
}

function describeValue(value) {
  const { name, producer, type } = value;
  const title = producer ? html("a", { click: () => reveal(producer) }, name) : name;
  return html("p", {}, title, " ", html("code", {}, type));
}

function describeFinding({ node, message, severity }) {
  return html("p", { class: severity }, node && [nodeLink(node), "\n"], message.replaceAll("; ", "\n"));
}

function describeNode(node) {
  const values = (ids) => ids.filter((id) => id !== null).map((id) => describeValue(state.values[id]));
  const action = (click, words) => html("p", {}, html("a", { click }, words));
  return [
    html("h2", {}, node.op), html("p", {}, node.name), (node.findings ?? []).map(describeFinding),
    section("Subgraphs", node.graphs.map((graph) => action(() => enter(graph), graph.name))),
    section("Inputs", values([...node.inputs, ...node.captures])),
    section("Outputs", values(node.outputs)),
    section("Attributes", node.attributes.map(([name, text]) => html("p", {}, name, " ", html("code", {}, text)))),
    section("Modules", modulesAround(node).slice(1).map((m) => action(() => setOpen(m, false), `⊟ ${m.name}`))),
  ];
}

function describeCondition({ condition, when, node }) {
  return html("p", {}, html("code", {}, when ? `${condition} when ${when}` : condition), " for ", nodeLink(node));
}

function showReport(report) {
  const count = report.errors.length;
  const verdict = replace("verdict", count ? `${count} ${count === 1 ? "error" : "errors"}` : "OK");
  verdict.className = count ? "error" : "ok";
  replace("report", section("Errors", report.errors.map(describeFinding)),
    section("Warnings", report.warnings.map(describeFinding)),
    section("Requires", [...report.requires, ...report.requires_if].map(describeCondition)));
}

function search(query) {
  const fits = (text) => text.toLowerCase().includes(query.toLowerCase());
  const names = (node) => [node.name, node.op, node.scope,
    ...[...node.outputs, ...node.inputs.filter((id) => id !== null && !state.values[id].producer)]
      .map((id) => state.values[id]?.name ?? "")];
  state.matches = query ? state.nodes.filter((node) => names(node).some(fits)) : [];
  state.nextMatch = 0;
  const line = (node) => html("p", {}, html("a", { click: () => reveal(node) }, node.name), " ", html("code", {}, node.op));
  replace("matches", query && html("h2", {}, `${state.matches.length} found`), state.matches.slice(0, MOST_MATCHES).map(line));
}

// The controls

function zoomBy(factor) {
  const pane = element("pane"), old = state.zoom;
  state.zoom = Math.min(Math.max(old * factor, 0.05), 3);
  const centred = (scrolled, size) => ((scrolled + size / 2) * state.zoom) / old - size / 2;
  const place = [centred(pane.scrollLeft, pane.clientWidth), centred(pane.scrollTop, pane.clientHeight)];
  applyZoom();
  pane.scrollTo(...place);
}

function setAllOpen(open) {
  eachModule(state.graph.root, (module) => (module.open = open || !module.parent));
  enter(state.graph);
}

function listen() {
  const on = (id, handlers) => fill(element(id), handlers, []);
  on("search", {
    input: (event) => search(event.target.value),
    keydown: (event) => {
      if (event.key === "Enter" && state.matches?.length) reveal(state.matches[state.nextMatch++ % state.matches.length]);
    },
  });
  on("sizes", { change: (event) => { state.showSizes = event.target.checked; redraw(); } });
  on("expand", { click: () => setAllOpen(true) });
  on("collapse", { click: () => setAllOpen(false) });
  on("in", { click: () => zoomBy(1.25) });
  on("out", { click: () => zoomBy(0.8) });
  on("pane", {
    pointermove: (event) => {
      if (event.pointerType === "mouse" && event.buttons === 1) event.currentTarget.scrollBy(-event.movementX, -event.movementY);
    },
    wheel: (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      zoomBy(event.deltaY < 0 ? 1.1 : 1 / 1.1);
    },
  });
}

// A fault inside a subgraph colours the nodes that own it too.
function attachFindings(findings, severity) {
  for (const finding of findings) {
    finding.severity = severity;
    const node = state.byName.get(finding.node);
    if (node) (node.findings ??= []).push(finding);
    for (let around = node; around; around = around.graph.owner) around.severity ??= severity;
  }
}

function start({ title, values, graph, report }) {
  const nodes = link(graph, values);
  const byName = new Map([...nodes].reverse().map((node) => [node.name, node]));
  Object.assign(state, { title, values, nodes, byName });
  attachFindings(report.errors, "error");
  attachFindings(report.warnings, "warning");
  document.title = title;
  showReport(report);
  listen();
  enter(graph);
  const faulty = byName.get(report.errors[0]?.node);
  if (faulty) reveal(faulty);
}
