// The Story view: the session in plain language.

/** @type {Record<Story.Via, string>} */
const OPENINGS = {
  typed: "The user wrote",
  arguments: "The user ran",
  queued: "While the agent worked, the user added",
  rejection: "The user refused a step",
  approval: "The user allowed a step",
  answer: "The user answered",
};
const COUNT_IN_STORY = /(?:\d[\d,]* files? changed \(\+[\d,]+ −[\d,]+\)|No project file changed)(?= over )/;
const COUNT_IN_TURN = /^(.* )?Changed .+? \(\+[\d,]+ −[\d,]+\)\./;
const AND = new Intl.ListFormat("en-GB");

/**
 * An automatic summary counts the project's files (stages/extract/src/story/prose.rs), so it is counted again when
 * others are shown too.
 * @param {Story.Summarised} told A turn or the story.
 * @param {Story.Change[]} changes Those of it that count.
 */
function summaryOf({ summary, auto_summary }, changes) {
  if (summary?.trim()) return summary;
  if (changes.every(({ in_project }) => in_project)) return auto_summary;
  const files = plural(new Set(changes.map(({ path }) => path)).size, "file");
  const lines = lineCounts(changes).textContent;
  return auto_summary
    .replace(COUNT_IN_STORY, `${files} changed (${lines})`)
    .replace(COUNT_IN_TURN, `$1Changed ${files} (${lines}).`);
}

/**
 * @param {string[]} paths
 * @returns {string} A few by name, or how many.
 */
function nameFiles(paths) {
  const distinct = [...new Set(paths)];
  if (distinct.length > 4) return plural(distinct.length, "file");
  return AND.format(distinct.map((path) => `\`${baseName(path)}\``));
}

/** @param {Story.Turn} turn */
function describeWork({ sources, edits, commands }) {
  const changes = counted(edits);
  const created = new Set(changes.filter(({ kind }) => kind === "added").map(({ path }) => path));
  const touched = (/** @type {string} */ verb, /** @type {Story.ChangeKind} */ kind) => {
    const own = changes.filter((change) => change.kind === kind && !(kind === "modified" && created.has(change.path)));
    return own.length > 0 ? `${verb} ${nameFiles(own.map(({ path }) => path))}` : "";
  };
  const failures = commands.filter(hasFailed).length;
  const deeds = [
    sources.length > 0 ? `made ${plural(sources.length, "look-up")}` : "",
    touched("created", "added"),
    touched("edited", "modified"),
    touched("renamed", "renamed"),
    touched("deleted", "deleted"),
    commands.length > 0 ? `ran ${plural(commands.length, "command")}${failures ? ` (${failures} failed)` : ""}` : "",
  ].filter(Boolean);
  return deeds.length > 0 ? `The agent ${AND.format(deeds)}.` : "";
}

/**
 * @param {Story.Turn} turn
 * @param {number} index
 */
function drawChapter(turn, index) {
  const { remarks, reply, via } = turn;
  const work = describeWork(turn);
  const ownWords = () => lazyList([...remarks.map(({ text }) => text), reply].filter(Boolean), markdown);
  return el("article", { class: "chapter stack", "data-stop": index },
    partHeading(index),
    el("p", { class: "muted small" }, turnLink(index), " · ", via ? OPENINGS[via] : "The task was"),
    el("h3", {}, inlineMarkdown(promptLine(turn))),
    el("p", {}, inlineMarkdown(summaryOf(turn, counted(turn.edits)))),
    work && el("p", { class: "muted work" }, inlineMarkdown(work)),
    drawDoubt(turn),
    (reply || remarks.length > 0) && disclosure({ class: "more" }, "In the agent's words", ownWords));
}

function describeEnding() {
  const { commits, pushed, uncommitted } = story.report.git;
  const made = `${plural(commits.length, "commit was", "commits were")} made${pushed ? " and pushed" : ""}.`;
  const left = `The transcript shows no commit of the last changes to ${nameFiles(uncommitted)}.`;
  return [story.outcome.reason, commits.length > 0 && made, uncommitted.length > 0 && left].filter(Boolean).join(" ");
}

function storyView() {
  return el("div", { class: "card narrative" },
    lazyList(story.turns, drawChapter, () => 180),
    el("section", { class: "chapter stack" },
      el("h3", {}, "How it ended"),
      el("p", {}, inlineMarkdown(describeEnding()))));
}
