// All that the reader has chosen is in the address, so that it can be reloaded and passed on.

export const chosen = (name) => new URLSearchParams(location.search).get(name) ?? "";

export function chosenNumber(name) {
  const number = Number(chosen(name));
  return number > 0 && number < 1e12 ? number : null;
}

export function link(changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return `${location.pathname}?${query}`.replace(/\?$/, "");
}

let announcement;

export function choose(changes, { replace = false, delay = 0 } = {}) {
  const address = link(changes);
  if (address === location.pathname + location.search) return;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  clearTimeout(announcement);
  announcement = setTimeout(() => dispatchEvent(new Event("popstate")), delay);
}

// A real link, which opens in a new tab too, but needs no reload in this one.
export function setLink(anchor, changes) {
  anchor.href = link(changes);
  anchor.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    choose(changes);
    scrollTo(0, 0);
  };
}
