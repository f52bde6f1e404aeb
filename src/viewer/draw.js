// Drawing. Names come from the model, so they only ever become text nodes.

function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    if (typeof value === "function") made.addEventListener(name, value);
    else made.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function replace(id, ...children) {
  const target = document.getElementById(id);
  target.replaceChildren();
  return fill(target, {}, children);
}

function drawArrow({ route, isFar, isFaulty, value }) {
  let { x, y } = route[0];
  let path = `M${x} ${(y += route[0].height / 2)}`;
  for (const stop of route.slice(1)) {
    const top = stop.y - (stop.height ? stop.height / 2 : 18), middle = (y + top) / 2;
    path += isFar
      ? `C${x - 160} ${y + 60} ${stop.x - 160} ${top - 60} ${stop.x} ${top}`
      : `C${x} ${middle} ${stop.x} ${middle} ${stop.x} ${top}`;
    [x, y] = [stop.x, stop.height ? top : top + 36];
    path += stop.height ? "m-4 -6l4 6l4 -6" : `V${y}`;
  }
  const classes = `edge ${isFar ? "far" : ""} ${isFaulty ? "error" : ""}`;
  return svg("g", { class: classes }, svg("path", { d: path }), svg("title", {}, `${value.name}: ${value.type}`));
}

function drawLabels(box) {
  return [...box.labels.values()].map(({ text, isFaulty }, line) =>
    svg("g", { class: isFaulty ? "edge error" : "edge" },
      svg("text", { x: box.x + 8, y: box.y + box.height / 2 + 14 + 12 * line }, text)));
}

function drawBox(box, click) {
  const { x, y, width, height, title, note } = box;
  return (box.element = svg("g", { class: `box ${box.kind} ${box.severity ?? ""}`, click: () => click(box.item) },
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: box.kind === "port" ? 12 : 4 }),
    svg("text", { class: "title", x, y: y + (note ? -3 : 4) }, title),
    note && svg("text", { class: "note", x, y: y + 11 }, note)));
}
