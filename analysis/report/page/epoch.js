// One epoch: what limits it, why it ends where it does, and its ops.

const LIMITS = { kernel: "the kernel of ", operand: "moving tiles: " };

const L1_USES = [
  { label: "inputs", colour: "#1c64b8" },
  { label: "output", colour: "#15a3a3" },
  { label: "intermediates", colour: "#7048c8" },
  { label: "weights", colour: "#74b816" },
  { label: "streams", colour: "#7b8798" },
];

const l1Parts = (op) => L1_USES.map((use, index) => ({ ...use, value: op.l1[index] }));

/** The model's name for an op, and what the netlist's adds to tell apart the ops of one node. */
function ownName({ name, source }) {
  if (!source) return name;
  const legal = source.replace(/[^A-Za-z0-9.]/gu, "_");
  const at = name.indexOf(legal);
  return at < 0 ? `${source} (${name})` : source + name.slice(at + legal.length);
}

function table(headings, rows) {
  const cell = (tag, content, column) =>
    html(tag, { class: headings[column].startsWith("#") ? "number" : "" }, content);
  return html(
    "div",
    { class: "scroll" },
    html(
      "table",
      {},
      html(
        "tr",
        {},
        headings.map((heading, column) => cell("th", heading.replace("#", ""), column)),
      ),
      rows.map(({ attributes = {}, cells }) =>
        html(
          "tr",
          attributes,
          cells.map((content, column) => cell("td", content, column)),
        ),
      ),
    ),
  );
}

/** The search's reason, or for another compiler's netlist the facts of the cut. */
function cutSentence(pane) {
  const { current: epoch, netlist } = pane;
  const reason = netlist.cuts[pane.epoch];
  if (reason) return html("p", {}, html("b", {}, "Why it ends here: "), reason);
  const written = epoch.ops.flatMap((op) => op.sinks.map((sink) => epoch.queues[sink]));
  const cores = `${epoch.cores} of ${coresIn(epoch, netlist.target)} cores`;
  const bytes = kibibytes(sum(written, (queue) => queue.bytes));
  const queues = counted(written.length, "queue");
  return html("p", {}, `It takes ${cores}, and writes ${bytes} for each input to ${queues}.`);
}

function opDetail(pane) {
  const epoch = pane.current;
  const op = epoch.ops[pane.op];
  const operands = op.operands.map((operand) => {
    const queue = epoch.queues[operand.queue];
    return {
      cells: [
        (queue ?? epoch.ops[operand.op]).name,
        operand.resident ? "held in L1" : (queue?.memory ?? "op"),
        operand.tms ?? "",
        operand.buffer ? count(operand.buffer) : "",
        operand.cycles ? count(operand.cycles) : "",
      ],
    };
  });
  return html(
    "div",
    { class: "detail" },
    html("h2", {}, op.name, op.source && html("span", { class: "faint" }, ` from ${op.source}`)),
    html(
      "p",
      {},
      `${op.kind} on ${op.grid} cores at row ${op.at[0]}, column ${op.at[1]}; `,
      `${op.shape} tiles; ${op.blocks}; ${op.format}.`,
    ),
    html(
      "p",
      {},
      `Its kernel takes ${count(op.kernel)} of the period's ${count(epoch.period)} cycles.`,
    ),
    pane.netlist.buffers
      .filter(({ to }) => to === op.name)
      .map(({ why }) => html("p", {}, html("b", {}, "Buffered by "), why)),
    legend(
      l1Parts(op).filter((part) => part.value > 0),
      (part) => kibibytes(part.value),
    ),
    table(["operand", "from", "TMs", "#buffer tiles", "#cycles to arrive"], operands),
  );
}

function opTable(pane) {
  const epoch = pane.current;
  const { l1 } = pane.netlist.target;
  const hasStalls = epoch.ops.some((op) => "starved" in op);
  const rows = epoch.ops.map((op, index) => ({
    attributes: opAttributes(pane, index),
    cells: [
      ownName(op),
      op.kind,
      op.grid,
      count(op.kernel),
      meter("utilisation", op.kernel / epoch.period),
      ...(hasStalls ? [percent(op.starved), percent(op.blocked)] : []),
      count(sum(op.l1) / 1024),
      stackedBar(l1Parts(op), l1, (part) => kibibytes(part.value)),
    ],
  }));
  const headings = [
    "op",
    "kind",
    "grid",
    "#cycles",
    "utilisation",
    ...(hasStalls ? ["#starved", "#blocked"] : []),
    "#L1 KiB",
    `of ${kibibytes(l1)}`,
  ];
  return section(
    "Ops, with the L1 of each one's fullest core",
    table(headings, rows),
    legend(L1_USES),
  );
}

function epochCard(pane) {
  const epoch = pane.current;
  const { epochs } = pane.netlist;
  const step = (label, index) => {
    const button = html("button", { onclick: () => pane.show(index) }, label);
    button.disabled = !(index in epochs);
    return button;
  };
  const share = percent(epoch.total / sum(epochs, (each) => each.total));
  return html(
    "section",
    { class: "card epoch" },
    html(
      "div",
      {},
      html(
        "div",
        { class: "row" },
        html(
          "h2",
          {},
          `Epoch ${pane.epoch} `,
          html("span", { class: "faint" }, `${epoch.name}, ${share} of the time`),
        ),
        step("← previous", pane.epoch - 1),
        step("next →", pane.epoch + 1),
      ),
      html(
        "p",
        {},
        html("b", {}, "Limited by "),
        LIMITS[epoch.limiter_kind] ?? "",
        html("b", { style: "color:var(--limit)" }, epoch.limiter),
        `. ${count(epoch.total)} cycles = ${counted(epoch.inputs, "input")} × ${count(
          epoch.period,
        )} + ` +
          `${count(epoch.fill)} fill + ${count(epoch.stalls)} stalls + ` +
          `${count(epoch.prologue)} weight loading + ${count(epoch.switch)} switch.`,
      ),
      cutSentence(pane),
    ),
    epoch.chips.map((loads) => chipView(pane, loads)),
    pane.op >= 0 && opDetail(pane),
    dataflowView(pane),
    opTable(pane),
  );
}
