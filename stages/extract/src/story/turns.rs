//! Walking a transcript, tying each edit and command to the prompt before it.

use super::file::{FileHistory, counts};
use super::format::{Attempt, Author, Change, ChangeKind, Command, File, Remark, Source, Turn};
use super::shell_changes::Repository;
use crate::audit::Prices;
use crate::checks::{self, Purpose};
use crate::transcript::Transcript;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;
use stillroom_model::text::{clip, excerpt, one_line, without_colours};
use stillroom_model::{Action, Body, Call, ContextKind, Edit, EditKind, Event, Id, Outcome, Status, Time, Via};

const LONGEST_PROMPT: usize = 20_000;
const LONGEST_OUTPUT: usize = 1_600;
const LONGEST_PAUSE: i64 = 10 * Time::MINUTE;
const UNANSWERED: &str = "an edit to it has no recorded result";

#[derive(Default)]
pub struct Tracked {
    pub history: FileHistory,
    old_path: Option<String>,
    via_shell: bool,
}

pub struct Teller<'a> {
    pub turns: Vec<Turn>,
    pub files: BTreeMap<String, Tracked>,
    /// The session's folder, and the repository around it.
    folder: Option<String>,
    project: String,
    prices: &'a Prices,
    step: u32,
    /// Files whose latest edit has no recorded result.
    unanswered: HashSet<String>,
}

impl<'a> Teller<'a> {
    pub fn new(folder: Option<&str>, project: &str, prices: &'a Prices) -> Self {
        let folder = folder.map(|folder| folder.replace('\\', "/").trim_end_matches('/').into());
        Self {
            turns: Vec::new(),
            files: BTreeMap::new(),
            folder,
            project: project.into(),
            prices,
            step: 0,
            unanswered: HashSet::default(),
        }
    }

    pub fn read(&mut self, transcript: &Transcript) {
        let (events, session) = (transcript.events(), &transcript.session.id);
        let mut outcomes: HashMap<(Id, Id), Outcome> = HashMap::default();
        for event in events {
            if let Body::Result(outcome) = &event.body {
                outcomes
                    .entry((event.chain, outcome.call))
                    .and_modify(|known| known.absorb(outcome.clone()))
                    .or_insert_with(|| outcome.clone());
            }
        }
        let records_results = !outcomes.is_empty() || transcript.session.agent != "cursor";
        let (mut slash, mut last, mut is_open) = (None::<(&str, Option<Time>)>, None::<Time>, false);
        for Event { time, chain, body, .. } in events {
            self.step += 1;
            let opening = match body {
                Body::Prompt { text, via: Via::Arguments } => {
                    Some((format!("/{} {text}", slash.map_or("", |slash| slash.0)), Some(Via::Arguments)))
                }
                Body::Prompt { text, via } => Some((text.clone(), Some(*via))),
                Body::Context(context) if context.kind == ContextKind::Plan && chain.is_unset() => {
                    Some((context.text.clone(), None))
                }
                Body::Slash { name } => {
                    slash = Some((name, *time));
                    None
                }
                // A bare slash command is a turn only if the agent then works.
                Body::Call(_) | Body::Reply { .. } | Body::Usage(_) if slash.is_some() || !is_open => {
                    Some((slash.map(|slash| format!("/{}", slash.0)).unwrap_or_default(), None))
                }
                _ => None,
            };
            if let Some((prompt, via)) = opening {
                self.turns.push(Turn {
                    prompt: excerpt(&prompt, LONGEST_PROMPT).into(),
                    via,
                    session: session.clone(),
                    time: *time,
                    ..Turn::default()
                });
                (slash, last, is_open) = (None, *time, true);
            }
            let (step, Some(turn)) = (self.step, self.turns.last_mut().filter(|_| is_open)) else { continue };
            let pause = time.zip(last).map_or(0, |(now, last)| now.0 - last.0);
            if pause >= 1000 && matches!(body, Body::Call(_) | Body::Result(_) | Body::Reply { .. }) {
                (turn.seconds, last) =
                    (turn.seconds + if pause > LONGEST_PAUSE { 0 } else { pause as u64 / 1000 }, *time);
            }
            match body {
                Body::Reply { text, .. } if chain.is_unset() => {
                    turn.remarks.push(Remark { step, text: clip(text.trim(), 600).into() });
                    turn.reply = text.trim().into();
                }
                Body::Usage(usage) => {
                    turn.tokens += usage.whole_input() + usage.output;
                    let cost = self.prices.of(&usage.model).and_then(|price| price.cost(usage));
                    turn.cost_usd =
                        cost.map(|cost| ((cost + turn.cost_usd.unwrap_or(0.0)) * 1e6).round() / 1e6).or(turn.cost_usd);
                }
                Body::Interrupt => turn.interrupted = true,
                Body::Call(call) => {
                    let assumed = Outcome {
                        status: if records_results || !matches!(call.action, Action::Edit { .. }) {
                            Status::Unknown
                        } else {
                            Status::Ok
                        },
                        ..Outcome::default()
                    };
                    let by = if chain.is_unset() { Author::Agent } else { Author::Subagent };
                    self.call(call, outcomes.get(&(*chain, call.call)).unwrap_or(&assumed), *time, by);
                }
                _ => {}
            }
        }
    }

    fn call(&mut self, call: &Call, outcome: &Outcome, time: Option<Time>, by: Author) {
        let (step, turn) = (self.step, self.turns.len() - 1);
        match &call.action {
            Action::Edit { edits } if outcome.status == Status::Ok => {
                let applied = if outcome.edits.is_empty() { edits } else { &outcome.edits };
                for edit in applied {
                    let created = (outcome.created && edit.kind == EditKind::Write)
                        .then(|| Edit { kind: EditKind::Create, ..edit.clone() });
                    self.edit(created.as_ref().unwrap_or(edit), turn, step, by);
                }
            }
            Action::Edit { edits } => {
                let error =
                    one_line(&outcome.output.replace("<tool_use_error>", "").replace("</tool_use_error>", ""), 200);
                let attempts: Vec<_> = edits
                    .iter()
                    .map(|edit| Attempt {
                        step,
                        path: self.place(&edit.path).0,
                        status: outcome.status,
                        error: error.clone(),
                    })
                    .collect();
                let unanswered = attempts.iter().filter(|attempt| attempt.status == Status::Unknown);
                self.unanswered.extend(unanswered.map(|attempt| attempt.path.clone()));
                self.turns[turn].attempts.extend(attempts);
            }
            // A refused command did not run.
            Action::Shell { command } if outcome.status != Status::Rejected => {
                let steps = crate::shell::steps(command);
                if outcome.status == Status::Ok {
                    super::shell_changes::follow_removals(self, &steps, turn, step);
                }
                let found = checks::checks(&steps);
                let check = found.iter().rfind(|check| check.purpose == Purpose::Test).or(found.last());
                let (plain, status, exit_code) = (without_colours(&outcome.output), outcome.status, outcome.exit_code);
                let (purpose, passed) =
                    (check.map(|check| check.purpose), check.and_then(|check| check.passed(outcome)));
                let (command, output) =
                    (excerpt(command, 2 * LONGEST_OUTPUT).into(), excerpt(plain.trim(), LONGEST_OUTPUT).into());
                self.turns[turn].commands.push(Command {
                    step,
                    command,
                    time,
                    status,
                    exit_code,
                    output,
                    purpose,
                    passed,
                });
            }
            Action::Read { .. } | Action::Fetch { .. } | Action::Search { .. } if outcome.status != Status::Failed => {
                let subject = if let Action::Read { path, .. } = &call.action {
                    self.place(path).0
                } else {
                    one_line(&call.action.subject(), 300)
                };
                self.turns[turn].sources.push(Source { step, tool: call.tool.clone(), subject });
            }
            _ => {}
        }
    }

    pub fn edit(&mut self, edit: &Edit, turn: usize, step: u32, by: Author) {
        let (source, (path, in_project)) =
            (self.place(&edit.path).0, self.place(edit.moved_to.as_ref().unwrap_or(&edit.path)));
        // Only the whole file, seen both before and after an unanswered edit, tells what that edit did.
        let is_settled = edit.kind == EditKind::Create || edit.before.is_some() && self.files.contains_key(&source);
        let mut file = self.files.remove(&source).unwrap_or_default();
        let (mut kind, hunks) = file.history.apply(edit, turn as u32);
        if self.unanswered.remove(&source) && !is_settled {
            file.history.inexact = Some(UNANSWERED);
        }
        if source != path {
            (kind, file.old_path) = (ChangeKind::Renamed, file.old_path.or(Some(source)));
        }
        file.via_shell |= by == Author::Shell;
        let (added, removed) = counts(&hunks);
        self.turns[turn].edits.push(Change { step, path: path.clone(), in_project, kind, by, added, removed, hunks });
        self.files.insert(path, file);
    }

    /// A path as it is shown, and whether it lies in the project.
    pub fn place(&self, path: &str) -> (String, bool) {
        let path = path.replace('\\', "/");
        let below = |folder: &str| {
            path.get(..folder.len())
                .filter(|start| start.eq_ignore_ascii_case(folder) && !folder.is_empty())
                .and_then(|_| path[folder.len()..].strip_prefix('/'))
        };
        let is_absolute = |path: &str| path.starts_with(['/', '~']) || path.get(1..3) == Some(":/");
        let relative = self.folder.as_deref().and_then(below).unwrap_or(&path).trim_start_matches("./");
        // With no folder recorded, only the agents' own and temporary folders are known to be outside.
        let is_unplaced = self.folder.is_none()
            && !["/tmp/", "/.claude/", "/.cursor/", "/.codex/"].iter().any(|folder| path.contains(folder));
        let is_inside = if is_absolute(relative) {
            is_unplaced || below(&self.project).is_some()
        } else {
            !relative.split('/').any(|part| part == ".." || part == ".git")
        };
        (relative.into(), is_inside)
    }

    pub fn finish(self, repository: Option<&dyn Repository>) -> (Vec<Turn>, Vec<File>) {
        let file = |(path, Tracked { history, old_path, via_shell }): (&String, &Tracked)| {
            let (kind, hunks) =
                history.result().or_else(|| old_path.is_some().then(|| (ChangeKind::Modified, Vec::new())))?;
            let old_path = old_path.clone().filter(|old| kind == ChangeKind::Modified && old != path);
            let (kind, in_project, (added, removed)) =
                (if old_path.is_some() { ChangeKind::Renamed } else { kind }, self.place(path).1, counts(&hunks));
            let from_disk = || repository.filter(|_| in_project && !history.is_deleted)?.read(path);
            let content =
                if history.is_whole { Some(history.text.clone()).filter(|_| !history.is_deleted) } else { from_disk() };
            let inexact = history.inexact.or(self.unanswered.contains(path).then_some(UNANSWERED)).map(String::from);
            let approximate = !history.is_whole && content.is_some();
            Some(File {
                path: path.clone(),
                old_path,
                in_project,
                kind,
                via_shell: *via_shell,
                added,
                removed,
                hunks,
                inexact,
                content,
                approximate,
            })
        };
        let files = self.files.iter().filter_map(file).collect();
        let mut turns = self.turns;
        for turn in &mut turns {
            turn.edits.sort_by_key(|edit| edit.step);
            let last_work =
                turn.edits.iter().map(|edit| edit.step).chain(turn.commands.iter().map(|command| command.step)).max();
            // Words that more work followed were not the turn's conclusion.
            if turn.remarks.pop_if(|last| Some(last.step) > last_work).is_none() {
                turn.reply.clear();
            }
        }
        (turns, files)
    }
}
