// The audit dashboard: context rot and cost across sessions.

/** @type {Audit} */
const audit = pageData();

const VERDICT_NAMES = /** @type {Verdict[]} */ (Object.keys(VERDICTS));
const WEEK = 7 * 24 * 60 * 60 * 1000;
const WEEKS_CHARTED = 104;
const MONTH_AND_DAY = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", timeZone: "UTC" });

/** @typedef {keyof Audit["trends"]} Grouping */

/**
 * The name of the trend that a session counts in.
 * @type {Record<Grouping, (session: SessionEntry) => string>}
 */
const TREND_NAMES = {
  weeks: (session) => (session.ended ? mondayOf(new Date(session.ended)) : ""),
  projects: (session) => session.project || "unknown",
  models: (session) => session.model || "unknown",
};

/** @param {Date} date Gives the Monday of its week in UTC, as YYYY-MM-DD. */
function mondayOf(date) {
  const daysSinceMonday = (date.getUTCDay() + 6) % 7;
  return new Date(date.getTime() - (daysSinceMonday * WEEK) / 7).toISOString().slice(0, 10);
}

/**
 * @param {Pick<Trend, "sessions" | "healthy" | "degrading" | "rotting">} counts
 * @returns {Slice[]}
 */
function verdictSlices({ sessions, healthy, degrading, rotting }) {
  const counts = { healthy, degrading, rotting, unknown: sessions - healthy - degrading - rotting };
  return VERDICT_NAMES.map((verdict) => ({ ...VERDICTS[verdict], value: counts[verdict] }));
}

/** @type {Map<string, number>} How many projects end in each folder name. */
const namesakes = new Map();
for (const { name } of audit.trends.projects) namesakes.set(baseName(name), (namesakes.get(baseName(name)) ?? 0) + 1);

/** @param {string} path Gives its last folder, and where that is if another project has the same. */
function shortName(path) {
  const name = baseName(path);
  const isAmbiguous = (namesakes.get(name) ?? 0) > 1 && path !== name;
  return isAmbiguous ? `${name} (${path.slice(0, path.lastIndexOf(name) - 1)})` : name;
}

// Overview

function headline() {
  const { sessions, degrading, rotting, unknown } = audit.totals;
  if (sessions === 0) return "No sessions to audit";
  if (sessions === unknown) return "No session records its token usage";
  const measured = plural(sessions - unknown, unknown > 0 ? "measured session" : "session");
  return `${formatNumber(degrading + rotting)} of ${measured} reached the dumb zone`;
}

function dashboardHead() {
  const times = audit.sessions.flatMap((session) => session.ended ?? []).sort();
  const period = [...new Set([formatDate(times[0]), formatDate(times.at(-1))])].join(" – ");
  const { projects } = audit.trends;
  return el("header", { class: "page-head" },
    el("h1", {}, headline()),
    el("p", { class: "muted" }, joinFacts(
      projects.length === 1 ? baseName(projects[0].name) : plural(projects.length, "project"),
      period,
      `The dumb zone, where answers get worse, starts at ${formatPercent(audit.dumb_zone)} of the window`)));
}

function auditCaveats() {
  const { files, lines } = audit.skipped;
  const assumed = audit.sessions.filter((each) => each.window_source === "assumed" && each.peak_context > 0).length;
  return [
    ...usageCaveats(audit.totals),
    assumed > 0 ? `The window of ${plural(assumed, "session")} is assumed; --window sets it.` : "",
    files + lines > 0 ? `Skipped as unreadable: ${plural(files, "file")} and ${plural(lines, "line")}.` : "",
  ].filter(Boolean);
}

/** @param {(verdict: Verdict) => void} showSessions */
function overviewCard(showSessions) {
  const { totals } = audit;
  const [dumbZone, rotting] = [audit.dumb_zone, Math.max(audit.dumb_zone, ROTTING_FROM)].map(formatPercent);
  const meanings = {
    healthy: `peak below ${dumbZone}`,
    degrading: `${dumbZone} to ${rotting}`,
    rotting: `${rotting} or more`,
    unknown: "no usage recorded",
  };
  const verdictCount = (/** @type {Verdict} */ verdict) =>
    el("button", { class: "link verdict-count", onclick: () => showSessions(verdict) },
      seriesLabel(VERDICTS[verdict]),
      el("b", {}, formatNumber(totals[verdict])),
      el("span", { class: "muted small" }, meanings[verdict]));
  return el("section", { class: "card", id: "overview", "aria-label": "Overview" },
    el("div", { class: "large-bar" }, stackedBar(verdictSlices(totals))),
    el("div", { class: "verdict-counts" }, VERDICT_NAMES.map(verdictCount)),
    el("div", { class: "divided" }, stats([
      { label: "Sessions", value: formatNumber(totals.sessions), note: plural(totals.prompts, "prompt") },
      { label: "Compactions", value: formatNumber(totals.compactions), note: plural(totals.responses, "response") },
      ...usageFigures(totals),
    ])),
    footnote(auditCaveats()));
}

// Findings

/**
 * @param {Finding} finding
 * @param {number} rank
 */
function findingRow({ title, action, evidence, sessions, wasted_tokens }, rank) {
  const waste = { label: "Tokens wasted", color: "var(--series)", value: wasted_tokens };
  return el("details", { class: "finding", open: rank === 0 },
    el("summary", {},
      el("span", { class: "finding-rank" }, rank + 1),
      el("span", {}, el("h3", {}, title), el("span", { class: "muted" }, action)),
      el("span", { class: "finding-waste" },
        el("span", { class: "small muted" }, el("b", {}, formatCount(wasted_tokens)), " tokens in ",
          plural(sessions, "session")),
        stackedBar([waste], audit.findings[0].wasted_tokens))),
    el("ul", { "aria-label": "Evidence" }, evidence.map((line) => el("li", {}, line))));
}

function findingsCard() {
  const note = "Ranked by tokens wasted: a token counts once for every response that had to carry it. "
    + "Open one for its evidence.";
  return card({ id: "findings", title: "What to fix", note },
    audit.findings.length > 0 ? audit.findings.map(findingRow) : el("p", { class: "empty" }, "Nothing stands out."));
}

// Trends

/**
 * A trend holds bare sums, so whether they are lower bounds comes from its sessions.
 * @param {Grouping} grouping
 * @returns {Record<"peak" | "tokens" | "cost", (trend: Trend) => string>}
 */
function trendFormats(grouping) {
  const namesWhere = (/** @type {(session: SessionEntry) => boolean} */ test) =>
    new Set(audit.sessions.filter(test).map(TREND_NAMES[grouping]));
  const [lowTokens, lowCost] = [namesWhere((session) => session.output_is_lower_bound), namesWhere(isCostLowerBound)];
  return {
    peak: ({ median_peak_share }) => (median_peak_share > 0 ? formatPercent(median_peak_share) : "–"),
    tokens: ({ name, tokens }) => (tokens > 0 ? atLeast(lowTokens.has(name), formatCount(tokens)) : "–"),
    cost: ({ name, tokens, cost_usd }) => {
      if (cost_usd > 0) return atLeast(lowCost.has(name), formatDollars(cost_usd));
      return tokens > 0 ? "unpriced" : "–";
    },
  };
}

/** @returns {Trend[]} The latest weeks, with the idle ones between them. */
function chartedWeeks() {
  const byName = new Map(audit.trends.weeks.map((week) => [week.name, week]));
  const mondays = audit.trends.weeks.map((week) => Date.parse(week.name));
  const last = Math.max(...mondays);
  const first = mondays.find((monday) => monday > last - WEEKS_CHARTED * WEEK) ?? last;
  const idle = { sessions: 0, healthy: 0, degrading: 0, rotting: 0, median_peak_share: 0, compactions: 0, tokens: 0 };
  const names = steps(first, last, WEEK).map((monday) => mondayOf(new Date(monday)));
  return names.map((name) => byName.get(name) ?? { ...idle, name, cost_usd: 0 });
}

/** @type {{ label: string, slices: (week: Trend) => Slice[], formatValue: (value: number) => string }[]} */
const WEEKLY_MEASURES = [
  { label: "Sessions", slices: verdictSlices, formatValue: formatCount },
  {
    label: "Median peak",
    slices: ({ median_peak_share: share }) => [{ ...VERDICTS[verdictAt(share, audit.dumb_zone)], value: 100 * share }],
    formatValue: (percent) => `${percent}%`,
  },
  {
    label: "Tokens",
    slices: (week) => [{ label: "Tokens", color: "var(--series)", value: week.tokens }],
    formatValue: formatCount,
  },
  {
    label: "Cost",
    slices: (week) => [{ label: "Cost", color: "var(--series)", value: week.cost_usd }],
    formatValue: (dollars) => `$${formatCount(dollars)}`,
  },
];

function weeksCard() {
  if (audit.trends.weeks.length === 0) return null;
  const [weeks, format, holder] = [chartedWeeks(), trendFormats("weeks"), el("div")];
  const describe = (/** @type {Trend} */ week) => tooltipContent(`Week of ${week.name}`, [
    ...verdictSlices(week).map((slice) => /** @type {[Series, string]} */ ([slice, formatNumber(slice.value)])),
    ["Median peak", format.peak(week)],
    ["Compactions", formatNumber(week.compactions)],
    ["Tokens", format.tokens(week)],
    ["Cost", format.cost(week)],
  ]);
  const choose = (/** @type {number} */ chosen) => {
    const { label, slices, formatValue } = WEEKLY_MEASURES[chosen];
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", String(index === chosen)));
    fill(holder, columnChart(weeks.map(slices), {
      label: `${label} by week`,
      formatValue,
      formatSlot: (slot) => formatDate(weeks[slot].name, MONTH_AND_DAY),
      describe: (slot) => describe(weeks[slot]),
    }));
  };
  const buttons = WEEKLY_MEASURES.map(({ label }, index) =>
    el("button", { class: "chip", onclick: () => choose(index) }, label));
  choose(0);
  const note = `${plural(weeks.length, "week")} from ${weeks[0].name}. A session counts in the week it ended.`;
  return card({ id: "weeks", title: "By week", note }, el("div", { class: "stack" },
    el("div", { class: "row" }, buttons), holder));
}

function peaksCard() {
  const measured = audit.sessions.filter((session) => session.verdict !== "unknown");
  if (measured.length === 0) return null;
  const bins = steps(0, 19, 1).map(() => ({ sessions: 0, healthy: 0, degrading: 0, rotting: 0, unknown: 0 }));
  for (const { peak_share, verdict } of measured) {
    const bin = bins[Math.min(bins.length - 1, Math.floor(peak_share * bins.length))];
    bin.sessions += 1;
    bin[verdict] += 1;
  }
  const start = (/** @type {number} */ slot) => formatPercent(slot / bins.length);
  const range = (/** @type {number} */ slot) =>
    slot + 1 < bins.length ? `${start(slot)} to ${start(slot + 1)}` : `${start(slot)} or more`;
  return card({ id: "peaks", title: "How full sessions got", note: "Sessions by their peak share of the window." },
    columnChart(bins.map(verdictSlices), {
      label: "Sessions by peak",
      formatValue: formatCount,
      formatSlot: start,
      describe: (slot) => tooltipContent(`Peak of ${range(slot)}`, [["Sessions", formatNumber(bins[slot].sessions)]]),
    }),
    legend([VERDICTS.healthy, VERDICTS.degrading, VERDICTS.rotting]));
}

/**
 * @param {"projects" | "models"} grouping
 * @param {string} noun
 * @param {(name: string) => void} showSessions
 */
function trendCard(grouping, noun, showSessions) {
  if (audit.trends[grouping].length === 0) return null;
  const format = trendFormats(grouping);
  const nameCell = (/** @type {Trend} */ trend) => [
    el("button", { class: "link clip trend-name", title: trend.name, onclick: () => showSessions(trend.name) },
      shortName(trend.name)),
    stackedBar(verdictSlices(trend)),
  ];
  /** @type {Column<Trend>[]} */
  const columns = [
    { title: noun, class: "fill", cell: nameCell, key: (trend) => baseName(trend.name).toLowerCase() },
    { title: "Sessions", class: "number", cell: (trend) => formatNumber(trend.sessions), key: (each) => each.sessions },
    { title: "Median peak", class: "number wide-only", cell: format.peak, key: (trend) => trend.median_peak_share },
    { title: "Tokens", class: "number wide-only", cell: format.tokens, key: (trend) => trend.tokens },
    { title: "Cost", class: "number", cell: format.cost, key: (trend) => trend.cost_usd },
  ];
  return card({ id: grouping, title: `By ${noun.toLowerCase()}` },
    sortableTable(columns, audit.trends[grouping], { sortBy: "Tokens", pageSize: 8 }).element);
}

// Sessions

/** @param {SessionEntry} session */
function sessionCell(session) {
  const { title, id, project, model, ended, agent, prompts, responses, subagents, path } = session;
  return el("details", { class: "session" },
    el("summary", {},
      el("span", { class: "clip session-title" }, title || id),
      el("span", { class: "clip small muted" }, joinFacts(baseName(project), model))),
    el("div", { class: "session-facts small" },
      el("p", {}, joinFacts(agent, formatDateTime(ended), plural(prompts, "prompt"), plural(responses, "response"),
        subagents.length > 0 && plural(subagents.length, "subagent"))),
      el("p", {}, `Tokens: ${tokensText(session)} · Cost: ${costText(session)}`),
      el("p", { class: "muted" }, path),
      el("p", {}, "To see what filled it: ", el("code", {}, `distill report ${id}`))));
}

/** @param {SessionEntry} session */
function peakCell({ verdict, peak_share, peak_context, window, window_source }) {
  const { label, tone, color } = VERDICTS[verdict];
  if (verdict === "unknown") return badge(label, tone);
  return el("div", { class: "peak" },
    badge(label, tone),
    stackedBar([{ label: "Peak context", color, value: peak_context }], window),
    el("b", {}, formatPercent(peak_share)),
    el("span", { class: "small muted" },
      `${formatCount(peak_context)} of ${formatCount(window)}, ${WINDOW_SOURCES[window_source]}`));
}

/** @type {Column<SessionEntry>[]} */
const SESSION_COLUMNS = [
  { title: "Session", class: "fill", cell: sessionCell, key: (session) => session.title.toLowerCase() },
  { title: "Peak", cell: peakCell, key: (session) => session.peak_share },
  .../** @type {Column<SessionEntry>[]} */ ([
    {
      title: "In dumb zone",
      cell: (session) => (session.verdict === "unknown" ? "–" : formatPercent(session.dumb_zone_share)),
      key: (session) => session.dumb_zone_share,
    },
    { title: "Compactions", cell: (session) => session.compactions, key: (session) => session.compactions },
    { title: "Cache hits", cell: cacheHitText, key: (session) => session.cache_hit_rate },
    { title: "Tokens", cell: tokensText, key: totalTokens },
    { title: "Cost", cell: costText, key: (session) => session.cost_usd ?? -1 },
    { title: "Ended", cell: (session) => formatDate(session.ended), key: ({ ended }) => Date.parse(ended ?? "") || 0 },
  ]).map((column) => ({ ...column, class: "number roomy-only" })),
];

/**
 * @param {string} noun
 * @param {[value: string, label: string][]} choices
 */
function filterSelect(noun, choices) {
  return el("select", { "aria-label": `Filter by ${noun}` },
    el("option", { value: "" }, `Every ${noun}`),
    choices.map(([value, label]) => el("option", { value }, label)));
}

/** @returns {{ element: HTMLElement, showOnly: (filter: "verdict" | "project" | "model", value: string) => void }} */
function sessionsCard() {
  const filters = {
    search: el("input", { type: "search", class: "grow", placeholder: "Search sessions", "aria-label": "Search" }),
    verdict: filterSelect("verdict", VERDICT_NAMES.map((verdict) => [verdict, VERDICTS[verdict].label])),
    project: filterSelect("project", audit.trends.projects.map(({ name }) => [name, shortName(name)])),
    model: filterSelect("model", audit.trends.models.map(({ name }) => [name, name])),
  };
  const table = sortableTable(SESSION_COLUMNS, [], { sortBy: "Peak", pageSize: 10, empty: "No session matches." });
  const tally = el("span", { role: "status" });
  const update = () => {
    const [search, verdict, project, model] = Object.values(filters).map((control) => control.value);
    const query = search.trim().toLowerCase();
    const matches = audit.sessions.filter((each) =>
      (!verdict || each.verdict === verdict)
      && (!project || TREND_NAMES.projects(each) === project)
      && (!model || TREND_NAMES.models(each) === model)
      && (!query || [each.title, each.id, each.project, each.model, each.agent].join().toLowerCase().includes(query)));
    table.setRows(matches);
    tally.textContent = `${formatNumber(matches.length)} of ${plural(audit.sessions.length, "session")}.`;
  };
  update();
  const element = card({ id: "sessions", title: "Worst sessions", note: [tally, " Open one for its details."] },
    el("div", { class: "row session-filters no-print", oninput: update }, Object.values(filters)),
    table.element);
  return {
    element,
    showOnly(filter, value) {
      for (const [name, control] of Object.entries(filters)) control.value = name === filter ? value : "";
      update();
      jumpTo(element);
    },
  };
}

function drawDashboard() {
  const sessions = sessionsCard();
  const hasSessions = audit.sessions.length > 0;
  const advice = "Audit every project with --all, or a longer period with --since.";
  mount(topBar("Context audit"), el("main", { class: "page" },
    dashboardHead(),
    audit.changes && el("p", { class: "callout accent", id: "changes" }, audit.changes),
    hasSessions
      ? [overviewCard((verdict) => sessions.showOnly("verdict", verdict)), findingsCard()]
      : el("p", { class: "card empty" }, advice),
    el("div", { class: "columns" }, weeksCard(), peaksCard()),
    hasSessions && sessions.element,
    el("div", { class: "columns" },
      trendCard("projects", "Project", (name) => sessions.showOnly("project", name)),
      trendCard("models", "Model", (name) => sessions.showOnly("model", name))),
    hasSessions && privacyBanner(true)));
}

drawDashboard();
