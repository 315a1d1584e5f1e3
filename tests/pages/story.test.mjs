import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { assertNoSidewaysScroll, blockStorage, Home, MARKUP, PHONE, Session, textOf, withPage } from "./harness.mjs";

/** @typedef {import("playwright-core").Page} Page */

const VIEWS = ["Review", "Diff", "Story", "Report"];
const SOURCE = Array.from({ length: 40 }, (_, line) => `const value${line} = compute(${line}, "old");\n`).join("");
const REPLY = `All tests pass. It is **done** ${MARKUP}

- one \`item\`
  1. nested
- [bad](javascript:alert) and [good](https://example.com/)

| Name | Size |
|------|------|
| cell | 2 |

\`\`\`js
return 1;
\`\`\``;
const home = new Home();

/**
 * @param {Session} session
 * @param {string} path
 * @param {string} originalFile
 * @param {string} oldString
 * @param {string} newString
 * @returns {string} The file afterwards.
 */
function edit(session, path, originalFile, oldString, newString) {
  const filePath = `${home.project}/${path}`;
  const toolUseResult = { filePath, oldString, newString, originalFile };
  session.tool("Edit", { file_path: filePath, old_string: oldString, new_string: newString }, "ok", { toolUseResult });
  return originalFile.replace(oldString, newString);
}

/**
 * @param {Session} session
 * @param {string} filePath
 * @param {string} content
 */
function create(session, filePath, content) {
  const toolUseResult = { type: "create", filePath, content };
  return session.tool("Write", { file_path: filePath, content }, "ok", { toolUseResult });
}

/** @param {Session} session */
function pageOf(session) {
  const out = join(home.path, `${session.id}.html`);
  home.run("story", home.save(session), "--no-git", "--out", out);
  return out;
}

function sampleSession() {
  const session = new Session(home.project).prompt(`Rename the fifth value ${MARKUP}`);
  const renamed = edit(session, "src/app.js", SOURCE, '(5, "old")', '(5, "new")');
  create(session, `${home.path}/notes.txt`, "one\ntwo\nthree\n").reply("Renamed it.").prompt("Now the thirtieth");
  edit(session, "src/app.js", renamed, '(30, "old")', '(30, "newer")');
  create(session, `${home.project}/<img data-injected>.html`, `${MARKUP}\n`);
  const missing = { file_path: `${home.project}/gone.js`, old_string: "a", new_string: "b" };
  session.tool("Edit", missing, "File does not exist.", { failed: true });
  session.tool("Bash", { command: "npm test" }, `Exit code 1\nError: needle ${MARKUP}`, { failed: true });
  return session.reply(REPLY).prompt("Thanks, that is all").reply("Goodbye.");
}

const sample = pageOf(sampleSession());

/**
 * Renders the sample from its story file, after a change to that.
 * @param {string} name
 * @param {(story: any) => void} change
 */
function variant(name, change) {
  const story = JSON.parse(home.run("story", "extract", home.save(sampleSession()), "--no-git", "--no-chain"));
  change(story);
  const out = join(home.path, `${name}.html`);
  home.run("story", "render", home.write(`${name}.json`, JSON.stringify(story)), "--out", out);
  return out;
}

/** @type {(page: Page, name: string) => Promise<void>} */
const openView = (page, name) => page.getByRole("link", { name, exact: true }).click();
/** @param {Page} page */
const focusedStop = (page) => page.evaluate(() => document.activeElement?.getAttribute("data-stop"));
/** @param {Page} page Waits until nothing more is being drawn, and counts the elements. */
const settledElements = (page) =>
  page.evaluate(async () => {
    const all = document.getElementsByTagName("*");
    for (let last = 0; last !== all.length; ) {
      last = all.length;
      for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);
    }
    return all.length;
  });

test("Review shows each prompt with its diffs, and j and k step through them", () =>
  withPage(sample, async (page) => {
    assert.ok((await textOf(page, ".prompt")).includes(MARKUP));
    assert.equal(await textOf(page, '[data-stop="0"] mark'), "old\nnew");
    assert.match(await textOf(page, '[data-stop="0"] ins .syntax-keyword'), /^const$/);
    for (const [key, stop] of ["j0", "j1", "j2", "j2", "k1", "k0", "k0"]) {
      await page.keyboard.press(key);
      assert.equal(await focusedStop(page), stop);
    }
  }));

test("blind spots and doubtful claims are in the header", () =>
  withPage(sample, async (page) => {
    assert.match(await textOf(page, '[aria-label="Blind spots"]'), /edit failed on gone\.js: File does not exist/);
    assert.match(await textOf(page, '[aria-label="Doubtful claims"]'), /Turn 2/);
    assert.match(await textOf(page, '[data-stop="1"] .doubt'), /last run failed/);
  }));

test("a reply is drawn as Markdown, with links only to the web", () =>
  withPage(sample, async (page) => {
    await page.locator('[data-stop="1"] summary', { hasText: "Reply" }).click();
    await page.locator(".markdown").waitFor();
    const expected = { strong: "done", "li code": "item", "ul ol li": "nested", td: "cell\n2", a: "good" };
    for (const [selector, text] of Object.entries({ ...expected, "pre .syntax-keyword": "return" })) {
      assert.equal(await textOf(page, `.markdown ${selector}`), text);
    }
  }));

test("every added line of the net diff leads to its prompt, and Back returns", () =>
  withPage(sample, async (page) => {
    await openView(page, "Diff");
    assert.equal(await textOf(page, ".folder > summary"), "src");
    const links = await page.locator(".line.added .blame").evaluateAll((all) => all.map((link) => link.hash));
    assert.deepEqual(links, ["#review/1", "#review/2", "#review/2"]);
    await page.locator(".line.added", { hasText: "newer" }).locator(".blame").click();
    assert.equal(await textOf(page, ":focus .prompt"), "Now the thirtieth");
    await page.goBack();
    await page.locator(".legend").waitFor();
  }));

test("“Project files only” switches every count, and is remembered", () =>
  withPage(sample, async (page) => {
    const assertCounts = async (files, added, edits, firstTurn) => {
      const lines = `+${added} −2`;
      assert.ok((await textOf(page, ".stat-value")).startsWith(`3\n${files}\n${lines}\n${edits}\n`));
      assert.ok((await textOf(page, ".lead")).includes(`${files} files changed (${lines})`));
      await openView(page, "Review");
      for (const selector of [".entry", ".turn header", ".turn-summary"]) {
        assert.ok((await page.locator(selector).first().textContent()).includes(firstTurn), selector);
      }
      await openView(page, "Diff");
      assert.equal(await page.locator(".entry").count(), files);
      await openView(page, "Story");
      assert.equal((await textOf(page, ".work")).includes("notes.txt"), files === 3);
      await openView(page, "Report");
      assert.equal(await textOf(page, ".changed"), `${files} files changed, ${lines}`);
    };
    await assertCounts(2, 3, 3, "+1 −1");
    await page.getByLabel("Project files only").uncheck();
    await assertCounts(3, 6, 4, "+4 −1");
    await page.reload();
    await assertCounts(3, 6, 4, "+4 −1");
  }));

test("“Full file” splices a change into the file as it then was, and is remembered", () =>
  withPage(sample, async (page) => {
    await page.getByLabel("Full file").check();
    await page.reload();
    const newSide = () => textOf(page, '[data-stop="0"] .line:not(.removed) .code');
    const renamed = SOURCE.trimEnd().replace('(5, "old")', '(5, "new")');
    assert.equal(await newSide(), renamed);
    assert.match(await textOf(page, '[data-stop="0"] .diff-note'), /approximate/);
    await openView(page, "Diff");
    assert.equal(await newSide(), renamed.replace('(30, "old")', '(30, "newer")'));
    assert.doesNotMatch(await textOf(page, ".diff-note"), /approximate/);
  }));

test("written summaries, joined sessions, authors and a file read from disk are marked", () => {
  const file = variant("marked", (story) => {
    story.summary = "Written by hand.";
    story.parts.push({ id: "later", title: "The sequel" });
    story.turns[0].summary = "  ";
    story.turns[0].edits[0].by = "shell";
    story.turns[1].edits[0].by = "subagent";
    story.turns[2].session = "later";
    const app = story.files.find(({ path }) => path === "src/app.js");
    Object.assign(app, { approximate: true, content: `// added since\n${app.content}` });
  });
  return withPage(file, async (page) => {
    assert.equal(await textOf(page, ".lead"), "Written by hand.");
    assert.match(await textOf(page, ".turn-summary"), /^Renamed it/);
    assert.match(await textOf(page, '[aria-label="Joined sessions"]'), /The sequel Turn 3/);
    assert.match(await textOf(page, '[data-stop="0"] .badge'), /via shell/);
    assert.match(await textOf(page, '[data-stop="1"] .badge'), /subagent/);
    await page.getByLabel("Full file").check();
    await openView(page, "Diff");
    assert.match(await textOf(page, ".diff-note"), /approximate.*on disk/);
    assert.equal(await page.locator('[data-stop="0"] .added .gutter').first().getAttribute("data-new"), "7");
  });
});

test("printing shows every view with everything open", () =>
  withPage(sample, async (page) => {
    await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
    await page.emulateMedia({ media: "print" });
    const printed = await page.locator("body").innerText();
    for (const text of ["$ npm test", "nested", "How it ended", "Where the tokens went", '(30, "newer")']) {
      assert.ok(printed.includes(text), text);
    }
    assert.equal(await page.locator(".paper details:not([open])").count(), 0);
    await page.evaluate(() => dispatchEvent(new Event("afterprint")));
    assert.equal(await page.locator(".paper *").count(), 0);
  }));

test("every view fits a phone, without storage, even with nothing to tell", async () => {
  const empty = variant("empty", (story) => {
    Object.assign(story, { turns: [], files: [] });
    story.report.errors = [];
  });
  const visitViews = async (/** @type {Page} */ page) => {
    await page.getByLabel("Full file").check();
    for (const view of VIEWS) {
      await openView(page, view);
      await assertNoSidewaysScroll(page);
    }
  };
  for (const file of [sample, empty]) await withPage(file, visitViews, { ...PHONE, beforeLoad: blockStorage });
});

for (const [turns, files] of [[2, 1], [2, 2000], [2000, 2000]]) {
  test(`2,000 edits (turns: ${turns}, files: ${files}) open with under 5,000 elements`, () => {
    const session = new Session(home.project);
    for (let step = 0; step < 2000; step++) {
      if (step % (2000 / turns) === 0) session.prompt(`Make change ${step}`);
      const path = `src/part${step % files}/file.js`;
      edit(session, path, `${SOURCE.slice(0, 99)}\nrun(${step});\n`, `run(${step})`, `run(${step + 1})`);
    }
    return withPage(pageOf(session), async (page) => {
      const url = page.url();
      for (const view of VIEWS) {
        await openView(page, view);
        assert.ok((await settledElements(page)) < 5000, view);
      }
      await page.goto(`${url}#diff/${files}`);
      await page.locator(":focus a.blame").click();
      assert.ok((await settledElements(page)) < 5000);
      const { y } = await page.locator(".turn:focus .prompt").boundingBox();
      assert.ok(y > 0 && y < 600, `the prompt is at ${y}`);
    });
  });
}
