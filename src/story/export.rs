//! A story as lines of Markdown, from which pull requests, hand-offs and archives are put together.

use serde_json::{Value, json};
use stillroom_extract::story::{Command, File, Story, Turn, gist, request};
use stillroom_model::text::plural;
use stillroom_render::markdown::{code, inline};

pub fn file_line(file: &File) -> String {
    let kind = json!(file.kind);
    let renamed = file.old_path.as_ref().map(|old| format!(" from {}", code(old, 200))).unwrap_or_default();
    format!(
        "{}: {}{renamed}, +{} −{}{}",
        code(&file.path, 300),
        kind.as_str().unwrap_or_default(),
        file.added,
        file.removed,
        if file.via_shell { ", via shell" } else { "" }
    )
}

/// The last run of each distinct build, test and lint command, oldest first.
pub fn checks(story: &Story) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let last_edit =
        story.turns.iter().flat_map(|turn| &turn.edits).filter(|edit| edit.in_project).map(|edit| edit.step).max();
    let line = |command: &Command| {
        let result = command
            .passed
            .map_or("ran, but its result is not shown", |passed| if passed { "passed" } else { "failed" });
        format!(
            "{} {result}{}",
            code(&command.command, 160),
            if Some(command.step) < last_edit { " (files changed afterwards)" } else { "" }
        )
    };
    let ran = story
        .commands()
        .rev()
        .filter(|command| command.purpose.is_some() && command.status != stillroom_model::Status::Rejected);
    let mut lines: Vec<String> = ran.filter(|command| seen.insert(command.essence())).take(8).map(line).collect();
    lines.reverse();
    lines
}

pub fn decisions(story: &Story, from_turn: usize) -> Vec<String> {
    let decisions = story.report.decisions.iter().filter(|decision| decision.turn >= from_turn);
    decisions
        .map(|each| {
            format!(
                "Turn {}, {}: {}",
                each.turn + 1,
                if each.by_user { "the user" } else { "the agent" },
                inline(&each.text, 300)
            )
        })
        .collect()
}

pub fn release_state(story: &Story) -> Vec<String> {
    let git = &story.report.git;
    let branch = git
        .branch
        .as_ref()
        .map_or_else(|| "The branch is not recorded.".into(), |branch| format!("Branch: {}", code(branch, 120)));
    let commits = git.commits.iter().map(|commit| {
        format!(
            "Commit {}: {}",
            if commit.hash.is_empty() { "(hash not shown)".into() } else { code(&commit.hash, 40) },
            inline(&commit.subject, 120)
        )
    });
    let pushed = match (git.pushed, git.commits.is_empty()) {
        (true, _) => "Pushed: a push succeeded after the last commit.",
        (false, true) => "No commit or push is shown in the transcript.",
        (false, false) => "Not pushed: no successful push follows the last commit.",
    };
    let uncommitted =
        (!git.uncommitted.is_empty()).then(|| format!("Not committed in the transcript: {}", listed(&git.uncommitted)));
    let requests = git.pull_requests.iter().map(|url| format!("Pull request: {}", inline(url, 200)));
    [branch].into_iter().chain(commits).chain([pushed.into()]).chain(requests).chain(uncommitted).collect()
}

pub fn listed(paths: &[String]) -> String {
    let more = (paths.len() > 12).then(|| plural(paths.len() - 12, "more file"));
    paths.iter().take(12).map(|path| code(path, 200)).chain(more).collect::<Vec<_>>().join(", ")
}

pub fn remaining(story: &Story) -> Vec<String> {
    let todos =
        story.report.todos.iter().filter(|todo| !todo.done).map(|todo| format!("To do: {}", inline(&todo.text, 200)));
    let failing = story.report.errors.iter().filter(|error| error.is_check && error.resolved_in.is_none());
    let failing = failing.map(|error| {
        format!(
            "Failed in turn {} and not seen to pass since: {} ({})",
            error.turn + 1,
            code(&error.command, 160),
            code(&error.message, 160)
        )
    });
    let git = &story.report.git;
    let uncommitted = (!git.commits.is_empty() && !git.uncommitted.is_empty())
        .then(|| format!("Not committed: {}", listed(&git.uncommitted)));
    let unanswered = story.turns.last().filter(|turn| turn.reply.is_empty() && !turn.prompt.is_empty());
    todos
        .chain(failing)
        .chain(uncommitted)
        .chain(unanswered.map(|turn| format!("The last request was not finished: {}", inline(&turn.prompt, 400))))
        .collect()
}

pub fn warnings(story: &Story) -> Vec<String> {
    let doubt = story.turns.iter().rfind(|turn| !turn.reply.is_empty()).and_then(|turn| turn.doubt.as_ref());
    // A failed edit that was then made after all is no warning to anyone.
    let was_redone =
        |spot: &String| story.files.iter().any(|file| spot.contains(&format!("edit failed on {}:", file.path)));
    doubt
        .into_iter()
        .chain(story.blind_spots.iter().filter(|spot| !was_redone(spot)).take(8))
        .map(|text| inline(text, 400))
        .collect()
}

/// The values that the `pr` and `handoff` templates are given, each already safe as Markdown.
pub fn values(story: &Story, all_files: bool) -> Value {
    // Unless someone wrote summaries, commits describe the work up to the last of them better than replies do.
    let commits =
        if story.turns.iter().any(|turn| turn.summary.is_some()) { &[][..] } else { &story.report.git.commits };
    let is_committed = |turn: &Turn| {
        turn.commands.iter().any(|each| {
            commits.last().is_some_and(|last| each.command.contains(&last.subject) && each.command.contains("commit"))
        })
    };
    let (commits, later) = story.turns.iter().rposition(is_committed).map_or((&[][..], 0), |turn| (commits, turn + 1));
    let changing =
        story.turns[later..].iter().filter(|turn| turn.edits.iter().any(|edit| all_files || edit.in_project));
    let change = |turn: &Turn| {
        let text = turn.summary.clone().or(Some(gist(&turn.reply))).filter(|text| !text.trim().is_empty());
        let asked = || format!("Worked on this request: {}", request(&turn.prompt));
        inline(&text.unwrap_or_else(asked), 400)
    };
    let turns = story.turns.iter().map(
        |turn| json!({ "request": inline(&request(&turn.prompt), 200), "summary": inline(turn.best_summary(), 500) }),
    );
    json!({
        "title": inline(&story.title, 200),
        "summary": inline(story.best_summary(), 2000),
        "status": story.outcome.status,
        "reason": inline(&story.outcome.reason, 300),
        "changes": Vec::from_iter(commits.iter().map(|commit| inline(&commit.subject, 200)).chain(changing.map(change))),
        "turns": Vec::from_iter(turns),
        "files": Vec::from_iter(story.files.iter().filter(|file| all_files || file.in_project).map(file_line)),
        "checks": checks(story),
        "dependencies": Vec::from_iter(story.report.dependencies.iter().map(|name| code(name, 120))),
        "decisions": decisions(story, 0),
        "release": release_state(story),
        "remaining": remaining(story),
        "warnings": warnings(story),
    })
}
