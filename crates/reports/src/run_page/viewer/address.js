// Gives each step an address, such as `#step/0/1114/532`, and keeps the browser's history of them.
// The numbers are the run, the time in ms, and the index in the event log at which the step ends.
// This script comes last, and also starts the viewer.

function addressOfView() {
  const step = view.frame?.prompt && view.frame.at === view.at ? `/${view.frame.end}` : "";
  return `#step/${runs.indexOf(view.run)}/${view.at}${step}`;
}

/**
 * Shows the step that an address names. Returns false if it names none of this page.
 * @param {unknown} address
 */
function openAddress(address) {
  const [, number, at, place] = /^#step\/(\d+)\/(\d+)(?:\/(\d+))?$/.exec(String(address)) ?? [];
  const run = runs[Number(number)];
  if (!run || Number(at) > data.end) return false;
  view.run = run;
  visit(Number(at), run.steps.find((step) => step.end === Number(place) && step.at === Number(at)));
  return true;
}

if (openAddress(location.hash)) viewer.scrollIntoView();
else if (data.focus) visitViolation();
else visit(data.difference?.at ?? runs[0].commits[0]?.[0] ?? 0, partingStep(view.run));

/** The step that was in view when the current entry of the browser's history was made. */
let recorded = addressOfView();

/** Adds the step in view to the browser's history, if the reader has moved to another. */
function record() {
  if (addressOfView() === recorded) return;
  // An entry whose address names no step, such as `#story`, keeps its step as its state.
  if (location.hash !== recorded) history.replaceState(recorded, "");
  recorded = addressOfView();
  history.pushState(null, "", recorded);
}

// Only the end of a gesture is recorded, so that a drag or a held key makes a single entry.
for (const ending of ["click", "keyup", "pointerup", "change"]) document.addEventListener(ending, record);

window.addEventListener("popstate", () => {
  if (playing) togglePlay();
  if (!openAddress(location.hash)) openAddress(history.state);
  recorded = addressOfView();
});
