// Draws one moment of the flight. A plain canvas needs no graphics card.

const TRAIL_S = 30, TRAIL_PARTS = 6, PATH_POINTS = 6000;
// Outlines in body axes: forward, right, down. They keep their size on the screen, so they are not to scale.
const mirrored = (half) => [...half, ...half.map(([x, y, z]) => [x, -y, z]).reverse()];
const WING = mirrored([[1, 0, 0], [0.7, 0.12, 0], [0.25, 0.14, 0], [-0.15, 1, 0], [-0.35, 1, 0], [-0.25, 0.13, 0], [-0.65, 0.1, 0], [-0.9, 0.42, 0], [-1, 0.42, 0], [-0.92, 0, 0]]);
const FIN = [[1, 0, 0], [0.5, 0, -0.14], [-0.55, 0, -0.1], [-0.9, 0, -0.5], [-1, 0, -0.5], [-0.92, 0, 0.05], [0.5, 0, 0.1]];
const DIAMOND = [[0.6, 0, 0], [-0.5, 0.55, 0], [-0.2, 0, 0], [-0.5, -0.55, 0]]; // a track, whose attitude is not known

const onFloor = (point) => point && [point[0], point[1], bounds.floor];

function trail(row, from, to, stride = 1) {
  const points = [];
  for (let sample = Math.max(from, 0); sample < to; sample += stride) points.push(sampled(row, sample));
  return to < 0 ? [] : [...points, sampled(row, to)];
}

/** Returns where on the canvas each aircraft is. */
function drawScene(context, camera, time, chosen) {
  const stroke = (points, colour, alpha, width = 1, dash = []) => {
    Object.assign(context, { strokeStyle: colour, globalAlpha: alpha, lineWidth: width, lineJoin: "round" });
    context.setLineDash(dash);
    context.beginPath();
    camera.trace(context, points);
    context.stroke();
  };
  const fill = (points, colour, alpha) => {
    Object.assign(context, { fillStyle: colour, globalAlpha: alpha });
    context.beginPath();
    camera.trace(context, [...points, points[0]], true);
    context.fill();
  };
  const label = (text, [x, y], colour, alpha) => {
    Object.assign(context, { fillStyle: colour, globalAlpha: alpha, font: `12px ${getComputedStyle(document.body).fontFamily}` });
    context.fillText(text, x, y);
  };

  function drawGrid() {
    const { cell, floor } = bounds, cells = Math.ceil((1.1 * bounds.radius) / cell), reach = cells * cell;
    const [north, east] = bounds.centre.map((value) => cell * Math.round(value / cell));
    const at = (n, e) => [north + n, east + e, floor], lines = [];
    fill([at(-reach, -reach), at(-reach, reach), at(reach, reach), at(reach, -reach)], "#6f94c4", 0.05);
    for (let k = -reach; k <= reach; k += cell) lines.push(at(k, -reach), at(k, reach), null, at(-reach, k), at(reach, k), null);
    stroke(lines, "#6f94c4", 0.17);
    const pole = camera.view(at(reach + cell / 4, 0));
    if (pole[0] > camera.near) label("N", camera.pixel(pole), "#93a3b8", 1);
  }

  function drawFence({ inclusion, points }) {
    const colour = inclusion ? LEVELS.operator : LEVELS.takeover, ring = [...points, points[0]];
    const foot = ring.map(onFloor), head = ring.map(([north, east]) => [north, east, bounds.top]);
    for (let k = 1; k < ring.length; k++) fill([foot[k - 1], foot[k], head[k], head[k - 1]], colour, inclusion ? 0.035 : 0.08);
    if (!inclusion) fill(foot, colour, 0.15);
    stroke(foot, colour, 0.8, 1.5);
    stroke(head, colour, 0.3);
  }

  function drawTrail(row, pose, strength) {
    const colour = colourOf(row), part = Math.ceil(TRAIL_S / TRAIL_PARTS / data.step_s);
    const stride = Math.ceil((now * (chosen === row ? 1 : poses.length)) / PATH_POINTS) || 1;
    if (chosen === NOBODY || chosen === row) stroke(trail(row, 0, now, stride), colour, chosen === row ? 0.4 : Math.min(0.25, 2 / poses.length));
    stroke(trail(row, now - TRAIL_PARTS * part, now, 2).map(onFloor), "#000", 0.25 * strength, 2);
    for (let k = 0; k < TRAIL_PARTS; k++) {
      const points = trail(row, now - (k + 1) * part, now - k * part);
      stroke(k ? points : [...points, pose], colour, strength * (1 - k / TRAIL_PARTS), 2);
    }
  }

  function drawAircraft({ row, pose, seen }, strength) {
    const { name, logged } = data.aircraft[row], colour = colourOf(row), [x, y] = camera.pixel(seen);
    const size = ((chosen === row ? 19 : 14) * seen[0]) / camera.focus;
    const [nose, wing, belly] = axes(pose[3] || 0, pose[4] || 0, pose[5] || 0);
    const place = ([a, b, c]) => [0, 1, 2].map((k) => pose[k] + size * (a * nose[k] + b * wing[k] + c * belly[k]));
    stroke([pose, onFloor(pose)], colour, 0.25 * strength);
    for (const [shape, shade] of logged ? [[WING, colour], [FIN, `color-mix(in srgb, ${colour} 55%, white)`]] : [[DIAMOND, colour]]) {
      const outline = shape.map(place);
      stroke([...outline, outline[0]], "#0b1017", strength, 2);
      fill(outline, shade, strength);
    }
    if (data.events.some((e) => e.level === "takeover" && e.row === row && e.start_s <= time && time <= e.end_s)) {
      Object.assign(context, { strokeStyle: LEVELS.takeover, lineWidth: 1.5 });
      context.beginPath();
      context.arc(x, y, 22, 0, 2 * Math.PI);
      context.stroke();
    }
    // A name that would cover another is left out.
    const text = logged ? name.split(" ").pop() : name, width = 7 * text.length;
    if (!labels.some(([u, v, w]) => u < x + width && x < u + w && Math.abs(v - y) < 13) || chosen === row) {
      labels.push([x, y, width]);
      label(text, [x + 13, y - 12], colour, strength);
    }
    return { row, x, y };
  }

  const now = sampleAt(time), poses = data.aircraft.map((_, row) => poseAt(row, time)), labels = [];
  const related = (row) => chosen === NOBODY || [row, followed[row][now]].includes(chosen) || followed[chosen][now] === row;
  const strength = (row) => (related(row) ? 1 : 0.4);
  drawGrid();
  data.fences.forEach(drawFence);
  poses.forEach((pose, row) => drawTrail(row, pose, strength(row)));
  poses.forEach((pose, row) => {
    const track = poses[followed[row][now]];
    if (pose && track) stroke([pose, track], colourOf(row), 0.7 * strength(row), 1, [5, 4]);
  });
  return poses
    .map((pose, row) => pose && { row, pose, seen: camera.view(pose) })
    .filter((each) => each && each.seen[0] > camera.near)
    .sort((a, b) => b.seen[0] - a.seen[0])
    .map((each) => drawAircraft(each, strength(each.row)));
}
