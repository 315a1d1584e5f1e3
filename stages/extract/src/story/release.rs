//! Commits, pushes and pull requests, as far as the commands show them.

use super::format::{Commit, Git, Turn};
use super::steps::{changed, commands, distinct};
use crate::shell;
use stillroom_model::Status;
use stillroom_model::text::one_line;

pub fn git(turns: &[Turn]) -> Git {
    let (mut git, mut last_commit, mut dirty) = (Git::default(), 0, Vec::new());
    for (_, command) in commands(turns).filter(|(_, command)| {
        command.status != Status::Rejected && (command.command.contains("git ") || command.command.contains("gh "))
    }) {
        let steps = shell::steps(&command.command);
        let runs = |program: &str, verb: &str| {
            steps.iter().rfind(|step| step.program() == program && step.operands().take(2).any(|word| word == verb))
        };
        let is_certain = |step: &shell::Step| command.status == Status::Ok && matches!(step.then, "" | "&&");
        if let Some(step) = runs("git", "commit") {
            // git prints "[branch hash] subject".
            let printed = command
                .output
                .lines()
                .filter_map(|line| line.strip_prefix('[')?.split_once("] "))
                .filter_map(|(head, subject)| {
                    let (branch, hash) = (head.split(' ').next()?, head.rsplit_once(' ')?.1);
                    is_hash(hash).then(|| (Some(branch), Commit { hash: hash.into(), subject: one_line(subject, 120) }))
                });
            let mut made: Vec<_> = printed.collect();
            if made.is_empty() {
                // A quiet commit shows in a log that follows it, as "hash subject".
                let logged =
                    command.output.lines().filter_map(|line| line.split_once(' ')).find(|(hash, subject)| {
                        is_hash(hash) && subject.len() > 8 && command.command.contains(subject)
                    });
                made.extend(
                    logged.map(|(hash, subject)| (None, Commit { hash: hash.into(), subject: one_line(subject, 120) })),
                );
            }
            if made.is_empty() && is_certain(step) {
                let message = step.operands().nth(1).unwrap_or_default().lines().find(|line| !line.contains("<<"));
                made.push((None, Commit { hash: String::new(), subject: one_line(message.unwrap_or_default(), 120) }));
            }
            for (branch, commit) in made {
                (git.branch, git.pushed, last_commit) = (branch.map(String::from).or(git.branch), false, command.step);
                git.commits.push(commit);
            }
        }
        if let Some(step) = runs("git", "push").filter(|step| !step.words.contains(&"--dry-run")) {
            let is_refused =
                ["rejected]", "fatal:", "error: failed to push"].iter().any(|sign| command.output.contains(sign));
            git.pushed |= !is_refused && (is_certain(step) || command.output.contains(" -> "));
        }
        if runs("git", "commit").is_some() || runs("git", "stash").is_some() {
            dirty.clear();
        } else if runs("git", "status").is_some() {
            dirty = command.output.lines().filter_map(modified_file).collect();
        }
        if runs("gh", "create").is_some() {
            git.pull_requests.extend(
                command
                    .output
                    .split_whitespace()
                    .filter(|word| {
                        word.starts_with("https://") && word.contains("/pull/") && !word.contains("/pull/new/")
                    })
                    .map(String::from),
            );
        }
    }
    Git {
        uncommitted: distinct(changed(turns, last_commit, u32::MAX).into_iter().chain(dirty)),
        pull_requests: distinct(git.pull_requests.drain(..)),
        ..git
    }
}

fn is_hash(word: &str) -> bool {
    word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The tracked file that a line of `git status`, long or short, shows as changed.
fn modified_file(line: &str) -> Option<String> {
    let (state, path) = line.trim().split_once(' ')?;
    matches!(state, "modified:" | "M" | "MM" | "AM").then(|| path.trim().into())
}
