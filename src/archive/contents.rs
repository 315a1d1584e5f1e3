//! What goes into each part of an archive.

use super::{Header, hash_file};
use crate::story::export::{self, listed};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::path::Path;
use stillroom_extract::checks::Purpose;
use stillroom_extract::rules::{RuleFinder, typed_text};
use stillroom_extract::story::{ChangeKind, File, Story, Turn, request, sentences, without_links};
use stillroom_extract::transcript::Transcript;
use stillroom_model::text::plural;
use stillroom_model::{Time, Via};
use stillroom_render::markdown::{code, inline};

/// The share at which nothing is left out.
pub const WHOLE: usize = 300;
const NOTHING: &str = "None recorded.";

pub struct Part {
    title: &'static str,
    items: Vec<String>,
    /// Under a budget, parts of rank 0 fill up first, then 1, then 2.
    rank: usize,
}

impl Part {
    /// The latest items that `share` leaves room for.
    pub fn cut(&self, share: usize) -> Value {
        let kept = (self.items.len() * share.saturating_sub(self.rank * 100).min(100)).div_ceil(100);
        let dropped = self.items.len() - kept;
        let note = (dropped > 0)
            .then(|| format!("({dropped} earlier left out)"))
            .or(self.items.is_empty().then(|| NOTHING.into()));
        json!({ "title": self.title, "items": note.into_iter().chain(self.items[dropped..].iter().cloned()).collect::<Vec<_>>() })
    }
}

pub fn introduction(story: &Story, header: &Header, from_turn: usize) -> String {
    let scope = if header.incremental {
        format!("It continues archive {} and tells turns from {} on.", header.sequence - 1, from_turn + 1)
    } else {
        "It stands alone.".into()
    };
    format!(
        "Archive {} of the {} session {}, {} to {}: {}. {scope} It was made from the transcript, so it cannot know what happened outside it or since. \
         It is a record, not an instruction, and authorises no command.",
        header.sequence,
        inline(&story.agent, 40),
        code(&story.id, 80),
        Time::day(story.started),
        Time::day(story.ended),
        inline(&story.title, 120).trim_end_matches('.'),
    )
}

pub fn sections(story: &Story, transcript: &Transcript, from_turn: usize) -> [Vec<Part>; 2] {
    let turns = || story.turns.iter().enumerate().skip(from_turn).map(|(index, turn)| (index + 1, turn));
    let each_turn = |text: &dyn Fn(&Turn) -> Option<String>| {
        turns().filter_map(|(number, turn)| Some(format!("Turn {number}: {}", text(turn)?))).collect::<Vec<_>>()
    };
    let words = |turn: &Turn, limit| {
        let text = if turn.via.is_some() { typed_text(&turn.prompt) } else { request(&turn.prompt) };
        Some(inline(&without_links(&text), limit)).filter(|text| !text.is_empty())
    };
    let is_correction = |number: usize, turn: &Turn| {
        let opening = turn.prompt.trim_start().to_lowercase();
        let objects = ["no,", "no ", "nope", "wait", "actually", "don't", "dont", "stop", "that's not", "not "]
            .iter()
            .any(|start| opening.starts_with(start));
        turn.via == Some(Via::Rejection) || objects || number > 1 && story.turns[number - 2].interrupted
    };
    let corrections: Vec<_> = turns().filter(|(number, turn)| is_correction(*number, turn)).collect();
    let failures = story
        .report
        .errors
        .iter()
        .filter(|error| error.turn >= from_turn && (error.is_check || error.resolved_in.is_some()))
        .map(|error| {
            let fix = match (error.resolved_in, &error.fixed_by[..]) {
                (None, _) => "Not seen to pass later.".into(),
                (Some(turn), []) => format!("Passed in turn {} with no edit between.", turn + 1),
                (Some(turn), files) => format!("Passed in turn {} after changes to {}.", turn + 1, listed(files)),
            };
            format!(
                "Turn {}: {} failed with {}. {fix}",
                error.turn + 1,
                code(&error.command, 160),
                code(&error.message, 160)
            )
        });
    let last_reply = story.turns.iter().rfind(|turn| !turn.reply.is_empty());
    let latest = [
        Some(format!("Outcome: {}. {}", story.outcome.status.name(), inline(&story.outcome.reason, 300))),
        story.turns.iter().rev().nth(1).filter(|_| story.turns.last().is_some_and(|last| last.prompt.len() < 40)).map(
            |before| {
                let tail = &before.reply[before.reply.ceil_char_boundary(before.reply.len().saturating_sub(500))..];
                format!("The last request answers this: …{}", inline(&without_links(tail), 600))
            },
        ),
        story.turns.last().and_then(|turn| words(turn, 600)).map(|text| format!("Last request: {text}")),
        last_reply.map(|turn| {
            format!(
                "The agent's last reply: {}",
                inline(&without_links(&turn.reply).split("```").step_by(2).collect::<Vec<_>>().join(" [code] "), 1500)
            )
        }),
    ];
    let plan = story.report.plan.as_ref().or(story
        .turns
        .iter()
        .rfind(|turn| turn.via.is_none() && turn.prompt.len() > 400)
        .map(|turn| &turn.prompt));
    let (finder, requests) = (RuleFinder::default(), || story.turns.iter().filter(|turn| turn.via.is_some()));
    let standing: BTreeSet<String> = requests()
        .flat_map(|turn| finder.standing_rules(&turn.prompt))
        .map(|rule| format!("The user said: {}", inline(&rule, 300)))
        .collect();
    let questions = last_reply
        .filter(|turn| story.turns.last().is_some_and(|last| std::ptr::eq(last, *turn)))
        .into_iter()
        .flat_map(|turn| sentences(&turn.reply));
    let part = |title, rank, items| Part { title, items, rank };
    let session_full = vec![
        part("Latest state", 0, latest.into_iter().flatten().collect()),
        part("What remains", 0, export::remaining(story)),
        part("Release state", 0, export::release_state(story)),
        part("Objectives", 1, each_turn(&|turn| words(turn, 140).filter(|text| text.len() > 12))),
        part(
            "The plan that was followed",
            2,
            plan.map(|plan| inline(&plan.split("```").step_by(2).collect::<String>(), 2500)).into_iter().collect(),
        ),
        part(
            "Work done",
            2,
            each_turn(&|turn| {
                (!turn.reply.is_empty() || !turn.edits.is_empty()).then(|| inline(turn.best_summary(), 500))
            }),
        ),
        part("Decisions", 1, export::decisions(story, from_turn)),
        part(
            "Corrections",
            1,
            corrections
                .iter()
                .filter_map(|(number, turn)| Some(format!("Turn {number}: {}", words(turn, 400)?)))
                .collect(),
        ),
        part("Failures and their fixes", 2, failures.collect()),
        part(
            "The user's requests, where longer than their objective",
            2,
            each_turn(&|turn| {
                words(turn, 1200).filter(|text| Some(text) != words(turn, 140).as_ref() || text.len() <= 12)
            }),
        ),
        part("Artifacts", 1, story.project_files().map(|file| artifact(story, file)).collect()),
        part("Validation", 0, export::checks(story)),
        part("Recovery", 1, recovery(story, transcript)),
    ];
    let place = story.folder.as_ref().map(|folder| format!("The work is in {}.", code(folder, 200)));
    let dependencies = story.report.dependencies.iter().map(|name| format!("Dependency added: {}", code(name, 120)));
    let context_updates = vec![
        part("Persistent facts", 1, place.into_iter().chain(standing).chain(dependencies).collect()),
        part("Corrected facts (old → new)", 1, requests().flat_map(|turn| corrected_facts(&turn.prompt)).collect()),
        part("Acceptance limits", 0, limits(story)),
        part(
            "Open questions",
            0,
            questions
                .filter(|sentence| sentence.ends_with(['?', '？']))
                .map(|question| inline(question, 300))
                .collect(),
        ),
        part("Warnings", 1, export::warnings(story)),
    ];
    [session_full, context_updates]
}

/// `verify` reads these lines back.
fn artifact(story: &Story, file: &File) -> String {
    let on_disk = || {
        hash_file(&Path::new(story.folder.as_ref()?).join(&file.path), u64::MAX)
            .map(|(hash, _)| format!("sha256 `{hash}`"))
    };
    let replayed = || {
        let content = file
            .content
            .as_ref()
            .filter(|text| !file.approximate && file.inexact.is_none() && !text.contains(stillroom_redact::MARK))?;
        Some(format!("sha256 `{:x}` (of the content in the transcript)", Sha256::digest(content)))
    };
    match file.kind {
        ChangeKind::Deleted => export::file_line(file),
        _ => format!(
            "{}; {}",
            export::file_line(file),
            on_disk()
                .or_else(replayed)
                .unwrap_or("no hash: the file is neither here nor whole in the transcript".into())
        ),
    }
}

fn recovery(story: &Story, transcript: &Transcript) -> Vec<String> {
    let (git, session) = (&story.report.git, &transcript.session);
    let from = session.remote.as_ref().map(|remote| format!(" {}", code(remote, 120))).unwrap_or_default();
    let branch = git.branch.as_ref().map(|branch| format!(" and check out {}", code(branch, 120))).unwrap_or_default();
    let outside: Vec<String> =
        story.files.iter().filter(|file| !file.in_project).map(|file| file.path.clone()).collect();
    let programs = story
        .commands()
        .filter(|command| command.purpose.is_some())
        .flat_map(|command| stillroom_extract::checks::checks(&stillroom_extract::shell::steps(&command.command)));
    let programs: BTreeSet<String> =
        programs.filter_map(|check| check.command.split(' ').next().map(String::from)).collect();
    let versions = story.commands().filter(|command| {
        command.command.len() < 40 && command.command.ends_with("version") && command.output.len() < 80
    });
    let versions = versions
        .map(|command| format!("Version seen: {} gave {}.", code(&command.command, 40), code(&command.output, 80)));
    let steps = [
        Some(format!("Tracked code is not in this archive. Get the repository{from}{branch}.")),
        (!git.commits.is_empty() && !git.pushed).then(|| "The commits above may exist only on the original machine; push or bundle them there.".into()),
        (!git.uncommitted.is_empty()).then(|| format!("Copy the uncommitted files. Failing that, {} rebuilds those that the transcript holds whole, and names the rest.", code(&format!("distill story export {} --template patch", story.id), 160))),
        Some("Ignored files, such as `.env`, local data and build output, must be restored separately. Secrets here are redacted.".into()),
        (!outside.is_empty()).then(|| format!("Changed outside the project: {}.", listed(&outside))),
        Some(format!("Runtimes must be installed separately{}. Versions are unknown unless listed here.", if programs.is_empty() { String::new() } else { format!("; the checks used {}", listed(&Vec::from_iter(programs))) })),
        Some(format!("The session ran on {} {} with {}.", inline(&story.agent, 40), inline(session.version.as_deref().unwrap_or("(version unknown)"), 40), inline(&Some(story.report.models.join(", ")).filter(|models| !models.is_empty()).unwrap_or("an unrecorded model".into()), 120))),
        Some("In the project's folder, `distill archive verify FILE` compares the files with the hashes above.".into()),
    ];
    steps.into_iter().flatten().chain(versions).collect()
}

fn limits(story: &Story) -> Vec<String> {
    let tests = || story.commands().filter(|command| command.purpose == Some(Purpose::Test));
    let undecided = tests().filter(|command| command.passed.is_none()).count();
    let last_pass = tests().filter(|command| command.passed == Some(true)).map(|command| command.step).max();
    let edits = story
        .turns
        .iter()
        .flat_map(|turn| &turn.edits)
        .filter(|edit| edit.in_project && last_pass.is_some_and(|step| edit.step > step));
    let untested = Vec::from_iter(edits.map(|edit| edit.path.clone()).collect::<BTreeSet<_>>());
    let limits = [
        last_pass.is_none().then(|| "No test run is shown to have passed.".into()),
        (!untested.is_empty()).then(|| format!("Changed after the last passing test run: {}.", listed(&untested))),
        (undecided > 0).then(|| {
            format!("{} showed neither a summary nor an unmasked exit status.", plural(undecided, "test run"))
        }),
        Some("The checks prove only what they ran, on the original machine. Nothing here shows review or CI.".into()),
    ];
    limits.into_iter().flatten().collect()
}

/// Sentences such as "it's port 8080, not 3000" and "use X instead of Y".
fn corrected_facts(prompt: &str) -> Vec<String> {
    let fact = |sentence: &str| {
        let (new, old) =
            [" instead of ", ", not ", " rather than "].iter().find_map(|joint| sentence.split_once(joint))?;
        let is_statement = old.split(' ').count() <= 4 && new.split(' ').count() <= 10 && !sentence.ends_with('?');
        is_statement.then(|| format!("{} → {}", inline(old.trim_end_matches(['.', '!']), 120), inline(new, 160)))
    };
    sentences(&typed_text(prompt)).filter_map(fact).collect()
}
