//! Summaries made from the prompt, the final reply and the evidence, for stories that have none.

use super::format::{Story, Turn};
use crate::checks::Purpose;
use regex::Regex;
use std::borrow::Cow;
use std::sync::LazyLock;
use stillroom_model::text::{file_name, one_line, plural};

const CHEERS: [&str; 12] = [
    "done",
    "perfect",
    "great",
    "excellent",
    "all done",
    "all set",
    "sure",
    "ok",
    "got it",
    "good catch",
    "you're right",
    "you're absolutely right",
];

const ASIDES: [&str; 9] = [
    "let me ",
    "now let",
    "now i can",
    "here",
    "now i have",
    "now i understand",
    "i now have",
    "i have a good",
    "i see",
];
/// The evidence says these better than the reply can.
const STATUSES: [&str; 6] =
    ["done and", "done,", "all tests pass", "tests pass", "all checks pass", "everything passes"];

/// The sentences of Markdown text, without its code, tables and list marks.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let lines = text
        .split("```")
        .step_by(2)
        .flat_map(str::lines)
        .map(str::trim)
        .filter(|line| !(line.starts_with(['|', '#', '>']) || line.starts_with('<') && line.ends_with('>')));
    lines.flat_map(|line| crate::rules::clauses::sentences(crate::rules::list_item(line).unwrap_or(line)))
}

/// `text` with each Markdown link reduced to its label.
pub fn without_links(text: &str) -> Cow<'_, str> {
    static LINK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[([^\]\n]+)\]\([^)\n]+\)").unwrap());
    if text.contains("](") { LINK.replace_all(text, "$1") } else { text.into() }
}

/// What a prompt asks for, in one line.
pub fn request(prompt: &str) -> String {
    let prompt = without_links(prompt);
    match prompt
        .split_once("plan:")
        .filter(|(opening, _)| opening.len() < 30)
        .and_then(|(_, plan)| plan.lines().find(|line| line.starts_with('#')))
    {
        Some(heading) => one_line(heading.trim_start_matches(['#', ' ']).trim_start_matches("Plan: "), 160),
        None => one_line(
            prompt.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().trim_start_matches(['#', ' ']),
            160,
        ),
    }
}

/// The first sentences of a reply that say something.
pub fn gist(reply: &str) -> String {
    let is_telling = |sentence: &&str| {
        let bare = sentence.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let is_status = bare.len() < 60 && STATUSES.iter().any(|status| bare.starts_with(status));
        !bare.is_empty()
            && !is_status
            && !CHEERS.contains(&&*bare)
            && !ASIDES.iter().any(|aside| bare.starts_with(aside))
    };
    let mut gist = String::new();
    // A sentence that only leads into a list is used when there is no other.
    let reply = without_links(reply);
    let (lead_ins, whole): (Vec<&str>, Vec<_>) = sentences(&reply)
        .filter(is_telling)
        .take(6)
        .partition(|sentence| sentence.trim_end_matches('*').ends_with(':'));
    let opening =
        lead_ins.first().filter(|lead_in| whole.is_empty() || lead_in.len() > 60 && reply.starts_with(**lead_in));
    for sentence in opening.into_iter().chain(&whole).take(2) {
        if gist.len() < 70 {
            let sentence = sentence.replace("**", "");
            let sentence = sentence.trim_end_matches([':', ';']);
            gist.extend([sentence, if sentence.ends_with(['.', '!', '?', '。', '！', '？']) { " " } else { ". " }]);
        }
    }
    one_line(&gist, 260)
}

fn list(mut names: Vec<&str>) -> String {
    names.sort();
    names.dedup();
    match names[..] {
        [one] => one.into(),
        [first, second] => format!("{first} and {second}"),
        _ => plural(names.len(), "file"),
    }
}

pub fn of_turn(turn: &Turn) -> String {
    let edits = || turn.edits.iter().filter(|edit| edit.in_project);
    let (added, removed) = edits().fold((0, 0), |(added, removed), edit| (added + edit.added, removed + edit.removed));
    let work = match (edits().next(), turn.commands.len(), turn.sources.len()) {
        (Some(_), ..) => {
            format!("Changed {} (+{added} −{removed}).", list(edits().map(|edit| file_name(&edit.path)).collect()))
        }
        _ if !turn.reply.is_empty() => String::new(),
        (None, 0, 0) if turn.interrupted => String::new(),
        (None, 0, 0) => "Nothing was done before the next prompt.".into(),
        (None, 0, sources) => format!("Looked at {}.", plural(sources, "source")),
        (None, commands, _) => format!("Ran {}.", plural(commands, "command")),
    };
    let test = turn
        .commands
        .iter()
        .rev()
        .filter(|command| command.purpose == Some(Purpose::Test))
        .find_map(|command| command.passed);
    let test = test.map_or("", |passed| if passed { "The last test run passed." } else { "The last test run failed." });
    one_line(&[&*gist(&turn.reply), &work, test, if turn.interrupted { "Interrupted." } else { "" }].join(" "), 500)
}

pub fn of_story(story: &Story) -> String {
    let ((added, removed), files) = (story.lines(), story.project_files().count());
    let weight = |turn: &&Turn| {
        turn.edits.iter().filter(|edit| edit.in_project).map(|edit| edit.added + edit.removed).sum::<u32>()
    };
    let main = story
        .turns
        .iter()
        .filter(|turn| !turn.reply.is_empty())
        .rev()
        .max_by_key(|turn| (!turn.interrupted, weight(turn)));
    let changed = if files == 0 {
        "No project file changed".into()
    } else {
        format!("{} changed (+{added} −{removed})", plural(files, "file"))
    };
    let commits = Some(story.report.git.commits.len())
        .filter(|&commits| commits > 0)
        .map(|commits| format!(", with {}", plural(commits, "commit")));
    let gist = main.map(|turn| gist(&turn.reply)).unwrap_or_default();
    one_line(
        &format!(
            "{gist} {changed} over {}{}. {}",
            plural(story.turns.len(), "turn"),
            commits.unwrap_or_default(),
            story.outcome.reason
        ),
        600,
    )
}
