// One field over time, drawn by dygraphs: bare for a row of the list, or with axes.

import { setText } from "./dom.js";
import { Declined, get } from "./server.js";
import { BOOLEAN_TICKS, padded, timeTicks, valueTicks } from "./ticks.js";
import { fieldPath, limitOf, period } from "./words.js";

const REDRAW_MS = 3000;
const EXPIRY_MS = 60000;
const PATIENCE_MS = 60000;
const LONE_POINT_MS = 30000;
const EDGE_PIXELS = 5;
const DIGIT_PIXELS = 8;
const PIXELS_PER_MARKER = 7;
const LIMIT_REACH = 8; // a limit further off, in spans of the values, would flatten them

// The legend is not needed, and sets a style in a way that the content security policy forbids.
if (window.Dygraph) Dygraph.PLUGINS = [Dygraph.Plugins.Axes, Dygraph.Plugins.Grid];

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
export const timeOf = (point) => point.time * 1000;
export const numberOf = (point) => Number(point.value);

// For dygraphs, a row without a number breaks the line.
function rowsOf(points) {
  return points.flatMap((point, index) => {
    const row = { point, cells: [timeOf(point), numberOf(point)] };
    if (!point.after_gap || !index) return [row];
    return [{ cells: [timeOf(points[index - 1]) + 0.01, NaN] }, row];
  });
}

export class Plot {
  asked = {};
  rows = [];
  graph = null;
  limits = []; // the lower and the upper one, each NaN if there is none

  // `node` holds a .canvas and a .period.
  constructor(node, { axes, points, drawn }) {
    Object.assign(this, { node, axes, points, drawn, canvas: node.querySelector(".canvas") });
    this.observer = new ResizeObserver(() => this.redraw());
    this.observer.observe(this.canvas);
  }

  // `query` is the period; the plot is fetched again when that changes or the sensor has news.
  async show(sensor, value, query) {
    const path = `api/plot/${sensor.identity}/${fieldPath(value)}`;
    const view = JSON.stringify([path, query]);
    const { min, max } = limitOf(value, sensor) ?? {};
    const news = JSON.stringify([value.counter, min, max, sensor.readings_kept]);
    const { asked } = this;
    const patience = asked.failed ? 0 : news === asked.news ? EXPIRY_MS : REDRAW_MS;
    if (view === asked.view && (asked.waiting || Date.now() - asked.at < patience)) return;
    const mine = (this.asked = { view, news, at: Date.now(), waiting: true });
    this.node.ariaBusy = view !== asked.view;
    const series = await get(path, { ...query, limit: this.points }, PATIENCE_MS).catch((e) => e);
    Object.assign(mine, { waiting: false, failed: series instanceof Error });
    if (mine !== this.asked) return;
    this.node.ariaBusy = false;
    if (!mine.failed) {
      Object.assign(this, { series, value, view, limits: [min, max].map((m) => Number(m ?? NaN)) });
      this.draw();
    } else if (view !== this.view || series instanceof Declined) {
      this.clear();
      this.say(series instanceof Declined ? series.message : "The plot is not loaded yet.");
    }
  }

  say(text) {
    setText(this.node.querySelector(".period"), text);
  }

  clear() {
    this.graph?.destroy();
    Object.assign(this, { graph: null, view: null, rows: [], inside: [], window: null });
    this.drawn?.();
  }

  close() {
    this.asked = {};
    this.observer.disconnect();
    this.clear();
  }

  // For a new size or new colours.
  redraw() {
    if (!this.graph || !this.canvas.clientWidth) return;
    this.graph.resize();
    this.draw();
  }

  draw() {
    const { points, from, to } = this.series;
    if (!window.Dygraph) return this.say("Plots need libjs-dygraphs on the server.");
    const [start, end] = [from * 1000, to * 1000];
    const inside = points.filter((point) => timeOf(point) >= start && timeOf(point) <= end);
    const spare = start === end ? LONE_POINT_MS : 0;
    Object.assign(this, { inside, rows: rowsOf(points), window: [start - spare, end + spare] });
    const file = points.length ? this.rows.map(({ cells }) => cells) : [[start, NaN]];
    const options = this.options(inside.length ? inside : points);
    if (this.graph) this.graph.updateOptions({ ...options, file });
    else this.graph = new Dygraph(this.canvas, file, options);
    this.say(period(start, end));
    this.drawn?.();
  }

  valueRange(points) {
    if (this.value.type === "boolean" || !points.length) return padded(0, 1);
    const numbers = points.map(numberOf);
    const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
    const reach = this.axes ? LIMIT_REACH * (high - low) || Infinity : 0;
    const near = this.limits.filter((limit) => limit > low - reach && limit < high + reach);
    return padded(Math.min(low, ...near), Math.max(high, ...near));
  }

  options(points) {
    const { axes } = this;
    const [start, end] = this.window;
    const margin = ((end - start) * EDGE_PIXELS) / Math.max(100, this.canvas.clientWidth);
    const isBoolean = this.value.type === "boolean";
    const valueRange = this.valueRange(points);
    const ticks = isBoolean ? BOOLEAN_TICKS : valueTicks(valueRange, this.canvas.clientHeight);
    const axis = { drawAxis: axes, drawGrid: axes, axisLabelFontSize: 12 };
    const axisLabelWidth = DIGIT_PIXELS * Math.max(3, ...ticks.map(({ label }) => label.length));
    return {
      labels: ["time", "value"],
      interactionModel: {},
      dateWindow: [start - margin, end + margin],
      valueRange,
      yRangePad: 0,
      stepPlot: isBoolean,
      color: colour("--accent"),
      strokeWidth: 1.6,
      gridLineColor: colour("--grid"),
      gridLineWidth: 1,
      axisLineColor: colour("--rule"),
      drawPoints: axes && points.length * PIXELS_PER_MARKER < this.canvas.clientWidth,
      drawGapEdgePoints: true,
      pointSize: axes ? 2.5 : 1.5,
      highlightCircleSize: axes ? 5 : 0,
      drawPointCallback: (...mark) => this.drawPoint(...mark),
      underlayCallback: (...layer) => this.drawLimits(...layer),
      xAxisHeight: 36,
      axes: {
        x: { ...axis, ticker: timeTicks, axisLabelFormatter: String, axisLabelWidth: 80 },
        y: { ...axis, ticker: () => ticks, axisLabelWidth },
      },
    };
  }

  drawPoint(graph, series, context, x, y, stroke, radius, row) {
    const hollow = this.rows[row]?.point?.dating === "estimated";
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    Object.assign(context, { strokeStyle: stroke, fillStyle: hollow ? colour("--card") : stroke });
    context.fill();
    if (hollow) context.stroke();
  }

  drawLimits(context, area, graph) {
    context.save();
    context.setLineDash([5, 4]);
    Object.assign(context, { fillStyle: colour("--beyond"), strokeStyle: colour("--alarm") });
    this.limits.forEach((limit, isUpper) => {
      if (Number.isNaN(limit)) return;
      const [top, bottom] = [area.y, area.y + area.h];
      const y = Math.min(bottom + 1, Math.max(top - 1, graph.toDomYCoord(limit)));
      context.fillRect(area.x, y, area.w, (isUpper ? top : bottom) - y);
      if (!this.axes || y < top || y > bottom) return;
      context.beginPath();
      context.moveTo(area.x, y);
      context.lineTo(area.x + area.w, y);
      context.stroke();
    });
    context.restore();
  }
}
