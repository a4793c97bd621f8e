// The plots of separation and tracking, which share the replay's time.

(() => {
  const POINTS = 1000; // in a line
  const MEASURES = {
    range: { title: "Range to the track followed", unit: "m", log: true },
    heading: { title: "Heading less the command", unit: "°" },
    altitude: { title: "Altitude less the command", unit: "m" },
    speed: { title: "Airspeed less the command", unit: "m/s" },
  };
  // Plotly reads a little HTML in its labels.
  const asText = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

  /** Of each run of samples, the worst: the least distance, or the largest error. */
  function thinned(values, least) {
    const run = Math.ceil(values.length / POINTS), x = [], y = [];
    const worse = (a, b) => (least ? a < b : Math.abs(a) > Math.abs(b));
    for (let start = 0; start < values.length; start += run) {
      let worst = start;
      for (let k = start; k < start + run; k++) if (Number.isNaN(values[worst]) ? k < values.length : worse(values[k], values[worst])) worst = k;
      x.push(worst * data.step_s);
      y.push(values[worst]);
    }
    return { x, y };
  }

  function plot(id, lines, { unit, log }) {
    const strength = (row) => (shown.row === NOBODY ? Math.min(0.9, 0.35 + 3 / lines.length) : row === shown.row ? 1 : 0.15);
    const traces = lines.map((values, row) => ({
      ...thinned(values, log),
      mode: "lines",
      text: asText(data.aircraft[row].name),
      line: { color: colourOf(row), width: row === shown.row ? 2 : 1.2 },
      opacity: strength(row),
      hovertemplate: `%{text}: %{y:,.1f} ${unit}<extra></extra>`,
    }));
    const limit = log && data.min_separation_m;
    if (limit) {
      const line = { color: LEVELS.takeover, width: 1, dash: "dot" };
      const text = [`  least allowed, ${limit} m`, ""], textfont = { color: LEVELS.takeover, size: 10 };
      traces.push({ x: [0, duration], y: [limit, limit], mode: "lines+text", line, text, textfont, textposition: "top right", hoverinfo: "skip" });
    }
    const axis = { gridcolor: "#1f2b3a", zerolinecolor: "#33445a", fixedrange: true };
    const step = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600].find((each) => each * 7 >= duration) ?? 600 * roundStep(duration / 4200);
    const tickvals = Array.from({ length: Math.floor(duration / step) + 1 }, (_, k) => k * step);
    const layout = {
      margin: { l: 68, r: 8, t: 4, b: 22 },
      paper_bgcolor: "#0000",
      plot_bgcolor: "#0000",
      font: { color: "#93a3b8", size: 11, family: getComputedStyle(document.body).fontFamily },
      showlegend: false,
      xaxis: { ...axis, range: [0, duration || 1], tickvals, ticktext: tickvals.map((time) => clockText(time, 0)) },
      yaxis: { ...axis, ticksuffix: ` ${unit} `, tickformat: ",~r", ...(log ? { type: "log", tickvals: [1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5] } : { nticks: 5 }) },
    };
    Plotly.react(byId(id).firstChild, traces, layout, { displayModeBar: false, responsive: true });
  }

  const measure = byId("measure");
  const plotTracking = () => plot("tracking", series[measure.value], MEASURES[measure.value]);
  const plotBoth = () => [plot("separation", series.separation, { unit: "m", log: true }), plotTracking()];
  for (const chart of document.querySelectorAll(".chart")) chart.append(element("div", { style: "height: 100%" }));
  measure.append(...Object.entries(MEASURES).map(([value, { title }]) => element("option", { value }, title)));
  measure.onchange = plotTracking;
  shown.addEventListener("row", plotBoth);
  plotBoth();
})();
