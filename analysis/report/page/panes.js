// The page's state. Each netlist has a pane, which draws only the epoch in view.

const MOST_MATCHES = 30;

class Pane {
  constructor(netlist) {
    this.netlist = netlist;
    this.element = html("div", { class: "pane" });
    this.epoch = netlist.profile.like_epochs[0]?.epochs[0] ?? -1;
    this.op = -1;
    this.colouring = "utilisation";
    this.query = "";
    this.found = [];
  }

  get current() {
    return this.netlist.epochs[this.epoch];
  }

  matches = (op) =>
    this.query !== "" &&
    [op.name, op.source ?? ""].some((name) => name.toLowerCase().includes(this.query));

  show(epoch, op = -1) {
    const scrolled = epoch === this.epoch ? this.element.querySelector(".dataflow")?.scrollLeft : 0;
    this.epoch = epoch;
    this.op = op;
    this.element.replaceChildren();
    build(this.element, {}, [
      problemCards(this.netlist),
      summaryCard(this),
      adviceCard(this.netlist),
      causesCard(this),
      timeCard(this),
      this.query && this.matchesCard(),
      this.current && epochCard(this),
    ]);
    this.element.querySelector(".dataflow")?.scrollTo(scrolled ?? 0, 0);
  }

  colourBy(colouring) {
    this.colouring = colouring;
    this.show(this.epoch, this.op);
  }

  /** Goes to the op of exactly that name, or else to the first that contains it. */
  search(query) {
    this.query = query.trim().toLowerCase();
    this.found = this.netlist.epochs.flatMap(({ ops }, epoch) =>
      ops.flatMap((op, index) => (this.matches(op) ? [{ name: op.name, label: ownName(op), epoch, index }] : [])),
    );
    const best = this.found.find(({ name }) => name.toLowerCase() === this.query) ?? this.found[0];
    this.show(best?.epoch ?? this.epoch, best?.index);
    if (best) this.element.querySelector(".matches").scrollIntoView({ block: "center" });
  }

  matchesCard() {
    const more = this.found.length - MOST_MATCHES;
    return html(
      "section",
      { class: "card" },
      section(
        `${counted(this.found.length, "op")} found`,
        html(
          "div",
          { class: "matches" },
          this.found
            .slice(0, MOST_MATCHES)
            .map(({ label, epoch, index }) =>
              html(
                "button",
                {
                  "aria-pressed": epoch === this.epoch && index === this.op,
                  onclick: () => this.show(epoch, index),
                },
                label,
              ),
            ),
          more > 0 && `and ${count(more)} more`,
        ),
      ),
    );
  }
}

function comparison([first, second]) {
  if (first.deadlock || second.deadlock || !(first.samples_per_second > 0)) return "";
  const rate = (netlist) => (netlist.step ? tokenRate(netlist.step) : quotedPace(netlist).rate);
  const ratio = rate(second) / rate(first);
  return `The right netlist has ${ratio.toFixed(2)} times the modelled throughput of the left`;
}

function start(netlists) {
  const panes = netlists.map((netlist) => new Pane(netlist));
  const search = document.getElementById("search");
  const main = document.getElementById("panes");
  document.title = `${netlists.map(({ title }) => title).join(" and ")}: tilewright report`;
  if (netlists.length === 2) document.getElementById("verdict").textContent = comparison(netlists);
  main.classList.toggle("single", panes.length === 1);
  main.append(...panes.map((pane) => pane.element));

  search.value = new URLSearchParams(location.hash.slice(1)).get("op") ?? "";
  search.oninput = () => panes.forEach((pane) => pane.search(search.value));
  search.oninput();
  document.onkeydown = (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  };
}
