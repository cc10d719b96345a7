// Small builders for the page. Strings only ever become text nodes, so a name cannot be markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const sum = (list, of = (value) => value) => list.reduce((total, item) => total + of(item), 0);
const largest = (list, of = (value) => value) =>
  list.reduce((most, item) => Math.max(most, of(item)), 0);

const wholeNumbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const count = (value) => wholeNumbers.format(value);
const amount = (value) => (value >= 100 ? count(value) : value.toPrecision(3));
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const times = (ratio) => `${ratio.toFixed(ratio < 10 ? 2 : 0)} times`;
const kibibytes = (bytes) => `${count(bytes / 1024)} KiB`;

/** Keeps the end of a name, which is the part that tells it from its neighbours. */
function shortened(name, letters) {
  const all = [...name];
  return all.length <= letters ? name : `…${all.slice(all.length - letters + 1).join("")}`;
}

const isDark = (share) => share > 0.62;

function shade(share) {
  return `hsl(213 70% ${96 - 60 * Math.min(share, 1)}%)`;
}

/** Parts are {label, value, colour}. */
function stackedBar(parts, whole, describe = (part) => percent(part.value / whole)) {
  return html(
    "div",
    { class: "stack" },
    parts
      .filter((part) => part.value > 0)
      .map((part) =>
        html("span", {
          style: `width:${(100 * part.value) / whole}%;background:${part.colour}`,
          title: `${part.label}: ${describe(part)}`,
        }),
      ),
  );
}

function legend(parts, describe = () => "") {
  return html(
    "div",
    { class: "legend" },
    parts.map((part) =>
      html(
        "span",
        {},
        html("i", { style: `background:${part.colour}` }),
        `${part.label} ${describe(part)}`,
      ),
    ),
  );
}

function meter(label, share) {
  const colour = share >= 0.995 ? "var(--limit)" : shade(0.8);
  return stackedBar([{ label, value: share, colour }], 1);
}

function section(title, ...content) {
  return html("div", {}, html("h3", {}, title), content);
}
