// Asks torpor serve.

const PATIENCE_MS = 10000;
const EXACT = new Set(["value", "counter", "min", "max"]);

// A JavaScript number would drop the zero of 21.50, and round long values and counters.
function keepDigits(key, value, context) {
  const exact = typeof value === "number" && EXACT.has(key);
  return exact ? context?.source ?? String(value) : value;
}

// The server has answered, but not with what was asked for.
export class Declined extends Error {}

export async function get(path, query, patience = PATIENCE_MS) {
  // Unlike the document's own address, the origin never has a password in it, which fetch refuses.
  const address = new URL(path, location.origin + location.pathname);
  address.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const response = await fetch(address, { signal: AbortSignal.timeout(patience) });
  const text = await response.text();
  if (response.ok) return JSON.parse(text, keepDigits);
  const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw isOurs ? new Declined(text.trim()) : new Error(response.statusText);
}
