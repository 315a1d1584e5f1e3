//! What the rule finder keeps of one session.

use super::catalogue::{Catalogue, TopicFile};
use super::clauses;
use super::judge::{About, Judgement};
use crate::checks::{self, Check};
use crate::shell;
use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};
use stillroom_model::text::file_name;
use stillroom_model::{Action, Body, Event, Id, Needs, Status, Time, Via};
use stillroom_read::Extractor;
use stillroom_redact::Redacted;

/// A clause on no known topic is kept only from this score up.
const WORTH_KEEPING: f32 = 0.3;

/// Reads prompts for rules, and tool calls for the stack and the commands that work.
#[derive(Default)]
pub struct RuleFinder {
    /// Compiled on first use, so that a run with nothing to read starts at once.
    catalogue: OnceLock<Catalogue>,
    ignored: Vec<String>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Rows {
    pub(super) prompts: Vec<Prompt>,
    /// The first sign of each tool in use.
    pub(super) tools: Vec<Sighting>,
    pub(super) runs: Vec<Run>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Prompt {
    pub id: Id,
    pub time: Option<Time>,
    /// A hash of the text, to recognise it in a log that has no ids.
    pub text: Id,
    /// It came right after the person stopped or refused the agent.
    pub corrects: bool,
    pub clauses: Box<[Said]>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Said {
    pub text: Arc<str>,
    pub quoted: bool,
    pub judgement: Judgement,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Sighting {
    pub id: Id,
    pub time: Option<Time>,
    pub tool: u16,
    pub sign: Arc<str>,
}

/// A check that passed in a session.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Run {
    pub id: Id,
    pub time: Option<Time>,
    pub check: Check,
    /// The command that failed just before this one did the same job.
    pub replaced: Option<String>,
}

#[derive(Default)]
pub struct State {
    rows: Rows,
    interrupted: bool,
    running: HashMap<Id, (Id, Vec<Check>, Vec<Sighting>)>,
    known_runs: HashMap<Id, usize>,
    /// The last check that failed, while no edit could have fixed it.
    failed: Option<Check>,
}

impl RuleFinder {
    /// `ignored` holds phrases whose clauses are never rules.
    pub fn new(topics: &TopicFile, ignored: &[String]) -> Result<Self> {
        let is_extended = !topics.topic.is_empty() || !topics.words.is_empty();
        let catalogue = if is_extended { Catalogue::new(topics)?.into() } else { OnceLock::new() };
        Ok(Self { catalogue, ignored: ignored.iter().map(|phrase| phrase.to_lowercase()).collect() })
    }

    pub(super) fn catalogue(&self) -> &Catalogue {
        self.catalogue.get_or_init(|| {
            Catalogue::new(&TopicFile::default()).expect("every test of rules loads the built-in catalogue")
        })
    }

    /// Compiles the catalogue now, for a caller with a core to spare.
    pub fn prepare(&self) {
        self.catalogue();
    }

    /// The clauses of one prompt that plainly set a lasting rule.
    pub fn standing_rules(&self, prompt: &str) -> Vec<Arc<str>> {
        let is_habit = |about: &About| {
            matches!(about, About::Topic(_) | About::Use(_) | About::Avoid(_))
                && !self.catalogue().subject(*about).routine
        };
        let is_rule = |Said { quoted, judgement, .. }: &Said| {
            !quoted
                && if judgement.lasting {
                    judgement.score >= 0.6
                } else {
                    judgement.score >= 0.9 && judgement.about.iter().any(is_habit)
                }
        };
        self.clauses(prompt)
            .into_iter()
            .filter(|said| is_rule(said) && super::own_words::as_instruction(&said.text).is_some())
            .map(|said| said.text)
            .collect()
    }

    fn clauses(&self, prompt: &str) -> Vec<Said> {
        let catalogue = self.catalogue();
        // Copilot's buttons, such as "Try again", are saved as messages to `@agent` in the editor's language.
        let is_button = prompt.starts_with("@agent ") && prompt.len() < 100;
        let is_brief_from_program = || prompt.starts_with("You are ") || catalogue.handoffs.is_match(prompt);
        if is_button || catalogue.canned.is_match(prompt) || prompt.len() > 300 && is_brief_from_program() {
            return Vec::new();
        }
        let is_ignored = |text: &str| {
            !self.ignored.is_empty() && self.ignored.iter().any(|phrase| text.to_lowercase().contains(phrase))
        };
        let clauses = clauses::cut(prompt);
        // People state rules in short prompts; long ones specify a task.
        let setting = 2.2 - 2.0 * (clauses.len().min(12) as f32).ln();
        let judge = |clause: clauses::Clause| {
            let judgement = catalogue.judge(&clause.text, setting);
            let is_worth_keeping = !judgement.about.is_empty() || judgement.score >= WORTH_KEEPING;
            (is_worth_keeping && !is_ignored(&clause.text)).then(|| Said {
                text: clause.text.into(),
                quoted: clause.quoted,
                judgement,
            })
        };
        // Past this many it is a paste, however it is laid out.
        clauses.into_iter().take(200).filter_map(judge).collect()
    }
}

impl Extractor for RuleFinder {
    const NAME: &'static str = "rules";
    type State = State;
    type Rows = Rows;

    fn needs(&self) -> Needs {
        Needs { commands: true, ..Needs::PROMPTS }
    }

    fn add(&self, state: &mut State, event: Redacted<Event>) {
        let Event { id, time, body, .. } = event.into_inner();
        let sighting = |tool: &u16, sign: &str| {
            state.rows.tools.iter().all(|seen| seen.tool != *tool).then(|| Sighting {
                id,
                time,
                tool: *tool,
                sign: sign.into(),
            })
        };
        match body {
            Body::Interrupt => state.interrupted = true,
            Body::Prompt { text, via } => {
                let corrects = std::mem::take(&mut state.interrupted) || via == Via::Rejection;
                state.rows.prompts.push(Prompt {
                    id,
                    time,
                    text: Id::of(&text),
                    corrects,
                    clauses: self.clauses(&text).into_boxed_slice(),
                });
            }
            Body::Call(call) => match call.action {
                Action::Edit { edits } => {
                    state.failed = None;
                    let by_file = &self.catalogue().by_file;
                    let names = edits.iter().filter(|edit| !is_scratch(&edit.path)).map(|edit| file_name(&edit.path));
                    let tool = |name: &str| by_file.get(name).or_else(|| by_file.get(&name[name.rfind('.')?..]));
                    let seen: Vec<_> = names.filter_map(|name| sighting(tool(name)?, name)).collect();
                    state.rows.tools.extend(seen);
                }
                Action::Shell { command } => {
                    let steps = shell::steps(&command);
                    let programs = steps.iter().flat_map(|step| [step.program(), checks::invocation(step).0]);
                    let seen: Vec<_> =
                        programs.filter_map(|name| sighting(self.catalogue().by_program.get(name)?, name)).collect();
                    let mut found = checks::checks(&steps);
                    found.retain(|check| is_worth_learning(check) && !state.ran_again(check, time));
                    if found.is_empty() {
                        state.rows.tools.extend(seen);
                    } else {
                        state.running.insert(call.call, (id, found, seen));
                    }
                }
                _ => {}
            },
            Body::Result(outcome) => {
                let Some((id, found, seen)) = state.running.get(&outcome.call).cloned() else { return };
                let is_missing = outcome.exit_code == Some(127)
                    || outcome.output.len() < 400 && outcome.output.contains("command not found");
                if outcome.status != Status::Unknown {
                    state.running.remove(&outcome.call);
                }
                if outcome.status != Status::Rejected && !is_missing {
                    state.rows.tools.extend(seen);
                }
                for check in found {
                    match check.passed(&outcome).or(is_missing.then_some(false)) {
                        Some(true) => state.record(Run { id, time, replaced: None, check }),
                        Some(false) => state.failed = Some(check),
                        None => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn awaits(&self, state: &State, call: Id) -> bool {
        state.running.contains_key(&call)
    }

    fn finish(&self, mut state: State) -> Rows {
        // Some agents record no results; there a command that was run is the only evidence.
        let mut unanswered: Vec<Sighting> = state.running.into_values().flat_map(|running| running.2).collect();
        unanswered.sort_by_key(|sighting| (sighting.time, sighting.id, sighting.tool));
        state.rows.tools.extend(unanswered);
        state.rows.prompts.shrink_to_fit();
        state.rows
    }
}

fn key_of(check: &Check, replaced: &str) -> Id {
    Id::of(&check.command).and(check.folder.as_deref().unwrap_or_default()).and(replaced)
}

impl State {
    /// Notes another run of a check that has passed, whose result would teach nothing, and says whether this is one.
    fn ran_again(&mut self, check: &Check, time: Option<Time>) -> bool {
        let known = self.known_runs.get(&key_of(check, "")).filter(|_| self.failed.is_none());
        known.map(|&known| self.rows.runs[known].time = time).is_some()
    }

    fn record(&mut self, mut run: Run) {
        let launcher = |command: &str| {
            command.split(' ').take_while(|word| !word.contains(['/', '.', '-'])).take(3).collect::<String>()
        };
        let failed = self.failed.take_if(|failed| failed.purpose == run.check.purpose);
        let is_other_way = |failed: &Check| {
            !run.check.command.starts_with(&failed.command) && launcher(&failed.command) != launcher(&run.check.command)
        };
        run.replaced = failed.filter(is_other_way).map(|failed| failed.command);
        let key = key_of(&run.check, run.replaced.as_deref().unwrap_or_default());
        match *self.known_runs.entry(key).or_insert(self.rows.runs.len()) {
            known if known < self.rows.runs.len() => self.rows.runs[known].time = run.time,
            _ => self.rows.runs.push(run),
        }
    }
}

/// A check with a filter or a quoted argument is never written down, so its result need not be read.
fn is_worth_learning(check: &Check) -> bool {
    !check.command.contains(['"', '\'', '$'])
        && !check.command.split(' ').any(|word| matches!(word, "-run" | "-k" | "-t" | "--grep"))
}

fn is_scratch(path: &str) -> bool {
    let path = path.replace('\\', "/");
    let is_loose = ["/tmp/", "/private/tmp/"]
        .iter()
        .any(|folder| path.strip_prefix(folder).is_some_and(|rest| !rest.contains('/') || rest.starts_with("claude")));
    is_loose
        || path.contains("/.claude/") && !path.contains("/.claude/worktrees/")
        || path.contains("/AppData/Local/Temp/")
}
