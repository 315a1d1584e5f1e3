// Charts and figures of context use, for the dashboard and the report.

const ROTTING_FROM = 0.75;

/** @type {Record<Verdict, { label: string, tone: Tone, color: string }>} */
const VERDICTS = {
  healthy: { label: "Healthy", tone: "good", color: "var(--healthy)" },
  degrading: { label: "Degrading", tone: "warn", color: "var(--degrading)" },
  rotting: { label: "Rotting", tone: "bad", color: "var(--rotting)" },
  unknown: { label: "Unknown", tone: "neutral", color: "var(--line-strong)" },
};

/** @type {Record<WindowSource, string>} */
const WINDOW_SOURCES = {
  flag: "set by --window",
  record: "recorded",
  evidence: "from evidence",
  settings: "from settings",
  model: "from the model",
  assumed: "assumed",
};

// Figures

/**
 * @param {number} share Of the window, at the peak.
 * @param {number} dumbZone
 * @returns {Verdict}
 */
function verdictAt(share, dumbZone) {
  if (share === 0) return "unknown";
  if (share < dumbZone) return "healthy";
  return share < ROTTING_FROM ? "degrading" : "rotting";
}

/**
 * @param {boolean} isLowerBound
 * @param {string} figure
 */
function atLeast(isLowerBound, figure) {
  return isLowerBound ? `≥\u00a0${figure}` : figure;
}

/** @param {Tokens} tokens */
function totalTokens(tokens) {
  return tokens.input_tokens + tokens.output_tokens + tokens.cache_read_tokens + tokens.cache_write_tokens;
}

/** @param {Tokens} tokens */
function tokensText(tokens) {
  return totalTokens(tokens) > 0 ? atLeast(tokens.output_is_lower_bound, formatCount(totalTokens(tokens))) : "–";
}

/** @param {Tokens} tokens */
function isCostLowerBound(tokens) {
  return tokens.output_is_lower_bound || tokens.unpriced_models.length > 0;
}

/** @param {Tokens} tokens */
function costText(tokens) {
  if (tokens.cost_usd === null) return totalTokens(tokens) > 0 ? "unpriced" : "–";
  return atLeast(isCostLowerBound(tokens), formatDollars(tokens.cost_usd));
}

/** @param {Tokens} tokens */
function cacheHitText(tokens) {
  return totalTokens(tokens) > 0 ? formatPercent(tokens.cache_hit_rate) : "–";
}

/** @param {Tokens} tokens */
function usageFigures(tokens) {
  const output = atLeast(tokens.output_is_lower_bound, formatCount(tokens.output_tokens));
  return [
    { label: "Tokens", value: tokensText(tokens), note: `${output} of output` },
    { label: "Cache hit rate", value: cacheHitText(tokens), note: `${formatCount(tokens.cache_read_tokens)} read` },
    { label: "Cost", value: costText(tokens), note: "at list prices" },
  ];
}

/**
 * @param {Tokens} tokens
 * @returns {string[]} Why its figures are not exact.
 */
function usageCaveats({ output_is_lower_bound, unpriced_models }) {
  return [
    output_is_lower_bound ? "≥ marks a lower bound: some output counts are only placeholders." : "",
    unpriced_models.length > 0 ? `The cost leaves out models with no price: ${unpriced_models.join(", ")}.` : "",
  ].filter(Boolean);
}

/** @param {string[]} caveats */
function footnote(caveats) {
  return caveats.length > 0 && el("p", { class: "footnote" }, caveats.join(" "));
}

// Bars

/** @typedef {{ label: string, color: string, isInferred?: boolean }} Series */
/** @typedef {Series & { value: number }} Slice */

/** @param {Series} series */
function swatch({ color, isInferred }) {
  return el("span", { class: isInferred ? "swatch hatched" : "swatch", style: `background-color: ${color}` });
}

/** @param {Series} series */
function seriesLabel(series) {
  return el("span", { class: "series" }, swatch(series), series.label);
}

/** @param {Series[]} series */
function legend(series) {
  return el("div", { class: "legend" }, series.map(seriesLabel));
}

/**
 * @param {Slice[]} slices
 * @param {number} [whole] What a full bar stands for, if it is more than the slices.
 */
function stackedBar(slices, whole = slices.reduce((sum, slice) => sum + slice.value, 0)) {
  const shown = slices.filter((slice) => slice.value > 0);
  const describe = (/** @type {Slice} */ slice) => `${slice.label}: ${formatCount(slice.value)}`;
  return el("span", { class: "bar", role: "img", "aria-label": shown.map(describe).join(", ") || "Nothing" },
    shown.map((slice) => el("span", {
      class: slice.isInferred ? "hatched" : null,
      style: `width: ${Math.min(100, (100 * slice.value) / whole)}%; background-color: ${slice.color}`,
      title: describe(slice),
    })));
}

// Charts with axes

/**
 * @typedef {object} Plot
 * @property {number} left
 * @property {number} right
 * @property {(position: number) => number} x Slot `n` runs from `x(n)` to `x(n + 1)`.
 * @property {(value: number) => number} y
 */

/**
 * @typedef {object} Chart
 * @property {string} label
 * @property {number} height
 * @property {number} slots How many places the horizontal axis has.
 * @property {number} max The value at the top.
 * @property {(value: number) => string} formatValue
 * @property {(slot: number) => string} formatSlot
 * @property {(plot: Plot) => Child} draw
 * @property {(slot: number) => Child} describe The tooltip.
 * @property {(slot: number) => void} [onPick]
 */

/** @param {number} rough Rounded up to 1, 2 or 5 times a power of ten. */
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(Math.max(rough, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

/**
 * @param {number} from
 * @param {number} to Included.
 * @param {number} step
 */
function steps(from, to, step) {
  return Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => from + index * step);
}

/**
 * @param {Chart} spec
 * @param {Plot} plot
 */
function drawAxes({ slots, max, formatValue, formatSlot }, { left, right, x, y }) {
  const gridLine = (/** @type {number} */ value) => [
    svg("line", { class: "grid-line", x1: left, x2: right, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, formatValue(value)),
  ];
  const slotLabel = (/** @type {number} */ slot) =>
    svg("text", { x: x(slot + 0.5), y: y(0) + 18, "text-anchor": "middle" }, formatSlot(slot));
  const stride = roundStep(slots / ((right - left) / 64));
  const labelled = steps(0, slots - 1, stride).filter((slot) => x(slot + 0.5) < right - 12);
  return svg("g", {}, steps(0, max, roundStep(max / 5)).map(gridLine), labelled.map(slotLabel));
}

/**
 * @param {string} title
 * @param {[Series | string, string][]} rows
 */
function tooltipContent(title, rows) {
  const row = (/** @type {typeof rows[0]} */ [name, value]) =>
    el("div", { class: "tooltip-row" }, typeof name === "string" ? name : seriesLabel(name), el("b", {}, value));
  return [el("strong", {}, title), ...rows.map(row)];
}

/**
 * Lets the pointer and the arrow keys inspect a chart's slots.
 * @param {HTMLElement} figure
 * @param {Chart} spec
 * @param {Plot} plot
 */
function addInspector(figure, { slots, describe, onPick }, plot) {
  const cursor = el("div", { class: "chart-cursor", hidden: true });
  const tooltip = el("div", { class: "tooltip", role: "status", hidden: true });
  let current = 0;
  const hide = () => (cursor.hidden = tooltip.hidden = true);
  const show = (/** @type {number} */ slot) => {
    current = Math.max(0, Math.min(slots - 1, slot));
    const [from, to] = [plot.x(current), plot.x(current + 1)];
    cursor.hidden = tooltip.hidden = false;
    cursor.style.cssText = `left: ${from}px; width: ${Math.max(2, to - from)}px`;
    fill(tooltip, describe(current));
    const fitsRight = to + 12 + tooltip.offsetWidth < plot.right;
    tooltip.style.left = `${fitsRight ? to + 12 : Math.max(0, from - 12 - tooltip.offsetWidth)}px`;
  };
  const point = (/** @type {PointerEvent} */ event) => {
    const offset = event.clientX - figure.getBoundingClientRect().left - plot.left;
    show(Math.floor((offset / (plot.right - plot.left)) * slots));
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const page = Math.ceil(slots / 20);
    const moves = { ArrowLeft: -1, ArrowRight: 1, PageUp: -page, PageDown: page, Home: -slots, End: slots };
    if (event.key in moves) show(current + moves[/** @type {keyof moves} */ (event.key)]);
    else if (event.key === "Enter") onPick?.(current);
    else if (event.key === "Escape") hide();
    else return;
    event.preventDefault();
  };
  populate(figure, {
    onkeydown,
    onpointerdown: point,
    onpointermove: point,
    // A finger leaves as it lifts, and a tap is its only way to read the tooltip.
    onpointerleave: (event) => event.pointerType === "touch" || hide(),
    onclick: (event) => event.pointerType === "touch" || onPick?.(current),
    onfocus: () => show(current),
    onblur: hide,
  }, [cursor, tooltip]);
}

/**
 * Drawn at its real size, and again when that changes, so that its text stays legible on a phone.
 * @param {Chart} spec
 */
function chart(spec) {
  const { label, height, slots, max, draw, onPick } = spec;
  const [top, bottom] = [12, height - 26];
  /** @type {Plot} */
  const plot = {
    left: 46,
    right: 0,
    x: (position) => plot.left + ((plot.right - plot.left) * position) / slots,
    y: (value) => bottom - ((bottom - top) * value) / max,
  };
  const canvas = svg("svg", { height, "aria-hidden": true });
  const figure = el("figure", {
    class: onPick ? "chart pickable" : "chart",
    tabindex: 0,
    "aria-label": `${label}. The arrow keys move through it.`,
  }, canvas);
  const observer = new ResizeObserver(([{ contentRect: { width } }]) => {
    if (!figure.isConnected) observer.disconnect();
    if (width <= plot.left) return;
    plot.right = width;
    canvas.setAttribute("viewBox", `0 0 ${width} ${height}`);
    fill(canvas, drawAxes(spec, plot), draw(plot));
  });
  observer.observe(figure);
  addInspector(figure, spec, plot);
  return figure;
}

/**
 * @param {Slice[][]} columns Each from the bottom up.
 * @param {Pick<Chart, "label" | "formatValue" | "formatSlot" | "describe">} spec
 */
function columnChart(columns, spec) {
  const totals = columns.map((slices) => slices.reduce((sum, slice) => sum + slice.value, 0));
  const draw = (/** @type {Plot} */ { x, y }) => columns.map((slices, slot) => {
    const width = Math.min(44, (x(1) - x(0)) * 0.76);
    let base = 0;
    return slices.filter((slice) => slice.value > 0).map(({ value, color }) => {
      base += value;
      const height = Math.max(1, y(0) - y(value));
      return svg("rect", { x: x(slot + 0.5) - width / 2, y: y(base), width, height, rx: 1.5, fill: color });
    });
  });
  return chart({ ...spec, height: 220, slots: columns.length, max: Math.max(1, ...totals) * 1.05, draw });
}

