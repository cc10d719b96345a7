// Why the netlist takes the time that it does, in the model's terms, and what to change.

const MOST_ROWS = 6;

/** To three digits, in powers of ten. */
function byteSize(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(bytes / 0.9995) / 3)));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

function shareCells(share) {
  return [percent(share), stackedBar([{ label: "time", value: share, colour: shade(0.8) }], 1)];
}

function partsTable(heading, parts) {
  const rows = parts.slice(0, MOST_ROWS).map(({ name, share, mostly }) => ({
    cells: [
      [name, mostly && html("span", { class: "faint" }, `, mostly ${mostly}`)],
      ...shareCells(share),
    ],
  }));
  return table([heading, "#time", ""], rows);
}

function tensorTable({ tensors, program }) {
  const rows = tensors.slice(0, MOST_ROWS).map((tensor) => ({
    cells: [
      tensor.name,
      `${tensor.count > 1 ? `${tensor.count} × ` : ""}${byteSize(tensor.bytes)}`,
      byteSize(tensor.traffic_bytes),
      tensor.padding === null ? "–" : percent(tensor.padding),
    ],
  }));
  return table(["tensor", "#size", `#moved a ${program ? "step" : "sample"}`, "#padding"], rows);
}

function dramChart(profile, target) {
  const channels = profile.dram_bytes_by_channel;
  const perChip = channels.length / target.worker_ys.length;
  const fullest = Math.max(1, largest(channels));
  const name = (index) =>
    `${perChip < channels.length ? `chip ${Math.floor(index / perChip)}, ` : ""}channel ${index % perChip}`;
  return section(
    "DRAM",
    html(
      "p",
      {},
      `${byteSize(sum(channels))} taken of ${byteSize(channels.length * profile.dram_channel_bytes)}. `,
      `${byteSize(profile.dram_traffic_bytes)} moved a ${profile.program ? "step" : "sample"}.`,
    ),
    html(
      "div",
      { class: "channels" },
      channels.map((bytes, index) => [
        html("span", {}, name(index)),
        stackedBar([{ label: name(index), value: bytes, colour: shade(0.8) }], fullest, () =>
          byteSize(bytes),
        ),
        html("span", { class: "number" }, byteSize(bytes)),
      ]),
    ),
  );
}

function likeEpochsTable(pane) {
  const rows = pane.netlist.profile.like_epochs.slice(0, MOST_ROWS).map((group) => ({
    attributes: {
      class: group.epochs.includes(pane.epoch) ? "group chosen" : "group",
      onclick: () => pane.show(group.epochs[0]),
    },
    cells: [group.heaviest, group.limiter, count(group.epochs.length), ...shareCells(group.share)],
  }));
  return table(["heaviest op", "limited by", "#epochs", "#time", ""], rows);
}

function causesCard(pane) {
  const { profile, target } = pane.netlist;
  return html(
    "section",
    { class: "card causes" },
    html(
      "div",
      { class: "columns" },
      section("Time by kind of op", partsTable("kind", profile.kinds)),
      section("Time by module", partsTable("module", profile.modules)),
    ),
    html(
      "div",
      { class: "columns wide-first" },
      section("Largest tensors", tensorTable(profile)),
      dramChart(profile, target),
    ),
    pane.netlist.epochs.length > 1 && section("Like epochs together", likeEpochsTable(pane)),
  );
}

const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));

function adviceCard({ advice }) {
  if (!advice) return null;
  const hasErrors = advice.error_samples > 0;
  const errorText = ({ error, inaccurate }) =>
    `${error === null ? "not finite" : Number(error.toPrecision(2))}${inaccurate ? ", inaccurate" : ""}`;
  const rows = [{ ...advice.baseline, gain: 1 }, ...advice.changes].map((trial) => ({
    cells: [
      trial.flags ? html("code", {}, trial.flags) : "none",
      `${trial.gain.toFixed(2)} times`,
      amount(trial.rate),
      `${amount(1000 * trial.latency_seconds)} ms`,
      ...(hasErrors ? [errorText(trial)] : []),
    ],
  }));
  const headings = ["change", "#gain", `#${advice.unit} a second`, "#latency"];
  return html(
    "section",
    { class: "card advice" },
    section(
      "What to change, each compiled to find its gain",
      table(hasErrors ? [...headings, "#error"] : headings, rows),
      html("p", { class: "faint" }, withCode(advice.notes.join(" "))),
    ),
  );
}
