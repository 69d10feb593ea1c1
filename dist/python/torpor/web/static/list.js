// The list of all sensors, with its search, filter, order and pages.

import { choose, chosen, chosenNumber, setLink } from "./address.js";
import { byId, Children, chips, fromTemplate, setText, setTexts } from "./dom.js";
import { Plot } from "./plot.js";
import {
  badges, facts, fieldName, fieldPath, hasPlot, remark, short, spelled, tone, valueTone,
} from "./words.js";

const PAGE_SIZE = 25;
const TREND_POINTS = 200;
const TYPING_MS = 150;
const TONE_ORDER = ["alarm", "warning", "good", "note", "plain"];

class Row {
  node = fromTemplate("row");
  states = chips(this.node.querySelector(".badges"), "span");
  values = chips(this.node.querySelector(".values"), "button");
  trend = this.node.querySelector(".trend a");
  plot = new Plot(this.trend, { axes: false, points: TREND_POINTS });
  plotted = null;

  show(sensor, moment) {
    const identity = sensor.name && short(sensor.identity);
    setTexts(this.node, { ...facts(sensor, moment.since), identity });
    for (const link of this.node.querySelectorAll("a")) setLink(link, { sensor: sensor.identity });
    this.states.show(badges(sensor, moment.current));
    const tones = sensor.states.map(tone);
    this.node.dataset.tone = TONE_ORDER.find((each) => tones.includes(each));
    this.node.classList.toggle("low-battery", sensor.states.includes("low battery"));
    this.showValues(sensor, moment);
  }

  showValues(sensor, moment) {
    const battery = sensor.battery && fieldPath(sensor.battery);
    const others = sensor.values.filter((value) => fieldPath(value) !== battery);
    const values = others.length ? others : sensor.values;
    const choices = values.filter(hasPlot);
    const plotted = choices.find((value) => fieldPath(value) === this.plotted)
      ?? choices.find((value) => valueTone(value, sensor)) ?? choices[0];
    const plot = (value) => () => {
      this.plotted = fieldPath(value);
      this.showValues(sensor, moment);
    };
    const locked = sensor.locked.map((key) => ({ key, prefix: key, text: "private" }));
    const open = values.map((value) => ({
      key: fieldPath(value),
      prefix: fieldName(value, sensor),
      text: spelled(value) + remark(value, sensor, moment.since),
      tone: valueTone(value, sensor),
      pressed: choices.length > 1 && value === plotted,
      choose: choices.length > 1 && hasPlot(value) ? plot(value) : null,
    }));
    this.values.show([...open, ...locked]);
    this.trend.hidden = !plotted;
    if (plotted && moment.current) this.plot.show(sensor, plotted, { recent: 1 });
  }

  close() {
    this.plot.close();
  }
}

const rows = new Children(byId("rows"), ({ identity }) => identity, () => new Row());
const filters = chips(byId("states"), "button");
const headings = document.querySelectorAll("th[data-column]");
const orders = [...byId("order").options].map(({ value }) => value);
const order = () => orders.find((each) => each === chosen("sort")) ?? "name";
const page = () => Math.min(Math.ceil(chosenNumber("page") ?? 1), 1e6);
let lastPage = 1;

function turnTo(number, how) {
  const within = Math.max(1, Math.min(lastPage, number));
  choose({ page: within > 1 && within }, how);
}

function sortBy(sort) {
  choose({ sort: sort !== "name" && sort, page: null });
}

// The chosen filter keeps its button when its last sensor has left it.
function showFilters({ total, states }) {
  const active = chosen("state");
  const counts = new Map([...(active ? [[active, 0]] : []), ...Object.entries(states)]);
  const rank = (state) => TONE_ORDER.indexOf(tone(state));
  const sorted = [...counts].sort(([a], [b]) => rank(a) - rank(b) || a.localeCompare(b));
  filters.show([["", total], ...sorted].map(([state, count]) => ({
    key: state,
    text: `${count} ${state || "in all"}`,
    tone: state && count ? tone(state) : "",
    pressed: state === active,
    choose: () => choose({ state, page: null }),
  })));
}

function showOrder() {
  if (byId("order").value !== order()) byId("order").value = order();
  for (const heading of headings) {
    const { column } = heading.dataset;
    const way = { [column]: "ascending", [`-${column}`]: "descending" }[order()];
    heading.setAttribute("aria-sort", way ?? "none");
  }
}

function showEmptiness({ total, found, complete }) {
  const [words, state] = [chosen("q").trim(), chosen("state")];
  const wanted = [state && `is “${state}” now`, words && `matches “${words}”`].filter(Boolean);
  const none = complete ? "No sensor is enrolled or has published yet." : "Waiting for the broker.";
  byId("empty").hidden = found > 0;
  setText(byId("empty").firstChild, total ? `No sensor ${wanted.join(" and ")}.` : none);
  byId("empty").lastChild.hidden = !total;
}

function showPages({ found, sensors }) {
  const before = (page() - 1) * PAGE_SIZE;
  setText(byId("range"), found ? `${before + 1}–${before + sensors.length} of ${found}` : "");
  Object.assign(byId("previous"), { disabled: page() <= 1, hidden: lastPage === 1 });
  Object.assign(byId("next"), { disabled: page() >= lastPage, hidden: lastPage === 1 });
}

for (const heading of headings) {
  const { column } = heading.dataset;
  heading.firstChild.onclick = () => sortBy(order() === column ? `-${column}` : column);
}
byId("order").onchange = () => sortBy(byId("order").value);
byId("search").oninput = ({ target }) => {
  choose({ q: target.value, page: null }, { replace: true, delay: TYPING_MS });
};
byId("empty").lastChild.onclick = () => choose({ q: null, state: null, page: null });
byId("previous").onclick = () => turnTo(page() - 1);
byId("next").onclick = () => turnTo(page() + 1);

export const listView = {
  node: byId("list"),

  query() {
    if (byId("search").value !== chosen("q")) byId("search").value = chosen("q");
    const offset = (page() - 1) * PAGE_SIZE;
    return { q: chosen("q"), state: chosen("state"), sort: order(), offset, limit: PAGE_SIZE };
  },

  show(answer, moment) {
    lastPage = Math.max(1, Math.ceil(answer.found / PAGE_SIZE));
    if (page() > lastPage && answer.complete) return turnTo(lastPage, { replace: true });
    rows.show(answer.sensors, moment);
    showFilters(answer);
    showOrder();
    showEmptiness(answer);
    showPages(answer);
    return "";
  },

  close() {
    rows.show([]);
  },

  plots: () => [...rows.views.values()].map(({ plot }) => plot),
};
