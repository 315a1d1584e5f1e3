// The story file (stages/extract/src/story/format.rs), and what the page adds to it (src/story/page.rs).

declare namespace Story {
  type Status = "ok" | "failed" | "rejected" | "unknown";
  type ChangeKind = "added" | "modified" | "deleted" | "renamed";
  type Purpose = "build" | "test" | "lint" | "format" | "typecheck";
  type Via = "typed" | "queued" | "rejection" | "approval" | "answer" | "arguments";

  interface Summarised {
    summary: string | null;
    auto_summary: string;
  }

  interface Data extends Summarised {
    id: string;
    title: string;
    agent: string;
    folder: string | null;
    started: string | null;
    ended: string | null;
    parts: { id: string; title: string }[];
    redacted: boolean;
    outcome: { status: "succeeded" | "partial" | "failed"; reason: string };
    blind_spots: string[];
    turns: Turn[];
    files: File[];
    report: Report;
    /** Files whose net diff is that of one edit: its turn, and its position there. */
    same_as: Record<string, [number, number]>;
    in_library: boolean;
  }

  interface Turn extends Summarised {
    prompt: string;
    via: Via | null;
    session: string;
    time: string | null;
    seconds: number;
    reply: string;
    remarks: { step: number; text: string }[];
    edits: Edit[];
    attempts: Attempt[];
    commands: Command[];
    sources: { step: number; tool: string; subject: string }[];
    interrupted: boolean;
    doubt: string | null;
    tokens: number;
    cost_usd: number | null;
  }

  /** What an edit and a file's net change have in common. */
  interface Change {
    path: string;
    in_project: boolean;
    kind: ChangeKind;
    added: number;
    removed: number;
    hunks: Hunk[];
  }

  interface Edit extends Change {
    step: number;
    by: "agent" | "subagent" | "shell";
  }

  interface File extends Change {
    old_path: string | null;
    via_shell: boolean;
    inexact: string | null;
    content: string | null;
    approximate: boolean;
  }

  interface Hunk {
    old_start: number | null;
    new_start: number | null;
    lines: string;
    /** The turn behind each added line. */
    blame?: (number | null)[];
  }

  interface Attempt {
    path: string;
    status: Status;
    error: string;
  }

  interface Command {
    command: string;
    status: Status;
    exit_code: number | null;
    output: string;
    purpose: Purpose | null;
    passed: boolean | null;
  }

  interface Failure {
    turn: number;
    command: string;
    message: string;
    is_check: boolean;
    resolved_in: number | null;
    fixed_by: string[];
  }

  interface Report {
    models: string[];
    errors: Failure[];
    dependencies: string[];
    git: {
      branch: string | null;
      commits: { hash: string; subject: string }[];
      pushed: boolean;
      uncommitted: string[];
      pull_requests: string[];
    };
    plan: string | null;
    todos: { text: string; done: boolean }[];
    decisions: { turn: number; by_user: boolean; text: string }[];
  }
}

interface Window {
  /** Set by the library's own script (src/story/library.rs). */
  storyLibrary?: { id: string; file: string; title: string; date: string | null }[];
}
