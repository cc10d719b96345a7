// The top of a pane: how fast the netlist is, and where its time goes.

const PHASES = {
  kernel: { label: "kernel-bound", colour: "#1c64b8" },
  operand: { label: "operand-bound", colour: "#15a3a3" },
  noc_link: { label: "NoC-bound", colour: "#7048c8" },
  dram_channel: { label: "DRAM-bound", colour: "#d9480f" },
  pcie: { label: "PCIe-bound", colour: "#c2255c" },
  ethernet: { label: "Ethernet-bound", colour: "#862e9c" },
  stalls: { label: "stalls", colour: "#f783ac" },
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
    stalls: epoch.stalls,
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

/** Of a decoder, only those of a step. */
function countedEpochs({ profile, epochs }) {
  return profile.like_epochs.flatMap((group) => group.epochs.map((index) => epochs[index]));
}

function coreUses(netlist) {
  return partsOf(
    CORE_USES,
    countedEpochs(netlist).map((epoch) => coreUsesOf(epoch, netlist.target)),
  );
}

function boundFigures(netlist) {
  const quoted = quotedPace(netlist);
  const bound = (cycles, label, hint) =>
    cycles > 0 && figure(times(quoted.cycles / cycles), `the ${label}, ${count(cycles)}`, hint);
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
  const uses = coreUses(netlist);
  const idle = sum(uses, (part) => (["waiting", "unused"].includes(part.key) ? part.value : 0));
  return bound(
    netlist.cycles_per_sample * (1 - idle / sum(uses, (part) => part.value)),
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

const tokenRate = (step) => step.batch / step.seconds;

function stepFigures(step) {
  return [
    figure(amount(tokenRate(step)), `tokens a second, modelled, at a batch of ${step.batch}`),
    figure(`${amount(1000 * step.seconds)} ms`, "a step of decoding"),
    figure(
      times(step.seconds / step.dram_limit_seconds),
      `the bound of ${amount(1000 * step.dram_limit_seconds)} ms`,
      "No step is faster than reading the weights and the caches once",
    ),
  ];
}

function sampleFigures(netlist) {
  const quoted = quotedPace(netlist);
  const simulated = netlist.simulated_samples_per_second;
  return [
    figure(
      amount(quoted.rate),
      "samples a second, modelled",
      "The slower of the estimate and the simulation",
    ),
    quoted.rate < netlist.samples_per_second
      ? figure(amount(netlist.samples_per_second), "as estimated")
      : simulated > 0 && figure(amount(simulated), "as simulated"),
    figure(count(quoted.cycles), "cycles a sample"),
    boundFigures(netlist),
    figure(`${amount(1000 * quoted.latency)} ms`, "a microbatch"),
  ];
}

function summaryCard({ netlist }) {
  const epochs = countedEpochs(netlist);
  const ops = counted(
    sum(epochs, (epoch) => epoch.ops.length),
    "op",
  );
  const program = netlist.profile.program ? ` of the program ${netlist.profile.program}` : "";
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
        `on ${netlist.target.name}: ${ops} in ${counted(epochs.length, "epoch")}${program}`,
      ),
    ),
    html(
      "div",
      { class: "figures" },
      netlist.step ? stepFigures(netlist.step) : sampleFigures(netlist),
    ),
    html(
      "ul",
      { class: "findings" },
      netlist.profile.findings.map((finding) => html("li", {}, finding)),
    ),
    !netlist.advice &&
      netlist.work_bound > 0 &&
      html(
        "p",
        { class: "faint" },
        html("code", {}, "tilewright advise"),
        " on this folder compiles a few changes, and lists here those that make it faster.",
      ),
  );
}

function timeCard(pane) {
  const { netlist } = pane;
  return html(
    "section",
    { class: "card" },
    html(
      "div",
      { class: "columns" },
      breakdown("Time by what limits it", partsOf(PHASES, countedEpochs(netlist).map(phasesOf))),
      breakdown("What the cores do", coreUses(netlist)),
    ),
    netlist.epochs.length > 1 && section("Time of each epoch", epochChart(pane)),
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
