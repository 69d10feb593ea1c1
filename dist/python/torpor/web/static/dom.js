// Text from devices and lists reaches the page only through textContent. Nodes are changed in
// place and only if they differ, so that a click, a selection or the focus outlasts a refresh.

export const byId = (id) => document.getElementById(id);
export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export function setText(node, text) {
  const shown = String(text ?? "");
  if (node.textContent !== shown) node.textContent = shown;
}

// Fills the descendants that have these class names.
export function setTexts(parent, texts) {
  for (const [name, text] of Object.entries(texts)) setText(parent.querySelector(`.${name}`), text);
}

// One child for each item, made by `make` and brought up to date by its own `show`.
export class Children {
  views = new Map();

  constructor(parent, keyOf, make) {
    Object.assign(this, { parent, keyOf, make });
  }

  show(items, ...context) {
    const keys = items.map(this.keyOf);
    for (const [key, view] of this.views) {
      if (keys.includes(key)) continue;
      view.close?.();
      view.node.remove();
      this.views.delete(key);
    }
    items.forEach((item, index) => {
      if (!this.views.has(keys[index])) this.views.set(keys[index], this.make(item));
      const view = this.views.get(keys[index]);
      const there = this.parent.children[index] ?? null;
      if (there !== view.node) this.parent.insertBefore(view.node, there);
      view.show(item, ...context);
    });
  }
}

// Each item has a `key`, a `text` that may follow a fainter `prefix`, and perhaps a `tone`.
export function chips(parent, tag) {
  return new Children(parent, ({ key }) => key, () => {
    const node = document.createElement(tag);
    const [small, bold] = ["small", "bdi"].map((name) => document.createElement(name));
    node.append(small, bold);
    const show = ({ prefix, text, tone = "", pressed = false, choose }) => {
      setText(small, prefix && `${prefix} `);
      setText(bold, text);
      node.dataset.tone = tone;
      if (tag !== "button") return;
      node.setAttribute("aria-pressed", pressed);
      Object.assign(node, { onclick: choose, disabled: !choose });
    };
    return { node, show };
  });
}
