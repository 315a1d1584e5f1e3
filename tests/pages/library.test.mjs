import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { assertNoSidewaysScroll, blockStorage, Home, MARKUP, PHONE, Session, textOf, withPage } from "./harness.mjs";

/** @typedef {import("playwright-core").Page} Page */

const home = new Home();
const sessions = [["Alpha", 0.1, 1], ["Bravo", 10, 3], ["Charlie", 100, 2]].map(([name, daysAgo, turns]) => {
  const session = new Session(home.project, { start: new Date(Date.now() - daysAgo * 86_400_000).toISOString() });
  for (let turn = 0; turn < turns; turn++) session.prompt(`${name} ${MARKUP}`).reply(`Finished ${MARKUP}`);
  home.save(session);
  return session;
});
const usual = join(home.project, ".session-stories");
const custom = join(home.path, "Sam's $stories");
const index = join(usual, "index.html");
home.run("story", "--all", "--no-git");
home.run("story", "--all", "--no-git", "--library", custom);

/** @param {Page} page */
const names = async (page) => (await textOf(page, ".title")).match(/^\w+/gm)?.join(" ") ?? "";
/** @type {(page: Page, name: string | RegExp) => Promise<void>} */
const press = (page, name) => page.getByRole("button", { name }).click();

test("the filters narrow the list and the totals", () =>
  withPage(index, async (page) => {
    assert.equal(await names(page), "Alpha Bravo Charlie");
    assert.match(await textOf(page, ".stat-value"), /^3\n6\n/);
    await press(page, "30 days");
    assert.equal(await names(page), "Alpha Bravo");
    await page.getByLabel("Filter").fill("finished BRAVO");
    assert.match(await textOf(page, ".stat-value"), /^1 of 3\n3\n/);
    await press(page, "7 days");
    assert.ok(await page.getByText("No story matches.").isVisible());
  }));

test("columns sort, and the compact layout is remembered", () =>
  withPage(index, async (page) => {
    await press(page, "Turns");
    assert.equal(await names(page), "Bravo Charlie Alpha");
    await press(page, "Turns");
    assert.equal(await names(page), "Alpha Charlie Bravo");
    assert.ok(await page.locator(".summary").first().isVisible());
    await press(page, "Compact");
    await page.reload();
    assert.ok(await page.locator(".summary").first().isHidden());
  }));

test("the buttons copy a delete command that a shell reads back unchanged", async () => {
  const copiedWords = async (/** @type {Page} */ page, /** @type {RegExp} */ button) => {
    await press(page, button);
    await page.locator(".notice pre").waitFor();
    const command = await page.evaluate(() => navigator.clipboard.readText());
    await press(page, "Dismiss");
    return execFileSync("sh", ["-c", `printf '%s\\n' ${command}`], { encoding: "utf8", env: {} }).trim().split("\n");
  };
  for (const [folder, flags] of [[usual, []], [custom, ["--library", custom]]]) {
    await withPage(join(folder, "index.html"), async (page) => {
      const start = ["distill", "story", "delete"];
      assert.deepEqual(await copiedWords(page, /deletes “Bravo/), [...start, sessions[1].id, ...flags]);
      assert.deepEqual(await copiedWords(page, /delete all/), [...start, "--all", ...flags]);
    }, { permissions: ["clipboard-read", "clipboard-write"] });
  }
});

test("the switcher moves between stories on a phone, without storage", () =>
  withPage(index, async (page) => {
    await assertNoSidewaysScroll(page);
    await page.getByRole("link", { name: "Alpha" }).click();
    await page.getByRole("combobox").selectOption({ index: 2 });
    await page.getByRole("heading", { level: 1, name: "Charlie" }).waitFor();
    await page.getByRole("combobox").waitFor();
    await assertNoSidewaysScroll(page);
    await page.getByRole("link", { name: "All stories" }).click();
    await page.getByRole("heading", { name: "Session stories" }).waitFor();
  }, { ...PHONE, beforeLoad: blockStorage }));

test("the switcher hides in a library that does not list the page, and when the page travels alone", async () => {
  const { file } = JSON.parse(readFileSync(join(usual, "library.json"), "utf8")).stories[0];
  const [stranger, alone] = [join(home.path, "other", file), join(home.path, file)];
  home.write("other/library.js", 'window.storyLibrary = [{ id: "other", file: "other.html", title: "Other" }];');
  for (const copy of [stranger, alone]) copyFileSync(join(usual, file), copy);
  await withPage(stranger, async (page) => {
    // The browser logs the missing script, so that page opens in a tab whose console is not checked.
    const lonely = await page.context().newPage();
    await lonely.goto(pathToFileURL(alone).href);
    for (const each of [page, lonely]) {
      assert.match(await textOf(each, "h1"), /^Alpha/);
      assert.ok(await each.locator(".switcher").isHidden());
    }
  });
});
