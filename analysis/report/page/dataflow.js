// An epoch's ops and queues as a layered drawing, left to right. Constants are left out.

const NODE = { width: 108, height: 32, columnPitch: 132, rowPitch: 44 };

function dataflowGraph(epoch) {
  const ops = epoch.ops.map((op, index) => ({ op: index, from: [], to: [] }));
  const queues = epoch.queues.map((queue) => ({ queue, from: [], to: [] }));
  const join = (source, reader) => {
    if (reader.from.includes(source)) return;
    reader.from.push(source);
    source.to.push(reader);
  };
  // Ops come producers first, so one pass finds each node's longest path from a source.
  epoch.ops.forEach((op, index) => {
    const node = ops[index];
    for (const operand of op.operands) {
      const isConstant = operand.resident || epoch.queues[operand.queue]?.constant;
      if (!isConstant) join(ops[operand.op] ?? queues[operand.queue], node);
    }
    node.column = largest(node.from, (source) => (source.column ?? 0) + 1);
    for (const sink of op.sinks) {
      join(node, queues[sink]);
      queues[sink].column = node.column + 1;
    }
  });
  const drawn = queues.filter((node) => node.from.length + node.to.length > 0);
  for (const node of drawn) node.column ??= Math.min(...node.to.map((reader) => reader.column)) - 1;
  return [...ops, ...drawn];
}

/** Gives an edge a place in each column that it crosses, so that it goes round the nodes there. */
function withWaypoints(nodes) {
  const edges = nodes.flatMap((source) => source.to.map((reader) => [source, reader]));
  const waypoints = [];
  for (const path of edges) {
    const [source, reader] = path;
    for (let column = source.column + 1; column < reader.column; ++column) {
      source.waypoints ??= new Map();
      if (!source.waypoints.has(column)) {
        source.waypoints.set(column, { column, isWaypoint: true });
        waypoints.push(source.waypoints.get(column));
      }
      path.splice(-1, 0, source.waypoints.get(column));
    }
  }
  const places = [...nodes, ...waypoints];
  for (const place of places) place.before = [];
  for (const path of edges) path.slice(1).forEach((place, step) => place.before.push(path[step]));
  return { places, edges };
}

/** Stacks each column in the order of what feeds it, and as near to that as there is room. */
function layOut(places) {
  const columns = [];
  for (const place of places) (columns[place.column] ??= []).push(place);
  columns.forEach((column) => {
    for (const place of column) {
      const placed = place.before.filter((source) => source.y !== undefined);
      place.wish = placed.length > 0 ? sum(placed, (source) => source.y) / placed.length : Infinity;
    }
    let top = 0;
    for (const place of column.sort((a, b) => (a.wish === b.wish ? 0 : a.wish - b.wish))) {
      const room = place.isWaypoint ? 10 : NODE.rowPitch;
      place.x = 3 + place.column * NODE.columnPitch;
      const lift = place.isWaypoint ? 0 : room / 2;
      place.y = Math.max(top + room / 2, Number.isFinite(place.wish) ? place.wish - lift : 0);
      top = place.y + room / 2;
    }
  });
}

function edgePath(path, isChosen) {
  const curves = path.slice(1).map((to, step) => {
    const from = path[step];
    const middle = to.x - (NODE.columnPitch - NODE.width) / 2;
    return `H${from.x + NODE.width}C${middle},${from.y} ${middle},${to.y} ${to.x},${to.y}`;
  });
  return svg("path", {
    class: isChosen ? "edge chosen" : "edge",
    d: `M${path[0].x},${path[0].y}${curves.join("")}`,
  });
}

function queueBox({ queue }, box) {
  const text = (line, content) =>
    svg(
      "text",
      {
        x: box.x + box.width / 2,
        y: box.y + 13 + 13 * line,
        "text-anchor": "middle",
        "font-size": 10,
      },
      content,
    );
  return svg(
    "g",
    { class: "queue" },
    svg(
      "title",
      {},
      `${queue.name}\n${count(queue.entries)} × ${kibibytes(queue.bytes)} in ${queue.memory}`,
    ),
    svg("rect", { ...box, rx: box.height / 2, fill: "#ffe8cc", stroke: "#e0a458" }),
    text(0, shortened(queue.name, 16)),
    text(1, `${queue.memory} queue`),
  );
}

function dataflowView(pane) {
  const nodes = dataflowGraph(pane.current);
  const { places, edges } = withWaypoints(nodes);
  layOut(places);
  const boxOf = (node) => ({
    x: node.x,
    y: node.y - NODE.height / 2,
    width: NODE.width,
    height: NODE.height,
  });
  const boxes = nodes.map((node) => {
    if (node.queue) return queueBox(node, boxOf(node));
    const op = pane.current.ops[node.op];
    return opBox(pane, node.op, boxOf(node), (_, letters) => [
      shortened(ownName(op), letters),
      `${op.kind} ${op.grid}`.slice(-letters),
    ]);
  });
  const width = largest(places, (place) => place.x) + NODE.width + 3;
  const height = largest(places, (place) => place.y) + NODE.rowPitch / 2;
  // It shrinks to fit while it stays legible, and scrolls beyond that.
  const size = {
    viewBox: `0 0 ${width} ${height}`,
    style: `min-width:${0.8 * width}px;max-width:${width}px`,
  };
  return section(
    "Dataflow",
    html(
      "div",
      { class: "scroll dataflow" },
      svg(
        "svg",
        size,
        edges.map((path) => edgePath(path, path[0].op === pane.op || path.at(-1).op === pane.op)),
        boxes,
      ),
    ),
  );
}
