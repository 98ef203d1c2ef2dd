// Asserts that the page of a run leads a reader to the cause of its failure, and that the viewer
// works with the browser's history and with the keyboard. `check.js` calls these functions.
import assert from "node:assert/strict";
import { seen, text } from "./drive.js";

/** @typedef {import("puppeteer-core").Page} Page */

/**
 * Asserts that the page opens at a step that matches `expected`, and that the button "Violation"
 * returns to that step.
 * @param {Page} page
 * @param {RegExp} expected
 */
export async function opensAt(page, expected) {
  const opening = await text(page, "#step");
  assert.match(opening, expected);
  await page.click("#back");
  assert.notEqual(await text(page, "#step"), opening);
  await page.click("#to-violation");
  assert.equal(await text(page, "#step"), opening);
}

/**
 * The page must be of a stall that is too long to be kept whole, and in which a node is down
 * although the others are a quorum.
 * @param {Page} page
 * @param {RegExp} repeated A message that the stalled nodes keep sending.
 */
export async function driveStall(page, repeated) {
  assert.match(await text(page, ".omission"), /left out/);
  await opensAt(page, /is asked to .*▼ liveness: progress stops for c\d/);
  assert.equal(await text(page, "#now"), await text(page, ".verdict .stall .moment"));
  const rows = (await seen(page, ".verdict .repeats tr")).filter((row) => repeated.test(row));
  assert.equal(rows.length, 1);
  assert(Number(await text(page, ".verdict .repeats td")) > 50, "the repeats are not counted");
  assert.match(await text(page, "#story + .story"), /crash n\d, for good/);
  assert.doesNotMatch(await text(page, ".verdict"), /has been down/);
}

/**
 * Asserts that each step has an address, which Back, Forward and a fresh load all honour.
 * @param {Page} page
 */
export async function driveHistory(page) {
  const view = async () => [await text(page, "#step"), await text(page, "[aria-pressed=true]")];
  const here = () => page.evaluate(() => location.href);
  const visited = [{ address: await here(), shown: await view() }];
  for (const move of [() => page.click("#to-difference"), () => page.keyboard.press("ArrowLeft"), () => page.click("[data-show='1']")]) {
    await move();
    visited.push({ address: await here(), shown: await view() });
  }
  assert.equal(new Set(visited.map(({ address }) => address)).size, visited.length);
  for (const { address, shown } of visited.toReversed().slice(1)) {
    await page.goBack();
    assert.deepEqual([await here(), await view()], [address, shown]);
  }
  await page.goForward();
  assert.deepEqual(await view(), visited[1].shown);
  const broken = { address: `${visited[0].address}#step/7/1`, shown: visited[0].shown };
  for (const { address, shown } of [visited[3], broken]) {
    await page.goto("about:blank");
    await page.goto(address);
    assert.deepEqual(await view(), shown);
  }
}

/**
 * Asserts that the keyboard's focus stays in a panel whose contents are replaced.
 * @param {Page} page
 */
export async function driveFocus(page) {
  const focused = () => page.evaluate(() => [document.activeElement?.closest("[id]")?.id, document.activeElement?.textContent]);
  await page.focus("#nodes button");
  for (const key of /** @type {const} */ (["Enter", "ArrowLeft"])) {
    await page.keyboard.press(key);
    assert.deepEqual(await focused(), ["nodes", "‹ earlier"]);
  }
  await page.click("#to-difference");
  const before = await text(page, "#step");
  await page.focus("#step button");
  await page.keyboard.press("Enter");
  assert.notEqual(await text(page, "#step"), before);
  assert.equal((await focused())[0], "step");
}

/**
 * Asserts that each word is on the page, and is explained before the next heading of a section.
 * @param {Page} page
 * @param {string[]} words
 */
export async function explainsWords(page, words) {
  const sections = await page.evaluate(() => {
    const all = [{ text: "", defined: /** @type {string[]} */ ([]) }];
    for (const part of document.body.children) {
      if (part.matches("h2")) all.push({ text: "", defined: [] });
      if (!(part instanceof HTMLElement) || !part.checkVisibility()) continue;
      all[all.length - 1].text += ` ${part.innerText}`;
      all[all.length - 1].defined.push(...[...part.querySelectorAll("dfn")].filter((one) => one.checkVisibility()).map((one) => one.textContent));
    }
    return all;
  });
  for (const word of words) {
    const first = sections.findIndex((section) => new RegExp(`(?<![\\w-])${word}(?![\\w-])`, "i").test(section.text));
    assert(first >= 0, `the page lacks the word ${word}`);
    assert(sections.slice(0, first + 1).some(({ defined }) => defined.includes(word)), `${word} is not explained where it first appears`);
  }
}

/**
 * Asserts that the page calls a Raft from outside by its name, and never "correct".
 * @param {Page} page
 * @param {string} name
 */
export async function namesTheRaft(page, name) {
  assert((await text(page, "h1")).includes(name));
  const shown = await page.evaluate(() => document.body.innerText);
  // The definition of an invariant may speak of "every correct Raft".
  assert.doesNotMatch(shown, /(?<!every )\bcorrect\b|\bthe control\b/i);
}

/**
 * Follows the first line of the story that matches `line`, and returns the text of its step.
 * @param {Page} page
 * @param {RegExp} line
 */
export async function follow(page, line) {
  const place = (await seen(page, "#story + .story li")).findIndex((one) => line.test(one));
  assert(place >= 0, `the story lacks ${line}`);
  await page.click(`#story + .story li:nth-child(${place + 1}) button`);
  return text(page, "#step");
}
