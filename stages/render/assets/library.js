// The index of a library of stories.

/** @type {LibraryData} */
const { stories, library } = pageData();

const DAY_LENGTH = 86_400_000;
/** @type {Record<string, () => number>} When each period starts. */
const PERIODS = {
  "All time": () => -Infinity,
  Today: () => new Date().setHours(0, 0, 0, 0),
  "7 days": () => Date.now() - 7 * DAY_LENGTH,
  "30 days": () => Date.now() - 30 * DAY_LENGTH,
};
/** @type {Record<LibraryEntry["outcome"], Tone>} */
const OUTCOME_TONES = { succeeded: "good", partial: "warn", failed: "bad" };
const BIN_ICON = "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9";

/** @param {string} word */
function shellQuote(word) {
  return /^[\w./:@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** @param {string} [id] Without one it deletes every story. */
function deleteCommand(id) {
  const folder = library === null ? [] : ["--library", library];
  const words = id?.startsWith("-") ? [...folder, "--", id] : [id ?? "--all", ...folder];
  return `distill story delete ${words.map(shellQuote).join(" ")}`;
}

const notice = el("div", { class: "notice no-print", role: "status" });

/** @param {string} command It is shown as well, since a browser may refuse the clipboard. */
async function copyCommand(command) {
  let message = "Copied. Run it in the project's folder to delete:";
  try {
    await navigator.clipboard.writeText(command);
  } catch {
    message = "To delete, copy this and run it in the project's folder:";
  }
  fill(notice,
    el("div", { class: "grow" }, el("p", { class: "small muted" }, message), el("pre", {}, command)),
    iconButton(ICONS.close, "Dismiss", () => fill(notice)));
}

/** @param {{ added: number, removed: number }} lines */
function lineCounts({ added, removed }) {
  return [
    el("span", { class: "plus" }, `+${formatNumber(added)}`), " ",
    el("span", { class: "minus" }, `−${formatNumber(removed)}`),
  ];
}

/** @param {LibraryEntry} entry */
function timeOf({ date }) {
  return Date.parse(date ?? "") || 0;
}

/** @param {LibraryEntry} entry */
function outcomeBadge({ outcome }) {
  return badge(outcome, OUTCOME_TONES[outcome]);
}

/** @param {string} markdown */
function plainText(markdown) {
  return markdown.replace(/\[([^\]]+)\]\([^)]+\)/g, "$1").replace(/`|\*\*/g, "");
}

/** @param {LibraryEntry} entry */
function deleteButton({ id, title }) {
  return iconButton(BIN_ICON, `Copy the command that deletes “${title}”`, () => copyCommand(deleteCommand(id)));
}

/** @param {LibraryEntry} entry */
function titleCell(entry) {
  const { file, parts, turns, files } = entry;
  const [title, summary] = [entry.title, entry.summary].map(plainText);
  const facts = joinFacts(plural(turns, "turn"), plural(files, "file"));
  return [
    el("a", { class: "title", href: `./${encodeURIComponent(file)}`, title }, title),
    el("p", { class: "summary muted", title: summary },
      parts.length > 1 && badge(plural(parts.length, "session")), " ", summary),
    el("p", { class: "narrow-only small muted" }, outcomeBadge(entry), ` ${facts}`),
  ];
}

/**
 * @param {string} title
 * @param {(entry: LibraryEntry) => number} key
 * @param {(entry: LibraryEntry) => Child} cell
 * @returns {Column<LibraryEntry>}
 */
function figureColumn(title, key, cell = (entry) => formatNumber(key(entry))) {
  return { title, key, cell, class: "number wide-only" };
}

/** @type {Column<LibraryEntry>[]} */
const COLUMNS = [
  { title: "Date", class: "date", key: timeOf, cell: ({ date }) => formatDate(date) || "–" },
  { title: "Session", class: "fill", key: ({ title }) => title.toLowerCase(), cell: titleCell },
  { title: "Outcome", class: "wide-only", key: ({ outcome }) => outcome, cell: outcomeBadge },
  figureColumn("Turns", ({ turns }) => turns),
  figureColumn("Files", ({ files }) => files),
  figureColumn("Lines", ({ added, removed }) => added + removed, lineCounts),
  figureColumn("Tokens", ({ tokens }) => tokens, ({ tokens }) => (tokens > 0 ? formatCount(tokens) : "–")),
  figureColumn("Cost", ({ cost_usd }) => cost_usd ?? -1, ({ cost_usd }) =>
    cost_usd === null ? "–" : formatDollars(cost_usd)),
  { title: "", class: "actions", cell: deleteButton },
];

/** @param {LibraryEntry[]} entries */
function drawTotals(entries) {
  const total = (/** @type {"turns" | "files" | "added" | "removed" | "tokens" | "cost_usd"} */ field) =>
    entries.reduce((sum, entry) => sum + (entry[field] ?? 0), 0);
  const unpriced = entries.filter(({ cost_usd }) => cost_usd === null).length;
  const outOf = entries.length < stories.length ? ` of ${formatNumber(stories.length)}` : "";
  return stats([
    { label: "Stories", value: formatNumber(entries.length) + outOf },
    { label: "Turns", value: formatNumber(total("turns")) },
    { label: "Files changed", value: formatNumber(total("files")) },
    { label: "Lines", value: lineCounts({ added: total("added"), removed: total("removed") }) },
    { label: "Tokens", value: formatCount(total("tokens")) },
    {
      label: unpriced > 0 ? `Est. cost (${formatNumber(unpriced)} unpriced)` : "Est. cost",
      value: unpriced < entries.length ? formatDollars(total("cost_usd")) : "–",
    },
  ]);
}

const empty = stories.length > 0 ? "No story matches." : "No stories yet. Run “distill story --all” to add some.";
const table = sortableTable(COLUMNS, [], { sortBy: "Date", pageSize: 200, empty });
const totals = el("section", { class: "card totals", "aria-label": "Totals", "aria-live": "polite" });
const search = el("input", { type: "search", class: "grow", placeholder: "Filter stories", "aria-label": "Filter" });
search.addEventListener("input", refresh);
let period = "All time";
const periodChips = Object.keys(PERIODS).map((name) => {
  const onclick = () => {
    period = name;
    refresh();
  };
  return el("button", { class: "chip", onclick }, name);
});

function refresh() {
  const [words, since] = [search.value.toLowerCase().split(/\s+/), PERIODS[period]()];
  const matching = stories.filter((entry) => {
    const { title, summary, outcome, parts, date } = entry;
    const text = [title, summary, outcome, ...parts, date?.slice(0, 10), formatDate(date)].join(" ").toLowerCase();
    return timeOf(entry) >= since && words.every((word) => text.includes(word));
  });
  periodChips.forEach((chip) => chip.setAttribute("aria-pressed", String(chip.textContent === period)));
  fill(totals, drawTotals(matching));
  table.setRows(matching);
}

function compactToggle() {
  const set = (/** @type {boolean} */ isCompact) => {
    table.element.classList.toggle("compact", isCompact);
    button.setAttribute("aria-pressed", String(isCompact));
    remember("library-compact", isCompact);
  };
  /** @type {HTMLButtonElement} */
  const button = el("button", { class: "button", onclick: () => set(button.ariaPressed !== "true") }, "Compact");
  set(recall("library-compact", false));
  return button;
}

function showEveryRow() {
  const more = /** @type {HTMLElement} */ (table.element.querySelector(".show-more"));
  while (!more.hidden) more.click();
}

const deleteAll = el("button", { class: "button quiet no-print", onclick: () => copyCommand(deleteCommand()) },
  icon(BIN_ICON), "Copy command to delete all");
refresh();
mount(
  topBar("Library"),
  el("main", { class: "page" },
    el("header", { class: "row" }, el("h1", { class: "grow" }, "Session stories"), stories.length > 0 && deleteAll),
    totals,
    el("section", { class: "card stack stories", "aria-label": "Stories" },
      el("div", { class: "row no-print" }, search, periodChips, compactToggle()),
      table.element)),
  notice,
);
addEventListener("beforeprint", showEveryRow);
