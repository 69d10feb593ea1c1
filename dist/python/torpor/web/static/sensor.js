// One sensor's own view. All of its plots show the same period.

import { choose, chosen, chosenNumber, setLink } from "./address.js";
import { byId, Children, chips, setText, setTexts } from "./dom.js";
import { Field } from "./field.js";
import { badges, date, exactDuration, facts, fieldPath, grouped, title } from "./words.js";

const SPANS = { Hour: 3600, Day: 86400, Week: 7 * 86400, Month: 31 * 86400, All: null };
const NARROWEST_MS = 4000;

const node = byId("sensor");
const states = chips(node.querySelector(".badges"), "span");
const spans = chips(byId("spans"), "button");
const fields = new Children(byId("fields"), fieldPath, () => new Field(zoom));

function zoom(start, end) {
  if (start === undefined) return choose({ from: null, to: null, last: null });
  const spare = Math.max(0, NARROWEST_MS - (end - start)) / 2;
  const from = Math.max(1, Math.floor((start - spare) / 1000));
  return choose({ from, to: Math.max(from + 1, Math.ceil((end + spare) / 1000)), last: null });
}

// Moves the ends of the period by these shares of its length.
function shift(startBy, endBy) {
  const windows = [...fields.views.values()].map(({ plot }) => plot.window).filter(Boolean);
  const asked = [chosenNumber("from"), chosenNumber("to")].map((seconds) => seconds * 1000);
  const [start, end] = asked.every(Boolean) ? asked : windows[0] ?? [];
  if (end > start) zoom(start + startBy * (end - start), end + endBy * (end - start));
}

byId("earlier").onclick = () => shift(-0.5, -0.5);
byId("later").onclick = () => shift(0.5, 0.5);
byId("wider").onclick = () => shift(-0.5, 0.5);
byId("closer").onclick = () => shift(0.25, -0.25);
setText(byId("zone"), Intl.DateTimeFormat().resolvedOptions().timeZone);

function showPeriods({ from, to, last }) {
  spans.show(Object.entries(SPANS).map(([key, seconds]) => ({
    key,
    text: key,
    pressed: !from && !to && last === seconds,
    choose: () => choose({ from: null, to: null, last: seconds }),
  })));
}

function details({ identity, replaces, locked, values, waiting }) {
  const intervals = new Set(values.map(({ interval }) => interval).filter(Boolean));
  const earlier = replaces.map((old) => `${grouped(old.identity)} on ${date(old.until * 1000)}`);
  const topics = locked.join(", ");
  return {
    identity: grouped(identity),
    interval: [...intervals].map(exactDuration).join(", "),
    waiting: waiting || "",
    replaces: earlier.join("\n"),
    locked: topics && `Verified but private: ${topics}. The server has no key for the values.`,
  };
}

export const sensorView = {
  node,
  query: () => ({ identity: chosen("sensor") }),

  show({ sensors: [sensor], has_archive: hasArchive }, { since, current }) {
    byId("unarchived").hidden = hasArchive;
    setLink(byId("back"), { sensor: null, from: null, to: null, last: null });
    node.classList.toggle("missing", !sensor);
    node.classList.toggle("low-battery", Boolean(sensor?.states.includes("low battery")));
    byId("periods").hidden = !sensor?.values.length;
    states.show(sensor ? badges(sensor, current) : []);
    if (!sensor) {
      const cause = "It is not enrolled or was removed, or the broker has not listed it yet.";
      setTexts(node, { name: "No such sensor", location: "", locked: "", cause });
      fields.show([]);
      return "No such sensor";
    }
    setTexts(node, { ...facts(sensor, since), ...details(sensor) });
    const query = Object.fromEntries(["from", "to", "last"].map((n) => [n, chosenNumber(n)]));
    showPeriods(query);
    const isBattery = (value) => sensor.battery && fieldPath(value) === fieldPath(sensor.battery);
    const values = sensor.values.toSorted((a, b) => isBattery(a) - isBattery(b));
    fields.show(values, sensor, { since, current, query });
    return title(sensor);
  },

  close() {
    fields.show([]);
  },

  plots: () => [...fields.views.values()].map(({ plot }) => plot),
};
