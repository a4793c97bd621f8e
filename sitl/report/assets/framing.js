// Where the action is. Passing traffic does not count.

function boxOf(from, to) {
  const low = [Infinity, Infinity, Infinity], high = low.map((value) => -value);
  data.aircraft.forEach((aircraft, row) => {
    for (let sample = Math.max(from, 0); aircraft.side !== "traffic" && sample < to; sample++) {
      const point = sampled(row, sample);
      for (let k = 0; point && k < 3; k++) [low[k], high[k]] = [Math.min(low[k], point[k]), Math.max(high[k], point[k])];
    }
  });
  if (low[0] > high[0]) return null;
  const radius = Math.max(Math.hypot(...high.map((value, k) => value - low[k])) / 2, 200);
  return { centre: low.map((value, k) => (value + high[k]) / 2), radius, top: low[2], bottom: high[2] };
}

/** The whole flight, and the grid under it. */
const bounds = (() => {
  const box = boxOf(0, data.samples) ?? { centre: [0, 0, 0], radius: 200, top: 0, bottom: 0 };
  const level = roundStep(box.radius / 100), below = level * Math.ceil((box.bottom + box.radius / 12) / level);
  return { ...box, cell: roundStep(box.radius / 12), floor: Math.min(below, Math.max(box.bottom, -data.ground_m)) };
})();

/** The aircraft and their trails around a time. It is a weighted mean of nearby boxes, so that the camera glides. */
const actionAt = (() => {
  const EVERY = 25, BEHIND = 3, REACH = 3, boxes = new Map(); // samples between boxes; the other two count boxes
  const last = Math.floor(data.samples / EVERY);
  const box = (k) => boxes.get(k) ?? boxes.set(k, boxOf((k - BEHIND) * EVERY, (k + 1) * EVERY) ?? bounds).get(k);
  return (time) => {
    const at = time / data.step_s / EVERY, mean = [0, 0, 0, 0];
    for (let k = Math.ceil(at - REACH); k < at + REACH; k++) {
      const { centre, radius } = box(Math.min(Math.max(k, 0), last)), weight = (REACH - Math.abs(k - at)) / REACH ** 2;
      [...centre, radius].forEach((value, axis) => (mean[axis] += weight * value));
    }
    return { centre: mean.slice(0, 3), radius: 1.15 * mean[3] };
  };
})();
