// A layered layout: boxes in rows, with a lane through each row for the values that pass it.

const LETTER = 6.7, ROW = 78, GAP = 16, MOST_LETTERS = 36, MOST_LABEL_LETTERS = 56;
// An arrow that passes more rows gets no lanes, which keeps the work linear in the graph.
const LONGEST_LANE = 60;

function shorten(text, most, keepEnd = false) {
  const letters = [...text];
  if (letters.length <= most) return text;
  return keepEnd ? "…" + letters.slice(1 - most).join("") : letters.slice(0, most - 1).join("") + "…";
}

// A collapsed module that is used twice makes a cycle, so arrows that point back do not count.
function assignRows(boxes, arrows) {
  boxes.forEach((box, index) => Object.assign(box, { index, row: 0, readers: [] }));
  for (const arrow of arrows) if (arrow.from.index < arrow.to.index) arrow.from.readers.push(arrow.to);
  for (const box of boxes) for (const reader of box.readers) reader.row = Math.max(reader.row, box.row + 1);
  // A box with one reader, or with nothing to read, waits until it is needed.
  for (const box of [...boxes].reverse())
    if (box.readers.length && box.reads.size <= 1 && (box.readers.length === 1 || !box.reads.size))
      box.row = box.readers.reduce((row, reader) => Math.min(row, reader.row), Infinity) - 1;
}

function join(upper, lower) {
  upper.below.push(lower);
  lower.above.push(upper);
}

// Gives each arrow its `route`. The arrows of one value share their lanes.
function addLanes(rows, arrows) {
  const lanes = new Map();
  for (const arrow of arrows) {
    const { from, to, value } = arrow, passed = to.row - from.row - 1;
    arrow.isFar = passed < 0 || passed > LONGEST_LANE;
    arrow.route = [from, to];
    if (arrow.isFar) continue;
    if (!lanes.has(value)) lanes.set(value, [from]);
    const lane = lanes.get(value);
    while (lane.length <= passed) {
      const stop = { row: from.row + lane.length, width: 0, height: 0, above: [], below: [] };
      join(lane.at(-1), stop);
      lane.push(stop);
      rows[stop.row].push(stop);
    }
    join(lane[passed], to);
    arrow.route = [...lane.slice(0, passed + 1), to];
  }
}

// Moves a row's items as near to their `wish` as they can be without overlapping, by pooling
// adjacent violators.
function pack(row) {
  row.sort((a, b) => a.wish - b.wish);
  const pools = [];
  let offset = 0;
  for (const item of row) {
    item.offset = offset + item.width / 2;
    offset += item.width + (item.labelRoom ?? 0) + GAP;
    const pool = { sum: item.wish - item.offset, count: 1 };
    while (pools.length && pools.at(-1).sum / pools.at(-1).count > pool.sum / pool.count) {
      const last = pools.pop();
      pool.sum += last.sum;
      pool.count += last.count;
    }
    pools.push(pool);
  }
  let next = 0;
  for (const { sum, count } of pools)
    for (const item of row.slice(next, (next += count))) item.x = item.offset + sum / count;
}

function sweep(rows, side) {
  for (const row of rows) {
    for (const item of row) {
      const near = item[side];
      item.wish = near.length ? near.reduce((sum, other) => sum + other.x, 0) / near.length : (item.x ?? 0);
    }
    pack(row);
  }
}

function measure(box) {
  box.title = shorten(box.title, MOST_LETTERS, box.kind === "module");
  box.note = shorten(box.note ?? "", MOST_LETTERS, true);
  box.width = Math.max(box.title.length, box.note.length, 4) * LETTER + 18;
  box.height = box.note ? 36 : 24;
  Object.assign(box, { above: [], below: [], labels: new Map(), labelRoom: 0 });
}

// A value's shape stands once, to the right of where its arrows leave. Two fit under a box.
function addLabels(arrows) {
  for (const { from, value, isFaulty } of arrows) {
    if (!from.labels.has(value) && from.labels.size < 2)
      from.labels.set(value, { text: shorten(value.type, MOST_LABEL_LETTERS) });
    const label = from.labels.get(value);
    if (!label) continue;
    label.isFaulty ||= isFaulty;
    from.labelRoom = Math.max(from.labelRoom, label.text.length * LETTER + 8 - from.width / 2);
  }
}

// Gives each box and lane its `x` and `y`, and returns the picture's bounds.
function layOut(boxes, arrows) {
  boxes.forEach(measure);
  addLabels(arrows);
  assignRows(boxes, arrows);
  const rows = Array.from({ length: boxes.reduce((n, box) => Math.max(n, box.row + 1), 0) }, () => []);
  for (const box of boxes) rows[box.row].push(box);
  addLanes(rows, arrows);
  sweep(rows, "above");
  sweep([...rows].reverse(), "below");
  sweep(rows, "above");
  let left = 0, right = 0;
  for (const item of rows.flat()) {
    item.y = (item.row + 0.5) * ROW;
    left = Math.min(left, item.x - item.width / 2);
    right = Math.max(right, item.x + item.width / 2 + (item.labelRoom ?? 0));
  }
  return { left: left - 3 * GAP, width: right - left + 6 * GAP, height: rows.length * ROW };
}
