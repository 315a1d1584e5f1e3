//! The story file. Users keep these, so a change needs a new version and a way to read the old one.

use crate::checks::Purpose;
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stillroom_model::{Status, Time, Todo, Via};

pub const VERSION: u32 = 1;

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Story {
    pub version: u32,
    pub id: String,
    pub title: String,
    pub agent: String,
    /// The folder that relative paths start from.
    pub folder: Option<String>,
    pub started: Option<Time>,
    pub ended: Option<Time>,
    /// The sessions told here; more than one where `/clear` split the work.
    pub parts: Vec<Part>,
    /// For a person or an agent to fill in. It takes the place of `auto_summary`.
    pub summary: Option<String>,
    pub auto_summary: String,
    pub redacted: bool,
    pub outcome: Outcome,
    /// What the story may be missing.
    pub blind_spots: Vec<String>,
    pub turns: Vec<Turn>,
    /// The net change to each file.
    pub files: Vec<File>,
    pub report: Report,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub id: String,
    pub title: String,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    pub status: Ending,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Succeeded,
    Partial,
    Failed,
}

impl Ending {
    pub fn name(self) -> &'static str {
        ["succeeded", "partial", "failed"][self as usize]
    }
}

/// A prompt, and all that happened until the next. Every `step` counts through the whole story.
#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    pub prompt: String,
    /// Absent when the task came from a plan, a script or a bare slash command.
    pub via: Option<Via>,
    pub session: String,
    pub time: Option<Time>,
    /// Without pauses of more than ten minutes.
    pub seconds: u64,
    /// For a person or an agent to fill in. It takes the place of `auto_summary`.
    pub summary: Option<String>,
    pub auto_summary: String,
    /// The agent's last words in the turn, in Markdown.
    pub reply: String,
    /// What it said on the way.
    pub remarks: Vec<Remark>,
    pub edits: Vec<Change>,
    /// Edits that failed, were refused or have no recorded result. They are in no count.
    pub attempts: Vec<Attempt>,
    pub commands: Vec<Command>,
    /// Files, pages and searches that it consulted.
    pub sources: Vec<Source>,
    pub interrupted: bool,
    /// Set when the reply says that tests pass and the evidence does not.
    pub doubt: Option<String>,
    pub tokens: u64,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Remark {
    pub step: u32,
    pub text: String,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub step: u32,
    pub tool: String,
    pub subject: String,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Change {
    pub step: u32,
    pub path: String,
    pub in_project: bool,
    pub kind: ChangeKind,
    pub by: Author,
    pub added: u32,
    pub removed: u32,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    Agent,
    Subagent,
    /// Made by a command, and recovered from git.
    Shell,
}

#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Hunk {
    /// The first line on each side, counted from 1. Absent where the transcript does not say.
    pub old_start: Option<u32>,
    pub new_start: Option<u32>,
    /// Lines of a unified diff, each ending in a line feed. One that starts with a backslash is a note.
    pub lines: String,
    /// In a net diff, the position in `turns` behind each added line; null for one changed outside the agent's tools.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blame: Vec<Option<u32>>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Attempt {
    pub step: u32,
    pub path: String,
    pub status: Status,
    pub error: String,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    pub step: u32,
    pub command: String,
    pub time: Option<Time>,
    pub status: Status,
    pub exit_code: Option<i32>,
    /// Both ends of the output.
    pub output: String,
    pub purpose: Option<Purpose>,
    /// Known only from the tool's own summary or an unmasked exit status.
    pub passed: Option<bool>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub path: String,
    pub old_path: Option<String>,
    pub in_project: bool,
    pub kind: ChangeKind,
    pub via_shell: bool,
    pub added: u32,
    pub removed: u32,
    pub hunks: Vec<Hunk>,
    /// Why these hunks cannot be applied as a patch, if they cannot.
    pub inexact: Option<String>,
    /// The whole file afterwards, where it is known.
    pub content: Option<String>,
    /// `content` is the file as it is on disk now, which may have changed since.
    pub approximate: bool,
}

#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Report {
    pub models: Vec<String>,
    pub errors: Vec<Failure>,
    pub dependencies: Vec<String>,
    pub git: Git,
    /// The last plan and to-do list.
    pub plan: Option<String>,
    pub todos: Vec<Todo>,
    pub decisions: Vec<Decision>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Failure {
    /// A position in `turns`, as is `resolved_in`.
    pub turn: usize,
    pub command: String,
    pub message: String,
    /// The command was a build, test or lint.
    pub is_check: bool,
    pub resolved_in: Option<usize>,
    /// The files changed between the failure and the success.
    pub fixed_by: Vec<String>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Git {
    pub branch: Option<String>,
    pub commits: Vec<Commit>,
    /// A push succeeded after the last commit.
    pub pushed: bool,
    /// Project files changed after the last commit, or shown as modified by a later `git status`.
    pub uncommitted: Vec<String>,
    pub pull_requests: Vec<String>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Commit {
    /// Empty when git printed none.
    pub hash: String,
    pub subject: String,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    pub turn: usize,
    pub by_user: bool,
    pub text: String,
}

/// The given summary, unless it is blank.
fn written(summary: &Option<String>) -> Option<&str> {
    summary.as_deref().filter(|text| !text.trim().is_empty())
}

impl Turn {
    pub fn best_summary(&self) -> &str {
        written(&self.summary).unwrap_or(&self.auto_summary)
    }
}

impl Story {
    pub fn parse(text: &str) -> Result<Self> {
        let version = serde_json::from_str::<serde_json::Value>(text)?["version"].as_u64();
        ensure!(version.is_some(), "it has no `version`, so it is not a story file");
        ensure!(
            version == Some(VERSION.into()),
            "it is in story format {}; this distill reads format {VERSION}",
            version.unwrap_or(0)
        );
        let story: Self = serde_json::from_str(text)?;
        let blamed = story
            .files
            .iter()
            .flat_map(|file| &file.hunks)
            .flat_map(|hunk| &hunk.blame)
            .flatten()
            .map(|&turn| turn as usize);
        let failed = story.report.errors.iter().flat_map(|error| error.resolved_in.into_iter().chain([error.turn]));
        let last = blamed.chain(failed).chain(story.report.decisions.iter().map(|decision| decision.turn)).max();
        ensure!(
            last.is_none_or(|turn| turn < story.turns.len()),
            "it refers to turns[{}], which it does not have",
            last.unwrap_or(0)
        );
        Ok(story)
    }

    pub fn best_summary(&self) -> &str {
        written(&self.summary).unwrap_or(&self.auto_summary)
    }

    /// The fields that `validate --strict` wants filled in.
    pub fn missing_summaries(&self) -> Vec<String> {
        let turns = self.turns.iter().enumerate().filter(|(_, turn)| written(&turn.summary).is_none());
        written(&self.summary)
            .is_none()
            .then(|| "summary".into())
            .into_iter()
            .chain(turns.map(|(index, _)| format!("turns[{index}].summary")))
            .collect()
    }

    pub fn project_files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| file.in_project)
    }

    /// Lines added and removed in the project.
    pub fn lines(&self) -> (u32, u32) {
        self.project_files().fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed))
    }

    pub fn tokens(&self) -> u64 {
        self.turns.iter().fold(0, |sum, turn| sum.saturating_add(turn.tokens))
    }

    pub fn cost_usd(&self) -> Option<f64> {
        self.turns.iter().filter_map(|turn| turn.cost_usd).reduce(|a, b| a + b).map(|cost| (cost * 1e4).round() / 1e4)
    }

    pub fn commands(&self) -> impl DoubleEndedIterator<Item = &Command> {
        self.turns.iter().flat_map(|turn| &turn.commands)
    }
}
