import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { assertNoSidewaysScroll, blockStorage, Home, MARKUP, PHONE, Session, textOf, withPage } from "./harness.mjs";

/**
 * @param {Home} home
 * @param {...string} flags
 */
function dashboardOf(home, ...flags) {
  const out = join(home.path, "audit.html");
  home.run("audit", "--all", "--out", out, ...flags);
  return out;
}

/** One session of each verdict, over three weeks of which the second is idle. */
function busyHome() {
  const home = new Home();
  const rotting = new Session(home.project).prompt(`Rotting ${MARKUP} ${"a log line\n".repeat(9000)}`);
  rotting.reply("Reading.").context = 160_000;
  home.save(rotting.reply("Done.").compact("auto"));

  const degrading = new Session(join(home.path, "other"), { model: "unheard-of", start: "2026-03-17T09:00:00Z" });
  degrading.context = 100_000;
  home.save(degrading.prompt("Degrading").reply("Done."));

  const healthy = new Session(home.project).prompt("Healthy");
  healthy.output = 1;
  home.save(healthy.respond({ type: "text", text: "A long answer. ".repeat(100) }, null));
  home.save(new Session(home.project).prompt("Unanswered"));
  return home;
}

const dashboard = dashboardOf(busyHome());

/** @param {import("playwright-core").Page} page Gives the first word of each listed session. */
async function listed(page) {
  return (await page.locator(".session-title").allTextContents()).map((title) => title.split(" ")[0]);
}

test("sums up the sessions, and says what to fix", () => withPage(dashboard, async (page) => {
  assert.equal(await textOf(page, "h1"), "2 of 3 measured sessions reached the dumb zone");
  assert.equal(await textOf(page, ".verdict-count b"), "1\n1\n1\n1");
  assert.match(await textOf(page, ".finding:has-text('Large pastes')"), /Save long logs.*“Rotting <\/script>/);
  assert.equal(await page.locator("#changes").count(), 0);
}));

test("shows lower bounds, missing prices and the window's source", () => withPage(dashboard, async (page) => {
  assert.match(await textOf(page, "#overview"), /Tokens≥.*Cost≥.*no price: unheard-of/);
  assert.match(await textOf(page, "#sessions tr:has-text('Degrading')"), /100K of 200K, assumed.*unpriced/);
  assert.match(await textOf(page, "#sessions tr:has-text('Rotting')"), /160K of 200K, from evidence/);
  assert.match(await textOf(page, "#models tr:has-text('unheard-of')"), /unpriced/);
  assert.match(await textOf(page, "#models tr:has-text('sonnet')"), /≥\s\$/);
  assert.doesNotMatch(await textOf(page, "#app"), /\$0\.00|NaN|undefined/);
}));

test("sessions sort and filter", () => withPage(dashboard, async (page) => {
  assert.deepEqual(await listed(page), ["Rotting", "Degrading", "Healthy", "Unanswered"]);
  await page.locator("#sessions").getByRole("button", { name: "Session" }).press("Enter");
  assert.deepEqual(await listed(page), ["Degrading", "Healthy", "Rotting", "Unanswered"]);
  await page.getByRole("searchbox").fill("UNHEARD");
  assert.deepEqual(await listed(page), ["Degrading"]);
  await page.locator(".verdict-count", { hasText: "Rotting" }).click();
  assert.deepEqual(await listed(page), ["Rotting"]);
  await page.locator("#projects").getByRole("button", { name: "other" }).click();
  assert.deepEqual(await listed(page), ["Degrading"]);
  await page.getByLabel("Filter by verdict").selectOption("healthy");
  assert.deepEqual(await listed(page), []);
}));

test("the weekly chart keeps idle weeks, and reads by keyboard", () => withPage(dashboard, async (page) => {
  await page.locator("#weeks").getByRole("button", { name: "Cost" }).click();
  await page.waitForSelector("#weeks .chart rect");
  await page.locator("#weeks .chart").press("ArrowRight");
  assert.match(await textOf(page, "#weeks .tooltip"), /Week of 2026-03-09.*Healthy0/);
  await page.keyboard.press("ArrowRight");
  assert.match(await textOf(page, "#weeks .tooltip"), /Week of 2026-03-16.*Degrading1.*Costunpriced/);
}));

test("fits a phone, and works without storage", () => withPage(dashboard, async (page) => {
  await page.getByLabel("light and dark").click();
  await page.locator(".session summary").first().click();
  await page.locator("#weeks .chart").press("End");
  await assertNoSidewaysScroll(page);
}, { ...PHONE, beforeLoad: blockStorage }));

test("a recorded audit says what changed", () => withPage(dashboardOf(busyHome(), "--record"), async (page) => {
  assert.match(await textOf(page, "#changes"), /first recorded audit/);
}));

test("an empty audit says so", () => withPage(dashboardOf(busyHome(), "--until", "2020-01-01"), async (page) => {
  assert.equal(await textOf(page, "h1"), "No sessions to audit");
}));
