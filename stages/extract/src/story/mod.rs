//! Each prompt with the changes it caused. `docs/story.md` describes the story file.

mod failures;
mod file;
mod findings;
mod format;
mod patch;
mod prose;
mod release;
mod shell_changes;
mod steps;
mod turns;

pub use format::*;
pub use patch::patch;
pub use prose::{gist, request, sentences, without_links};
pub use shell_changes::{Repository, ShellChange};

use crate::audit::Prices;
use crate::transcript::Transcript;
use stillroom_model::text::one_line;

/// Tells the story of `parts`: one session, or several that `/clear` split, oldest first.
pub fn tell(parts: &[Transcript], prices: &Prices, repository: Option<&dyn Repository>) -> Story {
    let (first, last) = (&parts[0].session, &parts[parts.len() - 1].session);
    let mut teller = turns::Teller::new(first.cwd.as_deref(), &parts[0].project, prices);
    parts.iter().for_each(|part| teller.read(part));
    let mut blind_spots = shell_changes::recover(&mut teller, first.started.zip(last.ended), repository);
    let (mut turns, files) = teller.finish(repository);
    blind_spots.extend(findings::blind_spots(&turns));
    findings::check_claims(&mut turns);
    turns.iter_mut().for_each(|turn| turn.auto_summary = prose::of_turn(turn));
    let report = findings::report(&turns, parts);
    let outcome = findings::outcome(&turns, &report);
    let title_of = |id: Option<&str>| {
        let asked = turns
            .iter()
            .filter(|turn| {
                id.is_none_or(|id| turn.session == id)
                    && !(turn.interrupted && turn.edits.is_empty() && turns.len() > 1)
            })
            .map(|turn| prose::request(&turn.prompt));
        let asked: Vec<String> = asked.filter(|text| !text.is_empty()).take(5).collect();
        asked
            .iter()
            .find(|text| text.len() >= 16)
            .or(asked.first())
            .map_or_else(|| "Untitled session".into(), |text| one_line(text, 80))
    };
    let part = |part: &Transcript| Part {
        id: part.session.id.clone(),
        title: part.session.title.clone().unwrap_or_else(|| title_of(Some(&part.session.id))),
    };
    let mut story = Story {
        version: VERSION,
        id: first.id.clone(),
        title: first.title.clone().unwrap_or_else(|| title_of(None)),
        agent: first.agent.clone(),
        folder: first.cwd.clone(),
        started: first.started,
        ended: last.ended,
        parts: parts.iter().map(part).collect(),
        summary: None,
        auto_summary: String::new(),
        redacted: true,
        outcome,
        blind_spots,
        turns,
        files,
        report,
    };
    story.auto_summary = prose::of_story(&story);
    story
}
