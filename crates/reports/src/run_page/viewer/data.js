// Unpacks the JSON data that is embedded in a run's page, and looks up the state of the run at any
// moment. `mod.rs` and `frames.rs` produce that data.
//
// A frame records one step of one node: its input, its actions and its state afterwards (its pose).
// An arrow is a message. The film is all frames and arrows that the page holds, which for a long
// run cover only some stretches of time.

/**
 * @typedef {[at: number, activity: string, term: number]} Band
 * @typedef {[at: number, until: number, text: string]} Fault
 * @typedef {[at: number, check: string, text: string]} Violation
 * @typedef {[client: number, at: number, answered: number | null, request: string,
 *   answer: string | null, conflicts: boolean]} Call
 * @typedef {[role: number, term: number, vote: number | null, commit: number, applied: number,
 *   snapshot: number, last: number, roster: number]} PackedPose
 * @typedef {[at: number, node: number, prompt: number | null, acts: number[], pose: PackedPose,
 *   entries: [index: number, term: number, text: number][], voids: boolean, broke: string[],
 *   end: number]} PackedFrame
 * @typedef {[from: number, to: number, sent: number, text: number, stopped: number | null,
 *   arrivals: [at: number, frame: number | null][]]} PackedArrow
 *
 * @typedef {object} PackedRun
 * @property {string} name
 * @property {number} ended
 * @property {Band[][]} lanes
 * @property {[at: number, index: number][]} commits
 * @property {Violation[]} violations
 * @property {Call[]} calls
 * @property {{texts: string[], frames: PackedFrame[], arrows: PackedArrow[]}} film
 *
 * @typedef {object} PageData
 * @property {number} end
 * @property {[start: number, end: number][]} stretches The times of which every step is known.
 * @property {Record<string, string>} activities The name of each class of band.
 * @property {string | null} focus The check that the page explains.
 * @property {{at: number, place: number | null, text: string} | null} onset Where to start looking,
 *   if that is not where the check fired: the start of a stall, or an answer that cannot be ordered.
 * @property {boolean} isStall Whether the violation is a lack of progress.
 * @property {number | null} atIssue The log index that its violation is about.
 * @property {{at: number, ordinal: number, taken: boolean[]} | null} difference
 * @property {Fault[]} faults
 * @property {PackedRun[]} runs The run, and then its control.
 *
 * @typedef {object} Arrow
 * @property {number} from
 * @property {number} to
 * @property {number} sent
 * @property {string} text
 * @property {number | null} stopped When a partition stopped it.
 * @property {[at: number, frame: number | null][]} arrivals
 * @property {number | null} source The frame in which it was sent.
 *
 * @typedef {ReturnType<typeof unpack>} Run
 * @typedef {Run["frames"][number]} Frame
 */

/** @type {PageData} */
const data = JSON.parse(one("#data", HTMLScriptElement).text);
const runs = data.runs.map(unpack);

/** @param {PackedRun} packed */
function unpack({ film, ...rest }) {
  const { texts } = film;
  /** @type {Arrow[]} */
  const arrows = film.arrows.map(([from, to, sent, text, stopped, arrivals]) => {
    return { from, to, sent, text: texts[text], stopped, arrivals, source: null };
  });
  const frames = film.frames.map(([at, node, prompt, acts, pose, entries, voids, broke, end], number) => {
    const [role, term, vote, commit, applied, snapshot, last, roster] = pose;
    for (const act of acts) if (act < 0) arrows[~act].source = number;
    return {
      number,
      at,
      node,
      prompt: prompt === null ? null : texts[prompt],
      received: /** @type {Arrow | null} */ (null),
      acts: acts.map((act) => (act < 0 ? arrows[~act] : texts[act])),
      pose: { role: texts[role], term, vote, commit, applied, snapshot, last, roster: texts[roster] },
      entries: entries.map(([index, term, text]) => ({ index, term, text: texts[text] })),
      voids,
      broke,
      end,
    };
  });
  for (const arrow of arrows) {
    for (const [, frame] of arrow.arrivals) if (frame !== null) frames[frame].received = arrow;
  }
  return { ...rest, arrows, frames, steps: frames.filter((frame) => frame.prompt !== null) };
}

/**
 * Counts the items whose time is at or before `at`. The items must be sorted by time.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} time
 * @param {number} at
 */
function countUpTo(items, time, at) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (time(items[middle]) <= at) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Given changes of state sorted by time, returns those that are in effect at some time from `from`
 * to `to`. This includes the last change before `from`.
 * @template {[number, ...unknown[]]} T
 * @param {T[]} changes
 * @param {number} from
 * @param {number} to
 */
function during(changes, from, to) {
  const upTo = (/** @type {number} */ at) => countUpTo(changes, (change) => change[0], at);
  return changes.slice(Math.max(upTo(from) - 1, 0), upTo(to));
}

/**
 * Returns the last frame (recorded step) at or before `at`, or null if the page holds no steps for
 * that time.
 * @param {Run} run
 * @param {number} at
 */
function frameAt(run, at) {
  const stretch = data.stretches.find(([start, end]) => start <= at && at < end);
  const frame = run.frames[countUpTo(run.frames, (frame) => frame.at, at) - 1];
  return stretch && frame && frame.at >= stretch[0] && at <= run.ended ? frame : null;
}

/**
 * Returns a node's state just after the frame `after`, with those entries of its Raft log that the
 * page holds.
 * @param {Run} run
 * @param {number} node
 * @param {Frame} after
 */
function nodeAt(run, node, after) {
  const own = run.frames.slice(0, after.number + 1).filter((frame) => frame.node === node);
  const known = own.slice(own.findLastIndex((frame) => frame.voids));
  const log = new Map(known.flatMap((frame) => frame.entries).map((entry) => [entry.index, entry]));
  return { ...own[own.length - 1].pose, log };
}

/**
 * Returns the first step at which the buggy and the correct run differ, or null if the given run
 * has no such step.
 * @param {Run} run
 */
function partingStep(run) {
  const { difference } = data;
  if (!difference?.taken[runs.indexOf(run)]) return null;
  return run.steps.filter((step) => step.at === difference.at)[difference.ordinal] ?? null;
}

/**
 * Returns the step that contains the event at index `place` of the run's event log, or null if the
 * page holds no steps for that time.
 * @param {Run} run
 * @param {number} place
 * @param {number} at About when it happened.
 */
function stepAt(run, place, at) {
  return frameAt(run, at) && run.steps.find((step) => step.end >= place);
}

/** Returns the step at which the violation begins, if the page names one and holds it. */
function onsetStep() {
  const { onset } = data;
  return onset && onset.place !== null ? stepAt(runs[0], onset.place, onset.at) : null;
}

/**
 * Says in words when a message arrived, or that it did not.
 * @param {Arrow} arrow
 */
function fate({ stopped, arrivals }) {
  const times = arrivals.map(([at]) => `${at} ms`).join(" and again at ");
  if (arrivals.length > 0) return `${stopped === null ? "" : "held, then "}arrives at ${times}`;
  return stopped === null ? "does not arrive in this run" : `stopped by a partition at ${stopped} ms`;
}

/**
 * The state of the viewer: the run shown, the visible range of time, the cursor's time (`at`), the
 * last step up to the cursor (`frame`), and how far the reader has paged through the logs.
 */
const view = { run: runs[0], from: 0, to: data.end, at: 0, frame: frameAt(runs[0], 0), logShift: 0 };
