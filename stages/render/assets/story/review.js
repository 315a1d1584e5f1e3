// The Review view: each prompt with its edits and commands.

/** A turn's diffs start open for as long as they fit in this many rows. */
const OPEN_ROWS_PER_TURN = 240;
/** @type {Partial<Record<Story.Via, string>>} */
const VIA_LABELS = {
  queued: "sent while it worked",
  rejection: "refusing a tool call",
  approval: "allowing a tool call",
  answer: "answering a question",
};
/** @type {Record<Story.Status, string>} */
const ATTEMPT_LABELS = {
  ok: "edit",
  failed: "edit failed",
  rejected: "edit refused",
  unknown: "edit attempted, result unknown",
};

/**
 * @param {string} text
 * @param {number} length
 */
function shorten(text, length) {
  return text.length > length ? `${text.slice(0, length).replace(/\s+\S{0,20}$|[\ud800-\udbff]$/, "")}…` : text;
}

/** @param {Story.Turn} turn */
function promptLine({ prompt }) {
  const request = prompt.replace(/^.{0,30}plan:\s+#+ (?:Plan: )?(.*)[^]*/, "Implement the plan: $1");
  return shorten(request.slice(0, 1000).replace(/\s+/g, " ").trim(), 200) || "No prompt recorded";
}

/** @param {number} index */
function turnLink(index) {
  return el("a", { class: "turn-link", href: `#review/${index + 1}` }, `Turn ${index + 1}`);
}

/** @param {Story.Turn} turn A long prompt shows its opening, and the rest on request. */
function drawPrompt(turn) {
  const { prompt } = turn;
  if (prompt.length <= 600 && splitLines(prompt).length <= 8) {
    return el("p", { class: "prompt" }, inlineMarkdown(prompt.trim() || promptLine(turn)));
  }
  return el("div", { class: "long-prompt" },
    el("p", { class: "prompt" }, inlineMarkdown(promptLine(turn))),
    disclosure({ class: "more" }, "Whole prompt", () => markdown(prompt)));
}

/** @param {Story.Turn} turn */
function drawDoubt({ doubt }) {
  return doubt && el("p", { class: "callout warn doubt" },
    el("strong", {}, "Check this claim. "), inlineMarkdown(doubt));
}

/** @param {number} index Names the session, where it is one of several and starts with this turn. */
function partHeading(index) {
  const { session } = story.turns[index];
  if (story.parts.length < 2 || session === story.turns[index - 1]?.session) return null;
  const position = story.parts.findIndex(({ id }) => id === session);
  const title = `Session ${position + 1} of ${story.parts.length}: ${story.parts[position]?.title}`;
  return position >= 0 && el("h2", { class: "part" }, title);
}

/** @param {Story.Command} command */
function hasFailed({ passed, status }) {
  return passed === false || (passed === null && status === "failed");
}

/** @param {Story.Command} command */
function commandBadge(command) {
  const { purpose, passed, status, exit_code } = command;
  if (status === "rejected") return badge("refused", "warn");
  if (purpose && passed !== null) return badge(`${purpose} ${passed ? "passed" : "failed"}`, passed ? "good" : "bad");
  if (hasFailed(command)) return badge(exit_code ? `exit ${exit_code}` : "failed", "bad");
  return (purpose || (status === "unknown" && !command.output)) && badge(`${purpose ?? ""} result unknown`.trim());
}

/**
 * @param {Story.Command} run
 * @param {Content} [label]
 */
function drawCommand(run, label) {
  const head = [el("span", { class: "mono clip grow" }, shorten(run.command, 300)), commandBadge(run), label];
  return disclosure({ class: "command" }, head, () =>
    el("pre", {}, el("strong", {}, `$ ${run.command}\n`), run.output || el("span", { class: "muted" }, "No output")));
}

/** @param {Story.Attempt} attempt */
function drawAttempt({ path, status, error }) {
  return el("p", { class: "attempt small" },
    badge(ATTEMPT_LABELS[status], status === "failed" ? "bad" : "warn"), " ",
    el("span", { class: "mono" }, path), " ",
    status === "failed" && el("span", { class: "muted" }, error));
}

/** @param {Story.Edit[]} edits One panel for each file. */
function drawEdits(edits) {
  let room = OPEN_ROWS_PER_TURN;
  const panels = [...editsByPath(edits).values()].map((group) => {
    const open = rowCount(group) <= room;
    if (open) room -= rowCount(group);
    return { group, open };
  });
  const drawPanel = (/** @type {typeof panels[0]} */ { group, open }) => {
    const marks = [...authorMarks(group), group.length > 1 && badge(plural(group.length, "edit"))];
    const drawEdit = (/** @type {Story.Edit} */ edit, /** @type {number} */ index) => [
      group.length > 1 && el("p", { class: "edit-number" }, `Edit ${index + 1} of ${group.length}`),
      drawDiff(edit, () => fileAfter(edit)),
    ];
    return filePanel(group, { open, marks }, () => lazyList(group, drawEdit, (edit) => ROW_HEIGHT * rowCount([edit])));
  };
  return lazyList(panels, drawPanel, ({ group, open }) => 48 + (open ? ROW_HEIGHT * rowCount(group) : 0));
}

/** @param {Story.Turn} turn */
function turnDetails({ reply, commands, sources, attempts, edits }) {
  // The next prompt may be just "B", which means nothing without the question.
  const asksSomething = edits.length === 0 && reply.length < 1500 && /\?\W*$/.test(reply);
  const failures = commands.filter(hasFailed).length;
  const drawSource = (/** @type {typeof sources[0]} */ { tool, subject }) =>
    el("p", { class: "source mono" }, el("span", { class: "muted" }, `${tool} `), subject);
  return el("div", { class: "turn-details" },
    reply && disclosure({ class: "more", open: asksSomething }, "Reply", () => markdown(reply)),
    commands.length > 0 && disclosure({ class: "more" },
      [plural(commands.length, "command"), failures > 0 && badge(`${failures} failed`, "bad")],
      () => lazyList(commands, (command) => drawCommand(command))),
    attempts.length > 0 && disclosure({ class: "more", open: attempts.length <= 2 },
      plural(attempts.length, "attempted edit"), () => lazyList(attempts, drawAttempt)),
    sources.length > 0 && disclosure({ class: "more" },
      plural(sources.length, "look-up"), () => lazyList(sources, drawSource)));
}

/**
 * @param {Story.Turn} turn
 * @param {number} index
 */
function drawTurn(turn, index) {
  const edits = counted(turn.edits);
  const hidden = editsByPath(turn.edits).size - editsByPath(edits).size;
  const via = turn.via && VIA_LABELS[turn.via];
  const facts = joinFacts(formatDateTime(turn.time), turn.seconds > 0 && formatDuration(turn.seconds * 1000));
  return el("article", { class: "turn", "data-stop": index },
    partHeading(index),
    el("div", { class: "card stack" },
      el("header", { class: "row" },
        el("h3", {}, turnLink(index)),
        el("span", { class: "muted small" }, facts),
        via && badge(via),
        turn.interrupted && badge("interrupted", "warn"),
        edits.length > 0 && lineCounts(edits)),
      drawPrompt(turn),
      el("p", { class: "turn-summary" }, inlineMarkdown(summaryOf(turn, edits))),
      drawDoubt(turn),
      edits.length > 0 && drawEdits(edits),
      hidden > 0 && el("p", { class: "muted small" }, `${plural(hidden, "file")} outside the project hidden.`),
      turnDetails(turn)));
}

/**
 * @param {Story.Turn} turn
 * @param {number} index
 */
function outlineEntry(turn, index) {
  const edits = counted(turn.edits);
  return el("a", { class: "entry", href: `#review/${index + 1}`, title: promptLine(turn) },
    el("span", { class: turn.doubt ? "entry-number doubted" : "entry-number" }, index + 1),
    el("span", { class: "clip" }, promptLine(turn)),
    edits.length > 0 && lineCounts(edits));
}

function reviewView() {
  if (story.turns.length === 0) return el("p", { class: "card empty" }, "This session has no turns.");
  return withSidebar("Turns", lazyList(story.turns, outlineEntry), lazyList(story.turns, drawTurn, () => 320));
}
