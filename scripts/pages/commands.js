// Runs the commands that an HTML page shows, and verifies that each does what the page claims.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { parse } from "shell-quote";

/** @typedef {{text: string, fires?: string}} Command */

export class Shell {
  /** The commands that have already passed, and need not be run again. */
  done = new Set();

  /**
   * @param {string} binary The path of the program raft-mutants.
   * @param {string} root The root of this repository.
   * @param {string} folder Where commands run.
   */
  constructor(binary, root, folder) {
    this.binary = binary;
    this.manifest = fs.readFileSync(path.join(root, "Cargo.toml"), "utf8");
    this.folder = folder;
  }

  /** @param {string[]} words */
  run(words) {
    const result = spawnSync(this.binary, words, { cwd: this.folder, encoding: "utf8", maxBuffer: 1 << 28 });
    assert([0, 1, 3].includes(result.status ?? -1), `${words.join(" ")}: ${result.error ?? result.stderr}`);
    return result;
  }

  /**
   * Returns the arguments to give the binary for a command that a page shows.
   *
   * A `cargo run` command is not run as written, because it builds the program with the Cargo
   * feature of one deliberate bug, and a build for each bug would take minutes. This method checks
   * that the feature exists and matches the command's bug. The binary that is already built then
   * runs the command.
   * @param {string} text
   */
  argumentsOf(text) {
    const words = parse(text).map(String);
    if (words[0] === "raft-mutants") return words.slice(1);
    const [feature, rest] = [words[3], words.slice(5)];
    assert.deepEqual(words.slice(0, 5), ["cargo", "run", "--features", feature, "--"]);
    assert(this.manifest.includes(`\n${feature} = [`), `no such feature: ${text}`);
    const bug = rest.includes("--bug") ? rest[rest.indexOf("--bug") + 1] : this.read(rest[1]).variant;
    assert.equal(feature, `bug-${bug}`, text);
    return rest;
  }

  /** @param {string} file */
  read(file) {
    return JSON.parse(fs.readFileSync(path.join(this.folder, file), "utf8"));
  }

  /**
   * Runs one command. If the page claims that the command shows a violation, `fires` is the name of
   * the violated check, and the command's output must report it, and its timeline must explain it.
   * @param {Command} command
   */
  hold({ text, fires }) {
    const words = this.argumentsOf(text);
    const key = JSON.stringify([words, fires]);
    if (this.done.has(key)) return;
    const { status, stdout } = this.run(words);
    if (fires) {
      assert(new RegExp(`^ *\\d+ ms  ${fires} \\(`, "m").test(stdout), `${fires} does not fire: ${text}`);
      assert.equal(status, words[0] === "run" ? 1 : 0, text);
    }
    if (fires && words.includes("--timeline")) assert(stdout.includes(`Broken rule (${fires})`), `another check is explained: ${text}`);
    if (fires && words[0] === "replay") assert.match(stdout, /with the recorded digest/, text);
    this.done.add(key);
  }

  /**
   * Saves the files that a page offers, and runs its commands.
   * @param {import("puppeteer-core").Page} page
   */
  async holdAll(page) {
    const files = await page.$$eval("a[download]", (links) => links.map((link) => [link.download, link.href]));
    for (const [name, href] of files) {
      fs.writeFileSync(path.join(this.folder, name), decodeURIComponent(href.slice(href.indexOf(",") + 1)));
      for (const key of this.done) if (key.includes(name)) this.done.delete(key);
    }
    const commands = await page.$$eval("pre.command", (all) =>
      all.map((pre) => ({ text: pre.textContent, fires: pre.dataset.fires, lead: pre.previousElementSibling?.textContent })),
    );
    assert(commands.length > 0, "the page shows no command");
    for (const command of commands) {
      const named = command.lead?.match(/ fires (\S+):$/)?.[1];
      if (named) assert.equal(command.fires, named);
      this.hold(command);
    }
  }
}
