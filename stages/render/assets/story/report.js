// The Report view: the evidence, by subject.

/** @typedef {{ command: Story.Command, turn: number }} Run */

/** @type {Record<Story.Purpose, string>} */
const CHECK_NAMES = { test: "Tests", build: "Build", typecheck: "Types", lint: "Lint", format: "Format" };
/** @type {Record<string, (command: Story.Command) => boolean>} */
const COMMAND_FILTERS = { All: () => true, Tests: ({ purpose }) => purpose === "test", Failed: hasFailed };

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Child} draw
 * @param {string} whenEmpty
 */
function reportList(items, draw, whenEmpty) {
  if (items.length === 0) return el("p", { class: "muted" }, whenEmpty);
  return firstFew(items, 8, (item) => el("div", { class: "item" }, draw(item)));
}

function outcomeCard() {
  const files = counted(story.files);
  const doubted = story.turns.flatMap(({ doubt }, index) => (doubt ? [{ doubt, index }] : []));
  const drawClaim = (/** @type {typeof doubted[0]} */ { doubt, index }) =>
    el("p", { class: "callout warn" }, turnLink(index), " ", inlineMarkdown(doubt));
  return card({ title: "Outcome" },
    el("div", { class: "stack" },
      el("p", {}, outcomeBadge(), " ", inlineMarkdown(story.outcome.reason)),
      el("p", { class: "changed" }, `${plural(files.length, "file")} changed, `, lineCounts(files)),
      doubted.length > 0 && firstFew(doubted, 3, drawClaim)));
}

/** @param {Run[]} runs */
function checksCard(runs) {
  const checks = Object.entries(CHECK_NAMES).flatMap(([purpose, name]) => {
    const own = runs.filter(({ command }) => command.purpose === purpose);
    return own.length > 0 ? [{ name, own, last: own[own.length - 1] }] : [];
  });
  /** @type {(title: string, passed: boolean | null) => Column<typeof checks[0]>} */
  const tally = (title, passed) =>
    ({ title, class: "number", cell: ({ own }) => own.filter(({ command }) => command.passed === passed).length });
  /** @type {Column<typeof checks[0]>[]} */
  const columns = [
    { title: "Check", cell: ({ name }) => name },
    tally("Passed", true),
    tally("Failed", false),
    tally("Unknown", null),
    { title: "Last run", cell: ({ last }) => [commandBadge(last.command), " ", turnLink(last.turn)] },
  ];
  return card({ title: "Tests and checks", note: "Only a runner's own summary or an unmasked exit status counts." },
    checks.length > 0 ? sortableTable(columns, checks).element : el("p", { class: "muted" }, "None were run."));
}

/** @param {Story.Failure} failure */
function drawFailure({ turn, command, message, is_check, resolved_in, fixed_by }) {
  const fix = fixed_by.length > 0 ? `, after changes to ${nameFiles(fixed_by)}.` : ", with no project file edited.";
  const unresolved = is_check ? badge("unresolved", "bad") : badge("no later success");
  const state = resolved_in === null ? unresolved : badge("resolved", "good");
  return [
    el("p", { class: "row" }, el("span", { class: "mono clip grow", title: command }, command), state, turnLink(turn)),
    el("p", { class: "muted small" }, message),
    resolved_in !== null && el("p", { class: "small" }, "Passed in ", turnLink(resolved_in), inlineMarkdown(fix)),
  ];
}

function errorsCard() {
  const { errors } = story.report;
  const resolved = errors.filter(({ resolved_in }) => resolved_in !== null).length;
  const checksFirst = sortedBy(errors, (error) => Number(error.is_check) * (error.resolved_in === null ? 2 : 1), true);
  const note = errors.length > 0 && `${formatNumber(resolved)} of ${formatNumber(errors.length)} resolved.`;
  return card({ title: "Errors", note }, reportList(checksFirst, drawFailure, "No command failed."));
}

function gitCard() {
  const { branch, commits, pushed, uncommitted, pull_requests } = story.report.git;
  const drawCommit = (/** @type {typeof commits[0]} */ { hash, subject }) =>
    [hash && el("code", {}, hash), " ", subject];
  return card({ title: "Git", note: "As far as the transcript shows." },
    el("div", { class: "stack" },
      el("p", { class: "row" },
        branch && el("code", {}, branch),
        pushed ? badge("pushed", "good") : commits.length > 0 && badge("no push after the last commit", "warn")),
      pull_requests.map((url) => el("p", {}, webLink(url))),
      reportList(commits, drawCommit, "No commit was seen."),
      uncommitted.length > 0 && disclosure({ class: "more" },
        `${plural(uncommitted.length, "project file")} not seen to be committed`,
        () => lazyList(uncommitted, (path) => el("p", { class: "source mono" }, path)))));
}

function planCard() {
  const { plan, todos } = story.report;
  const drawTodo = (/** @type {typeof todos[0]} */ { text, done }) =>
    [done ? badge("done", "good") : badge("open", "warn"), " ", inlineMarkdown(text)];
  return card({ title: "Plan" },
    el("div", { class: "stack" },
      reportList(todos, drawTodo, plan ? "No to-do list." : "No plan or to-do list."),
      plan && disclosure({ class: "more" }, "The last plan", () => markdown(plan))));
}

function decisionsCard() {
  const { decisions } = story.report;
  const draw = (/** @type {typeof decisions[0]} */ { turn, by_user, text }) =>
    [by_user ? badge("user", "accent") : badge("agent"), " ", inlineMarkdown(text), " ", turnLink(turn)];
  return card({ title: "Decisions" }, reportList(decisions, draw, "None were stated."));
}

function dependenciesCard() {
  const draw = (/** @type {string} */ name) => el("span", { class: "mono" }, name);
  return card({ title: "Dependencies added" }, reportList(story.report.dependencies, draw, "No command added any."));
}

/**
 * @param {string} title
 * @param {(turn: Story.Turn) => number} measure
 * @param {(turn: Story.Turn) => string} format
 */
function spendingCard(title, measure, format) {
  const all = story.turns.map((turn, index) => ({ turn, index, amount: measure(turn) }));
  const ranked = sortedBy(all.filter(({ amount }) => amount > 0), ({ amount }) => amount, true);
  const draw = (/** @type {typeof all[0]} */ { turn, index, amount }) => [
    el("p", { class: "row" }, turnLink(index), el("span", { class: "clip grow" }, promptLine(turn)), format(turn)),
    el("div", { class: "meter", style: `width: ${(100 * amount) / ranked[0].amount}%` }),
  ];
  return card({ title }, reportList(ranked, draw, "The transcript does not say."));
}

/** @param {Run[]} runs */
function commandsCard(runs) {
  const list = el("div");
  const draw = (/** @type {Run} */ { command, turn }) =>
    drawCommand(command, el("span", { class: "muted small turn-link" }, `Turn ${turn + 1}`));
  const choices = Object.entries(COMMAND_FILTERS).map(([name, test]) => {
    const chosen = runs.filter(({ command }) => test(command));
    const onclick = () => {
      choices.forEach((other) => other.setAttribute("aria-pressed", String(other === choice)));
      fill(list, chosen.length > 0 ? firstFew(chosen, 15, draw) : el("p", { class: "muted" }, "None."));
    };
    const choice = el("button", { class: "chip", onclick }, `${name} ${formatNumber(chosen.length)}`);
    return choice;
  });
  choices[0].click();
  return card({ title: "Commands" },
    el("div", { class: "stack" }, el("div", { class: "row no-print" }, choices), list));
}

function reportView() {
  const runs = story.turns.flatMap(({ commands }, turn) => commands.map((command) => ({ command, turn })));
  const describeTokens = (/** @type {Story.Turn} */ { tokens, cost_usd }) =>
    joinFacts(formatCount(tokens), cost_usd !== null && formatDollars(cost_usd));
  const pair = (/** @type {Content[]} */ ...cards) => el("div", { class: "columns" }, cards);
  return el("div", { class: "stack report" },
    pair(outcomeCard(), checksCard(runs)),
    errorsCard(),
    pair(el("div", { class: "stack report" }, gitCard(), planCard(), dependenciesCard()), decisionsCard()),
    pair(
      spendingCard("Where the time went", ({ seconds }) => seconds, ({ seconds }) => formatDuration(seconds * 1000)),
      spendingCard("Where the tokens went", ({ tokens }) => tokens, describeTokens)),
    commandsCard(runs));
}
