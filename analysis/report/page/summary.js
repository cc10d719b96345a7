// The top of a pane: how fast the netlist is, and where its time goes.

const PHASES = {
  kernel: { label: "kernel-bound", colour: "#1c64b8" },
  operand: { label: "operand-bound", colour: "#15a3a3" },
  noc_link: { label: "NoC-bound", colour: "#7048c8" },
  dram_channel: { label: "DRAM-bound", colour: "#d9480f" },
  pcie: { label: "PCIe-bound", colour: "#c2255c" },
  ethernet: { label: "Ethernet-bound", colour: "#862e9c" },
  fill: { label: "pipeline fill", colour: "#f2b01e" },
  prologue: { label: "weight loading", colour: "#74b816" },
  switch: { label: "epoch switch", colour: "#7b8798" },
};

const CORE_USES = {
  matmul: { label: "matmul", colour: "#1c64b8" },
  other: { label: "other ops", colour: "#15a3a3" },
  copy: { label: "copies", colour: "#f2b01e" },
  waiting: { label: "waiting", colour: "#aeb8c6" },
  unused: { label: "no op", colour: "#e9edf3" },
};

const isCopy = (op) => ["nop", "datacopy", "buffer", "ethernet_datacopy"].includes(op.kind);
const coresOf = (op) => op.size[0] * op.size[1];
const coresIn = (epoch, target) => target.rows * target.cols * epoch.chips.length;

function phasesOf(epoch) {
  return {
    [epoch.limiter_kind]: epoch.period * epoch.inputs,
    fill: epoch.fill,
    prologue: epoch.prologue,
    switch: epoch.switch,
  };
}

function coreUsesOf(epoch, target) {
  const uses = { matmul: 0, other: 0, copy: 0, waiting: 0 };
  for (const op of epoch.ops) {
    const busy = op.kernel * epoch.inputs;
    uses[isCopy(op) ? "copy" : op.kind.endsWith("matmul") ? "matmul" : "other"] +=
      busy * coresOf(op);
    uses.waiting += (epoch.total - busy) * coresOf(op);
  }
  return { ...uses, unused: Math.max(0, coresIn(epoch, target) - epoch.cores) * epoch.total };
}

/** Adds up tallies by the keys of `kinds`, as the parts of a bar. */
function partsOf(kinds, tallies) {
  return Object.entries(kinds)
    .map(([key, kind]) => ({ ...kind, key, value: sum(tallies, (tally) => tally[key] ?? 0) }))
    .filter((part) => part.value > 0);
}

function breakdown(title, parts) {
  const whole = sum(parts, (part) => part.value);
  return section(
    title,
    stackedBar(parts, whole),
    legend(parts, (part) => percent(part.value / whole)),
  );
}

function figure(value, label, hint = "") {
  return html(
    "div",
    { title: hint },
    html("b", {}, value),
    html("span", { class: "faint" }, label),
  );
}

/** The slower of the estimated and the simulated pace. */
function quotedPace(netlist) {
  const prefix = netlist.simulated_cycles_per_sample > netlist.cycles_per_sample ? "simulated_" : "";
  return {
    rate: netlist[`${prefix}samples_per_second`],
    cycles: netlist[`${prefix}cycles_per_sample`],
    latency: netlist[`${prefix}latency_seconds`],
  };
}

function boundFigures(netlist, coreUses) {
  const quoted = quotedPace(netlist);
  const bound = (cycles, label, hint) =>
    cycles > 0 &&
    figure(count(cycles), `${label}; gap ${percent(1 - cycles / quoted.cycles)}`, hint);
  if (netlist.work_bound > 0) {
    return [
      bound(
        netlist.search_bound,
        "search bound",
        "No mapping from the search's op orders and candidates takes fewer cycles",
      ),
      bound(netlist.work_bound, "lower bound", "No mapping of these ops takes fewer cycles"),
    ];
  }
  const idle = sum(coreUses, (part) => (["waiting", "unused"].includes(part.key) ? part.value : 0));
  return bound(
    netlist.cycles_per_sample * (1 - idle / sum(coreUses, (part) => part.value)),
    "bound for these kernels",
    "Cycles a sample if the same kernels kept every core busy all the time",
  );
}

function epochChart(pane) {
  const longest = largest(pane.netlist.epochs, (epoch) => epoch.total);
  return html(
    "div",
    { class: "epochs" },
    pane.netlist.epochs.map((epoch, index) =>
      html(
        "button",
        {
          title: `${epoch.name}\n${count(epoch.total)} cycles, limited by ${epoch.limiter}`,
          "aria-pressed": index === pane.epoch,
          class: epoch.ops.some(pane.matches) ? "found" : "",
          onclick: () => pane.show(index),
        },
        partsOf(PHASES, [phasesOf(epoch)]).map((part) =>
          html("span", {
            style: `height:${(100 * part.value) / longest}%;background:${part.colour}`,
          }),
        ),
      ),
    ),
  );
}

function summaryCard(pane) {
  const { netlist } = pane;
  const { epochs, target } = netlist;
  const coreUses = partsOf(
    CORE_USES,
    epochs.map((epoch) => coreUsesOf(epoch, target)),
  );
  const quoted = quotedPace(netlist);
  const simulated = netlist.simulated_samples_per_second;
  const stalls = quoted.rate < netlist.samples_per_second;
  return html(
    "section",
    { class: "card" },
    html(
      "h1",
      {},
      netlist.title,
      " ",
      html(
        "span",
        { class: "faint" },
        `on ${target.name}: ${counted(
          sum(epochs, (epoch) => epoch.ops.length),
          "op",
        )} in ${counted(epochs.length, "epoch")}`,
      ),
    ),
    html(
      "div",
      { class: "figures" },
      figure(
        amount(quoted.rate),
        "samples a second, modelled",
        "The slower of the estimate and the simulation",
      ),
      stalls
        ? figure(amount(netlist.samples_per_second), "estimated, without stalls")
        : simulated > 0 && figure(amount(simulated), "simulated, with stalls"),
      figure(count(quoted.cycles), "cycles a sample"),
      boundFigures(netlist, coreUses),
      figure(`${amount(1000 * quoted.latency)} ms`, "a microbatch"),
    ),
    netlist.host_limiter && html("p", {}, `The host sets the pace, over ${netlist.host_limiter}.`),
    html(
      "div",
      { class: "columns" },
      breakdown("Where the time goes", partsOf(PHASES, epochs.map(phasesOf))),
      breakdown("What the cores do", coreUses),
    ),
    epochs.length > 1 && section("Time of each epoch", epochChart(pane)),
  );
}

function problemCards({ deadlock, warnings }) {
  return [
    deadlock &&
      html(
        "section",
        { class: "card alarm" },
        html("h2", {}, "This netlist deadlocks, so it never reaches the pace below"),
        html("pre", {}, deadlock),
      ),
    warnings.length > 0 &&
      html(
        "details",
        { class: "card" },
        html("summary", {}, counted(warnings.length, "warning")),
        html("pre", {}, warnings.join("\n")),
      ),
  ];
}
