// A session's figures, as the dashboard and the report both get them (stages/extract/src/audit/summary.rs).

type Verdict = "healthy" | "degrading" | "rotting" | "unknown";
type WindowSource = "flag" | "record" | "evidence" | "settings" | "model" | "assumed";

interface Tokens {
  responses: number;
  input_tokens: number;
  output_tokens: number;
  output_is_lower_bound: boolean;
  cache_read_tokens: number;
  cache_write_tokens: number;
  cache_hit_rate: number;
  /** Without the unpriced models; null if nothing has a price. */
  cost_usd: number | null;
  unpriced_models: string[];
}

interface Subagent {
  id: string | number;
  responses: number;
  peak_context: number;
  tokens: number;
}

interface SessionEntry extends Tokens {
  id: string;
  agent: string;
  path: string;
  project: string;
  title: string;
  started: string | null;
  ended: string | null;
  model: string;
  prompts: number;
  peak_context: number;
  window: number;
  window_source: WindowSource;
  peak_share: number;
  dumb_zone_share: number;
  verdict: Verdict;
  compactions: number;
  subagents: Subagent[];
}
