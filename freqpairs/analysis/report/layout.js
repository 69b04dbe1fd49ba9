// Places the network's nodes, in pixels. Nothing is random, so a report looks the same each time it is opened.

/** Sets `x` and `y` of each node. Nodes have a `width` and a `height`; links are pairs. Returns whether all fit. */
function layOut(nodes, links, width, height) {
  // A ring in the order of a walk through the links starts neighbours near each other.
  walk(nodes, links).forEach((node, i) => {
    const [angle, radius] = [(2 * Math.PI * i) / nodes.length, 100 + 40 * (i % 3)];
    Object.assign(node, { x: radius * Math.cos(angle), y: radius * Math.sin(angle) });
  });
  for (let step = 300; step > 0; step--) relax(nodes, links, step / 20);

  const margin = Math.max(...nodes.map((node) => node.width)) / 2;
  stretch(nodes, "x", margin, width - margin);
  stretch(nodes, "y", 30, height - 30);
  for (let step = 0; step < 300; step++) if (separate(nodes, width, height) < 2) return true;
  return false;
}

/** The nodes in depth-first order. */
function walk(nodes, links) {
  const seen = new Set();
  const visit = (node) => {
    if (seen.has(node)) return;
    seen.add(node);
    links.filter((link) => link.includes(node)).flat().forEach(visit);
  };
  nodes.forEach(visit);
  return [...seen];
}

function* everyTwo(nodes) {
  for (const [i, one] of nodes.entries()) for (const other of nodes.slice(i + 1)) yield [one, other];
}

/** Nodes repel, links pull, and a pull to the middle keeps separate groups in view. */
function relax(nodes, links, furthest) {
  const spacing = 50;
  for (const node of nodes) Object.assign(node, { dx: -1.5 * node.x, dy: -1.5 * node.y });
  const push = (one, other, strength) => {
    const [x, y] = [one.x - other.x, one.y - other.y];
    const force = strength(Math.max(1, Math.hypot(x, y)));
    one.dx += x * force;
    one.dy += y * force;
    other.dx -= x * force;
    other.dy -= y * force;
  };
  for (const [one, other] of everyTwo(nodes)) push(one, other, (distance) => (spacing / distance) ** 2);
  for (const [one, other] of links) push(one, other, (distance) => -distance / spacing);
  for (const node of nodes) {
    const scale = Math.min(1, furthest / Math.hypot(node.dx, node.dy));
    node.x += node.dx * scale;
    node.y += node.dy * scale;
  }
}

/** Spreads the nodes out along one axis, to fill the space between `low` and `high`. */
function stretch(nodes, axis, low, high) {
  const places = nodes.map((node) => node[axis]);
  const [least, most] = [Math.min(...places), Math.max(...places)];
  const scale = Math.min(4, (high - low) / (most - least));
  for (const node of nodes) node[axis] = (low + high) / 2 + (node[axis] - (least + most) / 2) * scale;
}

/** Nudges nodes apart where their names would overlap. Returns the greatest overlap that it found. */
function separate(nodes, width, height) {
  let worst = 0;
  for (const [one, other] of everyTwo(nodes)) {
    const x = (one.width + other.width) / 2 - Math.abs(one.x - other.x);
    const y = (one.height + other.height) / 2 - Math.abs(one.y - other.y);
    if (x <= 0 || y <= 0) continue;
    worst = Math.max(worst, Math.min(x, y));
    // Names are wide, so nodes move sideways unless that is twice as far.
    const [axis, overlap] = x < 2 * y ? ["x", x] : ["y", y];
    const move = (one[axis] < other[axis] ? -overlap : overlap) / 2;
    one[axis] += move;
    other[axis] -= move;
  }
  for (const node of nodes) {
    node.x = Math.min(Math.max(node.x, node.width / 2), width - node.width / 2);
    node.y = Math.min(Math.max(node.y, node.height / 2), height - node.height / 2);
  }
  return worst;
}
