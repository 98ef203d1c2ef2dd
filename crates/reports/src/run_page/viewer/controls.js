// Handles the viewer's buttons, keys, mouse and touch input, by changing `view` and redrawing. The
// viewer is started by `address.js`.

const viewer = one("#viewer", HTMLElement);
const stage = one("#stage", SVGSVGElement);
const overview = one("#overview", SVGSVGElement);
const slider = one("#cursor", HTMLInputElement);
const hint = one("#hint", HTMLElement);

const NARROWEST_MS = 10;
const PLAY_MS = 400;
/**
 * A distance in pixels: how near a pointer must be to select an arrow, and how far it must move
 * before a click becomes a drag.
 */
const REACH = 6;

const stagePlot = () => new Plot(stage, view.from, view.to);
const overviewPlot = () => new Plot(overview, 0, data.end);

/**
 * Replaces the contents of a panel. If the keyboard's focus was on one of its buttons, the focus
 * goes to the new button with the same label, or else to the panel itself.
 * @param {HTMLElement} panel
 * @param {Node[]} contents
 */
function refill(panel, contents) {
  const focused = document.activeElement;
  const wasWithin = focused !== panel && panel.contains(focused);
  const namesakes = () => every("button", panel).filter((it) => it.textContent === focused?.textContent);
  const place = namesakes().findIndex((it) => it === focused);
  panel.replaceChildren(...contents);
  if (wasWithin) (namesakes()[place] ?? panel).focus({ preventScroll: true });
}

function redraw() {
  for (const svg of [stage, overview]) svg.replaceChildren();
  stage.setAttribute("height", String(drawStage(stagePlot())));
  overview.setAttribute("height", String(drawOverview(overviewPlot())));
  const nodes = one("#nodes", HTMLElement);
  refill(nodes, inspectNodes(nodes.clientWidth));
  refill(one("#step", HTMLElement), inspectStep());
  refill(one("#messages", HTMLElement), listMessages());
  slider.value = String(view.at);
  one("#now", HTMLElement).replaceChildren(`${view.at} ms`);
  every("[data-show]").forEach((tab, place) => (tab.ariaPressed = String(runs[place] === view.run)));
  showRange();
}

function showRange() {
  const advice = segments(stagePlot()) ? "" : " Zoom in to see the messages.";
  hint.replaceChildren(`Showing ${Math.round(view.from)} to ${Math.round(view.to)} ms of ${data.end}.${advice}`);
}

/**
 * Sets the visible range to `length` ms, placed so that the time `at` is at the fraction `share` of
 * its width. The range is kept within the run.
 * @param {number} at
 * @param {number} share
 * @param {number} length
 */
function aim(at, share, length = view.to - view.from) {
  length = Math.min(Math.max(length, NARROWEST_MS), data.end);
  view.from = Math.min(Math.max(at - share * length, 0), data.end - length);
  view.to = view.from + length;
}

/**
 * @param {number} factor
 * @param {number} at The time that stays where it is.
 */
function zoom(factor, at = view.from <= view.at && view.at <= view.to ? view.at : (view.from + view.to) / 2) {
  const length = view.to - view.from;
  aim(at, (at - view.from) / length, length / factor);
  redraw();
}

/**
 * @param {number} at
 * @param {Frame | null} frame
 */
function goTo(at, frame = null) {
  view.at = Math.min(Math.max(Math.round(at), 0), data.end);
  view.frame = frame ?? frameAt(view.run, view.at);
  if (view.at < view.from || view.at > view.to) aim(view.at, 0.5);
  redraw();
}

/** @param {Frame} frame */
function goToFrame(frame) {
  goTo(frame.at, frame);
}

/**
 * Moves the cursor to a moment, and zooms in far enough for the messages there to be drawn.
 * @param {number} at
 * @param {Frame | null | undefined} frame
 */
function visit(at, frame) {
  aim(at, 0.7, Math.min(view.to - view.from, stage.clientWidth * 0.6));
  for (let tries = 0; tries < 8 && !segments(stagePlot()); tries++) aim(at, 0.7, (view.to - view.from) / 2);
  view.logShift = 0;
  goTo(at, frame);
}

function visitViolation() {
  view.run = runs[0];
  if (data.onset) return visit(data.onset.at, onsetStep());
  const [at, check] = view.run.violations.find(([, check]) => check === data.focus) ?? [0, ""];
  visit(at, view.run.steps.find((step) => step.broke.includes(check)));
}

/**
 * Moves the cursor to the next or the previous step, and returns whether there was one. With
 * `keepsNode`, only steps of the current node count.
 * @param {1 | -1} direction
 * @param {boolean} keepsNode
 */
function takeStep(direction, keepsNode = false) {
  const { run, frame, at } = view;
  const steps = run.steps.filter((step) => !keepsNode || !frame || step.node === frame.node);
  const order = (/** @type {Frame} */ step) => step.at - at || step.number - (frame?.number ?? -1);
  const next = direction > 0 ? steps.find((step) => order(step) > 0) : steps.findLast((step) => order(step) < 0);
  if (next) goToFrame(next);
  return next !== undefined;
}

let playing = 0;

function togglePlay() {
  clearInterval(playing);
  playing = playing ? 0 : window.setInterval(() => takeStep(1) || togglePlay(), PLAY_MS);
  one("#play", HTMLElement).replaceChildren(playing ? "Pause" : "Play");
}

/** @param {Run} run */
function switchTo(run) {
  const isAtParting = view.frame !== null && view.frame === partingStep(view.run) && view.at === view.frame.at;
  view.run = run;
  goTo(view.at, isAtParting ? partingStep(run) : null);
}

/**
 * Returns the message arrow nearest to the pointer, if one is within reach.
 * @param {MouseEvent} event
 */
function segmentAt({ clientX, clientY }) {
  const box = stage.getBoundingClientRect();
  const [x, y] = [clientX - box.left, clientY - box.top];
  const measured = (segments(stagePlot()) ?? []).map((segment) => {
    const { x1, y1, x2, y2 } = segment;
    const [dx, dy] = [x2 - x1, y2 - y1];
    const along = Math.min(Math.max(((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy || 1), 0), 1);
    return { ...segment, distance: Math.hypot(x1 + along * dx - x, y1 + along * dy - y) };
  });
  return measured.filter(({ distance }) => distance < REACH).sort((a, b) => a.distance - b.distance)[0];
}

/**
 * The last horizontal position of each pointer that is pressed on the main chart, by its id.
 * @type {Map<number, number>}
 */
const pointers = new Map();
let hasDragged = false;

stage.addEventListener("pointerdown", (event) => {
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event.clientX);
  hasDragged = pointers.size > 1;
});

stage.addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (last === undefined) {
    const arrow = segmentAt(event)?.arrow;
    if (arrow) hint.replaceChildren(`n${arrow.from} → n${arrow.to} at ${arrow.sent} ms, “${arrow.text}”: ${fate(arrow)}`);
    else showRange();
    return;
  }
  hasDragged ||= Math.abs(event.clientX - last) > REACH;
  if (!hasDragged) return;
  pointers.set(event.pointerId, event.clientX);
  const [, other] = [...pointers].find(([id]) => id !== event.pointerId) ?? [];
  const plot = stagePlot();
  if (other === undefined) {
    aim(view.from - (event.clientX - last) / plot.perMs, 0);
    redraw();
  } else {
    zoom((Math.abs(event.clientX - other) + REACH) / (Math.abs(last - other) + REACH), plot.time(other));
  }
});

stage.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
stage.addEventListener("pointerup", (event) => {
  if (!pointers.delete(event.pointerId) || hasDragged) return;
  const frame = view.run.frames[segmentAt(event)?.frame ?? -1];
  if (frame) goToFrame(frame);
  else goTo(Math.max(stagePlot().time(event.clientX), view.from));
});

stage.addEventListener("wheel", (event) => {
  const zooms = event.ctrlKey || event.metaKey;
  if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
  event.preventDefault();
  if (zooms) return zoom(2 ** (-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / 60, 0.6)), stagePlot().time(event.clientX));
  aim(view.from + event.deltaX / stagePlot().perMs, 0);
  redraw();
}, { passive: false });

/** @param {PointerEvent} event */
function scrub(event) {
  if (event.buttons !== 1) return;
  const at = overviewPlot().time(event.clientX);
  aim(at, 0.5);
  goTo(at);
}

overview.addEventListener("pointerdown", scrub);
overview.addEventListener("pointermove", scrub);
slider.addEventListener("input", () => goTo(slider.valueAsNumber));

document.addEventListener("keydown", (event) => {
  /** @type {Record<string, () => unknown>} */
  const keys = {
    ArrowLeft: () => takeStep(-1, event.shiftKey),
    ArrowRight: () => takeStep(1, event.shiftKey),
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
  };
  const isOurs = event.target === document.body || (event.target instanceof Node && viewer.contains(event.target));
  if (!keys[event.key] || !isOurs || event.target === slider || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
});

/** @type {Record<string, () => unknown>} */
const buttons = {
  "#zoom-in": () => zoom(2),
  "#zoom-out": () => zoom(0.5),
  "#zoom-all": () => zoom((view.to - view.from) / data.end),
  "#back": () => takeStep(-1),
  "#forward": () => takeStep(1),
  "#play": togglePlay,
  "#to-violation": visitViolation,
  "#to-difference": () => visit(data.difference?.at ?? 0, partingStep(view.run)),
  "[data-show='0']": () => switchTo(runs[0]),
  "[data-show='1']": () => switchTo(runs[1]),
};
for (const [selector, action] of Object.entries(buttons)) {
  document.querySelector(selector)?.addEventListener("click", action);
}

for (const moment of every(".moment")) {
  const link = button(moment.textContent, () => {
    view.run = runs[Number(moment.dataset.run ?? 0)];
    const at = Number(moment.dataset.at);
    const named = moment.dataset.place ? stepAt(view.run, Number(moment.dataset.place), at) : null;
    const step = moment.closest(".card.difference") ? partingStep(view.run) : named;
    visit(step?.at ?? at, step);
    viewer.scrollIntoView();
    stage.focus({ preventScroll: true });
  });
  link.className = "link";
  moment.replaceChildren(link);
}

one("#still", HTMLElement).hidden = true;
viewer.hidden = false;
slider.max = String(data.end);
window.addEventListener("resize", redraw);
