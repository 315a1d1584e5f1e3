import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import js from "@eslint/js";
import globals from "globals";

const ASSETS = "stages/render/assets";
const scriptsIn = (folder) => readdirSync(join(import.meta.dirname, ASSETS, folder)).map((file) => `${folder}/${file}`);
const read = (script) => readFileSync(join(import.meta.dirname, ASSETS, script), "utf8");

/** The scripts of each page, which stages/render/src/page.rs joins into one scope. */
const PAGES = [
  ["base.js", "charts.js", "dashboard.js"],
  ["base.js", "charts.js", ...scriptsIn("report")],
  ["base.js", ...scriptsIn("story")],
  ["base.js", "library.js"],
];

/** @param {string} script Gives its top-level names, each with whether other scripts may assign to it. */
function declarations(script) {
  const matches = read(script).matchAll(/^(?:async )?(function\*?|class|const|let) ([\w$]+)/gm);
  return [...matches].map(([, keyword, name]) => [name, keyword === "let" ? "writable" : "readonly"]);
}

/** @param {string} script It sees what all its pages declare, and what any of them mentions counts as used. */
function sharedScope(script) {
  const pages = PAGES.filter((page) => page.includes(script));
  const neighbours = [...new Set(pages.flat())].filter((other) => other !== script);
  const visible = neighbours.filter((other) => pages.every((page) => page.includes(other)));
  const mentioned = new Set(neighbours.flatMap((other) => read(other).match(/[\w$]+/g)));
  const exported = declarations(script).map(([name]) => name).filter((name) => mentioned.has(name));
  return {
    files: [`${ASSETS}/${script}`],
    languageOptions: { sourceType: "script", globals: Object.fromEntries(visible.flatMap(declarations)) },
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: `^(${exported.join("|").replaceAll("$", "\\$")})$` }] },
  };
}

export default [
  { ignores: ["target"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error", "no-eval": "error" } },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
  // Tests hand functions to the browser.
  { files: [`${ASSETS}/**/*.js`, "tests/pages/*.mjs"], languageOptions: { globals: globals.browser } },
  {
    files: [`${ASSETS}/**/*.js`],
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Transcript text must stay text: build nodes with el().",
        })),
      ],
    },
  },
  ...[...new Set(PAGES.flat())].map(sharedScope),
];
