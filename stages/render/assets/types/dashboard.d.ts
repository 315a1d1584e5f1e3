// What `distill audit --json` prints.

interface Audit {
  dumb_zone: number;
  totals: Tokens & Record<Verdict | "sessions" | "prompts" | "compactions", number>;
  trends: Record<"weeks" | "projects" | "models", Trend[]>;
  findings: Finding[];
  sessions: SessionEntry[];
  skipped: { files: number; lines: number };
  /** Only in a recorded audit. */
  changes?: string;
}

interface Trend {
  /** A project, a model, or the Monday of a week in UTC. */
  name: string;
  sessions: number;
  healthy: number;
  degrading: number;
  rotting: number;
  median_peak_share: number;
  compactions: number;
  tokens: number;
  /** Zero when nothing has a price. */
  cost_usd: number;
}

interface Finding {
  kind: string;
  title: string;
  wasted_tokens: number;
  sessions: number;
  evidence: string[];
  action: string;
}
