// The flight's data, and the time and aircraft that every panel shows. Users' text goes in by `textContent` alone.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const NOBODY = -1;
const COLOURS = { ours: "#58b0ff", theirs: "#ffa24d", drone: "#ffa24d", traffic: "#c79bff" };
const LEVELS = { note: "#4a5a70", operator: "#5fd39a", caution: "#f2cf5b", takeover: "#ff7078", out: "#e3eaf3" };
const duration = (data.samples - 1) * data.step_s;

/** One array of floats for each aircraft. */
function unpack(base64, width = 1) {
  const text = atob(base64), bytes = new Uint8Array(text.length), size = data.samples * width;
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const values = new Float32Array(bytes.buffer);
  return Array.from({ length: values.length / size }, (_, row) => values.subarray(row * size, (row + 1) * size));
}

const WIDTH = 7; // north, east, down, roll, pitch, yaw, ground speed
const motion = unpack(data.motion, WIDTH), followed = unpack(data.followed);
const series = Object.fromEntries(Object.entries(data.series).map(([name, each]) => [name, unpack(each)]));
const colourOf = (row) => COLOURS[data.aircraft[row].side];
const sampleAt = (time) => Math.min(Math.floor(time / data.step_s + 1e-6), data.samples - 1);

function sampled(row, sample) {
  const values = motion[row].subarray(sample * WIDTH, (sample + 1) * WIDTH);
  return values.length && Number.isFinite(values[0] + values[1] + values[2]) ? values : null;
}

function poseAt(row, time) {
  const sample = sampleAt(time), before = sampled(row, sample), after = sampled(row, sample + 1);
  if (!before || !after) return before;
  const share = time / data.step_s - sample;
  return before.map((value, k) => {
    const change = after[k] - value;
    return value + share * (k >= 3 && k < 6 ? Math.atan2(Math.sin(change), Math.cos(change)) : change);
  });
}

const shown = Object.assign(new EventTarget(), { time: 0, row: NOBODY });

function seek(time) {
  shown.time = Math.min(Math.max(time, 0), duration);
  shown.dispatchEvent(new Event("time"));
}

function select(row) {
  shown.row = row;
  shown.dispatchEvent(new Event("row"));
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function keyed(tag, colour, ...children) {
  const made = element(tag, {}, ...children);
  made.style.setProperty("--colour", colour);
  return made;
}

const whole = (value) => Math.round(value).toLocaleString("en");
const distance = (metres) => (metres >= 10000 ? `${whole(metres / 1000)} km` : `${whole(metres)} m`);

function clockText(time, decimals = 1) {
  const rounded = Number(Math.max(time, 0).toFixed(decimals));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimals).padStart(decimals ? 4 : 2, "0")}`;
}

/** The smallest of 1, 2, 5, 10, 20, ... that is at least `value`. */
function roundStep(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * [1, 2, 5, 10].find((each) => decade * each >= value);
}
