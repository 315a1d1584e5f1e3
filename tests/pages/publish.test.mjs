// The real binary against the real server on loopback. The tests tell one story, so their order matters.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { after, afterEach, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { assertNoSidewaysScroll, Home, MARKUP, PHONE, Session, textOf, withPage } from "./harness.mjs";

/** @typedef {import("playwright-core").Page} Page */

const DISTILL = resolve(process.env.DISTILL ?? fileURLToPath(new URL("../../target/debug/distill", import.meta.url)));
const PASSWORD = "a long enough password";
const WRONG_GUESSES = 10;

const [serverHome, ownerHome, guestHome] = [new Home(), new Home(), new Home()];
const transcript = ownerHome.save(new Session(ownerHome.project).prompt(`Say hello. ${MARKUP}`).reply("Hello."));
/** @type {import("node:child_process").ChildProcess[]} */
const children = [];
/** @type {string[]} */
const faults = [];
let browser, url, ownerLink, owner, guest, tale, usedCode;

/**
 * Starts `distill`, and waits until it has printed `pattern`.
 * @param {Home} home
 * @param {string[]} args
 * @param {RegExp} pattern
 * @returns {Promise<{ match: RegExpMatchArray, exitCode: Promise<number> }>}
 */
function start(home, args, pattern) {
  const child = spawn(DISTILL, args, { cwd: home.project, env: { HOME: home.path } });
  const exitCode = once(child, "close").then(([code]) => code);
  children.push(child);
  let printed = "";
  return new Promise((found, failed) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        const match = (printed += chunk).match(pattern);
        if (match) found({ match, exitCode });
      });
    }
    exitCode.then(() => failed(new Error(`distill ${args[0]} ended early: ${printed}`)), failed);
  });
}

/** @param {Home} home */
async function startLogin(home) {
  const { match, exitCode } = await start(home, ["login", "--url", url], /Open (\S+) .*?([A-Z]{4}-[A-Z]{4})/);
  return { link: match[1], code: match[2], exitCode };
}

/** @returns {Promise<Page>} A browser with cookies of its own. */
async function newVisitor() {
  const page = await (await browser.newContext({ baseURL: url, ...PHONE })).newPage();
  page.setDefaultTimeout(15_000);
  page.on("request", (request) => request.url().startsWith(`${url}/`) || faults.push(request.url()));
  // The browser logs every refusal, and the tests ask for some.
  const isFault = (message) => message.type() === "error" && !/status of 4\d\d/.test(message.text());
  page.on("console", (message) => isFault(message) && faults.push(message.text()));
  return page;
}

/**
 * Fills in a form and presses its button.
 * @param {Page} page
 * @param {string | RegExp} button
 * @param {Record<string, string>} [fields]
 * @returns {Promise<number>} The status of the page that it led to.
 */
async function submit(page, button, fields = {}) {
  for (const [name, value] of Object.entries(fields)) await page.fill(`input[name="${name}"]`, value);
  const [response] = await Promise.all([page.waitForNavigation(), page.getByRole("button", { name: button }).click()]);
  await assertNoSidewaysScroll(page);
  assert.equal(await page.locator("[data-injected]").count(), 0, "text became markup");
  return response.status();
}

/**
 * Posts with the page's cookie and its CSRF token, unless `fields` has another.
 * @param {Page} page
 * @param {string} path
 * @param {Record<string, string>} [fields]
 */
async function post(page, path, fields = {}) {
  const csrf = await page.locator('[name="csrf"]').first().inputValue();
  return (await page.request.post(path, { form: { csrf, ...fields } })).status();
}

/**
 * @param {string} link
 * @param {string} name
 */
async function signUp(link, name) {
  const page = await newVisitor();
  await page.goto(link);
  assert.equal(await submit(page, "Create your account", { name, password: PASSWORD }), 200);
  assert.equal(await textOf(page, "h1"), "Your tales");
  return page;
}

/**
 * @param {string} address
 * @param {RequestInit} [options]
 */
async function statusOf(address, options) {
  const response = await fetch(new URL(address, url), options);
  await response.arrayBuffer();
  return response.status;
}

before(async () => {
  const args = ["serve", "--data", join(serverHome.path, "data"), "--listen", "127.0.0.1:0"];
  [, url, ownerLink] = (await start(serverHome, args, /Listening on (\S+)\n.* at (\S+)\n/)).match;
  // The harness's own pages are offline, so only its browser is borrowed.
  await withPage(serverHome.write("blank.html", ""), async (page) => void (browser = page.context().browser()));
});
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(() => children.forEach((child) => child.kill()));

test("the first link creates the owner, once", async () => {
  owner = await signUp(ownerLink, "ada");
  assert.equal(await statusOf(ownerLink), 404);
});

test("a login is approved in the browser, after signing in, and its key is kept private", async () => {
  const [login, page] = [await startLogin(ownerHome), await newVisitor()];
  await page.goto(`${login.link}?code=${login.code}`);
  await submit(page, "Sign in", { name: "ada", password: PASSWORD });
  assert.equal(await page.inputValue('[name="code"]'), login.code);
  assert.match(await textOf(page, ".callout"), /only a code from your own terminal/);
  assert.equal(await submit(page, "Approve"), 200);
  assert.equal(await login.exitCode, 0);
  assert.equal(statSync(join(ownerHome.path, ".config/distill/credentials.json")).mode & 0o777, 0o600);
  usedCode = login.code;
});

test("a code works once", async () => {
  await owner.goto("/device");
  assert.equal(await submit(owner, "Approve", { code: usedCode }), 422);
  assert.match(await textOf(owner, '[role="alert"]'), /wrong, used or expired/);
});

test("a denied login stores nothing", async () => {
  const login = await startLogin(guestHome);
  await owner.goto(login.link);
  await submit(owner, "Deny", { code: login.code });
  assert.equal(await login.exitCode, 1);
  assert.throws(() => statSync(join(guestHome.path, ".config/distill/credentials.json")), /ENOENT/);
});

test("only --yes publishes without a terminal, and sending it again makes no second tale", () => {
  assert.throws(() => ownerHome.run("seal", transcript), { status: 1 });
  assert.deepEqual(JSON.parse(ownerHome.run("seal", "list", "--json")), []);
  tale = JSON.parse(ownerHome.run("seal", transcript, "--title", MARKUP, "--yes", "--json"));
  assert.equal(ownerHome.run("seal", transcript, "--title", MARKUP, "--yes").trim(), tale.url);
});

test("anyone with the link sees the tale, styled under a strict policy", async () => {
  const page = await newVisitor();
  const headers = (await page.goto(tale.url)).headers();
  assert.match(headers["content-security-policy"], /^default-src 'none'/);
  assert.doesNotMatch(headers["content-security-policy"], /unsafe|script-src/);
  assert.equal(headers["x-robots-tag"], "noindex");
  assert.equal(await textOf(page, "h1"), MARKUP);
  assert.equal(await page.locator(".timeline").evaluate((element) => getComputedStyle(element).display), "grid");
});

test("an invited user can neither list nor revoke another's tale, nor invite", async () => {
  await owner.goto("/");
  await submit(owner, "Invite someone");
  guest = await signUp(await textOf(owner, "#secret"), "grace");
  assert.equal(await guest.locator("#tales a").count(), 0);
  assert.equal(await post(guest, `/tales/${tale.id}/revoke`), 404);
  assert.equal(await post(guest, "/invitations"), 403);

  await submit(guest, "New key");
  guestHome.run("login", "--url", url, "--key", await textOf(guest, "#secret"));
  assert.deepEqual(JSON.parse(guestHome.run("seal", "list", "--json")), []);
  assert.throws(() => guestHome.run("seal", "revoke", tale.id), /no such tale/);
  assert.equal(await statusOf(tale.url), 200);
});

test("a form without its own CSRF token is refused", async () => {
  const path = `/tales/${tale.id}/revoke`;
  assert.equal((await owner.request.post(path, { form: { name: "" } })).status(), 403);
  assert.equal(await post(owner, path, { csrf: await guest.locator('[name="csrf"]').first().inputValue() }), 403);
  assert.equal(await statusOf(tale.url), 200);
});

test("the dashboard lists a tale and revokes it", async () => {
  await owner.goto("/");
  assert.equal(await textOf(owner, `#tales a[href="/t/${tale.id}"]`), MARKUP);
  await submit(owner, `Revoke ${MARKUP}`);
  assert.equal(await owner.locator("#tales a").count(), 0);
  assert.equal(await statusOf(tale.url), 404);
});

test("a key is shown once, and works until it is revoked", async () => {
  await submit(owner, "New key", { name: "nightly" });
  const key = await textOf(owner, "#secret");
  const use = () => statusOf("/api/v1/me", { headers: { authorization: `Bearer ${key}` } });
  assert.equal(await use(), 200);
  await owner.goto("/");
  assert.ok(!(await owner.content()).includes(key));
  await submit(owner, "Revoke nightly");
  assert.equal(await use(), 401);
});

test("after too many wrong codes, even the right one is refused", async () => {
  const login = await startLogin(guestHome);
  await guest.goto(login.link);
  for (let guess = 0; guess < WRONG_GUESSES; guess++) {
    assert.equal(await post(guest, "/device", { code: "AAAA-AAAA", decision: "approve" }), 422);
  }
  assert.equal(await submit(guest, "Approve", { code: login.code }), 429);
});

test("after too many wrong passwords, even the right one is refused", async () => {
  await submit(guest, "Sign out");
  for (let guess = 0; guess < WRONG_GUESSES; guess++) {
    assert.equal(await post(guest, "/login", { name: "grace", password: "wrong" }), 401);
  }
  assert.equal(await submit(guest, "Sign in", { name: "grace", password: PASSWORD }), 429);
  assert.match(await textOf(guest, '[role="alert"]'), /Too many attempts/);
});
