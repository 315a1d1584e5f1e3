// Text as styled nodes: colours for code, and a safe subset of Markdown.

/** @typedef {{ kind: string, text: string }} Token A token of plain text has no kind. */

// Code

const SLASH_COMMENT = /\/\/.*|\/\*[^]*?(?:\*\/|$)/;
const HASH_COMMENT = /(?<!\S)#.*/;
const QUOTED = /"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'/;
const LONG_QUOTED = /"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/;
const NUMBER = /\b(?:\d[\w.]*|true|false|null|nil|None|True|False|undefined)\b/;
const CODE_RULES = { number: NUMBER, name: /\b[A-Za-z_]\w*(?=!?\()/, type: /\b[A-Z]\w*[a-z]\w*/ };
const COMMON_KEYWORDS = "if else for while return break continue";

/** @param {string} words Besides the common ones. */
function keywords(words) {
  return new RegExp(`(?<![\\w.$-])(?:${`${COMMON_KEYWORDS} ${words}`.trim().split(/\s+/).join("|")})\\b`);
}

/**
 * @param {string} names File extensions, and the names that fences use.
 * @param {Record<string, RegExp>} rules By kind of token. Where two match, the first wins.
 */
function language(names, rules) {
  const groups = Object.values(rules).map(({ source }) => `(${source})`);
  return { names: names.split(" "), kinds: Object.keys(rules), pattern: new RegExp(groups.join("|"), "g") };
}

const LANGUAGES = [
  language("js jsx mjs cjs ts tsx mts cts javascript typescript", {
    comment: SLASH_COMMENT,
    string: new RegExp(`${QUOTED.source}|\`(?:\\\\.|[^\`\\\\])*\``),
    keyword: keywords(`as async await case catch class const default delete do enum export extends finally from function
      implements import in instanceof interface let new of private public readonly static super switch this throw try
      type typeof var void yield`),
    ...CODE_RULES,
  }),
  language("rs rust", {
    comment: SLASH_COMMENT,
    string: /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'/,
    keyword: keywords(`as async await const crate dyn enum fn impl in let loop match mod move mut pub ref self static
      struct super trait type unsafe use where`),
    ...CODE_RULES,
  }),
  language("go", {
    comment: SLASH_COMMENT,
    string: new RegExp(`${QUOTED.source}|\`[^\`]*\``),
    keyword: keywords(`case chan const default defer func go import interface map package range select struct switch
      type var`),
    ...CODE_RULES,
  }),
  language("c h cc cpp hpp cs csharp java kt kts scala swift dart php zig proto", {
    comment: SLASH_COMMENT,
    string: LONG_QUOTED,
    keyword: keywords(`abstract async auto await bool case catch char class const default define do double enum extends
      final finally float fn foreach fun func function guard implements import in include int interface internal let
      long namespace new override package private protected public readonly sealed static string struct switch template
      this throw try typedef unsigned use using val var virtual void when`),
    ...CODE_RULES,
  }),
  language("py pyi python rb ruby ex exs elixir", {
    comment: HASH_COMMENT,
    string: LONG_QUOTED,
    keyword: keywords(`alias and as assert async await begin case class def defmodule defp del do elif elsif end except
      finally fn from import in is lambda module not or pass raise require rescue self try unless when with yield`),
    ...CODE_RULES,
  }),
  language("sh bash zsh shell ps1 makefile dockerfile", {
    comment: HASH_COMMENT,
    string: QUOTED,
    keyword: keywords("case do done elif esac exit export fi function in local set then CMD COPY ENV FROM RUN WORKDIR"),
    type: /\$\{?\w+\}?/,
  }),
  language("sql", {
    comment: /--.*/,
    string: QUOTED,
    keyword: keywords(`add alter and as by create delete drop from group index insert into join key limit not on or
      order primary select set table update values where`.replace(/\w+/g, (word) => `${word} ${word.toUpperCase()}`)),
    number: NUMBER,
  }),
  language("json jsonc jsonl ipynb", { name: /"(?:\\.|[^"\\\n])*"(?=\s*:)/, string: QUOTED, number: NUMBER }),
  language("yml yaml toml ini env", {
    comment: HASH_COMMENT,
    string: QUOTED,
    name: /(?<![\w.-])[\w.-]+(?=:\s| ?=)/,
    keyword: /(?<!.)\[.*\]/,
    number: NUMBER,
  }),
  language("css scss less", {
    comment: /\/\*[^]*?(?:\*\/|$)/,
    string: QUOTED,
    keyword: /@[\w-]+/,
    name: /(?<![\w-])[\w-]+(?=: )/,
    number: /#[\da-fA-F]{3,8}\b|\b\d[\w.%]*/,
  }),
  language("html htm xml svg vue svelte astro hbs heex csproj", {
    comment: /<!-{2}[^]*?(?:-->|$)/,
    string: /(?<==)(?:"[^"\n]*"|'[^'\n]*')/,
    keyword: /(?<=<\/?)[\w:.-]+/,
    name: /(?<![\w:-])[\w:-]+(?==)/,
  }),
  language("md mdx markdown", { name: /(?<!.)#+ .*/, string: /`[^`\n]+`/, type: /\*\*[^*\n]+\*\*/ }),
];

/**
 * @param {string[]} lines Read together, since comments and strings span lines.
 * @param {string} name A path, or the name of a language.
 * @returns {Token[][]} The tokens of each line.
 */
function tokenize(lines, name) {
  const ending = baseName(name).replace(/.*\./, "").toLowerCase();
  const found = LANGUAGES.find(({ names }) => names.includes(ending));
  if (!found) return lines.map((text) => [{ kind: "", text }]);
  const source = lines.join("\n");
  /** @type {Token[][]} */
  const tokens = [[]];
  let done = 0;
  const take = (/** @type {string} */ kind, /** @type {number} */ end) => {
    source.slice(done, end).split("\n").forEach((text, index) => {
      if (index > 0) tokens.push([]);
      if (text) tokens[tokens.length - 1].push({ kind, text });
    });
    done = end;
  };
  for (const match of source.matchAll(found.pattern)) {
    take("", match.index);
    take(found.kinds[match.slice(1).findIndex(Boolean)], match.index + match[0].length);
  }
  take("", source.length);
  return tokens;
}

/** A minified line would take hundreds of elements to colour. */
const MOST_TOKENS = 80;

/**
 * @param {Token[]} tokens One line.
 * @param {number} [from] The stretch to draw, in characters.
 * @param {number} [to]
 * @returns {Content[]}
 */
function colour(tokens, from = 0, to = Infinity) {
  let end = 0;
  return tokens.map(({ kind, text }) => {
    const start = end;
    end += text.length;
    const part = text.slice(Math.max(0, from - start), Math.max(0, to - start));
    return part && kind && tokens.length <= MOST_TOKENS ? el("span", { class: `syntax-${kind}` }, part) : part;
  });
}

// Markdown

const INLINE_MARK = /`([^`\n]+)`|\*\*(.{1,500}?)\*\*|\[([^[\]\n]+)\]\(([^()\s]+)\)|(?<![\w*])\*(\w[^*\n]*)\*(?!\w)/g;
const LIST_MARK = /^(\s*)(?:[-*+]|(\d+)[.)]) +/;
const FENCE = /^\s*(`{3,}|~{3,})\s*([^`\s]*)[^`]*$/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;
const DEEPEST_NESTING = 8;

/**
 * @param {string} url It is a link only if it leads to the web.
 * @param {Child} label
 */
function webLink(url, label = url) {
  return /^https?:\/\//.test(url) ? el("a", { href: url, rel: "noreferrer" }, label) : el("span", {}, label);
}

/**
 * @param {string} text
 * @returns {Content[]}
 */
function inlineMarkdown(text) {
  /** @type {Content[]} */
  const nodes = [];
  let done = 0;
  for (const match of text.matchAll(INLINE_MARK)) {
    const [whole, code, bold, label, url, emphasis] = match;
    nodes.push(text.slice(done, match.index));
    if (code) nodes.push(el("code", {}, code));
    else if (bold) nodes.push(el("strong", {}, inlineMarkdown(bold)));
    else nodes.push(label ? webLink(url, inlineMarkdown(label)) : el("em", {}, emphasis));
    done = match.index + whole.length;
  }
  return [...nodes, text.slice(done)];
}

/**
 * Removes lines from the front for as long as they pass a test.
 * @param {string[]} lines
 * @param {(line: string, index: number) => boolean} test
 */
function takeLines(lines, test) {
  const end = lines.findIndex((line, index) => !test(line, index));
  return lines.splice(0, end < 0 ? lines.length : end);
}

/** @param {string[]} lines */
function takeFence(lines) {
  const [, fence, name] = lines.shift()?.match(FENCE) ?? [];
  const code = takeLines(lines, (line) => !line.trim().startsWith(fence));
  lines.shift();
  return el("pre", {}, tokenize(code, name).map((tokens) => [...colour(tokens), "\n"]));
}

/** @param {string[]} lines */
function takeTable(lines) {
  const [head, , ...body] = takeLines(lines, (line) => line.includes("|"));
  const row = (/** @type {"th" | "td"} */ tag, /** @type {string} */ line) => {
    const cells = line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/);
    return el("tr", {}, cells.map((cell) => el(tag, {}, inlineMarkdown(cell.trim().replaceAll("\\|", "|")))));
  };
  return el("div", { class: "table-scroll" },
    el("table", { class: "table" },
      el("thead", {}, row("th", head)),
      el("tbody", {}, body.map((line) => row("td", line)))));
}

/**
 * @param {string[]} lines
 * @param {number} depth
 */
function takeList(lines, depth) {
  const [, indent, start] = lines[0].match(LIST_MARK) ?? [];
  const isSibling = (/** @type {RegExpMatchArray | null} */ mark) => mark?.[1] === indent && !mark[2] === !start;
  const list = el(start ? "ol" : "ul", { start });
  while (lines.length > 0 && isSibling(lines[0].match(LIST_MARK))) {
    const item = takeLines(lines, (line, index) => index === 0 || !line.trim() || line.startsWith(`${indent} `));
    item[0] = item[0].replace(LIST_MARK, "");
    list.append(el("li", {}, takeBlocks(item, depth + 1)));
  }
  return list;
}

/**
 * @param {string[]} lines
 * @param {number} depth
 * @returns {HTMLElement}
 */
function takeBlock(lines, depth) {
  const startsTable = (/** @type {number} */ at) => lines[at].includes("|") && TABLE_RULE.test(lines[at + 1] ?? "");
  if (FENCE.test(lines[0])) return takeFence(lines);
  if (startsTable(0)) return takeTable(lines);
  if (LIST_MARK.test(lines[0]) && depth < DEEPEST_NESTING) return takeList(lines, depth);
  if (/^#+ /.test(lines[0])) return el("h4", {}, inlineMarkdown(lines.splice(0, 1)[0].replace(/^#+ /, "")));
  if (lines[0].startsWith(">")) {
    const quoted = takeLines(lines, (line) => line.startsWith(">")).map((line) => line.replace(/^> ?/, ""));
    return el("blockquote", {}, el("p", {}, inlineMarkdown(quoted.join("\n"))));
  }
  const continues = (/** @type {string} */ line, /** @type {number} */ at) =>
    at === 0 || !(/^(\s*$|#+ |>)/.test(line) || FENCE.test(line) || LIST_MARK.test(line) || startsTable(at));
  const text = takeLines(lines, continues).join("\n").trim();
  return /^(-{3,}|\*{3,})$/.test(text) ? el("hr") : el("p", {}, inlineMarkdown(text));
}

/**
 * @param {string[]} lines
 * @param {number} depth
 */
function takeBlocks(lines, depth) {
  const blocks = [];
  while (lines.length > 0) {
    if (lines[0].trim()) blocks.push(takeBlock(lines, depth));
    else lines.shift();
  }
  return blocks;
}

/** @param {string} text */
function markdown(text) {
  return el("div", { class: "markdown" }, takeBlocks(text.split(/\r?\n/), 0));
}
