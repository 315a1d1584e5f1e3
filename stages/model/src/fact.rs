use crate::{Id, Time};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// One clause that may state a rule, or one thing that the agent was seen to do.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Statement {
    pub text: Arc<str>,
    pub pattern: Pattern,
    /// How likely this is a standing rule, from 0 to 1.
    pub score: f32,
    /// The known topic, tool or command that it is about. Without one it is grouped by its words.
    pub subject: Option<Arc<Subject>>,
    /// It only adds weight to a rule that other statements make.
    pub supporting: bool,
    /// Its similarity to the statement that leads its group, from 0 to 1.
    pub likeness: f32,
    /// Its place among all statements, oldest first.
    pub order: u32,
    pub speaker: Arc<Speaker>,
    /// The prompt that it came from.
    pub prompt: Id,
    pub time: Option<Time>,
}

/// The session and project in which something was said.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(default)]
pub struct Speaker {
    pub session: String,
    pub project: String,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Subject {
    /// A lasting name, such as `topic:add-tests` or `use:pnpm`.
    pub key: String,
    pub section: Section,
    /// The keys of subjects that cannot hold together with this one.
    pub rivals: Vec<String>,
    /// The keys of subjects that make this one redundant.
    pub part_of: Vec<String>,
    /// Often a plain one-off request, so it takes more sessions to show a habit.
    pub routine: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    ExplicitInstruction,
    #[default]
    Convention,
    Correction,
    StackMention,
    Command,
}

impl Pattern {
    /// Whether it comes from what the person said, not from what the agent did.
    pub fn is_rule(self) -> bool {
        !matches!(self, Self::StackMention | Self::Command)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    Stack,
    Commands,
    Workflow,
    #[default]
    Preferences,
    Context,
}

impl Section {
    pub const ALL: [Self; 5] = [Self::Stack, Self::Commands, Self::Workflow, Self::Preferences, Self::Context];

    pub fn title(self) -> &'static str {
        ["Stack", "Commands", "Workflow", "Preferences", "Context"][self as usize]
    }
}

/// Statements that say the same thing, the most telling first.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Group {
    pub text: Arc<str>,
    /// The text of a group that says the opposite.
    pub opposes: Option<Arc<str>>,
    pub statements: Vec<Statement>,
}

/// Knowledge of language and tools, which ranking and merging ask for without holding it.
pub trait Wording: Send + Sync {
    /// One line for the statements, the most telling of which comes first, or `None` if none would stand alone.
    /// A `general` line names nothing of any one project.
    fn line(&self, statements: &[&Statement], general: bool) -> Option<String>;

    /// The ids of the known subjects that a written line covers.
    fn subjects(&self, text: &str) -> Vec<Id>;

    /// The tools that a line asks for.
    fn tools(&self, text: &str) -> Vec<String>;
}

/// The sessions that were read, each with the time of its last statement.
pub type Census = Vec<(Arc<Speaker>, Option<Time>)>;

/// A candidate line of the instruction file.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fact {
    pub id: Id,
    pub text: String,
    pub pattern: Pattern,
    pub section: Section,
    pub session_count: usize,
    pub total_sessions: usize,
    pub last_seen: Option<Time>,
    pub confidence: f64,
    /// It clears the bar for being written.
    pub accepted: bool,
    /// It was handed over as a note, so no limit on the number of rules applies.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dictated: bool,
    /// A later statement said the opposite.
    pub reversed: bool,
    /// The ids of rules that cannot hold together with this one.
    pub rivals: Vec<Id>,
    /// The project whose file it is for.
    pub project: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Evidence {
    pub quote: String,
    pub session: String,
    pub timestamp: Option<Time>,
}

/// One bullet of the block in an instruction file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    pub id: Id,
    pub section: Section,
    /// Markdown, without the bullet and the count.
    pub text: String,
    /// Sessions that showed it, and sessions read.
    pub seen: Option<(usize, usize)>,
}

/// Lines on their way into one file, beside whatever else a later stage needs to write it.
pub struct Draft<File> {
    /// Already in the file. No budget removes these.
    pub kept: Vec<Line>,
    /// New, best first.
    pub added: Vec<Line>,
    /// The most tokens that all the lines may take.
    pub budget: usize,
    pub file: File,
}

impl Line {
    /// The line as it is written.
    pub fn bullet(&self) -> String {
        match self.seen {
            Some((count, total)) => format!("- {} (seen in {count}/{total} sessions)", self.text),
            None => format!("- {}", self.text),
        }
    }
}

impl Fact {
    /// A written line for which no transcript gives evidence any more.
    pub fn remembered(Line { id, section, text, seen }: Line) -> Self {
        let pattern = match section {
            Section::Commands => Pattern::Command,
            Section::Stack if !text.ends_with('.') => Pattern::StackMention,
            _ => Pattern::Convention,
        };
        let (session_count, total_sessions) = seen.unwrap_or_default();
        Self {
            id,
            section,
            text,
            pattern,
            session_count,
            total_sessions,
            confidence: 1.0,
            accepted: true,
            ..Self::default()
        }
    }
}
