// One diff: its rows, their word highlights and blame, and its place in the whole file.

/**
 * @typedef {object} DiffRow
 * @property {string} sign `+`, `-`, a space, `\` for a note, or `@` for the start of a hunk.
 * @property {string} text
 * @property {number} [oldNumber]
 * @property {number} [newNumber]
 * @property {number | null} [turn] The turn that added it; null if no turn did.
 * @property {boolean} [startsBlame] The row above has another turn, or none.
 * @property {string} [counterpart] The text that it replaces, or that replaces it.
 * @property {Token[]} [tokens]
 */
/** @typedef {{ lines: string[], caveat?: string }} WholeFile The caveat says why it is approximate. */

const ROW_HEIGHT = 20;
const ROW_CLASSES = new Map([["+", "added"], ["-", "removed"], [" ", "same"], ["@", "gap"]]);
const MOST_WORDS = 200;

/** @param {string} text */
function splitLines(text) {
  return text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [];
}

/**
 * @param {Story.Hunk} hunk
 * @param {"+" | "-"} side
 */
function sideOf(hunk, side) {
  return splitLines(hunk.lines).filter((line) => line[0] === side || line[0] === " ").map((line) => line.slice(1));
}

/** @param {Story.Change} change Whether the page carries only the start of its diff. */
function isShortened({ hunks }) {
  return hunks.at(-1)?.lines.includes("\n\\ Shortened") ?? false;
}

/**
 * @param {Story.Hunk} hunk
 * @returns {DiffRow[]}
 */
function hunkRows({ lines, old_start, new_start, blame }) {
  let [oldNumber, newNumber, added] = [old_start ?? NaN, new_start ?? NaN, 0];
  return splitLines(lines).map((line) => {
    const [sign, text] = [line[0], line.slice(1)];
    if (sign === "+") return { sign, text, newNumber: newNumber++, turn: blame?.[added++] };
    if (sign === "-") return { sign, text, oldNumber: oldNumber++ };
    return sign === " " ? { sign, text, oldNumber: oldNumber++, newNumber: newNumber++ } : { sign: "\\", text };
  });
}

// The whole file

/**
 * @param {string[]} lines
 * @param {Story.Hunk} hunk
 * @returns {number} Where its new side lies, nearest to where it claims to; -1 if nowhere.
 */
function locate(lines, hunk) {
  const wanted = sideOf(hunk, "+").map((line) => line.trim());
  if (wanted.length === 0 && hunk.new_start === null) return -1;
  const stated = Math.min((hunk.new_start ?? 1) - 1, lines.length);
  const fits = (/** @type {number} */ at) => at >= 0 && wanted.every((line, row) => lines[at + row]?.trim() === line);
  for (let distance = 0; distance <= lines.length; distance++) {
    if (fits(stated + distance)) return stated + distance;
    if (fits(stated - distance)) return stated - distance;
  }
  return -1;
}

/**
 * @param {Story.File | undefined} file
 * @returns {WholeFile | undefined} The file as the session left it.
 */
function finalFile(file) {
  if (file?.kind === "added" && !isShortened(file)) return { lines: file.hunks.flatMap((hunk) => sideOf(hunk, "+")) };
  if (!file || file.content === null) return undefined;
  const caveat = file.approximate ? "Rebuilt from the file on disk, which may have changed since." : undefined;
  return { lines: splitLines(file.content), caveat };
}

/**
 * @param {Story.Edit} edit
 * @returns {WholeFile | undefined} The file just after an edit.
 */
function fileAfter(edit) {
  const final = finalFile(story.files.find((file) => file.path === edit.path));
  const edits = story.turns.flatMap((turn) => turn.edits.filter(({ path }) => path === edit.path));
  const later = edits.slice(edits.indexOf(edit) + 1);
  if (!final || later.length === 0) return final;
  let { lines } = final;
  for (const hunk of later.flatMap(({ hunks }) => hunks).reverse()) {
    const at = locate(lines, hunk);
    if (at >= 0) lines = lines.slice(0, at).concat(sideOf(hunk, "-"), lines.slice(at + sideOf(hunk, "+").length));
  }
  return { lines, caveat: final.caveat ?? "Rebuilt by undoing later edits." };
}

/**
 * @param {Story.Hunk[]} hunks
 * @param {string[]} lines The file after them.
 * @returns {DiffRow[] | undefined} Nothing if a hunk has no place in it.
 */
function splicedRows(hunks, lines) {
  /** @type {Story.Hunk[]} */
  const pieces = [];
  let done = 0;
  const keepUntil = (/** @type {number} */ end) => {
    const unchanged = lines.slice(done, end).map((line) => ` ${line}\n`);
    pieces.push({ old_start: null, new_start: null, lines: unchanged.join("") });
  };
  const placed = hunks.map((hunk) => ({ hunk, at: locate(lines, hunk) }));
  for (const { hunk, at } of sortedBy(placed, (each) => each.at, false)) {
    if (at < done) return undefined;
    keepUntil(at);
    pieces.push(hunk);
    done = at + sideOf(hunk, "+").length;
  }
  keepUntil(lines.length);
  const blame = pieces.flatMap((piece) => piece.blame ?? []);
  return hunkRows({ old_start: 1, new_start: 1, lines: pieces.map((piece) => piece.lines).join(""), blame });
}

// Highlights

/**
 * Colours each side of a stretch of rows, and relates each row to its neighbours.
 * @param {DiffRow[]} rows
 * @param {string} path
 */
function annotate(rows, path) {
  for (const side of ["-", "+"]) {
    const own = rows.filter(({ sign }) => sign === side || sign === " ");
    const tokens = tokenize(own.map(({ text }) => text), path);
    own.forEach((row, index) => (row.tokens = tokens[index]));
  }
  /** @type {DiffRow[]} */
  let unpaired = [];
  rows.forEach((row, index) => {
    row.startsBlame = row.turn !== rows[index - 1]?.turn;
    if (row.sign === " " || (row.sign === "-" && rows[index - 1]?.sign !== "-")) unpaired = [];
    if (row.sign === "-") unpaired.push(row);
    const replaced = row.sign === "+" && unpaired.shift();
    if (replaced) [row.counterpart, replaced.counterpart] = [replaced.text, row.text];
  });
  return rows;
}

/**
 * @param {string[]} words
 * @param {string[]} others
 * @returns {boolean[]} Whether each word is in the longest sequence that both have.
 */
function sharedWords(words, others) {
  const longest = Array.from({ length: words.length + 1 }, () => new Uint8Array(others.length + 1));
  for (let i = words.length - 1; i >= 0; i--) {
    for (let j = others.length - 1; j >= 0; j--) {
      const bySkipping = Math.max(longest[i + 1][j], longest[i][j + 1]);
      longest[i][j] = words[i] === others[j] ? longest[i + 1][j + 1] + 1 : bySkipping;
    }
  }
  let j = 0;
  return words.map((word, i) => {
    while (j < others.length && word !== others[j] && longest[i][j + 1] > longest[i + 1][j]) j++;
    const isShared = word === others[j];
    if (isShared) j++;
    return isShared;
  });
}

/**
 * @param {string} text
 * @param {string} counterpart
 * @returns {[number, number][]} The stretches that differ; none if the lines are too unlike for that to help.
 */
function changedStretches(text, counterpart) {
  const found = [...text.matchAll(/[\p{L}\p{N}_]+|\S/gu)];
  const others = counterpart.match(/[\p{L}\p{N}_]+|\S/gu) ?? [];
  if (Math.max(found.length, others.length) > MOST_WORDS) return [];
  const shared = sharedWords(found.map(([word]) => word), others);
  const sharedText = found.filter((_, index) => shared[index]).join("");
  if (sharedText.length < 0.2 * (found.join("").length + others.join("").length)) return [];
  /** @type {[number, number][]} */
  const stretches = [];
  found.forEach(({ 0: word, index: start }, index) => {
    if (shared[index]) return;
    if (shared[index - 1] === false) stretches[stretches.length - 1][1] = start + word.length;
    else stretches.push([start, start + word.length]);
  });
  return stretches;
}

// Drawing

/** @param {DiffRow} row */
function rowCode({ text, counterpart, tokens = [] }) {
  let done = 0;
  const marked = (counterpart ? changedStretches(text, counterpart) : []).flatMap(([start, end]) => {
    const before = colour(tokens, done, start);
    done = end;
    return [...before, el("mark", {}, colour(tokens, start, end))];
  });
  return [...marked, ...colour(tokens, done)];
}

/** @param {DiffRow} row Of a run of lines from one turn, only the first is a stop for the keyboard. */
function blameLink({ turn, startsBlame }) {
  if (turn === undefined) return null;
  const label = turn === null ? "other" : turn + 1;
  const attributes = { class: startsBlame ? "blame" : "blame repeated", "data-label": label };
  if (turn === null) return el("span", { ...attributes, title: "Changed outside the agent's edit tools" });
  const title = `Turn ${turn + 1}: ${promptLine(story.turns[turn])}`;
  return el("a", { ...attributes, href: `#review/${turn + 1}`, title, tabindex: startsBlame ? 0 : -1 });
}

/** @param {DiffRow} row Numbers and signs are drawn by the stylesheet, so that a selection copies only code. */
function drawRow(row) {
  const kind = ROW_CLASSES.get(row.sign) ?? "note";
  if (!row.tokens) return el("div", { class: `line ${kind}` }, row.text);
  const tag = row.sign === " " ? "span" : row.sign === "+" ? "ins" : "del";
  return el("div", { class: `line ${kind}` },
    el("span", { class: "gutter", "data-old": row.oldNumber || "", "data-new": row.newNumber || "" }),
    el(tag, { class: "code" }, rowCode(row)),
    blameLink(row));
}

/** @param {Story.Change} change */
function changedRows({ hunks, path }) {
  return hunks.flatMap((hunk, index) => {
    const gap = { sign: "@", text: hunk.new_start === null ? "Line numbers not recorded" : `Line ${hunk.new_start}` };
    return [...(index === 0 && hunk.new_start !== null ? [] : [gap]), ...annotate(hunkRows(hunk), path)];
  });
}

/** @param {...Child} children */
function diffNote(...children) {
  return el("p", { class: "diff-note" }, ...children);
}

/**
 * @param {Story.Change} change
 * @param {() => WholeFile | undefined} wholeFile
 */
function drawDiff(change, wholeFile) {
  if (change.hunks.length === 0) return diffNote("No changed lines are recorded.");
  const draw = (/** @type {DiffRow[]} */ rows, /** @type {Child} */ note = null) =>
    el("div", { class: "diff" }, note, lazyList(rows, drawRow, () => ROW_HEIGHT));
  if (!settings.fullFile || change.kind === "added" || change.kind === "deleted") return draw(changedRows(change));
  const whole = wholeFile();
  const rows = whole && !isShortened(change) && splicedRows(change.hunks, whole.lines);
  const caveat = whole?.caveat && diffNote(badge("approximate", "warn"), whole.caveat);
  if (rows) return draw(annotate(rows, change.path), caveat);
  const reason = whole ? "This change cannot be placed in the full file." : "The full file is not available.";
  return draw(changedRows(change), diffNote(reason));
}

/** @param {Story.Change[]} changes */
function lineCounts(changes) {
  return el("span", { class: "counts" },
    el("span", { class: "plus" }, `+${formatNumber(sum(changes, ({ added }) => added))}`), " ",
    el("span", { class: "minus" }, `−${formatNumber(sum(changes, ({ removed }) => removed))}`));
}

/** @param {Story.Change[]} changes Roughly how many rows they take. */
function rowCount(changes) {
  return sum(changes, ({ added, removed, hunks }) => added + removed + 7 * hunks.length);
}

/**
 * A file's name and counts, which open into its diff.
 * @param {Story.Change[]} changes All to the same file.
 * @param {{ open: boolean, marks: Content[] }} look
 * @param {() => Child} drawBody
 */
function filePanel(changes, { open, marks }, drawBody) {
  const { path, in_project } = changes[0];
  const name = baseName(path);
  const kinds = [...new Set(changes.map(({ kind }) => kind))].filter((kind) => kind !== "modified");
  const head = [
    el("span", { class: "path" }, el("span", { class: "muted" }, path.slice(0, path.lastIndexOf(name))), name),
    ...kinds.map((kind) => badge(kind, kind === "added" ? "good" : kind === "deleted" ? "bad" : "neutral")),
    !in_project && badge("outside project"),
    ...marks,
    lineCounts(changes),
  ];
  // Even an open diff is not worked out until it is near the screen.
  const deferred = () => lazyList([changes], drawBody, () => ROW_HEIGHT * rowCount(changes));
  return disclosure({ class: "file", open }, head, deferred);
}

/** @param {Story.Edit[]} edits */
function authorMarks(edits) {
  const has = (/** @type {Story.Edit["by"]} */ author) => edits.some(({ by }) => by === author);
  return [has("shell") && badge("via shell", "warn"), has("subagent") && badge("subagent", "accent")];
}

/** @param {Story.Edit[]} edits */
function editsByPath(edits) {
  /** @type {Map<string, Story.Edit[]>} */
  const groups = new Map(edits.map(({ path }) => [path, []]));
  edits.forEach((edit) => groups.get(edit.path)?.push(edit));
  return groups;
}
