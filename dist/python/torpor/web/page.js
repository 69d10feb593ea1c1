// Text from devices and lists reaches the page only through textContent.

const PAGE_SIZE = 25;
const POLL_MS = 1000;
const PATIENCE_MS = 10000;
const REDRAW_MS = 3000;
const UNITS = [[86400, "d"], [3600, "h"], [60, "min"]];

const byId = (id) => document.getElementById(id);
const view = { offset: 0, state: "", request: 0 };
const rows = new Map();

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// Buttons are updated in place, so that they keep the keyboard's focus.
function setButtons(parent, choices) {
  while (parent.children.length > choices.length) parent.lastChild.remove();
  choices.forEach(({ text, pressed, choose, disabled = false }, index) => {
    const button = parent.children[index] ?? parent.appendChild(element("button", ""));
    Object.assign(button, { textContent: text, ariaPressed: pressed, onclick: choose, disabled });
  });
}

// A JavaScript number would drop the zero of 21.50, and round long values and counters.
function keepDigits(key, value, context) {
  const exact = typeof value === "number" && (key === "value" || key === "counter");
  return exact ? context?.source ?? String(value) : value;
}

function spelled({ value, unit, type }) {
  if (type === "text") return JSON.stringify(value);
  return type === "bytes" ? `h'${value}'` : `${value} ${unit}`;
}

const hasPlot = ({ type }) => type !== "text" && type !== "bytes";

function age({ age: seconds, age_signed: signed }) {
  if (seconds === null) return "?";
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${signed ? "" : "~"}${Math.floor(seconds / size)} ${unit}`;
}

// Where topics differ, each value has its own age and silence.
function remark(sensor, value) {
  if (sensor.values.every((other) => other.topic === value.topic)) return "";
  if (value.silent) return ` (${age(value)}, silent)`;
  return age(value) === age(sensor) ? "" : ` (${age(value)})`;
}

class Row {
  node = byId("row").content.firstElementChild.cloneNode(true);
  chosen = null;
  drawnAt = 0;

  part(name) {
    return this.node.querySelector(`.${name}`);
  }

  show(sensor) {
    const { identity, name, location, cause, battery, lost, unknown } = sensor;
    const texts = { identity, name, location, cause, lost: unknown ? `${lost}+?` : lost };
    texts.age = sensor.values.length || sensor.age !== null ? age(sensor) : "";
    texts.battery = battery && `${battery.value} ${battery.unit}${remark(sensor, battery)}`;
    for (const [part, text] of Object.entries(texts)) {
      const shown = String(text ?? "");
      if (this.part(part).textContent !== shown) this.part(part).textContent = shown;
    }
    this.part("badges").replaceChildren(...sensor.states.map((state) => {
      const badge = element("span", state);
      badge.dataset.state = state;
      return badge;
    }));
    this.showValues(sensor);
  }

  showValues(sensor) {
    const path = (value) => [value.topic, value.name].map(encodeURIComponent).join("/");
    const choices = sensor.values.filter(hasPlot);
    const plotted = choices.find((value) => path(value) === this.chosen)
      ?? choices.find((value) => value.name !== sensor.battery?.name) ?? choices[0];
    setButtons(this.part("values"), sensor.values.map((value) => ({
      text: `${value.name} ${spelled(value)}${remark(sensor, value)}`,
      disabled: !hasPlot(value),
      pressed: value === plotted,
      choose: () => {
        Object.assign(this, { chosen: path(value), drawnAt: 0 });
        this.showValues(sensor);
      },
    })));
    const image = this.node.querySelector("img");
    image.hidden = !plotted;
    if (!plotted) return;
    const source = `plot/${sensor.identity}/${path(plotted)}?counter=${plotted.counter}`;
    const due = !this.drawnAt || (image.complete && Date.now() - this.drawnAt > REDRAW_MS);
    if (due && image.getAttribute("src") !== source) {
      Object.assign(image, { src: source, alt: `${plotted.name} over time` });
      this.drawnAt = Date.now();
    }
  }
}

function showSensors(sensors) {
  const shown = new Set(sensors.map((sensor) => sensor.identity));
  for (const [identity, row] of rows) {
    if (!shown.has(identity)) {
      row.node.remove();
      rows.delete(identity);
    }
  }
  const body = byId("rows");
  sensors.forEach((sensor, index) => {
    if (!rows.has(sensor.identity)) rows.set(sensor.identity, new Row());
    const row = rows.get(sensor.identity);
    row.show(sensor);
    if (body.children[index] !== row.node) body.insertBefore(row.node, body.children[index] ?? null);
  });
}

function showSummary({ total, found, states, sensors }) {
  const counts = { "": total, verified: 0, "first use": 0, silent: 0, refused: 0, ...states };
  setButtons(byId("states"), Object.entries(counts).map(([state, count]) => ({
    text: `${count} ${state || "in all"}`,
    pressed: state === view.state,
    choose: () => refresh({ state, offset: 0 }),
  })));
  const end = view.offset + sensors.length;
  byId("range").textContent = sensors.length ? `${view.offset + 1}–${end} of ${found}` : "No sensors";
  byId("previous").disabled = view.offset === 0;
  byId("next").disabled = end >= found;
}

function showTrouble(text) {
  Object.assign(byId("trouble"), { textContent: text, hidden: !text });
}

async function refresh(change = {}) {
  const { request, offset, state } = Object.assign(view, change, { request: view.request + 1 });
  const query = new URLSearchParams({ q: byId("search").value, state, offset, limit: PAGE_SIZE });
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const response = await fetch(`api/sensors?${query}`, { signal });
    const answer = JSON.parse(await response.text(), keepDigits);
    if (request !== view.request) return;
    showSensors(answer.sensors);
    showSummary(answer);
    showTrouble(answer.broker_up ? "" : "No contact with the broker. These values may be old.");
  } catch {
    showTrouble("No contact with torpor serve. This page is out of date.");
  }
}

async function poll() {
  await refresh();
  setTimeout(poll, POLL_MS);
}

byId("search").oninput = () => refresh({ offset: 0 });
byId("previous").onclick = () => refresh({ offset: Math.max(0, view.offset - PAGE_SIZE) });
byId("next").onclick = () => refresh({ offset: view.offset + PAGE_SIZE });
poll();
