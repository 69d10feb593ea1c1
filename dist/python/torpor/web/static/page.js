// Keeps the view that the address names up to date, and says when it cannot.

import { chosen } from "./address.js";
import { byId, setText } from "./dom.js";
import { listView } from "./list.js";
import { sensorView } from "./sensor.js";
import { Declined, get } from "./server.js";
import { period } from "./words.js";

const POLL_MS = 1000;
const STALE_MS = 5000;

let shown = null; // the view, the server's last answer for it, and when that came
let failure = null;
let waiting = null;

function trouble(isLate) {
  if (failure instanceof Declined) {
    return `torpor serve says: ${failure.message}. This page is out of date.`;
  }
  if (failure || isLate) {
    const since = shown ? ` since ${period(shown.at, shown.at)}` : "";
    return `No contact with torpor serve${since}. This page is out of date.`;
  }
  const down = shown?.answer.brokers_down.join(" and ");
  return down ? `No contact with the broker at ${down}. Values from there may be old.` : "";
}

// Also runs without news, so that ages go on growing while the server is away.
function render() {
  const isLate = waiting !== null && Date.now() - waiting.since > STALE_MS;
  const current = !failure && !isLate;
  const warning = trouble(isLate);
  setText(byId("trouble"), warning);
  byId("trouble").hidden = !warning;
  document.body.classList.toggle("stale", !current);
  if (!shown || (current && shown.address !== location.search)) return; // an answer is on its way
  const { view, answer, at } = shown;
  view.node.hidden = false;
  const name = view.show(answer, { since: Math.max(0, Date.now() - at) / 1000, current });
  const mark = warning ? "(!)" : answer.in_trouble ? `(${answer.in_trouble})` : "";
  document.title = `${mark} ${name ? `${name} – ` : ""}Torpor`;
}

async function refresh() {
  const view = chosen("sensor") ? sensorView : listView;
  const address = location.search;
  const mine = (waiting = { since: waiting?.since ?? Date.now() });
  const outcome = await get("api/sensors", view.query()).catch((error) => error);
  if (mine !== waiting) return;
  waiting = null;
  failure = outcome instanceof Error ? outcome : null;
  if (!failure) {
    if (shown && shown.view !== view) {
      shown.view.close();
      shown.view.node.hidden = true;
    }
    shown = { view, address, answer: outcome, at: Date.now() };
  }
  render();
}

addEventListener("popstate", refresh);
addEventListener("visibilitychange", () => document.hidden || refresh());
matchMedia("(prefers-color-scheme: dark)").onchange = () => {
  for (const plot of shown?.view.plots() ?? []) plot.redraw();
};
setInterval(() => (waiting ? render() : refresh()), POLL_MS);
refresh();
