// From a graph of the model to the boxes and arrows that stand for it.

// The most boxes that a graph opens with, unless it has no modules to collapse.
const FIRST_BOXES = 120;

// Gives each node its graph and its module, and each value its producer. Returns all the nodes.
function link(graph, values, owner = null, all = []) {
  graph.owner = owner;
  graph.root = { name: "", children: new Map(), nodes: [], open: true };
  for (const node of graph.nodes) {
    node.graph = graph;
    node.module = node.scope.split(".").filter(Boolean).reduce(childModule, graph.root);
    for (const module of modulesAround(node)) module.nodes.push(node);
    for (const id of node.outputs) if (id !== null) values[id].producer = node;
    all.push(node);
    for (const inner of node.graphs) link(inner, values, node, all);
  }
  return all;
}

function childModule(parent, name) {
  const whole = parent.parent ? `${parent.name}.${name}` : name;
  if (!parent.children.has(name))
    parent.children.set(name, { name: whole, parent, children: new Map(), nodes: [], open: false });
  return parent.children.get(name);
}

// From the outermost to the node's own.
function modulesAround(node) {
  const modules = [];
  for (let module = node.module; module; module = module.parent) modules.unshift(module);
  return modules;
}

// What is wrong with a node shows even where its kind is hidden.
function isShown(node, showSizes) {
  return node.severity || node.kind === "data" || (showSizes && node.kind === "size");
}

// The collapsed module that hides a node, or else the node. A module of one node is not worth a box.
function standIn(node, showSizes) {
  const several = (module) => (module.shown ??= module.nodes.filter((n) => isShown(n, showSizes)).length) > 1;
  return modulesAround(node).find((module) => !module.open && several(module)) ?? node;
}

function eachModule(module, visit) {
  visit(module);
  for (const child of module.children.values()) eachModule(child, visit);
}

function standIns(graph, showSizes) {
  eachModule(graph.root, (module) => delete module.shown);
  const shown = graph.nodes.filter((node) => isShown(node, showSizes));
  return new Map(shown.map((node) => [node, standIn(node, showSizes)]));
}

// Opens modules a level at a time, as long as the picture stays small.
function openModules(graph) {
  const count = () => new Set(standIns(graph, false).values()).size;
  for (let level = [...graph.root.children.values()]; level.length; ) {
    const before = count();
    for (const module of level) module.open = true;
    if (before > 1 && count() > FIRST_BOXES) return level.forEach((module) => (module.open = false));
    level = level.flatMap((module) => [...module.children.values()]);
  }
}

function worst(nodes) {
  return ["error", "warning"].find((severity) => nodes.some((node) => node.severity === severity));
}

function describeBox(item) {
  if (item.children)
    return { kind: "module", title: item.name, note: `⊞ ${item.shown} nodes`, severity: worst(item.nodes) };
  return { kind: item.kind, title: item.op, note: item.scope || item.name, severity: item.severity };
}

// Boxes in an order in which they can run, and an arrow for each value and box that reads it.
function boxesOf(graph, values, showSizes) {
  const items = standIns(graph, showSizes), boxes = new Map(), arrows = [];
  const boxOf = (item, describe) => {
    if (!boxes.has(item)) boxes.set(item, { item, reads: new Map(), ...describe(item) });
    return boxes.get(item);
  };
  const sourceOf = (value) => {
    if (items.has(value.producer)) return boxOf(items.get(value.producer), describeBox);
    const isOutside = !value.producer || value.producer.graph !== graph;
    const isHidden = value.kind === "constant" || (value.kind === "size" && !showSizes);
    return isOutside && !isHidden ? boxOf(value, () => ({ kind: "port", title: value.name })) : null;
  };
  const connect = (sources, to, isFaulty) => {
    for (const [value, from] of sources) {
      if (!from || from === to) continue;
      if (!to.reads.has(value)) arrows.push(to.reads.set(value, { from, to, value }).get(value));
      to.reads.get(value).isFaulty ||= isFaulty;
    }
  };
  const sourcesOf = (ids) => ids.filter((id) => id !== null).map((id) => [values[id], sourceOf(values[id])]);
  sourcesOf(graph.inputs);
  for (const [node, item] of items) {
    const sources = sourcesOf([...node.inputs, ...node.captures]);
    connect(sources, boxOf(item, describeBox), node.severity === "error");
  }
  for (const port of graph.outputs) {
    const sources = sourcesOf([port.value]);
    connect(sources, boxOf(port, () => ({ kind: "port", title: port.name })), false);
  }
  return { boxes: [...boxes.values()], arrows };
}
