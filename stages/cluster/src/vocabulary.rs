//! Clauses as sets of numbered terms, with typos folded in and a weight for each term.

use foldhash::HashMap;
use rayon::prelude::*;
use stillroom_model::words::Words;

/// In a shorter word one letter's difference is usually another word.
const SHORTEST_TYPO: usize = 6;

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub struct Term {
    pub id: u32,
    pub negated: bool,
    pub is_number: bool,
}

pub struct Vocabulary {
    /// Each clause's terms, sorted.
    pub clauses: Vec<Vec<Term>>,
    /// Each term's inverse document frequency.
    pub weights: Vec<f32>,
}

impl Vocabulary {
    pub fn of(texts: &[&str]) -> Self {
        let (mut ids, mut counts) = (HashMap::<String, u32>::default(), Vec::<u32>::new());
        let mut clauses: Vec<Vec<Term>> = Vec::with_capacity(texts.len());
        // A chunk at a time, so that only numbers are held for the rest.
        for chunk in texts.chunks(8192) {
            for terms in chunk.par_iter().map(|text| Words::of(text).terms()).collect::<Vec<_>>() {
                let number = |(word, negated): (String, bool)| {
                    let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
                    let id = *ids.entry(word).or_insert(counts.len() as u32);
                    counts.resize(ids.len(), 0);
                    counts[id as usize] += 1;
                    Term { id, negated, is_number }
                };
                clauses.push(terms.into_iter().map(number).collect());
            }
        }
        let intended = intended_spellings(&ids, &counts);
        clauses.par_iter_mut().for_each(|terms| {
            terms.iter_mut().for_each(|term| term.id = intended[term.id as usize]);
            terms.sort();
            terms.dedup_by_key(|term| term.id);
        });
        // The padding keeps weights sensible in a history of a few clauses.
        let total = texts.len() as f32 + 100.0;
        Self { clauses, weights: counts.iter().map(|&count| (total / (count as f32 + 2.0)).ln().max(0.1)).collect() }
    }
}

/// For each term, the one that was meant: itself, or a commoner one a slip of the finger away.
///
/// Two such words become equal when a letter is dropped from one or both, so those forms are the index.
fn intended_spellings(ids: &HashMap<String, u32>, counts: &[u32]) -> Vec<u32> {
    let is_word =
        |word: &str| (SHORTEST_TYPO..24).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let mut words: Vec<(&str, u32)> =
        ids.iter().map(|(word, &id)| (&**word, id)).filter(|entry| is_word(entry.0)).collect();
    words.sort_by_key(|&(_, id)| (std::cmp::Reverse(counts[id as usize]), id));
    let mut intended: Vec<u32> = (0..counts.len() as u32).collect();
    let mut known: HashMap<stillroom_model::Id, (&str, u32)> = HashMap::default();
    for (word, id) in words {
        let without =
            |gap: usize| stillroom_model::Id::of([&word[..gap], word.get(gap + 1..).unwrap_or_default()].concat());
        let forms: Vec<_> = (1..=word.len()).map(without).collect();
        let mut near = forms.iter().filter_map(|form| known.get(form)).filter(|_| counts[id as usize] <= 2);
        match near.find(|(other, _)| strsim::osa_distance(word, other) == 1) {
            Some(&(_, meant)) => intended[id as usize] = meant,
            None => forms.into_iter().for_each(|form| _ = known.entry(form).or_insert((word, id))),
        }
    }
    intended
}
