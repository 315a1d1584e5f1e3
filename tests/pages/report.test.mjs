import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertNoSidewaysScroll, blockStorage, Home, MARKUP, PHONE, Session, textOf, withPage } from "./harness.mjs";

const RULE = "Always run the migration checks before every commit.";
const INSTRUCTIONS = "A line that only the instruction file holds.\n";
const home = new Home();
home.write("project/CLAUDE.md", INSTRUCTIONS.repeat(300));

/**
 * @param {Session} session
 * @param {...string} flags
 */
function pageOf(session, ...flags) {
  const out = join(home.path, `${session.id}${flags.join("")}.html`);
  home.run("report", home.save(session), "--out", out, ...flags);
  return out;
}

/** Enters the dumb zone at its third response, peaks at 160K, is compacted, and repeats itself. */
function rottingSession() {
  const session = new Session(home.project);
  const read = () => session.tool("Read", { file_path: `${home.project}/${MARKUP}.rs` }, "fn line() {}\n".repeat(6500));
  session.prompt(`${RULE} ${MARKUP}`);
  read().context = 50_000;
  session.tool("Bash", { command: "make test" }, `needle ${MARKUP}\n${"failed\n".repeat(16_000)}`, { failed: true });
  session.context = 90_000;
  session.reply(`Found it. ${MARKUP}`).prompt("a log line\n".repeat(18_000)).context = 160_000;
  session.reply("That is long.").compact("auto").context = 25_000;
  session.prompt(RULE);
  read().context = 55_000;
  return session.reply("Done.");
}

const rotting = pageOf(rottingSession());

/** @param {import("playwright-core").Page} page */
const focusedId = (page) => page.evaluate(() => document.activeElement?.id);

test("states the verdict, its cause and the window's source", () => withPage(rotting, async (page) => {
  assert.equal(await textOf(page, "#verdict h2"), "Rotting");
  assert.equal(await textOf(page, ".gauge-reading"), "80%");
  assert.match(await textOf(page, "#verdict"), /paste cost .* tokens.*of 200K, from evidence/);
  await page.waitForSelector(".band");
  assert.equal(await textOf(page, ".marker"), "First crossing\nPeak 160K");
  assert.equal(await page.locator(".cliff").count(), 1);
}));

test("the budget sums to the peak, and inferred slices look inferred", () => withPage(rotting, async (page) => {
  const tokens = await page.locator("#budget td:nth-child(2)").allTextContents();
  assert.equal(tokens.reduce((sum, text) => sum + Number(text.replace(/\D/g, "")), 0), 160_000);
  const hatched = await textOf(page, "#budget .series:has(.hatched)");
  assert.equal(hatched, "System and tools\nInstructions and memory\nThinking\nUnattributed");
}));

test("another window changes everything that depends on it", () => withPage(rotting, async (page) => {
  const afterDivider = () => textOf(page, "#dumb-zone + .item");
  assert.match(await afterDivider(), /Found it/);
  await page.getByLabel("Window", { exact: true }).fill("300k");
  await page.waitForSelector(".threshold:has-text('120K')");
  assert.equal(await textOf(page, "#verdict h2"), "Degrading");
  assert.equal(await textOf(page, ".gauge-reading"), "53%");
  assert.equal(await textOf(page, ".level.standard"), "200K");
  assert.match(await textOf(page, "#verdict"), /Dumb zone from response 4.*set on this page/);
  assert.match(await afterDivider(), /That is long/);

  await page.fill("#window", "1m");
  await page.fill("#window", "nonsense");
  await page.waitForSelector(".marker.peak");
  assert.equal(await page.getAttribute("#window", "aria-invalid"), "true");
  assert.equal(await textOf(page, "#verdict h2"), "Healthy");
  assert.equal(await page.locator("#dumb-zone, .crossing").count(), 0);

  await page.fill("#window", "");
  assert.equal(await textOf(page, "#verdict h2"), "Rotting");
}));

test("chips and the timeline lead into the history by keyboard", () => withPage(rotting, async (page) => {
  await page.getByRole("searchbox").fill("matches nothing at all");
  await page.getByRole("button", { name: "Dumb zone from response 3" }).press("Enter");
  assert.equal(await focusedId(page), "dumb-zone");
  await page.getByRole("button", { name: "1 compaction" }).press("Enter");
  assert.equal(await focusedId(page), "compactions");
  await page.locator(".chart").press("End");
  assert.match(await textOf(page, ".tooltip"), /Response 6.*55K/);
  await page.keyboard.press("Enter");
  assert.match(await textOf(page, ".item:focus"), /Done\./);
}));

test("shows what a compaction dropped, and what to trim", () => withPage(rotting, async (page) => {
  assert.match(await textOf(page, "#compactions td"), /160K → 25K.*1 file read again/s);
  assert.match(await textOf(page, "#compactions blockquote"), /migration checks/);
  assert.match(await textOf(page, ".trim"), /CLAUDE\.md/);
  assert.ok(!readFileSync(rotting, "utf8").includes(INSTRUCTIONS.trim()));
  await page.getByRole("button", { name: "Tokens" }).last().click();
  assert.match(await textOf(page, "#artifacts tbody tr:first-child"), /CLAUDE\.md/);
}));

test("the history searches, filters and keeps markup as text", () => withPage(rotting, async (page) => {
  await page.getByRole("button", { name: "Expand" }).click();
  await page.waitForSelector(".item pre");
  assert.ok((await textOf(page, ".item pre")).includes(MARKUP));
  await page.getByRole("searchbox").fill("NEEDLE <");
  assert.equal(await textOf(page, "summary mark"), "needle <");
  assert.equal(await textOf(page, ".item .badge"), "failed\nshortened");
  await page.getByRole("searchbox").fill("");
  await page.getByRole("button", { name: "Prompts" }).click();
  assert.equal(await textOf(page, ".item .series"), "Prompt\nPrompt\nPrompt");
  assert.equal(await page.locator("#dumb-zone").count(), 1);
}));

test("remembers the theme and the dismissed banner", () => withPage(rotting, async (page) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.getByLabel("light and dark").click();
  await page.getByLabel("Dismiss").click();
  await page.reload();
  assert.notEqual(await background(), light);
  assert.equal(await page.locator(".banner").count(), 0);
}));

test("fits a phone, and works without storage", () => withPage(rotting, async (page) => {
  await page.getByLabel("light and dark").click();
  await page.getByLabel("Dismiss").click();
  await page.getByRole("button", { name: "Expand" }).click();
  await page.locator(".chart").press("End");
  await assertNoSidewaysScroll(page);
}, { ...PHONE, beforeLoad: blockStorage }));

test("says what it does not know", () => {
  const session = new Session(home.project, { model: "unheard-of" }).prompt("Hello");
  session.output = 1;
  session.respond({ type: "text", text: "A long answer. ".repeat(100) }, null);
  return withPage(pageOf(session, "--no-redact"), async (page) => {
    assert.match(await textOf(page, "#verdict"), /assumed.*Tokens≥.*Costunpriced/);
    assert.match(await textOf(page, "#budget tr:has-text('Thinking')"), /unknown/);
    assert.match(await textOf(page, ".banner"), /not redacted/);
  });
});

test("a session without usage is unknown", () =>
  withPage(pageOf(new Session(home.project).prompt("Hello")), async (page) => {
    assert.equal(await textOf(page, "#verdict h2"), "Unknown");
    assert.doesNotMatch(await textOf(page, "#app"), /NaN|undefined|\$0/);
  }));

test("a long history is drawn a stretch at a time", () => {
  const session = new Session(home.project).prompt("Begin");
  for (let step = 0; step < 1500; step++) session.tool("Bash", { command: `step ${step}` }, "ok").context += 100;
  return withPage(pageOf(session), async (page) => {
    assert.equal(await page.locator(".item").count(), 100);
    await page.getByRole("button", { name: "Dumb zone from" }).click();
    assert.match(await textOf(page, "#dumb-zone + .item"), /step 600/);
    await page.getByRole("button", { name: "Show earlier" }).click();
    assert.equal(await page.locator(".item").count(), 400);
    await page.getByRole("searchbox").fill("step 1499");
    assert.equal(await page.locator(".item").count(), 2);
  });
});
