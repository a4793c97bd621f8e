// The replay's controls: playing, the slider, and moving the camera.

(() => {
  const canvas = byId("scene"), context = canvas.getContext("2d"), slider = byId("time"), chooser = byId("aircraft");
  const FOLLOW_S = 14; // a followed aircraft is shown with this much flying around it
  const FIRST_VIEW = { yaw: -0.5, pitch: -0.55, zoom: 1, shift: [0, 0, 0] };
  const view = { ...FIRST_VIEW };
  let camera, marks = [], closeUp, playedAt = null, waiting = false, dragged = 0;

  function draw(now) {
    if (playedAt !== null) {
      seek(shown.time + (byId("speed").value * Math.max(now - playedAt, 0)) / 1000);
      playedAt = now;
      if (shown.time >= duration) play(false);
    }
    const { clientWidth: width, clientHeight: height } = canvas, pose = shown.row !== NOBODY && poseAt(shown.row, shown.time);
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    context.scale(devicePixelRatio, devicePixelRatio);
    const { centre, radius } = pose ? { centre: [...pose.subarray(0, 3)], radius: closeUp } : actionAt(shown.time);
    camera = new Camera(centre.map((value, k) => value + view.shift[k]), radius / view.zoom, view.yaw, view.pitch, width, height);
    marks = drawScene(context, camera, shown.time, shown.row);
    slider.value = shown.time;
    byId("clock").value = `${clockText(shown.time)} / ${clockText(duration)}`;
    byId("readout").textContent = pose ? readout(shown.row, pose) : "";
    waiting = false;
    if (playedAt !== null) redraw();
  }

  function readout(row, pose) {
    const sample = sampleAt(shown.time), track = data.aircraft[followed[row][sample]], range = series.range[row]?.[sample];
    const segment = data.segments.find((s) => s.row === row && s.start_s <= shown.time && shown.time < s.end_s);
    const following = track && range >= 0 && `following ${track.name} at ${distance(range)}`;
    const parts = [data.aircraft[row].name, `${whole(-pose[2])} m`, `${whole(pose[6])} m/s`, segment?.maneuver, following];
    return parts.filter(Boolean).join(" · ");
  }

  function redraw() {
    if (!waiting) requestAnimationFrame(draw);
    waiting = true;
  }

  function play(on) {
    if (on && shown.time >= duration) seek(0);
    playedAt = on ? performance.now() : null;
    byId("play").textContent = on ? "Pause" : "Play";
    redraw();
  }

  function look(change) {
    Object.assign(view, change);
    redraw();
  }

  shown.addEventListener("time", redraw);
  shown.addEventListener("row", () => {
    const fastest = (row) => motion[row].reduce((most, value, k) => (k % WIDTH === 6 && value > most ? value : most), 20);
    if (shown.row !== NOBODY) closeUp = Math.min(bounds.radius, FOLLOW_S * fastest(shown.row));
    chooser.value = shown.row;
    look({ zoom: 1, shift: FIRST_VIEW.shift });
  });
  new ResizeObserver(redraw).observe(canvas);

  slider.max = duration;
  slider.oninput = () => seek(slider.valueAsNumber);
  chooser.append(...data.aircraft.map((aircraft, row) => element("option", { value: row }, aircraft.name)));
  chooser.onchange = () => select(Number(chooser.value));
  byId("play").onclick = () => play(playedAt === null);
  byId("above").onclick = () => look({ yaw: 0, pitch: -Math.PI / 2, zoom: 0.8 });
  byId("reset").onclick = () => look(FIRST_VIEW);
  document.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!event.target.matches("body, #time") || !(step || event.key === " ")) return;
    event.preventDefault();
    if (step) seek(shown.time + step);
    else play(playedAt === null);
  };

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    dragged = 0;
  };
  canvas.onpointermove = ({ buttons, shiftKey, movementX: x, movementY: y }) => {
    if (!buttons) return;
    dragged += Math.hypot(x, y);
    const [, right, down] = camera.axes, metres = camera.range / camera.focus;
    if (shiftKey) look({ shift: view.shift.map((value, k) => value - metres * (x * right[k] + y * down[k])) });
    else look({ yaw: view.yaw + x / 200, pitch: Math.min(Math.max(view.pitch - y / 200, -Math.PI / 2), 0) });
  };
  canvas.onclick = ({ offsetX, offsetY }) => {
    const hit = marks.findLast(({ x, y }) => Math.hypot(x - offsetX, y - offsetY) < 18);
    if (hit && dragged < 4) select(hit.row === shown.row ? NOBODY : hit.row);
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    look({ zoom: Math.min(Math.max(view.zoom * Math.exp(-event.deltaY / 600), 0.1), 200) });
  };

  const sides = { ours: "Ours", theirs: "Theirs", drone: "Drones", traffic: "Other traffic" };
  const key = Object.keys(sides).filter((side) => data.aircraft.some((each) => each.side === side)).map((side) => [COLOURS[side], sides[side]]);
  if (data.fences.some((fence) => fence.inclusion)) key.push([LEVELS.operator, "Stay inside"]);
  if (data.fences.some((fence) => !fence.inclusion)) key.push([LEVELS.takeover, "Stay outside"]);
  byId("legend").append(...key.map(([colour, text]) => keyed("li", colour, text)));
  byId("scale").textContent =
    `Squares of ${distance(bounds.cell)}, at ${whole(0 - bounds.floor)} m. Dashes lead to the track followed; ` +
    "a ring is the monitor flying. Drag, scroll, or click an aircraft.";
})();
