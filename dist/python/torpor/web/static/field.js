// One field in a sensor's view: its value, and a plot to zoom and to read single points from.

import { fromTemplate, setText, setTexts } from "./dom.js";
import { numberOf, Plot, timeOf } from "./plot.js";
import {
  age, exactDuration, fieldName, hasPlot, limitOf, moment, short, spelled, valueTone,
} from "./words.js";

const POINTS = 1200;
const DRAG_PIXELS = 10;
const DATINGS = { signed: "signed time", received: "time of arrival", estimated: "estimated time" };
const STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

function describeLimit(limit) {
  if (!limit) return [];
  const { min, max, unit } = limit;
  const [low, high] = [min, max].map((value) => value !== null && spelled({ value, unit }));
  const range = low && high ? `${min} to ${high}` : low ? `at least ${low}` : `at most ${high}`;
  return [`limit: ${range}${limit.for ? `, alarm after ${exactDuration(limit.for)}` : ""}`];
}

export class Field {
  node = fromTemplate("field");
  frame = this.node.querySelector(".frame");
  selection = this.node.querySelector(".selection");
  plot = new Plot(this.node, { axes: true, points: POINTS, drawn: () => this.summarise() });
  picked = null;
  dragStart = null;

  // `zoom` takes two times in milliseconds, or none for the whole.
  constructor(zoom) {
    Object.assign(this.frame, {
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event, zoom),
      onpointercancel: () => this.endDrag(),
      ondblclick: () => zoom(),
      onkeydown: (event) => this.step(event),
    });
  }

  show(value, sensor, { since, current, query }) {
    const name = fieldName(value, sensor);
    const remarks = [value.age === null ? "age unknown" : `${age(value, since)} ago`];
    if (value.silent) remarks.push("silent");
    setText(this.node.querySelector("h2"), name);
    setTexts(this.node, {
      value: spelled(value),
      remark: [...remarks, ...describeLimit(limitOf(value, sensor))].join(" · "),
    });
    this.node.querySelector(".value").dataset.tone = valueTone(value, sensor);
    this.node.querySelector(".signed").href = `signed/${sensor.identity}/${value.topic}`;
    this.node.querySelector("figure").hidden = !hasPlot(value);
    this.frame.ariaLabel = `${name} over time`;
    if (hasPlot(value) && current) this.plot.show(sensor, value, query);
  }

  close() {
    this.plot.close();
  }

  summarise() {
    const { inside, series, graph } = this.plot;
    const parts = [];
    if (graph) {
      const { count, thinned } = series;
      const noun = count === 1 ? "reading" : "readings";
      if (count !== null) parts.push(`${count.toLocaleString("en-GB")} ${noun}`);
      if (thinned) parts.push("thinned until you zoom");
      if (inside.length > 1 && this.plot.value.type !== "boolean") {
        const rising = inside.toSorted((a, b) => numberOf(a) - numberOf(b));
        parts.push(`lowest ${spelled(rising[0])}`, `highest ${spelled(rising.at(-1))}`);
      }
    }
    const warnings = graph && series.warnings.join("; ");
    setTexts(this.node, { summary: parts.join(" · "), warnings });
    this.pick(inside.find((point) => point.time === this.picked?.time));
  }

  pick(point) {
    const { graph, rows } = this.plot;
    this.picked = point;
    graph?.setSelection(point ? rows.findIndex((row) => row.point === point) : false);
    const parts = point
      ? [spelled(point), `${moment(timeOf(point))}, ${DATINGS[point.dating]}`, `#${point.counter}`]
      : [];
    if (point?.predecessor) parts.push(`replaced sensor ${short(point.predecessor)}`);
    setTexts(this.node, { reading: parts.join(" · ") });
  }

  step(event) {
    const { inside = [] } = this.plot;
    if (!(event.key in STEPS) || event.altKey) return;
    event.preventDefault();
    const index = (this.picked ? inside.indexOf(this.picked) : inside.length) + STEPS[event.key];
    this.pick(inside[Math.max(0, Math.min(inside.length - 1, index))]);
  }

  // dygraphs' own gestures would keep a finger from scrolling the page, and pick no point on a tap.
  press(event) {
    if (event.button !== 0 || !this.plot.graph) return;
    this.move(event);
    this.dragStart = this.offset(event);
    this.frame.setPointerCapture(event.pointerId);
  }

  move(event) {
    const { graph, inside } = this.plot;
    if (!graph) return;
    const x = this.offset(event);
    const distance = (point) => Math.abs(graph.toDomXCoord(timeOf(point)) - x);
    this.pick(inside.reduce((a, b) => (distance(b) < distance(a) ? b : a), inside[0]));
    if (this.dragStart === null) return;
    const width = Math.abs(x - this.dragStart);
    this.selection.hidden = width < DRAG_PIXELS;
    this.selection.style.left = `${Math.min(x, this.dragStart)}px`;
    this.selection.style.width = `${width}px`;
  }

  release(event, zoom) {
    const ends = [this.dragStart, this.offset(event)];
    this.endDrag();
    if (ends[0] === null || Math.abs(ends[0] - ends[1]) < DRAG_PIXELS || !this.plot.graph) return;
    zoom(...ends.sort((a, b) => a - b).map((x) => this.plot.graph.toDataXCoord(x)));
  }

  endDrag() {
    this.dragStart = null;
    this.selection.hidden = true;
  }

  offset({ clientX }) {
    const { left, width } = this.frame.getBoundingClientRect();
    return Math.max(0, Math.min(width, clientX - left));
  }
}
