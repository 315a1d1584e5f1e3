// The context at each response, stacked by category.

/**
 * In the order of a moment's parts.
 * @type {Record<Category, string>}
 */
const CATEGORY_LABELS = {
  system_and_tools: "System and tools",
  listings: "Listings",
  instructions: "Instructions and memory",
  opened_files: "Opened files",
  prompts: "Prompts",
  tool_results: "Tool results",
  assistant_text: "Assistant text",
  thinking: "Thinking",
  unattributed: "Unattributed",
};
const CATEGORIES = /** @type {Category[]} */ (Object.keys(CATEGORY_LABELS));
const STANDARD_WINDOW = 200_000;

/**
 * @param {Category} category
 * @param {boolean} [isInferred]
 * @returns {Series}
 */
function categorySeries(category, isInferred = false) {
  return { label: CATEGORY_LABELS[category], color: `var(--${category.replaceAll("_", "-")})`, isInferred };
}

/** @param {SessionReport} report */
function reportSeries({ inferred }) {
  return CATEGORIES.map((category) => categorySeries(category, inferred.includes(category)));
}

/** @param {SessionReport} report Gives the position in the timeline of its fullest response. */
function peakPosition({ timeline }) {
  return timeline.reduce((peak, moment, at) => (moment.context > timeline[peak].context ? at : peak), 0);
}

/**
 * At most one step a pixel, each showing its fullest response so that no peak is lost.
 * @param {Moment[]} timeline
 * @param {Plot} plot
 * @returns {{ end: number, parts: number[] }[]}
 */
function timelineSteps(timeline, { left, right, x }) {
  const stride = Math.ceil(timeline.length / (right - left));
  return steps(0, timeline.length - 1, stride).map((from) => {
    const moments = timeline.slice(from, from + stride);
    const fullest = moments.reduce((best, moment) => (moment.context > best.context ? moment : best));
    return { end: x(from + moments.length), parts: fullest.parts };
  });
}

/**
 * @param {SessionReport} report
 * @param {Plot} plot
 */
function drawLayers(report, plot) {
  const columns = timelineSteps(report.timeline, plot);
  const hatch = svg("pattern",
    { id: "hatch", width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    svg("rect", { width: 1.4, height: 5, fill: "var(--hatch)" }));
  const layers = reportSeries(report).map(({ color, isInferred }, layer) => {
    const outline = columns.map(({ end, parts }) => {
      const height = parts.slice(0, layer + 1).reduce((sum, part) => sum + part);
      return `V${plot.y(height).toFixed(1)}H${end.toFixed(1)}`;
    });
    const d = `M${plot.left} ${plot.y(0)}${outline.join("")}V${plot.y(0)}z`;
    return [svg("path", { d, fill: color }), isInferred && svg("path", { d, fill: "url(#hatch)" })];
  });
  // Each layer reaches the baseline, so the lower ones are painted last.
  return svg("g", { "shape-rendering": "crispEdges" }, hatch, layers.reverse());
}

/**
 * A label on a plate, so that it can be read over the layers. It is kept inside the plot.
 * @param {string} label
 * @param {number} x Its centre.
 * @param {number} y
 * @param {Plot} plot
 */
function drawTag(label, x, y, { left, right }) {
  const width = 14 + 6.6 * label.length;
  const start = Math.max(left + 4, Math.min(right - 4 - width, x - width / 2));
  return [
    svg("rect", { class: "tag", x: start, y: y - 9, width, height: 18, rx: 5 }),
    svg("text", { x: start + width / 2, y: y + 4, "text-anchor": "middle" }, label),
  ];
}

/**
 * @param {string} name Its class.
 * @param {string} label
 * @param {{ tokens: number, slot: number }} place Where its label goes.
 * @param {Plot} plot
 */
function drawLevel(name, label, { tokens, slot }, plot) {
  const y = plot.y(tokens);
  return svg("g", { class: `level ${name}` },
    svg("line", { x1: plot.left, x2: plot.right, y1: y, y2: y }),
    drawTag(label, plot.x(slot), y, plot));
}

/**
 * @param {string} name Its class.
 * @param {string} label
 * @param {{ tokens: number, slot: number, offset: number }} place `offset` is the label's distance below the dot.
 * @param {Plot} plot
 */
function drawMarker(name, label, { tokens, slot, offset }, plot) {
  const [x, y] = [plot.x(slot + 0.5), plot.y(tokens)];
  return svg("g", { class: `marker ${name}` },
    svg("circle", { cx: x, cy: y, r: 4 }),
    drawTag(label, x, y + offset, plot));
}

/**
 * @param {Moment[]} timeline
 * @param {Plot} plot
 */
function drawCliffs(timeline, { x, y }) {
  return timeline.flatMap((moment, slot) => {
    if (!moment.compacted || slot === 0) return [];
    return svg("path", { class: "cliff", d: `M${x(slot)} ${y(timeline[slot - 1].context)}V${y(0)}m0 1l4 6h-8z` });
  });
}

/**
 * @param {SessionReport} report
 * @param {Assessment} assessment
 * @param {number} max
 * @param {Plot} plot
 */
function drawTimeline(report, { window, threshold, crossings }, max, plot) {
  const { left, right, y } = plot;
  const { timeline, peak_context } = report;
  const peak = { slot: peakPosition(report), tokens: peak_context, offset: -17 };
  /** @type {(name: string, label: string, tokens: number, marker: number) => Content} */
  const level = (name, label, tokens, marker) => {
    const farFromMarker = marker < timeline.length / 2 ? timeline.length : 0;
    return tokens <= max && drawLevel(name, label, { tokens, slot: farFromMarker }, plot);
  };
  return [
    threshold < max
      && svg("rect", { class: "band", x: left, y: y(max), width: right - left, height: y(threshold) - y(max) }),
    drawLayers(report, plot),
    drawCliffs(timeline, plot),
    level("threshold", `Dumb zone from ${formatCount(threshold)}`, threshold, crossings[0] ?? peak.slot),
    level("window", `${formatCount(window)} window`, window, peak.slot),
    ![window, threshold].includes(STANDARD_WINDOW) && level("standard", "200K", STANDARD_WINDOW, peak.slot),
    crossings.slice(0, 1).map((slot) =>
      drawMarker("crossing", "First crossing", { slot, tokens: threshold, offset: 18 }, plot)),
    drawMarker("peak", `Peak ${formatCount(peak_context)}`, peak, plot),
  ];
}

/**
 * @param {SessionReport} report
 * @param {number} slot
 * @param {number} window
 */
function describeMoment(report, slot, window) {
  const { time, context, parts, compacted } = report.timeline[slot];
  const layers = reportSeries(report).flatMap((series, layer) =>
    parts[layer] > 0 ? [/** @type {[Series, string]} */ ([series, formatCount(parts[layer])])] : []);
  return tooltipContent(joinFacts(`Response ${formatNumber(slot + 1)}`, formatDateTime(time)), [
    [compacted ? "After a compaction" : "Context", `${formatCount(context)} · ${formatPercent(context / window)}`],
    ...layers.reverse(),
  ]);
}

/**
 * @param {SessionReport} report
 * @param {Assessment} assessment
 * @param {(item: number) => void} showItem
 */
function timelineCard(report, assessment, showItem) {
  const { timeline, peak_context } = report;
  // A small session in a large window would be a sliver if the whole window were drawn.
  const max = Math.max(peak_context * 1.1, Math.min(assessment.window, peak_context * 3));
  const note = [
    "What each response had to carry. Pick one to see it in the history.",
    timeline.some((moment) => moment.compacted) && " ▲ marks a compaction.",
    assessment.threshold > max && ` The dumb zone starts above this chart, at ${formatCount(assessment.threshold)}.`,
  ];
  return card({ id: "timeline", title: "Context over time", note },
    chart({
      label: "Context at each response",
      height: 320,
      slots: timeline.length,
      max,
      formatValue: formatCount,
      formatSlot: (slot) => formatNumber(slot + 1),
      draw: (plot) => drawTimeline(report, assessment, max, plot),
      describe: (slot) => describeMoment(report, slot, assessment.window),
      onPick: (slot) => showItem(timeline[slot].item),
    }),
    legend(reportSeries(report)));
}

