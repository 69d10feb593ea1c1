// The ticks of a plot's axes. dygraphs takes labels as HTML, so none holds a device's text.

import { date, day, minute, month, second } from "./words.js";

const PIXELS_PER_TICK = 45;
const LABEL_REACH_PIXELS = 35;
const FINEST = 1e-13; // of a value; a float cannot space ticks evenly below that

export const BOOLEAN_TICKS = [{ v: 0, label: "false" }, { v: 1, label: "true" }];

export function padded(low, high) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  const margin = Math.max((high - low) * 0.12 || size * 0.01 || 1, size * FINEST);
  return [low - margin, high + margin];
}

// Round values, each with as many digits as tell it from the next.
export function valueTicks([low, high], pixels) {
  const rough = (high - low) / Math.max(4, pixels / PIXELS_PER_TICK);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough * 0.8);
  const last = Math.floor(Math.log10(step * 1.01));
  const first = Math.floor(Math.log10(Math.max(Math.abs(low), Math.abs(high))));
  const plain = first < 15 && first > -7;
  const decimals = Math.max(0, (plain ? 0 : first) - last);
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high; count++) {
    const v = count * step;
    const label = plain ? v.toFixed(decimals) : v.toExponential(decimals);
    ticks.push({ v, label });
  }
  return ticks;
}

// The first tick of each day, or of each year, says which one it is.
export function timeTicks(start, end, pixels, options, graph) {
  const ticks = Dygraph.dateTicker(start, end, pixels, options, graph);
  const step = ticks.length > 1 ? ticks[1].v - ticks[0].v : end - start;
  const year = (time) => new Date(time).getFullYear();
  const scales = [[27 * 86400e3, month, year], [23 * 3600e3, day, year], [60e3, minute, date]];
  const [, fine, coarse] = scales.find(([least]) => step >= least) ?? [0, second, date];
  // dygraphs would push a label that is too near the edge into the one before it.
  const last = end - ((end - start) * LABEL_REACH_PIXELS) / pixels;
  const shown = ticks.filter(({ v }) => v >= start && v <= last && v % 1000 === 0);
  return shown.map(({ v }, index) => {
    const repeats = index > 0 && coarse(shown[index - 1].v) === coarse(v);
    return { v, label: repeats ? fine(v) : `${fine(v)}\n${coarse(v)}` };
  });
}
