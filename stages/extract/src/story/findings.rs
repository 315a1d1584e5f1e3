//! What the turns add up to: dependencies, decisions, claims and the outcome.

use super::format::{Command, Decision, Ending, Outcome, Report, Turn};
use super::prose::{sentences, without_links};
use super::steps::{changed, commands, distinct};
use crate::checks::{self, Purpose};
use crate::shell;
use crate::transcript::Transcript;
use stillroom_model::text::{one_line, plural};
use stillroom_model::words::Words;
use stillroom_model::{Action, Body, Status, Via};

fn last_test(turns: &[Turn]) -> Option<&Command> {
    commands(turns)
        .map(|(_, command)| command)
        .rfind(|command| command.purpose == Some(Purpose::Test) && command.passed.is_some())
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
        errors: super::failures::failures(turns),
        dependencies: dependencies(turns),
        git: super::release::git(turns),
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
        all.map(|(by_user, text)| Decision {
            turn,
            by_user,
            text: one_line(&without_links(text).replace("**", ""), 300),
        })
        .collect::<Vec<_>>()
    };
    turns.iter().enumerate().flat_map(of_turn).collect()
}
