//! What the turns add up to: errors and their fixes, git state, decisions, claims and the outcome.

use super::format::{Command, Commit, Decision, Ending, Failure, Git, Outcome, Report, Turn};
use super::prose::sentences;
use crate::checks::{self, Purpose};
use crate::shell;
use crate::transcript::Transcript;
use stillroom_model::text::{one_line, plural};
use stillroom_model::words::Words;
use stillroom_model::{Action, Body, Status, Via};

fn commands(turns: &[Turn]) -> impl DoubleEndedIterator<Item = (usize, &Command)> {
    turns.iter().enumerate().flat_map(|(index, turn)| turn.commands.iter().map(move |command| (index, command)))
}

fn last_test(turns: &[Turn]) -> Option<&Command> {
    commands(turns)
        .map(|(_, command)| command)
        .rfind(|command| command.purpose == Some(Purpose::Test) && command.passed.is_some())
}

/// The project files changed in a range of steps, each once.
fn changed(turns: &[Turn], after: u32, before: u32) -> Vec<String> {
    let edits = turns
        .iter()
        .flat_map(|turn| &turn.edits)
        .filter(|edit| edit.in_project && edit.step > after && edit.step < before);
    distinct(edits.map(|edit| edit.path.clone()))
}

fn distinct(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = foldhash::HashSet::default();
    items.filter(|item| seen.insert(item.clone())).collect()
}

pub fn blind_spots(turns: &[Turn]) -> Vec<String> {
    let attempts = turns
        .iter()
        .enumerate()
        .flat_map(|(index, turn)| turn.attempts.iter().map(move |attempt| (index + 1, attempt)));
    let spots = attempts.filter_map(|(turn, attempt)| match attempt.status {
        Status::Failed => Some(format!("Turn {turn}: edit failed on {}: {}", attempt.path, attempt.error)),
        Status::Unknown => Some(format!("Turn {turn}: edit attempted, result unknown: {}", attempt.path)),
        _ => None,
    });
    distinct(spots)
}

/// Sets a doubt on each turn whose reply says that tests pass when the evidence does not.
pub fn check_claims(turns: &mut [Turn]) {
    for index in 0..turns.len() {
        if !sentences(&turns[index].reply).any(claims_passing_tests) {
            continue;
        }
        let so_far = &turns[..=index];
        turns[index].doubt = match last_test(so_far) {
            None => Some("The reply says that tests pass, but no test run in the transcript shows it.".into()),
            Some(test) if test.passed == Some(false) => Some(format!(
                "The reply says that tests pass, but the last run failed: `{}`.",
                one_line(&test.command, 80)
            )),
            Some(test) => Some(changed(so_far, test.step, u32::MAX)).filter(|files| !files.is_empty()).map(|files| {
                format!(
                    "The reply says that tests pass, but {} changed after the last run: {}.",
                    plural(files.len(), "file"),
                    one_line(&files.join(", "), 120)
                )
            }),
        };
    }
}

fn claims_passing_tests(sentence: &str) -> bool {
    let words = Words::of(sentence);
    let words: Vec<&str> = words.iter().collect();
    let is_hedged = words.iter().any(|word| {
        "not dont doesnt didnt cant if should would will until once whether fail fails failing except"
            .split(' ')
            .any(|hedge| hedge == *word)
    });
    let passes_after = |at: usize| {
        words[at + 1..].iter().take(4).any(|word| {
            matches!(*word, "pass" | "passing" | "passed" | "green") || *word == "passes" && words[at] != "test"
        })
    };
    !is_hedged && (0..words.len()).any(|at| matches!(words[at], "tests" | "suite" | "specs") && passes_after(at))
}

pub fn outcome(turns: &[Turn], report: &Report) -> Outcome {
    let open = report.todos.iter().filter(|todo| !todo.done).count();
    let (test, last) = (
        last_test(turns),
        turns.iter().rfind(|turn| {
            !turn.reply.is_empty() || turn.tokens > 0 || turn.interrupted || !turn.prompt.starts_with('/')
        }),
    );
    let stale = test.map_or(0, |test| changed(turns, test.step, u32::MAX).len());
    let broken = report
        .errors
        .iter()
        .rfind(|error| error.is_check && error.resolved_in.is_none() && error.turn + 1 == turns.len());
    let (status, reason) = match (test, broken) {
        (Some(test), _) if test.passed == Some(false) => {
            (Ending::Failed, format!("The last test run failed: `{}`.", one_line(&test.command, 80)))
        }
        _ if last.is_some_and(|turn| turn.interrupted) => (Ending::Partial, "The last turn was interrupted.".into()),
        _ if last.is_none_or(|turn| turn.reply.is_empty()) => {
            (Ending::Partial, "The transcript ends before the agent's reply.".into())
        }
        (_, Some(broken)) => {
            (Ending::Partial, format!("`{}` failed and did not pass later.", one_line(&broken.command, 80)))
        }
        _ if open > 0 => (Ending::Partial, format!("{} left open.", plural(open, "to-do"))),
        _ if stale > 0 => {
            (Ending::Partial, format!("The last test run passed, but {} changed after it.", plural(stale, "file")))
        }
        (Some(_), _) => (Ending::Succeeded, "The last test run passed.".into()),
        (None, _) => (Ending::Succeeded, "The agent finished; no test run confirms the work.".into()),
    };
    Outcome { status, reason }
}

pub fn report(turns: &[Turn], parts: &[Transcript]) -> Report {
    let mut report = Report {
        errors: failures(turns),
        dependencies: dependencies(turns),
        git: git(turns),
        decisions: decisions(turns),
        ..Report::default()
    };
    report.git.branch = report.git.branch.take().or(parts.iter().rev().find_map(|part| part.session.branch.clone()));
    let events =
        || parts.iter().flat_map(Transcript::events).filter(|event| event.chain.is_unset()).map(|event| &event.body);
    let mut models: Vec<&str> =
        events().filter_map(|body| if let Body::Usage(usage) = body { Some(&*usage.model) } else { None }).collect();
    models.dedup();
    report.models = distinct(models.into_iter().filter(|model| !model.is_empty()).map(String::from));
    let mut is_list_old = false;
    for body in events() {
        match body {
            Body::Prompt { .. } => is_list_old = true,
            Body::PullRequest { url } if !report.git.pull_requests.contains(url) => {
                report.git.pull_requests.push(url.clone())
            }
            Body::Call(call) => match &call.action {
                Action::Plan { plan } if !plan.is_empty() => report.plan = Some(plan.clone()),
                Action::Todos { todos } => (report.todos, is_list_old) = (todos.clone(), false),
                // Work went on without the list being kept up, so its open items say nothing.
                Action::Edit { .. } if is_list_old => report.todos.retain(|todo| todo.done),
                _ => {}
            },
            _ => {}
        }
    }
    report
}

fn failures(turns: &[Turn]) -> Vec<Failure> {
    // Checks are the same whatever they are piped into.
    let key = |command: &Command| {
        checks::checks(&shell::steps(&command.command))
            .iter()
            .find(|check| Some(check.purpose) == command.purpose)
            .map_or_else(|| command.command.clone(), |check| check.command.clone())
    };
    let (mut failures, mut open): (Vec<Failure>, Vec<(String, &Command, usize)>) = (Vec::new(), Vec::new());
    for (turn, command) in commands(turns) {
        if command.passed == Some(false) || command.passed.is_none() && command.status == Status::Failed {
            let key = key(command);
            if open.iter().all(|known| known.0 != key) {
                let telling = |line: &&str| {
                    ["error", "Error", "ERROR", "FAIL", "fatal", "panic", "not found"]
                        .iter()
                        .any(|word| line.contains(word))
                };
                let lines = || {
                    command
                        .output
                        .lines()
                        .filter(|line| !line.trim().is_empty() && !line.to_lowercase().starts_with("exit"))
                };
                let message = one_line(lines().find(telling).or(lines().next_back()).unwrap_or_default(), 200);
                open.push((key, command, failures.len()));
                failures.push(Failure {
                    turn,
                    command: one_line(&command.command, 200),
                    message,
                    is_check: command.purpose.is_some(),
                    resolved_in: None,
                    fixed_by: Vec::new(),
                });
            }
        } else if !open.is_empty()
            && (command.passed == Some(true) || command.purpose.is_none() && command.status == Status::Ok)
        {
            let key = key(command);
            // A run with no filter covers a narrower one that failed.
            let is_wider = |failed: &(String, &Command, usize)| {
                command.purpose.is_some() && command.purpose == failed.1.purpose && covers(&key, &failed.0)
            };
            for (_, failed, index) in open.extract_if(.., |failed| failed.0 == key || is_wider(failed)) {
                (failures[index].resolved_in, failures[index].fixed_by) =
                    (Some(turn), changed(turns, failed.step, command.step));
            }
        }
    }
    failures
}

/// Whether `wide` runs at least what `narrow` does: each of its paths and filters is part of the other's.
fn covers(wide: &str, narrow: &str) -> bool {
    let mut limits = wide.split(' ').skip(1).filter(|word| {
        word.contains(['/', '.', '"', '\'']) || matches!(*word, "-k" | "-run" | "-t" | "-p" | "--filter")
    });
    let is_same_program = wide.split(' ').next() == narrow.split(' ').next();
    let has_own_operand = is_same_program
        && wide.split(' ').any(|word| !word.starts_with('-') && !word.contains('/') && !narrow.contains(word));
    !has_own_operand
        && limits.all(|limit| {
            !limit.starts_with('-') && narrow.split(' ').any(|word| word.starts_with(limit.trim_end_matches("...")))
        })
}

fn dependencies(turns: &[Turn]) -> Vec<String> {
    let succeeded = commands(turns).filter(|(_, command)| !matches!(command.status, Status::Failed | Status::Rejected));
    let added = succeeded.flat_map(|(_, command)| shell::steps(&command.command)).flat_map(|step| {
        let (program, operands) = checks::invocation(&step);
        let names = match (program, &operands[..]) {
            _ if step.words.iter().any(|word| matches!(*word, "-r" | "-e" | "-g" | "--global")) => &[][..],
            ("dotnet", [.., "package", name]) => std::slice::from_ref(name),
            ("npm" | "pnpm" | "yarn" | "bun" | "pip" | "pip3", ["install" | "i" | "add", names @ ..])
            | ("uv", ["pip", "install", names @ ..]) => names,
            ("cargo" | "uv" | "poetry" | "bundle" | "deno", ["add", names @ ..])
            | ("go", ["get", names @ ..])
            | ("composer", ["require", names @ ..]) => names,
            _ => &[],
        };
        names.iter().filter(|name| !name.starts_with('.')).map(|name| format!("{name} ({program})")).collect::<Vec<_>>()
    });
    distinct(added)
}

fn git(turns: &[Turn]) -> Git {
    let (mut git, mut last_commit) = (Git::default(), 0);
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
        uncommitted: changed(turns, last_commit, u32::MAX),
        pull_requests: distinct(git.pull_requests.drain(..)),
        ..git
    }
}

fn is_hash(word: &str) -> bool {
    word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn decisions(turns: &[Turn]) -> Vec<Decision> {
    const CUES: [&str; 9] =
        ["decided", "i chose", "we chose", "went with", "go with", "opted", "rather than", "instead of", "trade-off"];
    let of_turn = |(turn, each): (usize, &Turn)| {
        let is_choice = |sentence: &&str| {
            sentence.len() < 300
                && !sentence.ends_with(['?', ':'])
                && CUES.iter().any(|cue| sentence.to_lowercase().contains(cue))
        };
        let typed: Vec<&str> = match each.via {
            Some(Via::Answer | Via::Approval) => vec![&each.prompt],
            Some(_) => sentences(&each.prompt).filter(is_choice).take(1).collect(),
            None => Vec::new(),
        };
        let all = typed.into_iter().map(|text| (true, text)).chain(
            sentences(&each.reply)
                .filter(is_choice)
                .filter(|sentence| sentence.contains("I ") || sentence.to_lowercase().contains("we "))
                .take(1)
                .map(|text| (false, text)),
        );
        all.map(|(by_user, text)| Decision { turn, by_user, text: one_line(&text.replace("**", ""), 300) })
            .collect::<Vec<_>>()
    };
    turns.iter().enumerate().flat_map(of_turn).collect()
}
