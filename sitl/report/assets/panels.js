// The headline figures, the explanation, the safety events and the latencies.

(() => {
  const STAGES = { control: "Control", maneuver: "Manoeuvre", allocate: "Allocation", tick: "Whole tick" };
  const MANEUVERS = {
    level: "#44566e", climb: "#5fd39a", dive: "#2f9c95", "left turn": "#58b0ff", "right turn": "#8d86f0",
    "high-g turn": "#ffa24d", Immelmann: "#f2cf5b", "split-S": "#f07fc0",
  };
  const CAUSES = { assignment: COLOURS.ours, monitor: LEVELS.takeover, operator: LEVELS.operator };
  const maneuverColour = (name) => MANEUVERS[name] ?? "#93a3b8";

  function figures() {
    // The simulator's own figure is exact, where a track's place is only an estimate.
    const least = data.result.min_separation_m ?? series.separation.reduce((low, line) => line.reduce((a, b) => (b < a ? b : a), low), Infinity);
    const [first] = data.latency, limit = data.min_separation_m;
    const outcome = data.result.outcome;
    const rows = [
      outcome && ["Outcome", outcome[0].toUpperCase() + outcome.slice(1)],
      ["Flown", clockText(duration, 0)],
      ["Aircraft", `${data.aircraft.length}`],
      least < Infinity && ["Least separation", distance(least), limit && (least >= limit ? "good" : "bad")],
      ["Monitor takeovers", whole(data.events.filter((event) => event.level === "takeover").length)],
      first && [`${STAGES[first.stage]}, 99%`, `${whole(first.p99)} µs`, first.p99 <= first.budget ? "good" : "bad"],
    ];
    for (const [title, value, verdict] of rows.filter(Boolean)) {
      byId("figures").append(element("div", {}, element("dt", {}, title), element("dd", { className: verdict || "" }, value)));
    }
    byId("subtitle").textContent = `Skyherd flight report · ${new Date(1000 * data.began_s).toISOString().slice(0, 16).replace("T", " ")} UTC`;
    byId("notes").append(...data.notes.map((note) => element("li", {}, note)));
  }

  function timeUnder(event, panel) {
    const { left, width } = panel.getBoundingClientRect();
    return (duration * (event.clientX - left - 68)) / (width - 76);
  }

  function lanes() {
    const rows = new Set(data.segments.map((segment) => segment.row));
    for (const row of [...rows].sort((a, b) => a - b)) {
      const canvas = element("canvas", { width: 2000, height: 1 }), context = canvas.getContext("2d");
      const segments = data.segments.filter((segment) => segment.row === row), scale = canvas.width / duration;
      for (const { start_s, end_s, maneuver } of segments) {
        context.fillStyle = maneuverColour(maneuver);
        context.fillRect(start_s * scale, 0, (end_s - start_s) * scale, 1);
      }
      canvas.onpointermove = (event) => {
        const time = timeUnder(event, byId("lanes"));
        canvas.title = segments.find((segment) => segment.start_s <= time && time < segment.end_s)?.maneuver ?? "";
      };
      const name = element("span", { style: `color: ${colourOf(row)}` }, data.aircraft[row].name);
      byId("lanes").append(element("div", { className: "lane", onclick: () => select(row) }, name, canvas));
    }
    const flown = new Set(data.segments.map((segment) => segment.maneuver));
    byId("maneuvers").append(...[...flown].sort().map((name) => keyed("li", maneuverColour(name), name)));
  }

  function cursors() {
    for (const panel of document.querySelectorAll(".chart, #lanes")) {
      const cursor = panel.appendChild(element("div", { className: "cursor" }));
      shown.addEventListener("time", () => cursor.style.setProperty("--share", shown.time / (duration || 1)));
      panel.addEventListener("click", (event) => event.clientX - panel.getBoundingClientRect().left >= 68 && seek(timeUnder(event, panel)));
    }
  }

  /** Entries in time order. The list shows a page of the chosen aircraft's, and keeps up with the replay. */
  function list(id, all) {
    const PAGE = 100, box = byId(id);
    let entries, first, items, current;
    const item = ({ time, row, colour, text }) => {
      const name = element("span", { style: `color: ${colourOf(row)}` }, data.aircraft[row].name);
      const button = keyed("button", colour, element("time", {}, clockText(time)), name, element("span", {}, text));
      button.onclick = () => {
        if (row !== shown.row) select(row);
        seek(time);
      };
      return element("li", {}, button);
    };
    const more = (count, text, from) => (count > 0 ? [element("li", {}, element("button", { className: "more", onclick: () => turnTo(from) }, `${whole(count)} ${text}`))] : []);
    function turnTo(from) {
      first = Math.max(from, 0);
      items = entries.slice(first, first + PAGE).map(item);
      box.replaceChildren(...more(first, "earlier", first - PAGE), ...items, ...more(entries.length - first - PAGE, "later", first + PAGE));
      box.scrollTop = 0;
    }
    function keepUp() {
      const index = entries.findLastIndex((entry) => entry.time <= shown.time + 1e-6);
      if (index === current) return;
      box.querySelector(".now")?.classList.remove("now");
      current = index;
      if (Math.max(index, 0) < first || index >= first + PAGE) turnTo(index - 5);
      items[index - first]?.classList.add("now");
      const top = items[index - first]?.offsetTop ?? 0;
      if (top < box.scrollTop || top > box.scrollTop + box.clientHeight - 40) box.scrollTop = top - 50;
    }
    function filter() {
      entries = all.filter((entry) => [NOBODY, entry.row].includes(shown.row));
      current = null;
      turnTo(0);
      keepUp();
    }
    shown.addEventListener("time", keepUp);
    shown.addEventListener("row", filter);
    filter();
  }

  function latency() {
    for (const { stage, p50, p99, p999, max, budget } of data.latency) {
      const met = p99 <= budget, meter = element("meter", { max: budget, high: 0.999 * budget, optimum: 0, value: p99 });
      const cells = [STAGES[stage], ...[p50, p99, p999, max, budget].map(whole), meter].map((each) => element("td", {}, each));
      byId("latency").tBodies[0].append(element("tr", {}, ...cells, element("td", { className: met ? "good" : "bad" }, met ? "met" : "missed")));
    }
    const { realtime, deadline_misses } = data.result;
    if (realtime) byId("pace").textContent = `Flown on the wall clock. Deadlines missed: ${whole(deadline_misses)}.`;
    if (realtime === false) byId("pace").textContent = "Flown in lockstep, where processes share cores and there are no deadlines.";
  }

  const lasting = ({ start_s, end_s }) => (end_s - start_s >= 0.1 ? `, for ${(end_s - start_s).toFixed(1)} s` : "");
  figures();
  lanes();
  cursors();
  list("reasons", data.reasons.map(({ time_s, row, cause, text }) => ({ time: time_s, row, colour: CAUSES[cause] ?? LEVELS.note, text })));
  list("events", data.events.map((e) => ({ time: e.start_s, row: e.row, colour: LEVELS[e.level], text: e.text + lasting(e) })));
  byId("event-count").textContent = whole(data.events.length);
  latency();
  seek(Number(new URLSearchParams(location.hash.slice(1)).get("t")) || 0);
})();
