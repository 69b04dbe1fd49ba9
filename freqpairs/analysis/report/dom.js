// Names reach the page as text nodes or as text on a canvas, and never as markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function say(id, text) {
  byId(id).textContent = text;
}

/** Cuts from the middle, as products of one range often differ only in their last word. */
function shortened(text, length) {
  const [characters, tail] = [[...text], Math.floor(length / 3)];
  if (characters.length <= length) return text;
  return [...characters.slice(0, length - tail - 1), "…", ...characters.slice(-tail)].join("");
}

/** At most two lines, broken at a space. */
function wrapped(text, length) {
  const space = text.length > length ? text.lastIndexOf(" ", length) : -1;
  return space > 0 ? [text.slice(0, space), shortened(text.slice(space + 1), length)] : [shortened(text, length)];
}

function itemName(item) {
  return item.name === item.id ? [item.name] : [item.name, " ", element("small", {}, item.id)];
}

function showTip([title, ...lines]) {
  byId("tip").replaceChildren(element("b", {}, title), ...lines.map((line) => element("div", {}, line)));
  byId("tip").hidden = false;
}

function hideTip() {
  byId("tip").hidden = true;
}

addEventListener("scroll", hideTip);
addEventListener("pointermove", ({ target, clientX, clientY }) => {
  if (!target.closest?.(".chart")) hideTip();
  const left = Math.max(0, Math.min(clientX + 14, innerWidth - 300));
  const above = clientY > innerHeight / 2;
  Object.assign(byId("tip").style, {
    left: `${left}px`,
    top: above ? "auto" : `${clientY + 18}px`,
    bottom: above ? `${innerHeight - clientY + 12}px` : "auto",
  });
});
