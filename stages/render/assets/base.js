// What every page shares. A page's scripts follow this one in the same scope.

/** @typedef {Node | string | number | false | null | undefined} Content */
/** @typedef {Content | (Content | Content[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */
/** @typedef {"accent" | "good" | "warn" | "bad" | "neutral"} Tone */

// Elements

/**
 * Strings become text nodes, so transcript text can never be read as markup.
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function toNodes(children) {
  const present = children.flat(2).filter((child) => child || child === 0);
  return present.map((child) => (child instanceof Node ? child : String(child)));
}

/**
 * A function is a listener (`onclick`). `false` omits an attribute, except that ARIA spells its booleans out.
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {E}
 */
function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (typeof value !== "boolean" || name.startsWith("aria-")) element.setAttribute(name, String(value));
    else element.toggleAttribute(name, value);
  }
  for (const node of toNodes(children)) element.append(node);
  return element;
}

/**
 * Builds an element: `el("p", { class: "muted" }, "text", isNew && badge("new"))`.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
function el(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
function svg(tag, attributes = {}, ...children) {
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces what an element holds.
 * @param {Element} element
 * @param {...Child} children
 */
function fill(element, ...children) {
  element.replaceChildren();
  populate(element, {}, children);
}

/**
 * Scrolls to an element and takes the keyboard there too.
 * @param {HTMLElement | null} element
 * @param {ScrollLogicalPosition} [block]
 */
function jumpTo(element, block = "start") {
  if (!element) return;
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block });
}

// Data and settings

/** @returns {any} The JSON embedded in the page. */
function pageData() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "null");
}

/**
 * @template T
 * @param {string} key
 * @param {T} fallback
 * @returns {T}
 */
function recall(key, fallback) {
  try {
    return JSON.parse(localStorage.getItem(`distill:${key}`) ?? "null") ?? fallback;
  } catch {
    return fallback;
  }
}

/**
 * @param {string} key
 * @param {unknown} value
 * @returns {boolean} Whether it was kept: storage can be blocked or full.
 */
function remember(key, value) {
  try {
    localStorage.setItem(`distill:${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

// Formatting

const WHOLE_NUMBER = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const COMPACT_NUMBER = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const DOLLARS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const DAY = new Intl.DateTimeFormat("en-US", { dateStyle: "medium" });
const DAY_AND_TIME = new Intl.DateTimeFormat("en-US", { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

/** @param {number} value 12345 gives "12,345". */
function formatNumber(value) {
  return WHOLE_NUMBER.format(value);
}

/** @param {number} value 12345 gives "12.3K". */
function formatCount(value) {
  return COMPACT_NUMBER.format(value);
}

/** @param {number} share 0.25 gives "25%". */
function formatPercent(share) {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
}

/** @param {number} dollars */
function formatDollars(dollars) {
  return dollars > 0 && dollars < 0.005 ? "<$0.01" : DOLLARS.format(dollars);
}

/** @param {number} bytes */
function formatBytes(bytes) {
  if (bytes < 1e3) return `${bytes} B`;
  return bytes < 1e6 ? `${Math.round(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {number} milliseconds */
function formatDuration(milliseconds) {
  const minutes = Math.round(milliseconds / 60_000);
  if (milliseconds < 60_000) return `${Math.round(milliseconds / 1000)} s`;
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : `${Math.round(minutes / 1440)} days`;
}

/**
 * In the reader's time zone; empty when the time is unknown.
 * @param {string | number | null | undefined} time
 * @param {Intl.DateTimeFormat} [format]
 */
function formatDate(time, format = DAY) {
  const date = new Date(time ?? NaN);
  return Number.isNaN(date.getTime()) ? "" : format.format(date);
}

/** @param {string | number | null | undefined} time */
function formatDateTime(time) {
  return formatDate(time, DAY_AND_TIME);
}

/**
 * @param {number} count
 * @param {string} noun
 * @param {string} [nouns]
 */
function plural(count, noun, nouns = `${noun}s`) {
  return `${formatNumber(count)} ${count === 1 ? noun : nouns}`;
}

/** @param {string} path */
function baseName(path) {
  return path.split(/[/\\]/).filter(Boolean).pop() ?? path;
}

/** @param {...(string | false | null | undefined)} facts Those that are known, on one line. */
function joinFacts(...facts) {
  return facts.filter(Boolean).join(" · ");
}

// Components

const ICONS = {
  drop: "M8 1.5C6 4.3 3.5 6.8 3.5 10a4.5 4.5 0 0 0 9 0c0-3.2-2.5-5.7-4.5-8.5z",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  close: "M4 4l8 8M12 4l-8 8",
};

/** @param {string} path Drawn as a line on a 16 by 16 grid. */
function icon(path) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: path }));
}

/**
 * @param {string} path
 * @param {string} label
 * @param {() => void} onclick
 */
function iconButton(path, label, onclick) {
  return el("button", { class: "button quiet no-print", title: label, "aria-label": label, onclick }, icon(path));
}

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
function badge(text, tone = "neutral") {
  return el("span", { class: `badge ${tone}` }, text);
}

/**
 * A titled section.
 * @param {{ id?: string, title: string, note?: Child }} head
 * @param {...Child} children
 */
function card({ id, title, note }, ...children) {
  const head = el("header", { class: "card-head" }, el("h2", {}, title), note && el("p", {}, note));
  return el("section", { class: "card", id, "aria-label": title }, head, ...children);
}

/** @param {{ label: string, value: Child, note?: Child }[]} figures */
function stats(figures) {
  const stat = (/** @type {typeof figures[0]} */ { label, value, note }) =>
    el("div", {},
      el("dt", {}, label),
      el("dd", { class: "stat-value" }, value),
      note && el("dd", { class: "stat-note" }, note));
  return el("dl", { class: "stats" }, figures.map(stat));
}

/** Follows the system until it is first pressed. */
function themeToggle() {
  const { dataset } = document.documentElement;
  dataset.theme = recall("theme", "system");
  return iconButton(ICONS.theme, "Switch between light and dark", () => {
    const isDark = dataset.theme === "system"
      ? matchMedia("(prefers-color-scheme: dark)").matches
      : dataset.theme === "dark";
    dataset.theme = isDark ? "light" : "dark";
    remember("theme", dataset.theme);
  });
}

/**
 * @param {string} title
 * @param {...Child} controls
 */
function topBar(title, ...controls) {
  return el("header", { class: "top-bar" },
    el("div", { class: "top-bar-inner" },
      el("span", { class: "brand" }, icon(ICONS.drop), "distill"),
      el("span", { class: "top-bar-title clip" }, title),
      ...controls,
      themeToggle()));
}

/**
 * Dismissing it is remembered, except on an unredacted page, which warns every time.
 * @param {boolean} isRedacted
 */
function privacyBanner(isRedacted) {
  if (isRedacted && recall("privacy-dismissed", false)) return null;
  const message = isRedacted
    ? "This page holds text from your sessions. Recognised secrets are masked, but read it before you share it."
    : "This page is not redacted: any secret in the session is in it too. Do not share it.";
  const dismiss = () => {
    banner.remove();
    if (isRedacted) remember("privacy-dismissed", true);
  };
  const banner = el("aside", { class: `callout banner ${isRedacted ? "accent" : "bad"}`, "aria-label": "Privacy" },
    icon(ICONS.lock),
    el("p", { class: "grow" }, message),
    iconButton(ICONS.close, "Dismiss", dismiss));
  return banner;
}

/** @param {...Child} children The whole page. */
function mount(...children) {
  fill(/** @type {HTMLElement} */ (document.getElementById("app")), ...children);
}

// Tables

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => string | number} [key] What it sorts by. Numbers start with the largest.
 * @property {string} [class] Any of `number`, `fill` and `wide-only`.
 */

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string | number} key
 * @param {boolean} isDescending
 * @returns {Row[]}
 */
function sortedBy(rows, key, isDescending) {
  const sign = isDescending ? -1 : 1;
  const keyed = rows.map((row) => ({ row, key: key(row) }));
  return keyed.sort((a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key))).map(({ row }) => row);
}

/**
 * Draws `pageSize` rows at first and more on request. `sortBy` is the title of the column that sorts it at first.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {{ sortBy?: string, pageSize?: number, empty?: string }} [options]
 * @returns {{ element: HTMLElement, setRows: (rows: Row[]) => void }}
 */
function sortableTable(columns, rows, { sortBy, pageSize = 25, empty = "Nothing to show." } = {}) {
  let [sortColumn, isReversed] = [columns.find((column) => column.title === sortBy), false];
  let ordered = rows;
  const body = el("tbody");
  const emptyNote = el("p", { class: "empty" }, empty);
  const more = el("button", { class: "button quiet show-more no-print", onclick: () => extend(4 * pageSize) });
  const headers = columns.map((column) =>
    el("th", { scope: "col", class: column.class },
      column.key ? el("button", { class: "link", onclick: () => sort(column) }, column.title) : column.title));

  /** @param {number} count */
  function extend(count) {
    for (const row of ordered.slice(body.rows.length, body.rows.length + count)) {
      body.append(el("tr", {}, columns.map((column) => el("td", { class: column.class }, column.cell(row)))));
    }
    more.hidden = body.rows.length === ordered.length;
    more.textContent = `Show more (${formatNumber(ordered.length - body.rows.length)} left)`;
  }

  /** @param {Column<Row>} column */
  function sort(column) {
    [sortColumn, isReversed] = [column, column === sortColumn && !isReversed];
    setRows(rows);
  }

  /** @param {Row[]} newRows */
  function setRows(newRows) {
    rows = ordered = newRows;
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    if (sortColumn?.key && rows.length > 0) {
      const isDescending = (typeof sortColumn.key(rows[0]) === "number") !== isReversed;
      headers[columns.indexOf(sortColumn)].setAttribute("aria-sort", isDescending ? "descending" : "ascending");
      ordered = sortedBy(rows, sortColumn.key, isDescending);
    }
    emptyNote.hidden = rows.length > 0;
    body.replaceChildren();
    extend(pageSize);
  }

  setRows(rows);
  const table = el("table", { class: "table" }, el("thead", {}, el("tr", {}, headers)), body);
  return { element: el("div", {}, el("div", { class: "table-scroll" }, table), emptyNote, more), setRows };
}

