// Builds the panels below the viewer's chart. They describe the step at the cursor, each node's
// state and log at that moment, and the messages in view.

/** Widths in pixels: of one log entry, and then of the label at the start of a node's row. */
const ENTRY_WIDTH = 32;
const LOG_HEAD_WIDTH = 150;
/**
 * Until this long after the violation, the table of logs stays centred on the entry that the
 * violation is about.
 */
const AFTERMATH_MS = 1000;
const MOST_FAULTS_NAMED = 8;
const MOST_MESSAGES_LISTED = 200;

/**
 * Returns the text as a link to the step with the given frame number, or as plain text if the page
 * does not hold that step.
 * @param {string} text
 * @param {number | null | undefined} frame
 */
function leadTo(text, frame) {
  if (typeof frame !== "number") return make("span.faint", text);
  const link = button(text, () => goToFrame(view.run.frames[frame]));
  link.className = "link";
  return link;
}

/** @param {string | Arrow} act */
function describeAct(act) {
  if (typeof act === "string") return make("li", act);
  return make("li", `sends n${act.to} “${act.text}”: `, leadTo(fate(act), act.arrivals[0]?.[1]));
}

/** @param {Frame} step */
function describeStep(step) {
  const title = step.at === view.at ? "The step at the cursor" : `The last step, at ${step.at} ms`;
  const prompt = make("p", make("b", `n${step.node} ${step.prompt}`));
  if (step.received) prompt.append(", ", leadTo(`sent at ${step.received.sent} ms`, step.received.source));
  const acts = step.acts.length > 0 ? step.acts.map(describeAct) : [make("li.faint", "does nothing")];
  const isEvent = step.acts.length === 0 && step.pose.role === "down";
  return [make("h3", title), prompt, ...(isEvent ? [] : [make("ul.acts", ...acts)])];
}

/**
 * Returns notes on what is special at the cursor: a violation, or the first difference between the
 * buggy and the correct run.
 */
function remarks() {
  const { run, frame, at } = view;
  const parting = partingStep(run);
  const notes = [];
  if (parting ? parting === frame && at === parting.at : at === data.difference?.at) {
    const text = parting ? "This is the first step that differs between the runs." : "The other run takes a step here that this one does not.";
    notes.push(make("p.parting", `◆ ${text}`));
  }
  if (run === runs[0] && at === data.onset?.at && (onsetStep() ?? frame) === frame) {
    notes.push(make("p.breach", make("b", `▼ ${data.focus}: `), `${data.onset.text}.`));
  }
  for (const [when, check, text] of run.violations) {
    const step = run.steps.find((step) => step.broke.includes(check));
    if (when === at && (!step || step === frame)) notes.push(make("p.breach", make("b", `▼ ${check}: `), text));
  }
  return notes;
}

function faultsInForce() {
  const faults = data.faults.filter(([at, until]) => at === view.at || (at < view.at && view.at < until));
  const items = faults.slice(0, MOST_FAULTS_NAMED).map(([, , text]) => make("li", text));
  if (faults.length > items.length) items.push(make("li.faint", `and ${faults.length - items.length} more`));
  return items.length > 0 ? [make("h4", "Faults in force"), make("ul.acts", ...items)] : [];
}

function inspectStep() {
  const { run, frame, at } = view;
  const step = frame?.prompt ? describeStep(frame) : [];
  if (at > run.ended) step.push(make("p", `This run ended at ${run.ended} ms: this time was not simulated.`));
  else if (!frame) step.push(make("p", "The steps of this time are left out of the page."));
  return [...step, ...remarks(), ...faultsInForce()];
}

/**
 * Chooses the log indices to show in `width` pixels. Until shortly after the violation they
 * surround the entry that it is about, and otherwise they are the end of the longest log. The
 * reader's paging is then applied.
 * @param {number} longest
 * @param {number} width
 */
function logIndices(longest, width) {
  const count = Math.max(Math.floor((width - LOG_HEAD_WIDTH) / ENTRY_WIDTH), 3);
  const broken = runs[0].violations.find(([, check]) => check === data.focus)?.[0] ?? 0;
  const centre = view.at <= broken + AFTERMATH_MS ? (data.atIssue ?? longest) : longest;
  const usual = Math.max(Math.min(longest, centre + (count >> 1)), count);
  const last = Math.min(Math.max(usual + view.logShift, count), Math.max(longest, count));
  view.logShift = last - usual;
  return Array.from({ length: count }, (_, place) => last - count + 1 + place);
}

/**
 * @param {ReturnType<typeof nodeAt>} node
 * @param {number} index
 * @param {HTMLElement} caption Where to say what the entry holds, when it is pointed at.
 */
function logCell(node, index, caption) {
  const entry = node.snapshot < index && index <= node.last ? node.log.get(index) : undefined;
  const absent = index <= node.snapshot ? "S" : index <= node.last ? "?" : "-";
  const box = entry ? make(`span.entry.t${entry.term % 6}`, String(entry.term)) : make("span.entry.absent", absent);
  box.classList.toggle("committed", entry !== undefined && index <= node.commit);
  if (entry) {
    box.title = `Entry ${index}, of term ${entry.term}: ${entry.text}`;
    box.addEventListener("pointerenter", () => caption.replaceChildren(box.title));
  }
  return make(index === data.atIssue ? "td.issue" : "td", box);
}

/**
 * @param {ReturnType<typeof nodeAt>} node
 * @param {number} id
 */
function logHead({ role, term, vote, commit, applied, snapshot, last, roster }, id) {
  const voted = vote === null ? "" : `, voted n${vote}`;
  const compacted = snapshot > 0 ? `, snapshot ${snapshot}` : "";
  const progress = `last ${last}, commit ${commit}, applied ${applied}${compacted}, ${roster}`;
  return { head: make("th", make("b", `n${id}`), ` ${role}`, make("span.faint", ` t${term}${voted}`)), progress };
}

/** @param {number} width */
function inspectNodes(width) {
  const { run, frame, at } = view;
  if (!frame) {
    const states = run.lanes.map((lane, id) => {
      const [, activity, term] = during(lane, at, at)[0];
      return make("li", make("b", `n${id}`), ` ${data.activities[activity]}, t${term}`);
    });
    return at > run.ended ? [] : [make("h3", "The nodes, roughly"), make("ul.acts", ...states)];
  }
  const nodes = run.lanes.map((_, id) => nodeAt(run, id, frame));
  const indices = logIndices(Math.max(...nodes.map((node) => node.last)), width);
  const shift = (/** @type {number} */ by) => () => {
    view.logShift += by * (indices.length - 1);
    redraw();
  };
  const caption = make("p.faint.small", "Each box gives an entry’s term, and is filled if the node has committed it. S means that the node’s snapshot covers the entry, and ? that this page leaves it out. Point at a box for its command.");
  const heads = indices.map((index) => make(index === data.atIssue ? "th.issue" : "th", String(index)));
  const paging = make("span.switch", button("‹ earlier", shift(-1)), button("later ›", shift(1)));
  const rows = nodes.map((node, id) => {
    const { head, progress } = logHead(node, id);
    const details = make("td.progress", progress);
    details.setAttribute("colspan", String(indices.length + 1));
    const cells = indices.map((index) => logCell(node, index, caption));
    return make(frame.at === at && frame.node === id ? "tbody.acting" : "tbody", make("tr", head, ...cells), make("tr", details));
  });
  const table = make("table.logs", make("thead", make("tr", make("th", paging), ...heads)), ...rows);
  return [make("h3", "The nodes and their logs"), make("div.scroll", table), caption];
}

/**
 * Lists the messages that were sent in the visible range of time. If there are too many, lists
 * those nearest to the cursor.
 */
function listMessages() {
  const all = view.run.arrows.filter(({ sent }) => view.from <= sent && sent <= view.to).sort((a, b) => a.sent - b.sent);
  const before = countUpTo(all, ({ sent }) => sent, view.at);
  const first = Math.max(Math.min(before - MOST_MESSAGES_LISTED / 2, all.length - MOST_MESSAGES_LISTED), 0);
  const items = all.slice(first, first + MOST_MESSAGES_LISTED).map((arrow) => {
    const text = make("span", `n${arrow.from} → n${arrow.to} “${arrow.text}”: `, leadTo(fate(arrow), arrow.arrivals[0]?.[1]));
    return make("li", make("span", leadTo(`${arrow.sent} ms`, arrow.source)), text);
  });
  const more = all.length - items.length;
  if (more > 0 || items.length === 0) items.push(make("li.faint", make("span"), make("span", more > 0 ? `and ${more} more: zoom in` : "None.")));
  return items;
}
