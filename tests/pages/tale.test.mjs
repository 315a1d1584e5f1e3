import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { assertNoSidewaysScroll, Home, MARKUP, PHONE, Session, textOf, withPage } from "./harness.mjs";

const home = new Home();

/**
 * @param {Session} session
 * @param {...string} flags
 */
function pageOf(session, ...flags) {
  const out = join(home.path, `${session.id}.html`);
  home.run("seal", home.save(session), "--out", out, ...flags);
  return out;
}

/** Leaves a receipt of every kind, with markup in each, and ends on a failed test. */
function eventfulSession() {
  const filePath = `${home.project}/${MARKUP}.js`;
  const [oldString, newString] = ["let limit = 1;", `let limit = 2; ${MARKUP}`];
  const hunk = { oldStart: 1, oldLines: 1, newStart: 1, newLines: 1, lines: [`-${oldString}`, `+${newString}`] };
  const toolUseResult = { filePath, oldString, newString, structuredPatch: [hunk] };
  return new Session(home.project)
    .prompt(`Raise the limit. ${MARKUP}`)
    .tool("Bash", { command: `cat '${MARKUP}' ${"long".repeat(80)}` }, `first line\n${MARKUP}`)
    .tool("WebFetch", { url: "https://example.com/limits", prompt: "Find the limit" }, "It is 2.")
    .tool("Bash", { command: "cargo test" }, "test result: ok. 3 passed; 0 failed; 0 ignored")
    .respond({ type: "text", text: `The limit is too low. See [this](javascript:alert(1)) ${MARKUP}` }, "tool_use")
    .tool("Edit", { file_path: filePath, old_string: oldString, new_string: newString }, "Updated.", { toolUseResult })
    .tool("Bash", { command: "cargo test" }, "Exit code 101\ntest result: FAILED. 2 passed; 1 failed", { failed: true })
    .reply(`I raised it. One **test** still fails.\n\n${MARKUP}`);
}

test("markup stays text, wherever it is", () => {
  const file = pageOf(eventfulSession(), "--title", MARKUP, "--agent", MARKUP, "--publisher", MARKUP);
  return withPage(file, async (page) => {
    for (const place of ["h1", ".byline", ".trigger", ".prompt", ".beat .prose", ".command pre", ".added", ".facts"]) {
      assert.ok((await textOf(page, place)).includes("<img data-injected"), place);
    }
    assert.equal(await page.locator('[style], script:not([type="application/json"]), a:not([href^="#"])').count(), 0);
  });
});

test("receipts start closed, open by keyboard and say how they ended", () =>
  withPage(pageOf(eventfulSession()), async (page) => {
    assert.equal(await textOf(page, ".status"), "failed");
    assert.match(await textOf(page, ".command summary"), /exit 0/);
    assert.match(await textOf(page, ".test.good summary"), /passed/);
    assert.match(await textOf(page, ".test.bad summary"), /failed\s+exit 101/);
    assert.match(await textOf(page, ".citation"), /example\.com\/limits/);
    assert.match(await textOf(page, ".digest"), /^sha256:[0-9a-f]{64}$/);
    assert.equal(await page.locator(".receipt pre:visible").count(), 0);
    await page.locator(".diff summary").press("Enter");
    assert.equal((await page.locator(".removed").innerText()).trim(), "-let limit = 1;");
  }));

test("printing shows every receipt in full", () =>
  withPage(pageOf(eventfulSession()), async (page) => {
    await page.emulateMedia({ media: "print" });
    const shown = await page.locator(".receipt pre").evaluateAll((all) => all.map((pre) => pre.checkVisibility()));
    assert.deepEqual([...new Set(shown)], [true]);
  }));

test("a filter keeps the prompts and the receipts that were asked for", () =>
  withPage(pageOf(eventfulSession()), async (page) => {
    await page.getByRole("radio", { name: "Failures" }).check();
    assert.match((await page.locator(".receipt:visible").allTextContents()).join("|"), /^[^|]*FAILED[^|]*$/);
    assert.ok(await page.locator(".prompt").isVisible());
  }));

test("a status that the publisher chose is marked, beside the evidence", () =>
  withPage(pageOf(eventfulSession(), "--status", "succeeded"), async (page) => {
    assert.match(await textOf(page, ".outcome"), /succeeded\s+Set by the publisher\. The evidence says: .*fail/);
  }));

test("it fits a phone and follows dark mode", () =>
  withPage(pageOf(eventfulSession()), async (page) => {
    for (const summary of await page.locator("summary").all()) await summary.click();
    await assertNoSidewaysScroll(page);
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await background(), light);
  }, PHONE));

test("each of 1,000 beats has a link that leads to it", () => {
  const session = new Session(home.project);
  for (let turn = 0; turn < 500; turn++) {
    session.prompt(`Check part ${turn}`).tool("Bash", { command: `ls part${turn}` }, "main.rs").reply("It is there.");
  }
  return withPage(pageOf(session), async (page) => {
    const leadHome = await page.locator(".beat > .anchor").evaluateAll((links) =>
      links.filter((link) => document.getElementById(link.hash.slice(1)) === link.parentElement).length);
    assert.equal(leadHome, 1000);
    await page.locator(".outline a").nth(400).click();
    const target = page.locator(".beat:target");
    assert.match(await target.innerText(), /Check part 400/);
    assert.ok(Math.abs((await target.boundingBox()).y) < 100, "the beat is not at the top of the window");
  });
});
