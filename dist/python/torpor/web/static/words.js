// How values, states and times are written.

const DURATIONS = [[86400, "d"], [3600, "h"], [60, "min"]];
const SYMBOLS = new Map([["Cel", "°C"], ["%EL", "%"]]);
const TONES = {
  good: ["verified"],
  note: ["first use", "pinned", "private", "decrypted"],
  plain: ["no reading", "unknown"],
  warning: ["silent", "low battery", "limit unknown", "never heard", "old broker key"],
};
const NOTABLE_SECONDS = 120; // of a difference in age

// A state that this page does not know is one to look at.
export const tone = (state) => Object.keys(TONES).find((t) => TONES[t].includes(state)) ?? "alarm";
export const hasPlot = ({ type }) => type !== "text" && type !== "bytes";
export const grouped = (identity) => identity.replace(/.{4}(?!$)/g, "$& ");
export const short = (identity) => grouped(identity.slice(0, 12));
export const title = ({ name, identity }) => name ?? grouped(identity);
export const fieldPath = ({ topic, name }) => [topic, name].map(encodeURIComponent).join("/");

export function spelled({ value, unit, type }) {
  if (type === "text") return JSON.stringify(value);
  return type === "bytes" ? `h'${value}'` : `${value} ${SYMBOLS.get(unit) ?? unit}`.trim();
}

export function limitOf({ topic, name }, sensor) {
  return sensor.limits.find((limit) => limit.topic === topic && limit.field === name);
}

export function valueTone(value, sensor) {
  const state = limitOf(value, sensor)?.state;
  if (state === "out of range") return "alarm";
  return state === "pending" || state === "low battery" ? "warning" : "";
}

export function exactDuration(seconds) {
  const [size, unit] = DURATIONS.find(([size]) => seconds % size === 0) ?? [1, "s"];
  return `${seconds / size} ${unit}`;
}

// With its topic, if another topic has a field of that name.
export function fieldName({ topic, name }, sensor) {
  const shared = sensor.values.some((other) => other.name === name && other.topic !== topic);
  return shared ? `${topic}/${name}` : name;
}

// `since` is how many seconds ago the server told the age.
export function age({ age: told, age_signed: signed }, since) {
  if (told === null) return "?";
  const seconds = told + since;
  const [size, unit] = DURATIONS.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${signed ? "" : "~"}${Math.floor(seconds / size)} ${unit}`;
}

// Where topics differ, each value has its own age and silence.
export function remark(value, sensor, since) {
  if (sensor.values.every((other) => other.topic === value.topic)) return "";
  if (value.silent) return ` (${age(value, since)}, silent)`;
  const isAlike = value.age !== null && Math.abs(value.age - sensor.age) < NOTABLE_SECONDS;
  return isAlike ? "" : ` (${age(value, since)})`;
}

// What the list and a sensor's own view both say.
export function facts(sensor, since) {
  const { location, causes, battery, lost, unknown } = sensor;
  return {
    name: title(sensor),
    location,
    cause: causes.join("\n"),
    age: sensor.values.length || sensor.age !== null ? age(sensor, since) : "",
    battery: battery && spelled(battery) + remark(battery, sensor, since),
    lost: unknown ? `${lost}+?` : lost,
  };
}

export function badges({ states }, current) {
  return states.map((key) => ({ key, text: current ? key : `was ${key}`, tone: tone(key) }));
}

function formatter(parts) {
  return new Intl.DateTimeFormat("en-GB", parts).format;
}

export const day = formatter({ day: "numeric", month: "short" });
export const month = formatter({ month: "short" });
export const date = formatter({ dateStyle: "medium" });
export const minute = formatter({ timeStyle: "short" });
export const second = formatter({ timeStyle: "medium" });
export const moment = formatter({ dateStyle: "medium", timeStyle: "long" });

// Between two times in milliseconds. Only today goes without its date.
export function period(start, end) {
  const today = new Date();
  const clock = end - start < 600e3 ? second : minute;
  const dayOf = (time) => {
    if (date(time) === date(today)) return "today";
    return new Date(time).getFullYear() === today.getFullYear() ? day(time) : date(time);
  };
  const first = `${dayOf(start)} ${clock(start)}`;
  if (second(start) === second(end) && end - start < 1000) return first;
  return `${first} – ${date(start) === date(end) ? "" : `${dayOf(end)} `}${clock(end)}`;
}
