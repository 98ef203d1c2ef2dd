// Draws the viewer's charts. The main chart (the stage) has a lane for each node, with messages as
// arrows between the lanes. Below are rows for faults, client operations and the commit index. A
// small overview above shows the whole run.

const GUTTER = 52;
/** A generous estimate of the width of one character, in pixels. */
const CHARACTER = 7;
const ROW = 17;
const BAND = 16;
const LANES_TOP = 62;
const LANE = runs[0].lanes.length > 7 ? 28 : 38;
const FAULT_ROWS = Math.min(data.faults.length, 4);
const CLIENT_ROWS = 8;
/**
 * With more messages than this for each pixel of width, none are drawn, since they would only hide
 * the lanes.
 */
const DENSEST = 0.8;

/** Draws on one SVG element, whose horizontal axis covers the times `from` to `to`. */
class Plot {
  /**
   * @param {SVGSVGElement} svg
   * @param {number} from
   * @param {number} to
   */
  constructor(svg, from, to) {
    this.svg = svg;
    this.from = from;
    this.to = to;
    this.right = Math.max(svg.clientWidth - 8, 2 * GUTTER);
    this.perMs = (this.right - GUTTER) / (to - from);
  }

  /** @param {number} at */
  x(at) {
    return GUTTER + (at - this.from) * this.perMs;
  }

  /**
   * Returns the horizontal position of a time, like `x`, but clamped to the edges of the plot.
   * @param {number} at
   */
  edge(at) {
    return Math.min(Math.max(this.x(at), GUTTER), this.right);
  }

  /**
   * Returns the simulated time at a pointer's horizontal position.
   * @param {number} clientX
   */
  time(clientX) {
    return this.from + (clientX - this.svg.getBoundingClientRect().left - GUTTER) / this.perMs;
  }

  /**
   * @param {string} tag
   * @param {string} classes
   * @param {Record<string, number | string>} attributes
   */
  add(tag, classes, attributes) {
    const shape = document.createElementNS(this.svg.namespaceURI, tag);
    for (const [name, value] of Object.entries({ class: classes, ...attributes })) {
      shape.setAttribute(name, String(value));
    }
    return this.svg.appendChild(shape);
  }

  /**
   * Draws text, shortened to fit in `room` pixels. If very little would fit, nothing is drawn.
   * @param {string} classes
   * @param {number[]} place
   * @param {string} text
   */
  text(classes, [x, y], text, room = Infinity) {
    const fits = Math.floor(room / CHARACTER);
    if (text.length > fits && fits < 5) return;
    this.add("text", classes, { x, y }).append(text.length > fits ? `${text.slice(0, fits - 1)}…` : text);
  }

  /**
   * Draws a bar over a span of time. It is labelled with the first of `labels` that fits, or else
   * with as much of the last label as fits.
   * @param {string} classes
   * @param {number[]} span
   * @param {number[]} row
   * @param {string[]} labels
   */
  bar(classes, [from, to], [y, height], labels = []) {
    if (to < this.from || from > this.to) return;
    const x = this.edge(from);
    const width = Math.max(this.edge(to) - x, 1.5);
    this.add("rect", classes, { x, y, width, height });
    const label = labels.find((label) => label.length * CHARACTER < width - 4) ?? labels.at(-1);
    if (label) this.text(classes, [x + 3, y + height / 2 + 4], label, width - 4);
  }

  /**
   * Draws a vertical line at the time `at`, if that time is in view.
   * @param {string} classes
   * @param {number} at
   * @param {number[]} extent
   */
  rule(classes, at, [y1, y2]) {
    if (this.from <= at && at <= this.to) this.add("line", classes, { x1: this.x(at), x2: this.x(at), y1, y2 });
  }

  /**
   * @param {number} y
   * @param {string} name
   */
  name(y, name) {
    this.text("name", [GUTTER - 6, y], name);
  }

  /**
   * @param {Run} run
   * @param {Band[]} lane
   * @param {number[]} row
   */
  lane(run, lane, row) {
    const bands = during(lane, this.from, this.to);
    bands.forEach(([at, activity, term], place) => {
      const labels = row[1] < BAND ? [] : [`${data.activities[activity]} t${term}`, `t${term}`];
      this.bar(activity, [at, bands[place + 1]?.[0] ?? run.ended], row, labels);
    });
  }

  /**
   * Shades the time after a run's end.
   * @param {Run} run
   * @param {number[]} row
   */
  unsimulated(run, row) {
    if (run.ended < this.to) this.bar("unsimulated", [run.ended, data.end], row, ["not simulated"]);
  }
}

/**
 * Returns the vertical position of the middle of a node's lane.
 * @param {number} node
 */
function laneY(node) {
  return LANES_TOP + Math.min(node, view.run.lanes.length) * LANE;
}

/**
 * Returns the moments to mark on the charts: the violations, and the first difference between the
 * two runs. The most important come first, so that their labels get room.
 */
function landmarks() {
  const marks = view.run.violations.map(([at, label]) => {
    return { at, label: `▼ ${label}`, classes: label === data.focus ? "breach" : "breach minor" };
  });
  if (data.onset && data.isStall && view.run === runs[0]) marks.push({ at: data.onset.at, label: "▼ progress stops", classes: "breach" });
  if (data.difference) marks.push({ at: data.difference.at, label: "◆ first difference", classes: "parting" });
  return marks.sort((a, b) => Number(a.classes.includes("minor")) - Number(b.classes.includes("minor")));
}

/** @param {Plot} plot */
function drawOverview(plot) {
  const pitch = Math.max(Math.floor(25 / view.run.lanes.length), 2);
  const height = pitch * view.run.lanes.length + 8;
  plot.name(height / 2 + 4, "all");
  view.run.lanes.forEach((lane, node) => plot.lane(view.run, lane, [4 + node * pitch, pitch - 1]));
  plot.unsimulated(view.run, [4, height - 8]);
  for (const { at, classes } of landmarks()) plot.rule(classes, at, [0, height]);
  const [x, width] = [plot.x(view.from), Math.max((view.to - view.from) * plot.perMs, 4)];
  plot.add("rect", "viewport", { x, y: 1, width, height: height - 2 });
  return height;
}

/** @param {Plot} plot */
function drawStage(plot) {
  const { run } = view;
  run.lanes.forEach((lane, node) => {
    plot.name(laneY(node) + 4, `n${node}`);
    plot.lane(run, lane, [laneY(node) - BAND / 2, BAND]);
  });
  let y = laneY(run.lanes.length - 1) + BAND + 4;
  drawMessages(plot, y);
  y = drawCalls(plot, drawFaults(plot, y));
  plot.unsimulated(run, [LANES_TOP - BAND, y - LANES_TOP + BAND]);
  y = drawOtherRun(plot, drawCommits(plot, y));
  drawTicks(plot, y);
  drawLandmarks(plot, y);
  plot.rule("cursor", view.at, [LANES_TOP - 16, y]);
  if (view.frame?.at === view.at && plot.from <= view.at && view.at <= plot.to) {
    plot.add("circle", "cursor", { cx: plot.x(view.at), cy: laneY(view.frame.node), r: 5 });
  }
  return y;
}

/**
 * @param {Plot} plot
 * @param {number} height
 */
function drawTicks(plot, height) {
  const least = Math.max((String(data.end).length * CHARACTER + 24) / plot.perMs, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((digit) => digit * power >= least) ?? 10);
  plot.name(LANES_TOP - 20, "ms");
  for (let at = Math.ceil(plot.from / step) * step; at <= plot.to; at += step) {
    plot.rule("tick", at, [LANES_TOP - 30, height]);
    if (plot.x(at) + String(at).length * CHARACTER < plot.right) plot.text("", [plot.x(at) + 3, LANES_TOP - 20], String(at));
  }
}

/**
 * Marks the violations and the first difference with vertical lines. Each label goes in the first
 * of two rows that has room for it, and is left out if neither has.
 * @param {Plot} plot
 * @param {number} height
 */
function drawLandmarks(plot, height) {
  /** @type {number[][][]} */
  const rows = [[], []];
  for (const { at, label, classes } of landmarks().filter(({ at }) => plot.from <= at && at <= plot.to)) {
    const width = (label.length + 1) * (CHARACTER + 0.5);
    const flips = plot.x(at) + width > plot.right;
    const left = flips ? Math.max(plot.x(at) - width, 0) : plot.x(at);
    const row = rows.findIndex((taken) => taken.every(([from, to]) => to < left || left + width < from));
    plot.rule(classes, at, [row < 0 ? 30 : 14 * row + 2, height]);
    if (row < 0) continue;
    rows[row].push([left, left + width]);
    plot.text(flips ? `${classes} end` : classes, [flips ? left + width - 4 : left + 4, 14 * row + 12], label);
  }
}

/**
 * Returns a line segment for each message in view, or null if there are too many to draw. The line
 * of a lost message stops just outside its sender's lane, so that it does not seem to arrive.
 * @param {Plot} plot
 */
function segments(plot) {
  const all = view.run.arrows.flatMap((arrow) => {
    const [y1, y2] = [laneY(arrow.from), laneY(arrow.to)];
    const ends = arrow.arrivals.map(([at, frame]) => ({ at, frame, y2 }));
    const lost = { at: arrow.stopped ?? arrow.sent + 2, frame: arrow.source, y2: y1 + (Math.sign(y2 - y1) * LANE) / 2 };
    const shown = (ends.length > 0 ? ends : [lost]).filter(({ at }) => plot.from <= at && arrow.sent <= plot.to);
    return shown.map(({ at, frame, y2 }) => ({ arrow, frame, x1: plot.x(arrow.sent), y1, x2: plot.x(at), y2 }));
  });
  return all.length > DENSEST * plot.right ? null : all;
}

/**
 * @param {Plot} plot
 * @param {number} bottom
 */
function drawMessages(plot, bottom) {
  const [top, width] = [LANES_TOP - BAND, plot.right - GUTTER];
  const edges = [0, ...data.stretches.flat(), data.end + 1];
  for (let gap = 0; gap < edges.length; gap += 2) {
    const span = edges.slice(gap, gap + 2);
    if (span[0] < span[1]) plot.bar("unfilmed", span, [laneY(0) + BAND / 2 + 2, BAND], ["messages left out"]);
  }
  // Draw the arrows in a nested SVG element, which clips those that begin or end out of view.
  const box = { x: GUTTER, y: top, width, height: bottom - top };
  const inner = plot.add("svg", "", { ...box, viewBox: Object.values(box).join(" ") });
  const step = view.frame?.at === view.at ? view.frame : null;
  for (const { arrow, frame, x1, y1, x2, y2 } of segments(plot) ?? []) {
    const isLost = arrow.arrivals.length === 0;
    const angle = Math.atan2(y2 - y1, x2 - x1);
    const barb = (/** @type {number} */ turn) => `${x2 - 7 * Math.cos(angle + turn)} ${y2 - 7 * Math.sin(angle + turn)}`;
    const head = isLost ? "m-3 -3l6 6m0 -6l-6 6" : `M${barb(0.4)}L${x2} ${y2}L${barb(-0.4)}`;
    const kind = isLost ? "lost" : arrow.stopped === null ? "delivered" : "held";
    const isCurrent = step !== null && [frame, arrow.source].includes(step.number);
    const classes = `arrow ${kind}${isCurrent ? " current" : ""}`;
    inner.append(plot.add("path", classes, { d: `M${x1} ${y1}L${x2} ${y2}${head}` }));
  }
}

/**
 * Draws the faults in view, each in the row that becomes free soonest. A fault's label may extend
 * past its bar, up to the next fault in that row. Returns the vertical position below the rows.
 * @param {Plot} plot
 * @param {number} top
 */
function drawFaults(plot, top) {
  if (FAULT_ROWS === 0) return top;
  /** @type {Fault[][]} */
  const rows = Array.from({ length: FAULT_ROWS }, () => []);
  const ends = rows.map(() => -Infinity);
  for (const fault of data.faults.filter(([at, until]) => at <= plot.to && plot.from <= until)) {
    const row = ends.indexOf(Math.min(...ends));
    rows[row].push(fault);
    ends[row] = Math.max(ends[row], plot.edge(fault[1]), plot.edge(fault[0]) + fault[2].length * CHARACTER);
  }
  plot.name(top + 11, "faults");
  rows.forEach((faults, row) => {
    faults.forEach(([at, until, text], place) => {
      const [x, y] = [plot.edge(at) + 3, top + row * ROW];
      plot.bar("fault", [at, until], [y, ROW - 2]);
      plot.text("", [x, y + 11], text, plot.edge(faults[place + 1]?.[0] ?? plot.to) - x);
    });
  });
  return top + FAULT_ROWS * ROW + 6;
}

/**
 * @param {Plot} plot
 * @param {number} top
 */
function drawCalls(plot, top) {
  const { calls, ended } = view.run;
  const clients = [...new Set([...calls.filter((call) => call[5]), ...calls].map(([client]) => client))];
  const drawn = clients.slice(0, CLIENT_ROWS).sort((a, b) => a - b);
  drawn.forEach((client, row) => plot.name(top + row * ROW + 11, `c${client}`));
  for (const [client, at, answered, request, answer, conflicts] of calls) {
    if (!drawn.includes(client)) continue;
    const row = [top + drawn.indexOf(client) * ROW, ROW - 2];
    const label = `${request} → ${answer ?? "no answer"}`;
    plot.bar(conflicts ? "call conflicts" : "call", [at, answered ?? ended], row, [label]);
  }
  const [bottom, more] = [top + drawn.length * ROW, clients.length - drawn.length];
  if (more > 0) plot.text("", [GUTTER, bottom + 11], `Clients without a row: ${more}`);
  return bottom + (more > 0 ? ROW : 0) + 6;
}

/**
 * Plots the highest committed index over time, for both runs on the same scale. Returns the
 * vertical position below the plot.
 * @param {Plot} plot
 * @param {number} top
 */
function drawCommits(plot, top) {
  const height = 2 * ROW;
  const series = runs.map((run) => during([[0, 0], ...run.commits], plot.from, plot.to));
  const indices = series.flat().map(([, index]) => index);
  const [least, most] = [Math.min(...indices), Math.max(...indices)];
  const y = (/** @type {number} */ index) => top + height - ((index - least) / (most - least || 1)) * height;
  runs.forEach((run, place) => {
    const steps = series[place].map(([at, index]) => `H${plot.edge(at)}V${y(index)}`).join("");
    const d = `M${GUTTER} ${y(least)}${steps}H${plot.edge(run.ended)}`;
    if (run === view.run) plot.add("path", "commits", { d: `${d}V${y(least)}` });
    else plot.add("path", "commits other", { d });
  });
  plot.name(top + ROW + 4, "commit");
  plot.text("", [GUTTER + 3, top + 10], `scale: ${least} to ${most}${runs.length > 1 ? "; dashed: other run" : ""}`);
  return top + height + 8;
}

/**
 * @param {Plot} plot
 * @param {number} top
 */
function drawOtherRun(plot, top) {
  const other = runs.find((run) => run !== view.run);
  if (!other) return top;
  const height = 6 * other.lanes.length;
  plot.name(top + height / 2 + 4, other === runs[0] ? "bug" : "no bug");
  other.lanes.forEach((lane, node) => plot.lane(other, lane, [top + 6 * node, 5]));
  plot.unsimulated(other, [top, height]);
  return top + height + 6;
}
