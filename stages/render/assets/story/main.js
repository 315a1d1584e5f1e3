// The frame around the views: settings, lazy drawing, the header, and moving about.

/** @type {Story.Data} */
const story = pageData();
const settings = { projectOnly: recall("story-projectOnly", true), fullFile: recall("story-fullFile", false) };

/**
 * Every count on the page goes through this.
 * @template {Story.Change} Change
 * @param {Change[]} changes
 */
function counted(changes) {
  return settings.projectOnly ? changes.filter(({ in_project }) => in_project) : changes;
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} measure
 */
function sum(items, measure) {
  return items.reduce((total, item) => total + measure(item), 0);
}

// Lazy drawing

const BATCH = 16;
/** How many items a view draws at once, wherever they are. The rest wait until they are near the screen. */
const EAGER_ITEMS = 120;
let eagerItems = EAGER_ITEMS;
let isPrinting = false;
/** @type {WeakMap<Element, () => void>} */
const undrawn = new WeakMap();
const nearScreen = new IntersectionObserver(drawApproaching, { rootMargin: "600px" });

/**
 * Heights were only guessed, so the turn or file that was just jumped to is held in place.
 * @param {IntersectionObserverEntry[]} entries
 */
function drawApproaching(entries) {
  const stop = document.activeElement?.closest("[data-stop]");
  const top = stop?.getBoundingClientRect().top ?? -1;
  entries.forEach(({ isIntersecting, target }) => isIntersecting && drawBatch(target));
  if (stop && top >= 0 && top < innerHeight) scrollBy(0, stop.getBoundingClientRect().top - top);
}

/** @param {Element} batch */
function drawBatch(batch) {
  undrawn.get(batch)?.();
  undrawn.delete(batch);
  nearScreen.unobserve(batch);
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item, index: number) => Child} draw
 * @param {(item: Item) => number} [height] A guess in pixels, which holds an item's place.
 */
function lazyList(items, draw, height = () => 28) {
  const list = el("div", { class: "list" });
  for (let start = 0; start < items.length; start += BATCH) {
    const own = items.slice(start, start + BATCH);
    const batch = list.appendChild(el("div"));
    const drawOwn = () => {
      fill(batch, ...own.map((item, offset) => draw(item, start + offset)));
      batch.removeAttribute("style");
    };
    eagerItems -= own.length;
    if (isPrinting || eagerItems >= 0) {
      drawOwn();
    } else {
      batch.style.height = `${sum(own, height)}px`;
      undrawn.set(batch, drawOwn);
      nearScreen.observe(batch);
    }
  }
  return list;
}

/**
 * Draws its body when it is first opened.
 * @param {{ class: string, open?: boolean }} attributes
 * @param {Child} head
 * @param {() => Child} drawBody
 */
function disclosure(attributes, head, drawBody) {
  const details = el("details", { ...attributes, open: attributes.open || isPrinting }, el("summary", {}, head));
  const draw = () => {
    if (details.open && details.children.length === 1) details.append(el("div", { class: "body" }, drawBody()));
  };
  details.addEventListener("toggle", draw);
  draw();
  return details;
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {number} count How many are shown without asking.
 * @param {(item: Item) => Child} draw
 */
function firstFew(items, count, draw) {
  const rest = items.slice(count);
  return el("div", { class: "few" },
    ...items.slice(0, count).map((item) => draw(item)),
    rest.length > 0
      && disclosure({ class: "more rest" }, `${formatNumber(rest.length)} more`, () => lazyList(rest, draw)));
}

// The header

function outcomeBadge() {
  const { status } = story.outcome;
  return badge(status, status === "succeeded" ? "good" : status === "failed" ? "bad" : "warn");
}

function headerFigures() {
  const { turns } = story;
  const files = counted(story.files);
  const [seconds, tokens] = [sum(turns, (turn) => turn.seconds), sum(turns, (turn) => turn.tokens)];
  const isPriced = turns.some(({ cost_usd }) => cost_usd !== null);
  return stats([
    { label: "Turns", value: formatNumber(turns.length) },
    { label: "Files", value: formatNumber(files.length) },
    { label: "Net lines", value: lineCounts(files) },
    { label: "Edits", value: formatNumber(sum(turns, ({ edits }) => counted(edits).length)) },
    { label: "Working time", value: seconds > 0 && formatDuration(seconds * 1000) },
    { label: "Tokens", value: tokens > 0 && formatCount(tokens) },
    { label: "Est. cost", value: isPriced && formatDollars(sum(turns, ({ cost_usd }) => cost_usd ?? 0)) },
  ].filter(({ value }) => value));
}

/**
 * @param {string} title
 * @param {Tone} tone
 * @param {Child} content
 */
function headerNote(title, tone, content) {
  return el("section", { class: `callout header-note ${tone}`, "aria-label": title }, el("h2", {}, title), content);
}

function joinedSessions() {
  const drawPart = (/** @type {Story.Data["parts"][0]} */ { id, title }) => {
    const first = story.turns.findIndex(({ session }) => session === id);
    return el("p", {}, el("code", { title: id }, id.slice(0, 8)), ` ${title} `, first >= 0 && turnLink(first));
  };
  return story.parts.length > 1 && headerNote("Joined sessions", "neutral", firstFew(story.parts, 4, drawPart));
}

function drawHeader() {
  const { report, blind_spots } = story;
  const doubted = story.turns.flatMap(({ doubt }, index) => (doubt ? [index] : []));
  const place = story.folder && baseName(story.folder);
  const facts = joinFacts(formatDateTime(story.started), place, report.git.branch, story.agent, ...report.models);
  const claims = [
    `The evidence does not back “tests pass” in ${plural(doubted.length, "reply", "replies")}: `,
    doubted.length > 8 && "… ",
    doubted.slice(-8).flatMap((index) => [turnLink(index), " "]),
  ];
  return [
    el("div", {}, el("h1", {}, story.title), el("p", { class: "facts muted" }, outcomeBadge(), " ", facts)),
    el("p", { class: "lead" }, inlineMarkdown(summaryOf(story, counted(story.files)))),
    headerFigures(),
    joinedSessions(),
    doubted.length > 0 && headerNote("Doubtful claims", "warn", el("p", {}, claims)),
    blind_spots.length > 0
      && headerNote("Blind spots", "neutral", firstFew(blind_spots, 3, (spot) => el("p", {}, inlineMarkdown(spot)))),
  ];
}

/** Stays empty unless the library's script lies beside this page and lists it. */
function sessionSwitcher() {
  const switcher = el("nav", { class: "switcher no-print", "aria-label": "Library", hidden: true });
  const onload = () => {
    const stories = window.storyLibrary;
    if (!Array.isArray(stories) || !stories.some(({ id }) => id === story.id)) return;
    const options = stories.map(({ id, file, title, date }) =>
      el("option", { value: file, selected: id === story.id }, joinFacts(formatDate(date), title)));
    const onchange = () => location.assign(`./${encodeURIComponent(select.value)}`);
    /** @type {HTMLSelectElement} */
    const select = el("select", { "aria-label": "Session", autocomplete: "off", onchange }, options);
    fill(switcher, select, el("a", { class: "button quiet", href: "index.html" }, "All stories"));
    switcher.hidden = false;
  };
  if (story.in_library) document.head.append(el("script", { src: "library.js", onload }));
  return switcher;
}

// Moving about. An address is `#view` or `#view/3`, where 3 is a stop: a turn or a file.

const VIEWS = [
  { name: "review", title: "Review", draw: reviewView },
  { name: "diff", title: "Diff", draw: diffView },
  { name: "story", title: "Story", draw: storyView },
  { name: "report", title: "Report", draw: reportView },
].map((view) => ({
  ...view,
  tab: el("a", { class: "tab", href: `#${view.name}` }, view.title),
  /** Kept while another is shown, so that coming back finds it as it was left. */
  element: /** @type {HTMLElement | null} */ (null),
  scroll: 0,
}));
let shown = VIEWS[0];
const pageHeader = el("header", { class: "story-header stack" });
const stage = el("div", { class: "stage no-print" });
const paper = el("div", { class: "stack paper" });
const viewBar = el("div", { class: "toolbar no-print" },
  el("nav", { class: "tabs", "aria-label": "Views" }, VIEWS.map(({ tab }) => tab)),
  settingToggle("projectOnly", "Project files only"),
  settingToggle("fullFile", "Full file"));

/**
 * @param {string} title
 * @param {Child} entries
 * @param {Child} content
 */
function withSidebar(title, entries, content) {
  const hint = el("span", { class: "wide-only keys" }, el("kbd", {}, "j"), " ", el("kbd", {}, "k"));
  const isWide = matchMedia("(min-width: 901px)").matches;
  return el("div", { class: "split" },
    el("nav", { class: "sidebar no-print", "aria-label": title },
      disclosure({ class: "more", open: isWide }, [title, hint], () => entries)),
    el("div", { class: "stops" }, content));
}

/** @param {typeof shown} view */
function show(view) {
  if (!view.element) eagerItems = EAGER_ITEMS;
  shown = view;
  view.element ??= view.draw();
  if (stage.firstChild !== view.element) fill(stage, view.element);
  VIEWS.forEach((each) => each.tab.setAttribute("aria-current", each === view ? "page" : "false"));
}

/** @param {number} index */
function goToStop(index) {
  const batch = stage.querySelector(":is(.stops, .narrative) > .list")?.children[Math.floor(index / BATCH)];
  if (batch) drawBatch(batch);
  jumpTo(stage.querySelector(`[data-stop="${index}"]`));
  markCurrentStop();
}

/** @returns {number} The focused stop while it is in sight, else the one at the top; -1 above them all. */
function currentStop() {
  const top = viewBar.getBoundingClientRect().bottom + 24;
  const inSight = [...stage.querySelectorAll("[data-stop]")].filter((stop) => {
    const box = stop.getBoundingClientRect();
    return box.bottom > top && box.top < innerHeight;
  });
  const focused = inSight.find((stop) => stop.contains(document.activeElement));
  const stop = focused ?? (viewBar.getBoundingClientRect().top < 1 ? inSight[0] : undefined);
  return Number(stop?.getAttribute("data-stop") ?? -1);
}

function markCurrentStop() {
  stage.querySelector(".entry[aria-current]")?.removeAttribute("aria-current");
  const entry = stage.querySelector(`.entry[href="#${shown.name}/${currentStop() + 1}"]`);
  const sidebar = entry?.closest(".sidebar");
  if (!entry || !sidebar) return;
  entry.setAttribute("aria-current", "true");
  // scrollIntoView would move the page as well.
  const [inner, outer] = [entry.getBoundingClientRect(), sidebar.getBoundingClientRect()];
  if (inner.top >= outer.top && inner.bottom <= outer.bottom) return;
  sidebar.scrollTop += inner.top - outer.top - outer.height / 2;
}

function followAddress() {
  const [name, stop] = location.hash.slice(1).split("/");
  const toolbarTop = scrollY + stage.getBoundingClientRect().top - viewBar.offsetHeight;
  const wasBelowHeader = scrollY > toolbarTop;
  shown.scroll = scrollY;
  show(VIEWS.find((view) => view.name === name) ?? VIEWS[0]);
  if (/^\d+$/.test(stop)) goToStop(Number(stop) - 1);
  else if (wasBelowHeader) scrollTo(0, Math.max(shown.scroll, toolbarTop));
}

/** @param {MouseEvent} event Follows links within the page, even one to the current address. */
function followLink(event) {
  const address = event.target instanceof Element && event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // Going back then returns to the line that was being read, not to the top of its file.
  history.replaceState(null, "", `#${shown.name}`);
  history.pushState(null, "", address);
  followAddress();
}

/** @param {KeyboardEvent} event */
function stepByKey({ key, target, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || target instanceof HTMLSelectElement) return;
  if (key === "j" || key === "k") goToStop(Math.max(0, currentStop() + (key === "j" ? 1 : -1)));
}

function redraw() {
  nearScreen.disconnect();
  VIEWS.forEach((view) => Object.assign(view, { element: null, scroll: 0 }));
  fill(pageHeader, drawHeader());
  show(shown);
}

/**
 * @param {keyof typeof settings} name
 * @param {string} label
 */
function settingToggle(name, label) {
  const onchange = () => {
    const stop = currentStop();
    settings[name] = input.checked;
    remember(`story-${name}`, input.checked);
    redraw();
    if (stop >= 0) goToStop(stop);
    input.focus({ preventScroll: true });
  };
  const input = el("input", { type: "checkbox", role: "switch", checked: Boolean(settings[name]), onchange });
  return el("label", { class: "toggle" }, input, label);
}

/** Paper gets its own copy of every view, with everything open. */
function drawForPaper() {
  isPrinting = true;
  fill(pageHeader, drawHeader());
  fill(paper, VIEWS.map(({ title, draw }) => [el("h2", { class: "paper-title" }, title), draw()]));
  isPrinting = false;
}

restoreSharedHunks();
mount(
  topBar("Session story", sessionSwitcher()),
  el("main", { class: "page" }, privacyBanner(story.redacted), pageHeader, el("div", {}, viewBar, stage, paper)),
);
fill(pageHeader, drawHeader());
history.scrollRestoration = "manual";
followAddress();
addEventListener("popstate", followAddress);
addEventListener("click", followLink);
addEventListener("keydown", stepByKey);
addEventListener("scroll", markCurrentStop);
addEventListener("beforeprint", drawForPaper);
addEventListener("afterprint", () => {
  fill(paper);
  fill(pageHeader, drawHeader());
});
