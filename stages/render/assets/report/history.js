// The whole conversation, searchable. Only a stretch of it is drawn at a time.

const HISTORY_PAGE = 100;
const LEFT_OUT = /\[… [\d.]+ [KMG]?B left out …\]/;

/** @type {Record<string, string>} */
const KIND_LABELS = { tool_call: "Call", tool_result: "Result" };

/** @type {Record<string, (item: HistoryItem) => boolean>} */
const HISTORY_FILTERS = {
  Prompts: (item) => item.kind === "prompt",
  Replies: (item) => item.kind === "reply",
  Calls: (item) => item.kind === "tool_call",
  Results: (item) => item.kind === "tool_result",
  Files: (item) => item.kind === "file",
  Thinking: (item) => item.kind === "thinking",
  Loaded: (item) => ["instructions", "listing", "injected"].includes(item.kind),
  Compactions: (item) => ["compaction", "summary"].includes(item.kind),
  Failed: (item) => item.failed === true,
};

/**
 * Makes the paths in a line relative, so that clipping it does not hide the file's name.
 * @param {string} line
 * @param {string} project
 */
function withinProject(line, project) {
  return project.length > 1 ? line.replaceAll(`${project}/`, "").replaceAll(`${project}\\`, "") : line;
}

/** @param {HistoryItem} item */
function itemSeries({ kind, category, from_disk }) {
  return { ...categorySeries(category, from_disk), label: KIND_LABELS[kind] ?? kind[0].toUpperCase() + kind.slice(1) };
}

/**
 * @param {string} query
 * @returns {RegExp | null} It matches the query literally, and captures it.
 */
function searchPattern(query) {
  return query ? new RegExp(`(${query.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")})`, "i") : null;
}

/**
 * @param {string} text
 * @param {RegExp | null} pattern
 */
function highlighted(text, pattern) {
  return pattern ? text.split(pattern).map((part, index) => (index % 2 ? el("mark", {}, part) : part)) : text;
}

/**
 * One line of an item, which shows the match during a search.
 * @param {HistoryItem} item
 * @param {RegExp | null} pattern
 */
function itemPreview({ kind, label, text }, pattern) {
  const prefersLabel = pattern ? pattern.test(label) : ["tool_call", "file", "listing"].includes(kind);
  if (!text || (label && prefersLabel)) return label;
  const match = pattern ? text.search(pattern) : 0;
  return match > 30 ? `…${text.slice(match - 30, match + 210)}` : text.slice(0, 240);
}

/**
 * @param {HistoryItem} item
 * @param {RegExp | null} pattern
 */
function itemBody({ kind, label, text, size, tokens, time, from_disk }, pattern) {
  const absence = kind === "instructions"
    ? "Instruction files are measured, never embedded."
    : "Its text is not in this page.";
  return el("div", { class: "item-body" },
    el("p", { class: "small muted" }, joinFacts(
      label,
      formatDateTime(time),
      formatBytes(size),
      plural(tokens, "token"),
      from_disk && "measured from the file as it is now")),
    text ? el("pre", {}, highlighted(text, pattern)) : el("p", { class: "small" }, absence));
}

/**
 * @param {SessionReport} report
 * @param {number} position
 * @param {RegExp | null} pattern
 */
function itemRow({ history, project }, position, pattern) {
  const [item, id] = [history[position], `item-${position}`];
  if (item.kind === "compaction") {
    return el("p", { class: "divider accent", id }, item.label ? "Automatic compaction" : "Compaction");
  }
  const ontoggle = () => row.childElementCount === 1 && row.append(itemBody(item, pattern));
  const row = el("details", { class: `item item-${item.kind}`, id, ontoggle },
    el("summary", {},
      seriesLabel(itemSeries(item)),
      el("span", { class: "clip" }, highlighted(withinProject(itemPreview(item, pattern), project), pattern)),
      item.failed && badge("failed", "bad"),
      LEFT_OUT.test(item.text) && badge("shortened"),
      el("span", { class: "item-tokens" }, formatCount(item.tokens))));
  return row;
}

class HistoryView {
  /** @type {number[]} The positions of the items that pass the filters. */
  matches = [];
  /** The stretch of `matches` that is drawn. */
  stretch = { from: 0, to: 0 };
  /** @type {RegExp | null} */
  pattern = null;
  /** @type {number[]} The position of the item at each entry into the dumb zone. */
  dividers = [];

  /** @param {SessionReport} report */
  constructor(report) {
    this.report = report;
    this.search = el("input", {
      type: "search",
      class: "grow",
      placeholder: "Search the history",
      "aria-label": "Search the history",
      oninput: () => this.filter(),
    });
    const present = Object.entries(HISTORY_FILTERS).filter(([, test]) => report.history.some(test));
    this.filters = present.map(([label, test]) => ({ test, chip: this.filterChip(label) }));
    this.tally = el("span", { role: "status" });
    this.list = el("div", { class: "items" });
    this.element = card({ id: "history", title: "History", note: this.tally },
      el("div", { class: "stack no-print" },
        el("div", { class: "row" },
          this.search,
          el("button", { class: "button", onclick: () => this.setAllOpen(true) }, "Expand"),
          el("button", { class: "button", onclick: () => this.setAllOpen(false) }, "Collapse")),
        el("div", { class: "row" }, this.filters.map(({ chip }) => chip))),
      this.list);
    this.filter();
  }

  /** @param {string} label */
  filterChip(label) {
    const onclick = () => {
      chip.setAttribute("aria-pressed", String(chip.getAttribute("aria-pressed") !== "true"));
      this.filter();
    };
    const chip = el("button", { class: "chip", "aria-pressed": false, onclick }, label);
    return chip;
  }

  /** @param {boolean} isOpen */
  setAllOpen(isOpen) {
    this.list.querySelectorAll("details").forEach((row) => (row.open = isOpen));
  }

  /** @param {Assessment} assessment */
  setAssessment({ crossings }) {
    this.dividers = crossings.map((slot) => this.report.timeline[slot].item);
    this.draw();
  }

  filter() {
    const { history } = this.report;
    const pattern = (this.pattern = searchPattern(this.search.value.trim()));
    const chosen = this.filters.filter(({ chip }) => chip.getAttribute("aria-pressed") === "true");
    const passes = (/** @type {HistoryItem} */ item) =>
      (chosen.length === 0 || chosen.some(({ test }) => test(item)))
      && (!pattern || pattern.test(item.label) || pattern.test(item.text));
    this.matches = [...history.keys()].filter((position) => passes(history[position]));
    this.tally.textContent = `${formatNumber(this.matches.length)} of ${plural(history.length, "item")}, `
      + "each with the tokens it added.";
    this.draw(0, HISTORY_PAGE);
  }

  /**
   * @param {number} [from]
   * @param {number} [to]
   */
  draw(from = this.stretch.from, to = this.stretch.to) {
    [from, to] = [Math.max(0, from), Math.min(this.matches.length, to)];
    this.stretch = { from, to };
    const opened = new Set([...this.list.querySelectorAll("[open]")].map((row) => row.id));
    const rows = this.matches.slice(from, to).map((position, offset) => {
      const row = itemRow(this.report, position, this.pattern);
      row.toggleAttribute("open", opened.has(row.id));
      return [this.dividerBetween(this.matches[from + offset - 1] ?? -1, position), row];
    });
    fill(this.list,
      this.moreButton("earlier", from, () => this.extend(from - 3 * HISTORY_PAGE, to, from - 1)),
      rows,
      to === this.matches.length && to > 0 && this.dividerBetween(this.matches[to - 1], Infinity),
      this.moreButton("later", this.matches.length - to, () => this.extend(from, to + 3 * HISTORY_PAGE, to)),
      this.matches.length === 0 && el("p", { class: "empty" }, "Nothing matches."));
  }

  /**
   * A divider stays in its place even when the filters hide its item.
   * @param {number} previous
   * @param {number} next
   */
  dividerBetween(previous, next) {
    const crossing = this.dividers.findIndex((position) => previous < position && position <= next);
    return crossing >= 0 && el("p", { class: "divider bad", id: crossing === 0 && "dumb-zone" },
      crossing === 0 ? "The dumb zone starts here" : "Back in the dumb zone");
  }

  /**
   * @param {string} direction
   * @param {number} remaining
   * @param {() => void} onclick
   */
  moreButton(direction, remaining, onclick) {
    const label = `Show ${direction} items (${formatNumber(remaining)})`;
    return remaining > 0 && el("button", { class: "button quiet show-more", onclick }, label);
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {number} next The match where reading goes on.
   */
  extend(from, to, next) {
    this.draw(from, to);
    jumpTo(document.getElementById(`item-${this.matches[next]}`), "nearest");
  }

  /**
   * Clears the filters and draws the stretch around an item.
   * @param {number} position
   */
  drawAround(position) {
    this.search.value = "";
    this.filters.forEach(({ chip }) => chip.setAttribute("aria-pressed", "false"));
    this.filter();
    this.draw(position - HISTORY_PAGE / 2, position + HISTORY_PAGE / 2);
  }

  /** @param {number} position */
  showItem(position) {
    this.drawAround(position);
    const row = document.getElementById(`item-${Math.min(position, this.matches.length - 1)}`);
    row?.toggleAttribute("open", true);
    jumpTo(row, "center");
  }

  showDumbZone() {
    this.drawAround(this.dividers[0]);
    jumpTo(document.getElementById("dumb-zone"), "center");
  }
}

