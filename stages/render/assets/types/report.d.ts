// What `distill report` embeds in its page (stages/extract/src/report).

type Category =
  | "system_and_tools"
  | "listings"
  | "instructions"
  | "opened_files"
  | "prompts"
  | "tool_results"
  | "assistant_text"
  | "thinking"
  | "unattributed";

interface SessionReport extends SessionEntry {
  dumb_zone: number;
  budget: Record<Category, number>;
  inferred: Category[];
  thinking_unknown: boolean;
  cause: string;
  biggest: Biggest[];
  artifacts: Artifact[];
  losses: Loss[];
  timeline: Moment[];
  history: HistoryItem[];
  redacted: boolean;
}

/** The context as one response saw it. */
interface Moment {
  time: string | null;
  context: number;
  /** Tokens by category, in the order of `Category`. */
  parts: number[];
  /** How many items of the history came before it. */
  item: number;
  compacted: boolean;
}

interface HistoryItem {
  kind: string;
  category: Category;
  label: string;
  text: string;
  size: number;
  tokens: number;
  time: string | null;
  failed?: true;
  from_disk?: true;
}

interface Biggest {
  kind: string;
  tokens: number;
  preview: string;
  item: number;
}

interface Artifact {
  name: string;
  category: Category;
  loads: number;
  tokens: number;
  advice: string | null;
}

interface Loss {
  item: number;
  automatic: boolean;
  before: number;
  after: number;
  read_again: [path: string, tokens: number][];
  said_again: string[];
}

/** Everything that depends on the window, which the reader can override. */
interface Assessment {
  window: number;
  /** Where the window's size came from, in words. */
  source: string;
  /** The context at which the dumb zone starts. */
  threshold: number;
  peakShare: number;
  dumbZoneShare: number;
  verdict: Verdict;
  /** The position in the timeline of each response that entered the dumb zone. */
  crossings: number[];
}
