// Helpers for building the page. Names reach it as text nodes or as text on a canvas, and never as markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function say(id, text) {
  byId(id).textContent = text;
}

function itemName(item) {
  return item.label ? [item.label, " ", element("small", {}, item.id)] : [item.id];
}

/** Shows the tooltip beside the pointer, on the side that has more room. */
function showTip([title, ...lines], { clientX, clientY }) {
  const above = clientY > innerHeight / 2;
  byId("tip").replaceChildren(element("b", {}, title), ...lines.map((line) => element("div", {}, line)));
  byId("tip").hidden = false;
  Object.assign(byId("tip").style, {
    left: `${Math.max(0, Math.min(clientX + 14, innerWidth - 300))}px`,
    top: above ? "auto" : `${clientY + 18}px`,
    bottom: above ? `${innerHeight - clientY + 12}px` : "auto",
  });
}

function hideTip() {
  byId("tip").hidden = true;
}

addEventListener("scroll", hideTip);
