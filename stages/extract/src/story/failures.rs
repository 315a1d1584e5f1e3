//! Commands that failed, and the later runs that show them fixed.

use super::format::{Command, Failure, Turn};
use super::steps::{changed, commands};
use crate::checks::{self, Check, Purpose};
use crate::shell;
use stillroom_model::text::one_line;
use stillroom_model::{Outcome, Status};

/// Older failures are no longer compared with each command, which keeps a long session linear.
const MOST_OPEN: usize = 64;

impl Command {
    /// The check that it ran, whatever that was piped into; otherwise the whole line.
    pub fn essence(&self) -> String {
        let found = checks::checks(&shell::steps(&self.command));
        found
            .into_iter()
            .rfind(|check| Some(check.purpose) == self.purpose)
            .map_or_else(|| self.command.clone(), |check| check.command)
    }

    /// The checks that this run shows to pass, each under its purpose; or the whole line, if it is no check and succeeded.
    fn successes(&self) -> Vec<(Option<Purpose>, String)> {
        let &Self { status, exit_code, .. } = self;
        if self.purpose.is_none() {
            return Vec::from_iter((status == Status::Ok).then(|| (None, self.command.clone())));
        }
        let outcome = Outcome { status, exit_code, output: self.output.clone(), ..Outcome::default() };
        let passed =
            |check: &Check| if Some(check.purpose) == self.purpose { self.passed } else { check.passed(&outcome) };
        let found = checks::checks(&shell::steps(&self.command)).into_iter();
        found.filter(|check| passed(check) == Some(true)).map(|check| (Some(check.purpose), check.command)).collect()
    }
}

pub fn failures(turns: &[Turn]) -> Vec<Failure> {
    let (mut failures, mut open): (Vec<Failure>, Vec<(String, &Command, usize)>) = (Vec::new(), Vec::new());
    for (turn, command) in commands(turns) {
        let successes = if open.is_empty() { Vec::new() } else { command.successes() };
        let is_resolved = |failed: &Command, essence: &str| {
            successes.iter().any(|(purpose, ran)| {
                *purpose == failed.purpose && (ran == essence || purpose.is_some() && covers(ran, essence))
            })
        };
        for (_, failed, index) in open.extract_if(.., |(essence, failed, _)| is_resolved(failed, essence)) {
            (failures[index].resolved_in, failures[index].fixed_by) =
                (Some(turn), changed(turns, failed.step, command.step));
        }
        if command.passed.map_or(command.status == Status::Failed, |passed| !passed) {
            let (essence, message) = (command.essence(), message(&command.output));
            // A mistyped command checked nothing, so it leaves no work open.
            let is_mistyped = command.exit_code == Some(127) || message.contains("file or directory not found");
            if open.iter().all(|known| known.0 != essence) {
                open.push((essence, command, failures.len()));
                open.drain(..open.len().saturating_sub(MOST_OPEN));
                failures.push(Failure {
                    turn,
                    command: one_line(&command.command, 200),
                    message,
                    is_check: command.purpose.is_some() && !is_mistyped,
                    resolved_in: None,
                    fixed_by: Vec::new(),
                });
            }
        }
    }
    failures
}

fn message(output: &str) -> String {
    let is_telling = |line: &&str| {
        ["error", "Error", "ERROR", "FAIL", "fatal", "panic", "not found"].iter().any(|word| line.contains(word))
    };
    let lines = || output.lines().filter(|line| !line.trim().is_empty() && !line.to_lowercase().starts_with("exit"));
    one_line(lines().find(is_telling).or(lines().next_back()).unwrap_or_default(), 200)
}

/// Whether `wide` runs at least what `narrow` does: each of its paths and filters is part of the other's.
fn covers(wide: &str, narrow: &str) -> bool {
    let mut limits = wide.split(' ').skip(1).filter(|word| {
        word.contains(['/', '.', '"', '\'']) || matches!(*word, "-k" | "-run" | "-t" | "-p" | "--filter")
    });
    let is_same_program = wide.split(' ').next() == narrow.split(' ').next();
    let has_own_operand = is_same_program
        && wide.split(' ').any(|word| !word.starts_with('-') && !word.contains('/') && !narrow.contains(word));
    // One run may give a path in full, and the other from the working folder.
    let is_absolute_form = |long: &str, short: &str| long.starts_with('/') && long.ends_with(&format!("/{short}"));
    let holds = |limit: &str, word: &str| {
        word.starts_with(limit.trim_end_matches("..."))
            || is_absolute_form(limit, word)
            || is_absolute_form(word, limit)
    };
    !has_own_operand && limits.all(|limit| !limit.starts_with('-') && narrow.split(' ').any(|word| holds(limit, word)))
}
