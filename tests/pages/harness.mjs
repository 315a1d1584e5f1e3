// Runs the real binary on generated transcripts in a scratch home, and opens its pages in Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const DISTILL = resolve(process.env.DISTILL ?? fileURLToPath(new URL("../../target/debug/distill", import.meta.url)));
const BROWSERS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

/** Text that leaves a `data-injected` element behind if a page ever reads it as markup. */
export const MARKUP = `</script><!--<img data-injected src=x onerror="alert(1)">`;
export const PHONE = { viewport: { width: 375, height: 740 } };

/** @type {Promise<import("playwright-core").Browser> | undefined} */
let browser;
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "distill-pages-")));

after(async () => {
  await (await browser)?.close();
  rmSync(scratch, { recursive: true, force: true });
});

/** A home folder with one project in it. */
export class Home {
  path = mkdtempSync(join(scratch, "home-"));
  project = join(this.path, "project");

  constructor() {
    mkdirSync(this.project);
  }

  /**
   * @param {string} file Relative to the home.
   * @param {string} text
   * @returns {string} Its whole path.
   */
  write(file, text) {
    const path = join(this.path, file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return path;
  }

  /**
   * Saves a session where Claude Code would.
   * @param {Session} session
   */
  save({ cwd, id, records }) {
    const lines = records.map((record) => `${JSON.stringify(record)}\n`);
    return this.write(join(".claude", "projects", cwd.replace(/[^a-zA-Z0-9]/g, "-"), `${id}.jsonl`), lines.join(""));
  }

  /**
   * @param {...string} args
   * @returns {string} What `distill` printed.
   */
  run(...args) {
    const env = { HOME: this.path, PATH: process.env.PATH };
    return execFileSync(DISTILL, args, { cwd: this.project, env, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 28 });
  }
}

/** A Claude Code transcript. Set `context` to the tokens that the next response should record. */
export class Session {
  id = randomUUID();
  context = 20_000;
  output = 50;
  /** @type {Record<string, unknown>[]} */
  records = [];

  /**
   * @param {string} cwd
   * @param {{ model?: string, start?: string }} [options]
   */
  constructor(cwd, { model = "claude-sonnet-4-5-20250929", start = "2026-03-02T09:00:00Z" } = {}) {
    this.cwd = cwd;
    this.model = model;
    this.clock = Date.parse(start);
  }

  /** @param {Record<string, unknown>} fields */
  record(fields) {
    this.clock += 5000;
    this.records.push({
      parentUuid: this.records.at(-1)?.uuid ?? null,
      isSidechain: false,
      cwd: this.cwd,
      sessionId: this.id,
      version: "2.1.0",
      uuid: randomUUID(),
      timestamp: new Date(this.clock).toISOString(),
      ...fields,
    });
    return this;
  }

  /** @param {string} text */
  prompt(text) {
    return this.record({ type: "user", message: { role: "user", content: text } });
  }

  /**
   * @param {object} block
   * @param {string | null} stopReason Without one, the output count is only a placeholder.
   */
  respond(block, stopReason) {
    const usage = { input_tokens: 10, cache_read_input_tokens: this.context - 10, output_tokens: this.output };
    const id = `msg_${randomUUID()}`;
    const message = { id, role: "assistant", model: this.model, content: [block], stop_reason: stopReason, usage };
    return this.record({ type: "assistant", requestId: `req_${id}`, message });
  }

  /** @param {string} text */
  reply(text) {
    return this.respond({ type: "text", text }, "end_turn");
  }

  /**
   * A tool call and its result.
   * @param {string} name
   * @param {object} input
   * @param {string} output
   * @param {{ failed?: boolean, toolUseResult?: object }} [options]
   */
  tool(name, input, output, { failed = false, toolUseResult } = {}) {
    const id = `toolu_${randomUUID()}`;
    const content = [{ type: "tool_result", tool_use_id: id, content: output, is_error: failed }];
    this.respond({ type: "tool_use", id, name, input }, "tool_use");
    return this.record({ type: "user", message: { role: "user", content }, toolUseResult });
  }

  /** @param {"auto" | "manual"} trigger */
  compact(trigger) {
    const compactMetadata = { trigger, preTokens: this.context };
    return this.record({ type: "system", subtype: "compact_boundary", compactMetadata });
  }
}

/** @returns {string} */
function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = BROWSERS.flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env.CHROMIUM ?? candidates.find(existsSync) ?? assert.fail("Install Chromium, or set CHROMIUM.");
}

/**
 * Opens a file and runs `check` on it. Fails on any network request, console error or injected markup.
 * @param {string} file
 * @param {(page: import("playwright-core").Page) => Promise<void>} check
 * @param {import("playwright-core").BrowserContextOptions & { beforeLoad?: () => void }} [options]
 */
export async function withPage(file, check, { beforeLoad, ...options } = {}) {
  browser ??= chromium.launch({ executablePath: findChromium() });
  const context = await (await browser).newContext({ offline: true, ...options });
  try {
    const page = await context.newPage();
    /** @type {string[]} */
    const faults = [];
    page.setDefaultTimeout(15_000);
    page.on("request", (request) => /^(file|data|blob):/.test(request.url()) || faults.push(request.url()));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    if (beforeLoad) await page.addInitScript(beforeLoad);
    await page.goto(pathToFileURL(file).href);
    assert.deepEqual(faults, []);
    await check(page);
    assert.deepEqual(faults, []);
    assert.equal(await page.locator("[data-injected]").count(), 0, "transcript text became markup");
  } finally {
    await context.close();
  }
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string} selector
 * @returns {Promise<string>} The text of every match, one a line.
 */
export async function textOf(page, selector) {
  return (await page.locator(selector).allTextContents()).join("\n");
}

/** @param {import("playwright-core").Page} page */
export async function assertNoSidewaysScroll(page) {
  const excess = await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
  assert.equal(excess, 0, "the page scrolls sideways");
}

/** For `beforeLoad`: makes storage throw, as it does where site data is blocked. */
export function blockStorage() {
  Object.defineProperty(window, "localStorage", {
    get() {
      throw new DOMException("Blocked", "SecurityError");
    },
  });
}
