//! What each compaction dropped that then had to be read or said again.

use super::Moment;
use super::items::{AUTOMATIC, Item};
use foldhash::HashSet;
use serde::Serialize;
use stillroom_model::text::one_line;
use stillroom_model::words::Words;

const SENTENCES_COMPARED: usize = 300;

#[derive(Serialize)]
pub struct Loss {
    /// The compaction's position in the history.
    pub item: usize,
    pub automatic: bool,
    pub before: u64,
    pub after: u64,
    /// Each file with the tokens that reading it again took.
    pub read_again: Vec<(String, u64)>,
    pub said_again: Vec<String>,
}

pub fn losses(history: &[Item], timeline: &[Moment]) -> Vec<Loss> {
    let cuts: Vec<usize> = (0..history.len()).filter(|&at| history[at].kind == "compaction").collect();
    let loss = |(index, &item): (usize, &usize)| {
        let before = &history[index.checked_sub(1).map_or(0, |previous| cuts[previous])..item];
        let after = &history[item..cuts.get(index + 1).copied().unwrap_or(history.len())];
        let mut known: HashSet<&str> =
            before.iter().filter(|each| each.kind == "file").map(|each| &*each.label).collect();
        let read_again = after.iter().filter(|each| each.kind == "file" && known.remove(&*each.label));
        let earlier = sentences(before);
        let is_repeat = |terms: &HashSet<String>| {
            earlier.iter().any(|(_, old)| 10 * old.intersection(terms).count() >= 3 * (old.len() + terms.len()))
        };
        let next = timeline.partition_point(|moment| moment.item <= item);
        Loss {
            item,
            automatic: history[item].label == AUTOMATIC,
            before: next.checked_sub(1).map_or(0, |last| timeline[last].context),
            after: timeline.get(next).map_or(0, |moment| moment.context),
            read_again: read_again.map(|each| (each.label.clone(), each.tokens)).collect(),
            said_again: sentences(after)
                .iter()
                .filter(|(_, terms)| is_repeat(terms))
                .map(|(text, _)| one_line(text, 200))
                .take(10)
                .collect(),
        }
    };
    cuts.iter().enumerate().map(loss).collect()
}

/// The sentences that the person typed, each with its terms.
fn sentences(items: &[Item]) -> Vec<(String, HashSet<String>)> {
    let prompts = items.iter().filter(|item| item.kind == "prompt" && item.label.is_empty());
    let clauses = prompts.flat_map(|item| crate::rules::clauses::cut(&item.text)).filter(|clause| !clause.quoted);
    let with_terms = clauses.map(|clause| {
        (Words::of(&clause.text).terms().into_iter().map(|term| term.0).collect::<HashSet<_>>(), clause.text)
    });
    with_terms
        .filter(|(terms, _)| terms.len() >= 2)
        .map(|(terms, text)| (text.into_owned(), terms))
        .take(SENTENCES_COMPARED)
        .collect()
}
