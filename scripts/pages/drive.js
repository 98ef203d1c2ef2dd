// Functions that click through each kind of page as a reader would, and assert on what it shows.
// `check.js` calls them.
import assert from "node:assert/strict";

/** @typedef {import("puppeteer-core").Page} Page */

/** @type {(page: Page, selector: string) => Promise<string>} */
export const text = (page, selector) => page.$eval(selector, (found) => found.textContent);

/**
 * Returns the text of each visible element that matches the selector.
 * @type {(page: Page, selector: string) => Promise<string[]>}
 */
export const seen = (page, selector) =>
  page.$$eval(selector, (all) => all.filter((one) => one.checkVisibility()).map((one) => one.textContent));

/**
 * Asserts that nothing makes the page wider than the screen, and that no chart's text is too small
 * to read.
 * @param {Page} page
 */
export async function fits(page) {
  const faults = await page.evaluate(() => {
    const width = document.documentElement.clientWidth;
    const shown = (/** @type {string} */ selector) => [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
    const outside = (/** @type {Element} */ one) => one.getBoundingClientRect().left < 0 || one.getBoundingClientRect().right > width;
    return [
      ...(document.documentElement.scrollWidth > width ? ["the page scrolls sideways"] : []),
      ...shown("svg .breach, .verdict .issue, .rates td").filter(outside).map((one) => `off the screen: ${one.outerHTML}`),
      ...shown("svg text").filter((one) => one.getBoundingClientRect().height < 11).map((one) => `tiny: ${one.outerHTML}`),
    ];
  });
  assert.deepEqual(faults, []);
}

/**
 * Exercises the timeline viewer on the page of one simulated run. The run must be of a Raft with a
 * deliberate bug. It must have a violation, and a step at which it differs from the same seed's run
 * without the bug.
 * @param {Page} page
 */
export async function driveRun(page) {
  const range = async () => {
    await page.mouse.move(0, 0);
    const [from, to, end] = (await text(page, "#hint")).match(/\d+/g)?.map(Number) ?? [];
    return { from, length: to - from, end };
  };
  assert.equal(await text(page, "#now"), await text(page, ".verdict h3 .moment"));
  assert.match(await text(page, "#step"), /▼/);
  assert.equal((await seen(page, "#nodes tbody")).length, (await seen(page, "#stage .name")).filter((name) => /^n\d/.test(name)).length);

  await page.click("#to-difference");
  assert.equal(await text(page, "#now"), await text(page, ".difference .moment"));
  assert.notEqual((await page.$$("#stage .arrow.delivered")).length, 0);
  const withBug = await text(page, "#step");
  assert.match(withBug, /◆/);
  await page.click("[data-show='1']");
  assert.notEqual(await text(page, "#step"), withBug);
  await page.click("[data-show='0']");
  await page.click("#back");
  assert.notEqual(await text(page, "#step"), withBug);
  await page.keyboard.press("ArrowRight");
  assert.equal(await text(page, "#step"), withBug);

  await page.click("#zoom-all");
  const whole = await range();
  assert.equal(whole.length, whole.end);
  await page.click("#zoom-in");
  await page.keyboard.press("+");
  const near = await range();
  assert(Math.abs(4 * near.length - whole.length) <= 4);

  const stage = await page.$("#stage");
  await stage?.scrollIntoView();
  const box = await stage?.boundingBox();
  assert(box);
  const [x, y] = [box.x + box.width / 2, box.y + box.height - 10];
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + (near.from > 0 ? 60 : -60), y, { steps: 2 });
  await page.mouse.up();
  assert.notEqual((await range()).from, near.from);
  const before = await text(page, "#now");
  await page.mouse.click(x, y);
  assert.notEqual(await text(page, "#now"), before);

  await page.focus("#cursor");
  await page.keyboard.press("Home");
  assert.equal((await seen(page, "#nodes .entry:not(.absent)")).length, 0);
  await page.click("#story + .story .violation button");
  assert.equal(await text(page, "#now"), await text(page, "#story + .story .violation button"));
}

/**
 * Exercises the report that shows how often each deliberate bug was caught: its sorting, filter,
 * dialogs and links.
 * @param {Page} page
 */
export async function driveReport(page) {
  const names = () => seen(page, ".rates tbody th a");
  const ranked = await names();
  assert.equal(ranked[0], await text(page, ".featured a"));
  assert.match(await text(page, ".featured span"), /\([\d.<]+ to [\d.]+\) in \w+, its best world\. First invariant/);
  const idle = await page.$$eval(".number-lead", (all) =>
    all.filter((one) => !one.querySelector("[style='--share:0.0%'], pre.command")).map((one) => one.textContent),
  );
  assert.deepEqual(idle, [], "a count above zero gives no command");

  await page.$eval(".rates tbody tr:last-child", (row) => row.scrollIntoView({ block: "center" }));
  const scrolled = await page.evaluate(() => scrollY);
  await page.click(".rates tbody tr:last-child th a");
  await page.waitForFunction((y) => scrollY !== y, {}, scrolled);
  await page.goBack();
  await page.waitForFunction((y) => Math.abs(scrollY - y) < 2, { timeout: 5000 }, scrolled);

  const caught = await seen(page, ".rate a");
  await page.click("label:has([value=client])");
  const visible = await seen(page, ".rate a");
  assert.equal(visible.length, caught.length);
  assert.notDeepEqual(visible, caught);
  await page.click("label:has([value=early])");
  await page.click("th.rate button");
  await page.click("th.rate button");
  assert.notDeepEqual(await names(), ranked);

  const search = async (/** @type {string} */ words) => {
    await page.$eval("input#filter", (input) => (input.value = ""));
    await page.type("#filter", words);
    return names();
  };
  assert.deepEqual(await search("Figure 8"), ["figure8-commit"]);
  assert((await search("linearizability")).includes("apply-before-commit"));
  assert.deepEqual([await search("paxos"), (await seen(page, "#no-match")).length], [[], 1]);
  await search("no-session-dedup");
  assert.deepEqual(await names(), ["no-session-dedup"]);
  await page.click(".rates tr:not([hidden]) .rate a");
  assert.match(await text(page, "dialog[open]"), /raft-mutants run --bug no-session-dedup.*cargo run/);
  await page.click("dialog a");
  assert.equal((await seen(page, "details[open] .witness")).length, 1);
  await fits(page);

  const left = await page.$eval(".scroll:has(.grid)", (scroller) => {
    scroller.scrollLeft = scroller.scrollWidth;
    return scroller.querySelector("tbody th")?.getBoundingClientRect().left ?? -1;
  });
  assert(left >= 0, "the table of checks loses its row names");
  const dead = await page.$$eval("a[href^='#']", (links) =>
    links.map((link) => link.hash.slice(1)).filter((id) => !document.getElementById(decodeURIComponent(id))),
  );
  assert.deepEqual(dead, []);
}

/**
 * Asserts that each line in the run's list of events links to a step of the node that it names, and
 * that the arrow keys continue from such a link. Returns the text of the violation's step.
 * @param {Page} page
 */
export async function driveStory(page) {
  let named = 0;
  for (const line of await page.$$("#story + .story li:has(button)")) {
    const [time, words] = await line.evaluate((one) => [...one.children].map((part) => part.textContent));
    await line.$eval("button", (link) => link.click());
    const [step, node] = [await text(page, "#step"), words.match(/^n\d+ /)?.[0]];
    if (node) {
      assert(step.startsWith(`The step at the cursor${node}`), `${words}: ${step}`);
      assert.equal(await text(page, "#now"), time);
      named++;
    }
  }
  assert(named > 0, "the story names no node");
  await page.click(".verdict h3 button");
  const guilty = await text(page, "#step");
  await page.keyboard.press("ArrowLeft");
  assert.notEqual(await text(page, "#step"), guilty);
  return guilty;
}

/**
 * Asserts that the messages in view are listed, and that the cross that marks a lost message is
 * half a lane away from its sender. A lane is the row of one node in the timeline.
 * @param {Page} page
 */
export async function driveMessages(page) {
  await page.click("#zoom-all");
  await page.click("details:has(#messages) summary");
  const listed = await seen(page, "#messages li");
  assert(listed.some((line) => /n\d → n\d “term \d+: .*arrives at/.test(line)));
  const crosses = await page.$$eval("#stage .arrow.lost", (all) => all.map((one) => one.getAttribute("d")?.match(/[\d.]+/g)?.map(Number) ?? []));
  assert(crosses.length > 0 && crosses.every(([, from, , to]) => Math.abs(to - from) === 19), "a cross is far from its sender");
}
