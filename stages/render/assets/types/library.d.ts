// The index of a library of stories (src/story/library.rs).

interface LibraryData {
  stories: LibraryEntry[];
  /** The library's folder, unless it is the default one. */
  library: string | null;
}

interface LibraryEntry {
  id: string;
  parts: string[];
  file: string;
  date: string | null;
  title: string;
  outcome: "succeeded" | "partial" | "failed";
  summary: string;
  turns: number;
  files: number;
  added: number;
  removed: number;
  tokens: number;
  cost_usd: number | null;
}
