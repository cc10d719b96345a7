// An epoch on the chip: its ops on the grid of cores, and its traffic on the NoC.

const COLOURINGS = {
  utilisation: (op, pane) => op.kernel / pane.current.period,
  L1: (op, pane) => sum(op.l1) / pane.netlist.target.l1,
};

/** What makes an element stand for op `index`: its marks, and choosing it. */
function opAttributes(pane, index) {
  const op = pane.current.ops[index];
  const marks = {
    node: true,
    nop: isCopy(op),
    limiter: index === pane.current.limiter_op,
    found: pane.matches(op),
    chosen: index === pane.op,
  };
  return {
    class: Object.keys(marks)
      .filter((mark) => marks[mark])
      .join(" "),
    onclick: () => pane.show(pane.epoch, index === pane.op ? -1 : index),
  };
}

/** A rectangle shaded by the pane's colouring. `lines` gets the share and the letters that fit. */
function opBox(pane, index, { x, y, width, height }, lines) {
  const op = pane.current.ops[index];
  const share = COLOURINGS[pane.colouring](op, pane);
  const texts = lines(share, Math.floor((width - 4) / 6));
  return svg(
    "g",
    opAttributes(pane, index),
    svg("title", {}, `${ownName(op)}\n${op.kind}, ${pane.colouring} ${percent(share)}`),
    svg("rect", { x, y, width, height, rx: 4, fill: shade(share) }),
    texts.map((text, line) =>
      svg(
        "text",
        {
          x: x + width / 2,
          y: y + height / 2 + 4 + 13 * (line - (texts.length - 1) / 2),
          "text-anchor": "middle",
          "font-size": 10,
          fill: isDark(share) ? "white" : "black",
        },
        text,
      ),
    ),
  );
}

function coreGrid(pane, chip) {
  const [WIDTH, HEIGHT] = [56, 36];
  const { target } = pane.netlist;
  const onChip = (op) => op.chip === chip && coresOf(op) > 0;
  const ops = pane.current.ops.filter(onChip);
  const box = (row, col, rows, cols) => ({
    x: col * WIDTH + 2,
    y: row * HEIGHT + 2,
    width: cols * WIDTH - 4,
    height: rows * HEIGHT - 4,
  });
  const rows = Math.max(
    target.rows,
    largest(ops, (op) => op.at[0] + op.size[0]),
  );
  const cols = Math.max(
    target.cols,
    largest(ops, (op) => op.at[1] + op.size[1]),
  );
  const cores = Array.from({ length: target.rows * target.cols }, (_, core) =>
    svg("rect", {
      ...box(Math.floor(core / target.cols), core % target.cols, 1, 1),
      rx: 4,
      fill: "none",
      stroke: "var(--line)",
    }),
  );
  return svg(
    "svg",
    {
      class: "cores",
      viewBox: `0 0 ${cols * WIDTH} ${rows * HEIGHT}`,
      style: `max-width:${1.2 * cols * WIDTH}px`,
    },
    cores,
    pane.current.ops.map(
      (op, index) =>
        onChip(op) &&
        opBox(pane, index, box(...op.at, ...op.size), (share, letters) => [
          [...ownName(op)].length <= letters || letters > 12
            ? shortened(ownName(op), letters)
            : op.kind.slice(0, letters),
          percent(share),
        ]),
    ),
  );
}

function nocMap(target, { chip, links }) {
  const PITCH = 30;
  const centre = (coordinate) => (coordinate + 0.75) * PITCH;
  const labels = new Map(target.dram_ports.map(([x, y, channel]) => [`${x},${y}`, `D${channel}`]));
  labels.set(target.pcie.join(), "P");
  const routers = Array.from({ length: target.noc_rows * target.noc_cols }, (_, router) => {
    const [x, y] = [router % target.noc_cols, Math.floor(router / target.noc_cols)];
    const label = labels.get(`${x},${y}`);
    const isWorker = target.worker_xs.includes(x) && target.worker_ys[chip].includes(y);
    return [
      svg("rect", {
        x: centre(x) - 7,
        y: centre(y) - 7,
        width: 14,
        height: 14,
        rx: 3,
        stroke: "var(--line)",
        fill: label ? "#ffe8cc" : isWorker ? "#cfd6e0" : "white",
      }),
      label &&
        svg(
          "text",
          { x: centre(x), y: centre(y) + 3, "text-anchor": "middle", "font-size": 8 },
          label,
        ),
    ];
  });
  // NoC 0 runs right and down, NoC 1 left and up; each keeps to its own side of the routers.
  const lines = links.map(([noc, x, y, alongY, load]) => {
    const way = noc === 0 ? 1 : -1;
    const [x1, y1] = [centre(x) + (alongY ? 3 * way : 0), centre(y) + (alongY ? 0 : 3 * way)];
    return svg(
      "line",
      {
        x1,
        y1,
        x2: x1 + (alongY ? 0 : PITCH * way),
        y2: y1 + (alongY ? PITCH * way : 0),
        stroke: load >= 0.995 ? "var(--limit)" : shade(0.15 + 0.85 * load),
        "stroke-width": 1.5 + 4 * load,
      },
      svg("title", {}, `NoC${noc} from (${x},${y}) along ${alongY ? "y" : "x"}: ${percent(load)}`),
    );
  });
  return svg(
    "svg",
    {
      viewBox: `0 0 ${centre(target.noc_cols) - PITCH / 4} ${centre(target.noc_rows) - PITCH / 4}`,
      style: "max-height:400px",
    },
    lines,
    routers,
  );
}

function meters(loads) {
  return html(
    "div",
    { class: "meters" },
    loads.map(({ name, load }) => [
      html("span", {}, name),
      meter(name, load),
      html("span", {}, percent(load)),
    ]),
  );
}

function chipView(pane, loads) {
  const { target } = pane.netlist;
  const which = target.worker_ys.length > 1 ? ` of chip ${loads.chip}` : "";
  const choices = Object.keys(COLOURINGS).map((colouring) =>
    html(
      "button",
      { "aria-pressed": colouring === pane.colouring, onclick: () => pane.colourBy(colouring) },
      colouring,
    ),
  );
  const banks = target.banks_per_channel;
  const bankName = (bank) =>
    banks > 1 ? `DRAM ${Math.floor(bank / banks)}.${bank % banks}` : `DRAM ${bank}`;
  const memory = [
    ...loads.dram.map((load, bank) => ({ name: bankName(bank), load })),
    { name: "PCIe in", load: loads.pcie[0] },
    { name: "PCIe out", load: loads.pcie[1] },
  ];
  const busiest = pane.current.busiest.map(({ name, load }) =>
    html("div", {}, `${percent(load)} ${name}`),
  );
  return html(
    "div",
    { class: "columns" },
    html(
      "div",
      {},
      html("div", { class: "row" }, html("h3", {}, `Cores${which}`), choices),
      coreGrid(pane, loads.chip),
    ),
    section(
      `NoC and DRAM load${which}, over the period`,
      html(
        "div",
        { class: "traffic" },
        nocMap(target, loads),
        html("div", {}, meters(memory), html("div", { class: "busiest" }, busiest)),
      ),
    ),
  );
}
