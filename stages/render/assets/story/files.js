// The Diff view: the net change to each file, beside a tree of them.

/** @typedef {{ folders: Map<string, Folder>, files: Story.File[] }} Folder */

/** A longer diff starts closed. */
const OPEN_ROWS_PER_FILE = 1500;

/** Gives back their hunks to the files that share them with an edit, so that the page need not carry them twice. */
function restoreSharedHunks() {
  for (const file of story.files.filter(({ path }) => Object.hasOwn(story.same_as, path))) {
    const [turn, position] = story.same_as[file.path];
    const { hunks } = story.turns[turn].edits[position];
    file.hunks = hunks.map((hunk) => ({ ...hunk, blame: hunk.lines.match(/(?<![^\n])\+/g)?.map(() => turn) }));
  }
}

/** @param {Story.File[]} files */
function fileTree(files) {
  /** @type {Folder} */
  const root = { folders: new Map(), files: [] };
  for (const file of files) {
    let folder = root;
    for (const name of file.path.split("/").slice(0, -1)) {
      const child = folder.folders.get(name) ?? { folders: new Map(), files: [] };
      folder.folders.set(name, child);
      folder = child;
    }
    folder.files.push(file);
  }
  return root;
}

/**
 * @param {Folder} folder
 * @returns {Story.File[]} In the order in which the tree shows them.
 */
function filesBelow({ folders, files }) {
  return [...[...folders.values()].flatMap(filesBelow), ...files];
}

/**
 * A folder that holds only another shares a row with it.
 * @param {[string, Folder]} entry
 * @param {(file: Story.File) => HTMLElement} drawFile
 * @returns {HTMLElement}
 */
function drawFolder([name, folder], drawFile) {
  const [only] = folder.folders;
  const isChain = folder.folders.size === 1 && folder.files.length === 0;
  if (isChain) return drawFolder([`${name}/${only[0]}`, only[1]], drawFile);
  const head = el("span", { class: "clip", title: name }, name || "/");
  return disclosure({ class: "folder", open: true }, head, () => drawTree(folder, drawFile));
}

/**
 * @param {Folder} folder
 * @param {(file: Story.File) => HTMLElement} drawFile
 */
function drawTree({ folders, files }, drawFile) {
  return lazyList([...folders, ...files], (entry) =>
    Array.isArray(entry) ? drawFolder(entry, drawFile) : drawFile(entry));
}

/**
 * @param {Story.File} file
 * @param {Story.Edit[]} edits Those that made it.
 */
function netPanel(file, edits) {
  const marks = [...authorMarks(edits), edits.length > 1 && badge(plural(edits.length, "edit"))];
  return filePanel([file], { open: startsOpen(file), marks }, () => [
    file.old_path && diffNote("Renamed from ", el("code", {}, file.old_path)),
    file.inexact && diffNote(badge("inexact", "warn"), `Not an exact patch: ${file.inexact}.`),
    drawDiff(file, () => finalFile(file)),
  ]);
}

/** @param {Story.File} file */
function startsOpen(file) {
  return file.kind !== "deleted" && rowCount([file]) <= OPEN_ROWS_PER_FILE;
}

function diffView() {
  const tree = fileTree(counted(story.files));
  const files = filesBelow(tree);
  if (files.length === 0) {
    const hint = `No project file changed. “Project files only” hides ${plural(story.files.length, "other")}.`;
    return el("p", { class: "card empty" }, story.files.length > 0 ? hint : "No file changed.");
  }
  const edits = editsByPath(story.turns.flatMap((turn) => turn.edits));
  const treeEntry = (/** @type {Story.File} */ file) =>
    el("a", { class: "entry", href: `#diff/${files.indexOf(file) + 1}`, title: `${file.path} (${file.kind})` },
      el("span", { class: `clip is-${file.kind}` }, baseName(file.path)),
      lineCounts([file]));
  const drawFile = (/** @type {Story.File} */ file, /** @type {number} */ index) => {
    const own = [file.old_path, file.path].flatMap((path) => edits.get(path ?? "") ?? []);
    return el("article", { "data-stop": index }, netPanel(file, own));
  };
  return withSidebar("Files", drawTree(tree, treeEntry), [
    el("p", { class: "muted small legend no-print" },
      "Each file's net change. The number beside an added line leads to the turn that wrote it."),
    lazyList(files, drawFile, (file) => 52 + (startsOpen(file) ? ROW_HEIGHT * rowCount([file]) : 0)),
  ]);
}
