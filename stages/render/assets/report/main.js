// The session report: its verdict, what filled the context, and what to trim.

/** @type {SessionReport} */
const report = pageData();
const historyView = new HistoryView(report);
const isMeasured = report.timeline.length > 0;

const COMMON_WINDOWS = ["128K", "200K", "272K", "400K", "1M"];
/** From this share of the peak up, one item or the unexplained part is a problem. */
const NOTABLE_SHARE = 0.1;
const TRIM_CALLOUTS = 3;

// The verdict

/**
 * @param {number} window
 * @returns {Assessment}
 */
function assess(window) {
  const isInside = report.timeline.map((moment) => moment.context / window >= report.dumb_zone);
  const peakShare = report.peak_context / window;
  return {
    window,
    source: window === report.window ? WINDOW_SOURCES[report.window_source] : "set on this page",
    threshold: window * report.dumb_zone,
    peakShare,
    dumbZoneShare: isInside.filter(Boolean).length / Math.max(1, isInside.length),
    verdict: verdictAt(peakShare, report.dumb_zone),
    crossings: [...isInside.keys()].filter((slot) => isInside[slot] && !isInside[slot - 1]),
  };
}

/**
 * @param {string} text Such as 200000, 200k or 1m.
 * @returns {number | null}
 */
function parseWindow(text) {
  const [, digits, unit] = /^([\d.]+)([km]?)$/.exec(text.toLowerCase().replace(/[\s,_]/g, "")) ?? [];
  const tokens = Math.round(Number(digits) * ({ k: 1e3, m: 1e6 }[unit] ?? 1));
  return tokens >= 1000 && tokens < 1e12 ? tokens : null;
}

/** @param {(window: number) => void} onChange */
function windowControl(onChange) {
  const oninput = () => {
    const window = input.value.trim() ? parseWindow(input.value) : report.window;
    input.setAttribute("aria-invalid", String(window === null));
    if (window !== null) onChange(window);
  };
  const input = el("input", {
    id: "window",
    list: "windows",
    placeholder: formatCount(report.window),
    title: "Judge the session against another window, such as 200k or 1m",
    autocomplete: "off",
    oninput,
  });
  return el("div", { class: "window-control no-print" },
    el("label", { for: "window", class: "muted" }, "Window"),
    input,
    el("datalist", { id: "windows" }, COMMON_WINDOWS.map((value) => el("option", { value }))));
}

/** @param {Assessment} assessment */
function gauge({ peakShare, verdict }) {
  const arc = (/** @type {number} */ radius, /** @type {number[]} */ [from, to], /** @type {Attributes} */ look) =>
    svg("path", {
      d: `M${90 - radius} 92a${radius} ${radius} 0 0 1 ${2 * radius} 0`,
      pathLength: 1,
      "stroke-dasharray": `0 ${from} ${Math.max(0, to - from)} 2`,
      ...look,
    });
  const edges = [0, report.dumb_zone, Math.max(report.dumb_zone, ROTTING_FROM), 1];
  const zones = [VERDICTS.healthy, VERDICTS.degrading, VERDICTS.rotting].map(({ color }, zone) =>
    arc(86, [edges[zone], edges[zone + 1] - 0.008], { stroke: color, "stroke-width": 3 }));
  const reading = isMeasured ? formatPercent(peakShare) : "?";
  return svg("svg", { class: "gauge", viewBox: "0 0 180 98", role: "img", "aria-label": `Peak: ${reading}` },
    zones,
    arc(74, [0, 1], { stroke: "var(--sunken)", "stroke-width": 13 }),
    arc(74, [0, Math.min(1, peakShare)], { stroke: VERDICTS[verdict].color, "stroke-width": 13 }),
    svg("text", { class: "gauge-reading", x: 90, y: 74 }, reading),
    svg("text", { class: "gauge-unit", x: 90, y: 91 }, "of the window"));
}

/**
 * @param {Tone} tone
 * @param {string} label
 * @param {string | (() => void)} target A section's id, or a way to get there.
 */
function problemChip(tone, label, target) {
  const onclick = typeof target === "string" ? () => jumpTo(document.getElementById(target)) : target;
  return el("button", { class: `chip ${tone}`, onclick }, label);
}

/** @param {Assessment} assessment */
function problemChips({ crossings: [crossing] }) {
  const { losses, artifacts, budget, peak_context, biggest: [largest] } = report;
  const isNotable = (/** @type {number} */ tokens) => isMeasured && tokens / peak_context >= NOTABLE_SHARE;
  const toTrim = artifacts.filter((artifact) => artifact.advice).length;
  return [
    crossing !== undefined
      && problemChip("bad", `Dumb zone from response ${formatNumber(crossing + 1)}`, () => historyView.showDumbZone()),
    losses.length > 0 && problemChip("warn", plural(losses.length, "compaction"), "compactions"),
    largest && isNotable(largest.tokens)
      && problemChip("warn", `One item of ${formatCount(largest.tokens)}`, () => historyView.showItem(largest.item)),
    toTrim > 0 && problemChip("warn", `${plural(toTrim, "artifact")} to trim`, "artifacts"),
    isNotable(budget.unattributed)
      && problemChip("accent", `${formatPercent(budget.unattributed / peak_context)} unattributed`, "budget"),
  ];
}

/** @param {Assessment} assessment */
function verdictCard(assessment) {
  const { verdict, window, source, dumbZoneShare } = assessment;
  const { label, tone } = VERDICTS[verdict];
  return el("section", { class: "card", id: "verdict", "aria-label": "Verdict" },
    el("div", { class: "verdict" },
      gauge(assessment),
      el("div", { class: "verdict-words" },
        el("h2", { class: tone }, label),
        el("p", {}, report.cause),
        el("div", { class: "row" }, problemChips(assessment)))),
    isMeasured && el("div", { class: "divided" }, stats([
      { label: "Peak context", value: formatCount(report.peak_context), note: `of ${formatCount(window)}, ${source}` },
      {
        label: "In the dumb zone",
        value: formatPercent(dumbZoneShare),
        note: `of ${plural(report.timeline.length, "response")}`,
      },
      { label: "Compactions", value: formatNumber(report.compactions), note: plural(report.prompts, "prompt") },
      ...usageFigures(report),
    ])),
    footnote(usageCaveats(report)));
}

// What filled the context

function budgetCard() {
  const slices = reportSeries(report).map((series, layer) => ({ ...series, value: report.budget[CATEGORIES[layer]] }));
  const isFloor = (/** @type {Slice} */ slice) => report.thinking_unknown && slice.label === CATEGORY_LABELS.thinking;
  const figure = (/** @type {Slice} */ slice, /** @type {string} */ text) =>
    isFloor(slice) && slice.value === 0 ? "unknown" : atLeast(isFloor(slice), text);
  /** @type {Column<Slice>[]} */
  const columns = [
    { title: "Category", cell: (slice) => [seriesLabel(slice), " ", slice.isInferred && badge("inferred")] },
    {
      title: "Tokens",
      class: "number",
      cell: (slice) => figure(slice, formatNumber(slice.value)),
      key: (slice) => slice.value,
    },
    { title: "Share", class: "number", cell: (each) => figure(each, formatPercent(each.value / report.peak_context)) },
  ];
  const note = `${plural(report.peak_context, "token")} at response ${formatNumber(peakPosition(report) + 1)}.`;
  return card({ id: "budget", title: "Budget at the peak", note },
    el("div", { class: "large-bar" }, stackedBar(slices)),
    sortableTable(columns, slices).element,
    footnote([
      "Hatched slices are inferred, not measured.",
      report.thinking_unknown ? "Thinking is not fully known, because output is only a lower bound." : "",
    ]));
}

function biggestCard() {
  if (report.biggest.length === 0) return null;
  const itemCell = (/** @type {Biggest} */ { item, preview }) =>
    el("button", { class: "link clip cell-name", title: preview, onclick: () => historyView.showItem(item) },
      withinProject(preview, report.project) || "(no text)");
  /** @type {Column<Biggest>[]} */
  const columns = [
    { title: "Kind", cell: ({ item }) => seriesLabel(itemSeries(report.history[item])) },
    { title: "Item", class: "fill", cell: itemCell },
    { title: "Tokens", class: "number", cell: ({ tokens }) => formatNumber(tokens) },
  ];
  const note = isMeasured ? "Across the whole session. Pick one to read it." : "Estimated from their size.";
  return card({ id: "biggest", title: "Biggest items", note },
    sortableTable(columns, report.biggest, { pageSize: 10 }).element);
}

/** @param {string} path Its folder is the part that gets clipped. */
function pathLabel(path) {
  const [name, short] = [baseName(path), withinProject(path, report.project)];
  return el("span", { class: "path", title: path },
    el("span", { class: "clip" }, name || "(unnamed)"),
    el("span", { class: "clip muted small" }, short.slice(0, short.lastIndexOf(name))));
}

function artifactsCard() {
  const { artifacts, inferred } = report;
  if (artifacts.length === 0) return null;
  const series = (/** @type {Artifact} */ { category }) => categorySeries(category, inferred.includes(category));
  const callout = (/** @type {Artifact} */ { name, tokens, advice }) =>
    el("div", { class: "callout warn trim" },
      el("p", { class: "trim-title small" }, `Trim me · ${formatCount(tokens)} tokens`),
      el("h3", { class: "clip", title: name }, baseName(name)),
      el("p", { class: "small" }, advice));
  const nameCell = (/** @type {Artifact} */ { name, advice }) =>
    el("div", { class: "artifact" },
      pathLabel(name),
      advice && el("span", { class: "badge warn", title: advice }, "trim me"));
  /** @type {Column<Artifact>[]} */
  const columns = [
    { title: "Name", class: "fill", cell: nameCell, key: ({ name }) => baseName(name).toLowerCase() },
    { title: "Kind", class: "wide-only", cell: (each) => seriesLabel(series(each)), key: (each) => each.category },
    { title: "Loads", class: "number", cell: ({ loads }) => formatNumber(loads), key: ({ loads }) => loads },
    { title: "Tokens", class: "number", cell: ({ tokens }) => formatNumber(tokens), key: ({ tokens }) => tokens },
  ];
  const note = "Files, listings and instruction files, with the tokens of all their loads.";
  return card({ id: "artifacts", title: "Loaded artifacts", note },
    el("div", { class: "trims" }, artifacts.filter(({ advice }) => advice).slice(0, TRIM_CALLOUTS).map(callout)),
    sortableTable(columns, artifacts, { sortBy: "Tokens", pageSize: 10 }).element);
}

/** @param {Loss} loss */
function lossCell({ read_again, said_again }) {
  if (read_again.length + said_again.length === 0) return el("span", { class: "muted" }, "Nothing");
  const tokens = read_again.reduce((sum, file) => sum + file[1], 0);
  return el("details", { class: "loss", open: report.losses.length <= 3 },
    el("summary", {}, joinFacts(
      read_again.length > 0 && `${plural(read_again.length, "file")} read again (${formatCount(tokens)} tokens)`,
      said_again.length > 0 && `${plural(said_again.length, "instruction")} said again`)),
    read_again.map(([path, cost]) => el("div", { class: "artifact" }, pathLabel(path), badge(formatCount(cost)))),
    said_again.map((sentence) => el("blockquote", {}, sentence)));
}

function compactionsCard() {
  if (report.losses.length === 0) return null;
  const size = (/** @type {number} */ tokens) => (tokens > 0 ? formatCount(tokens) : "?");
  const compactionCell = (/** @type {Loss} */ { item, automatic, before, after }) => [
    el("button", { class: "link cliff-size", onclick: () => historyView.showItem(item) },
      `${size(before)} → ${size(after)}`),
    el("div", { class: "small muted" }, joinFacts(formatDateTime(report.history[item].time), automatic && "automatic")),
  ];
  /** @type {Column<Loss>[]} */
  const columns = [
    { title: "Context", cell: compactionCell },
    { title: "Dropped, then needed again", class: "fill", cell: lossCell },
  ];
  const note = "What each one dropped that had to be read or said again.";
  return card({ id: "compactions", title: "Compactions", note },
    sortableTable(columns, report.losses, { pageSize: 8 }).element);
}

function subagentsCard() {
  if (report.subagents.length === 0) return null;
  /** @type {(title: string, field: "responses" | "peak_context" | "tokens") => Column<Subagent>} */
  const figure = (title, field) =>
    ({ title, class: "number", cell: (subagent) => formatCount(subagent[field]), key: (subagent) => subagent[field] });
  /** @type {Column<Subagent>[]} */
  const columns = [
    { title: "Subagent", class: "fill", cell: ({ id }) => el("div", { class: "clip mono" }, id) },
    figure("Responses", "responses"),
    figure("Peak", "peak_context"),
    figure("Tokens", "tokens"),
  ];
  const note = "Each has its own context, so it counts toward tokens and cost but not toward the peak.";
  return card({ id: "subagents", title: "Subagents", note },
    sortableTable(columns, report.subagents, { sortBy: "Tokens", pageSize: 5 }).element);
}

// The page

function reportHead() {
  const { title, id, project, agent, model, started, ended } = report;
  const duration = started && ended && formatDuration(Date.parse(ended) - Date.parse(started));
  return el("header", { class: "page-head" },
    el("h1", {}, title || id),
    el("p", { class: "muted" }, joinFacts(baseName(project), agent, model, formatDateTime(started), duration)));
}

function drawReport() {
  const assessed = el("div", { class: "assessed" });
  const useWindow = (/** @type {number} */ window) => {
    const assessment = assess(window);
    fill(assessed,
      verdictCard(assessment),
      isMeasured && timelineCard(report, assessment, (item) => historyView.showItem(item)));
    historyView.setAssessment(assessment);
  };
  useWindow(report.window);
  mount(topBar("Context report", isMeasured && windowControl(useWindow)), el("main", { class: "page" },
    privacyBanner(report.redacted),
    reportHead(),
    assessed,
    el("div", { class: "columns" }, isMeasured && budgetCard(), biggestCard()),
    compactionsCard(),
    artifactsCard(),
    subagentsCard(),
    historyView.element));
}

drawReport();
