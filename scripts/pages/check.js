// The browser test of the HTML pages. It makes pages with raft-mutants, opens them in a headless
// browser, and checks that they work. `check-pages.sh` starts it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { Shell } from "./commands.js";
import { driveMessages, driveReport, driveRun, driveStory, fits, seen, text } from "./drive.js";
import { driveFocus, driveHistory, driveStall, explainsWords, follow, namesTheRaft, opensAt } from "./explanations.js";

const [executablePath, root, binary, ...others] = process.argv.slice(2).map((given) => path.resolve(given));
const folder = fs.mkdtempSync(fileURLToPath(new URL("pages-", import.meta.url)));
const shell = new Shell(binary, root, folder);
const SCREENS = [{ width: 1280, scheme: "light" }, { width: 390, scheme: "dark" }];
const LARGEST_BYTES = 2_500_000;
const SLOWEST_MS = 2000;

const browser = await puppeteer.launch({ executablePath, args: process.getuid?.() === 0 ? ["--no-sandbox"] : [] });

/**
 * Opens a page and calls `use` on it. Fails if the page is too large, does not fit the screen, logs
 * anything to the console, or requests another file.
 * @param {string} file
 * @param {{width: number, scheme: string, scripts?: boolean}} screen
 * @param {(page: import("puppeteer-core").Page) => Promise<unknown>} use
 */
async function visit(file, { width, scheme, scripts = true }, use = async () => {}) {
  const url = pathToFileURL(path.resolve(folder, file));
  assert(fs.statSync(url).size < LARGEST_BYTES, `${file} is too large`);
  const page = await browser.newPage();
  /** @type {string[]} */
  const complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(String(error)));
  page.on("request", (request) => request.url().split("#")[0] === url.href || request.url().startsWith("data:") || complaints.push(request.url()));
  await page.setViewport({ width, height: 900 });
  await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: scheme }]);
  await page.setJavaScriptEnabled(scripts);
  await page.goto(url.href);
  await fits(page);
  await use(page);
  assert.deepEqual(complaints, [], file);
  await page.close();
}

/**
 * Tests this script itself: it must notice a script error, a page that is too wide, and a command
 * that does not do what its page claims.
 */
async function checkTheCheck() {
  for (const broken of ["<script>missing()</script>", "<div style='width:2000px'>wide</div>"]) {
    fs.writeFileSync(path.join(folder, "broken.html"), `<!DOCTYPE html>${broken}`);
    await assert.rejects(visit("broken.html", SCREENS[0]), assert.AssertionError);
  }
  const clean = { text: "raft-mutants run --bug none --seed 1", fires: "election-safety" };
  assert.throws(() => shell.hold(clean), /does not fire/);
}

async function checkReport() {
  shell.run("matrix --seeds 10 --out out".split(" "));
  shell.run("recovery --seeds 2 --out out".split(" "));
  await visit("out/report.html", SCREENS[0], async (page) => {
    const claims = await page.$$eval("[id$='/client'] pre.command", (all) => all.map((pre) => pre.dataset.fires));
    assert(claims.includes("linearizability"), "no client-visible cell gives a command");
    await shell.holdAll(page);
    await explainsWords(page, ["world", "nemesis", "invariant", "damage", "finisher", "knobs", "oracles", "early"]);
  });
  for (const screen of SCREENS) await visit("out/report.html", screen, driveReport);
  await visit("out/report.html", { ...SCREENS[1], scripts: false }, async (page) => {
    await page.click(".rate a");
    assert.equal((await seen(page, ":target")).length, 1);
  });
}

async function checkRuns() {
  for (const bug of ["figure8-commit", "read-without-quorum", "vote-compare-both-fields"]) {
    shell.run(["replay", path.join(root, "mutants", bug, "witness.json"), "--html", `${bug}.html`]);
    await visit(`${bug}.html`, { ...SCREENS[1], scripts: false }, async (page) => {
      assert.equal((await seen(page, "#still .chart")).length, 2);
      await shell.holdAll(page);
    });
  }
  shell.run("run --bug blind-truncate --world hostile --seed 1 --set raft.max_batch=2 --html run.html".split(" "));
  await visit("run.html", SCREENS[0], async (page) => {
    await shell.holdAll(page);
    await explainsWords(page, ["knobs", "healing"]);
  });
  for (const screen of SCREENS) {
    for (const file of ["figure8-commit.html", "run.html"]) await visit(file, screen, driveRun);
  }
}

async function checkExplanations() {
  await visit("figure8-commit.html", SCREENS[0], async (page) => {
    assert.match(await driveStory(page), /▼/);
    await driveMessages(page);
  });
  await visit("read-without-quorum.html", SCREENS[0], async (page) => {
    assert.match(await driveStory(page), /answers c\d#\d+: the key holds/);
    const answers = (await seen(page, "#story + .story li")).filter((line) => /n\d answers c\d’s/.test(line));
    assert(answers.length >= 2, "the story lacks the operations that conflict");
  });
  shell.run("run --bug no-session-dedup --world churn --nemesis classic --seed 4 --html twice.html".split(" "));
  await visit("twice.html", SCREENS[1], async (page) => {
    await page.$$eval("details.other", (all) => all.forEach((one) => (one.open = true)));
    assert.notEqual((await seen(page, "details.other .conflict li")).length, 0);
    await fits(page);
  });
}

async function checkWhereRunsOpen() {
  await visit("read-without-quorum.html", SCREENS[0], async (page) => {
    const [, client] = /The answer to (c\d)’s/.exec(await text(page, ".verdict")) ?? [];
    await opensAt(page, new RegExp(`answers ${client}#\\d+: the key holds.*▼ linearizability: the answer that cannot be ordered`));
  });
  const stall = shell.read(path.relative(folder, path.join(root, "mutants/vote-compare-both-fields/witness.json")));
  // A longer run does not fit on its page, which must then choose what to keep.
  stall.world.duration_ms = 400_000;
  fs.writeFileSync(path.join(folder, "stall.json"), JSON.stringify(stall));
  shell.run("replay stall.json --html stall.html".split(" "));
  for (const screen of SCREENS) await visit("stall.html", screen, (page) => driveStall(page, /n1n2term \d+: vote request/));
}

async function checkViewer() {
  await visit("figure8-commit.html", SCREENS[0], driveHistory);
  await visit("figure8-commit.html", SCREENS[0], driveFocus);
  await visit("figure8-commit.html", SCREENS[0], async (page) => {
    await explainsWords(page, ["world", "seed", "healing", "digest", "repro"]);
    assert.match(await follow(page, /commits up to entry.*◆ first difference/), /takes a snapshot at 2.*◆/);
    assert.deepEqual((await seen(page, "#nodes .acting .entry")).slice(0, 3), ["S", "S", "1"]);
    assert.deepEqual((await seen(page, ".card.verdict .logs tr:nth-child(2) .entry")).slice(0, 3), ["S", "S", "1"]);
  });
  shell.run("run --bug none --nemesis classic --seed 1 --html restart.html".split(" "));
  await visit("restart.html", SCREENS[0], async (page) => {
    const steps = [];
    for (const line of await seen(page, "#story + .story li")) if (/n\d starts$/.test(line)) steps.push(await follow(page, new RegExp(`^${line}$`)));
    assert.match(steps.join(), /recovers entry/);
    assert.doesNotMatch(steps.join(), /stores entry/);
  });
  shell.run(["replay", path.join(root, "mutants/snapshot-forgets-sessions/witness.json"), "--explain", "replica-digest", "--html", "states.html"]);
  await visit("states.html", SCREENS[1], async (page) => {
    assert.match(await text(page, ".verdict"), /the session of c0 is at request \d+ .* but missing on n\d/);
    await shell.holdAll(page);
  });
}

/** Tests the pages of a Raft from outside this project, whose nodes follow a script. */
async function checkAnotherRaft() {
  fs.copyFileSync(path.join(root, "tests/inputs/scripted.py"), path.join(folder, "scripted.py"));
  const calm = "--nemesis classic --world normal --set nodes=3 --set faults.partitions_per_s=0 --set faults.outages_per_s=0 --set network.loss=0";
  const run = (/** @type {string} */ script, /** @type {string} */ line) =>
    shell.run(["--subject", `python3 scripted.py ${script}`, ...`${line} ${calm}`.split(" ")]);
  run("panic", "--seeds 2 --out scripted");
  await visit("scripted/report.html", SCREENS[0], (page) => namesTheRaft(page, "scripted"));
  run("elections", "run --seed 1 --explain election-safety --html elections.html");
  await visit("elections.html", SCREENS[0], async (page) => {
    await namesTheRaft(page, "scripted");
    assert.match(await follow(page, /n2 falls back from term 3 to term 2/), /is follower in term 2/);
    await follow(page, /n0 is elected leader of term 2 with the votes of \{n0 n1\}/);
    assert.match(await follow(page, /n1 moves from term 1 to term 2/), /begins to store a vote in term 2/);
    assert.doesNotMatch(`${await text(page, "#step")} ${await text(page, "#nodes .acting")}`, /(vote for|voted|voted for) n2/);
  });
  run("panic", "run --seed 1 --explain node-panic --html panic.html");
  await visit("panic.html", SCREENS[1], async (page) => {
    assert.match(await text(page, ".verdict"), /n1 receives from n0 .*<b>poison<\/b>.*and panics in that step/);
    await opensAt(page, /poison.*▼ node-panic/);
  });
}

async function checkAnHour() {
  shell.run("run --bug no-session-dedup --nemesis classic --seed 1 --set duration_ms=3600000 --html hour.html".split(" "));
  await visit("hour.html", SCREENS[0], async (page) => {
    // Measure the time that the browser spent on the page's parsing, scripts and layout.
    const metrics = await page.metrics();
    const busyMs = Math.round(1000 * (metrics.TaskDuration ?? Infinity));
    console.log(`The page of a simulated hour opens in ${busyMs} ms`);
    assert(busyMs < SLOWEST_MS);
    assert.match(await text(page, ".omission"), /left out/);
    await page.click("#zoom-all");
    await shell.holdAll(page);
  });
}

try {
  await checkTheCheck();
  await checkReport();
  await checkRuns();
  await checkExplanations();
  await checkWhereRunsOpen();
  await checkViewer();
  await checkAnotherRaft();
  await checkAnHour();
  for (const file of others) for (const screen of SCREENS) await visit(file, screen);
  console.log(`The pages work, and so do the ${shell.done.size} distinct commands that they show`);
} finally {
  await browser.close();
}
