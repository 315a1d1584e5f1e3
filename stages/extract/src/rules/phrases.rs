//! The pattern language of the topic catalogue, as described in `docs/topics.md`.
//!
//! All alternatives of all patterns share one trie, so a clause is walked once however large the catalogue is.

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use std::collections::BTreeMap;
use stillroom_model::words::{WordSet, Words};

const GAP: usize = 4;
static OPENERS: WordSet = WordSet::new(
    "ok okay please pls now also and then so but just yes yeah no hmm oh well first next finally can could would will \
    you we lets let us i think maybe btw actually great good nice thanks cool alright again hey 请 帮 我 你 再 也",
);

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct PatternId(u32);

#[derive(Clone, Copy)]
enum Part {
    Item { item: u32, optional: bool },
    Gap(usize),
    Start,
    End,
}

#[derive(Default)]
pub struct Phrases {
    pub lists: BTreeMap<String, String>,
    symbols: HashMap<Box<str>, u32>,
    /// Symbols for words given by their start, with a bit set for each length that a first byte occurs in.
    prefixes: HashMap<Box<str>, u32>,
    prefix_lengths: HashMap<[u8; 2], u64>,
    edges: HashMap<(u32, u32), u32>,
    /// For each node of the trie, the items that end there.
    endings: Vec<Vec<u32>>,
    items: HashMap<String, u32>,
    /// For each item, how common its commonest alternative is likely to be, and the patterns that it triggers.
    triggers: Vec<(usize, Vec<PatternId>)>,
    list_nodes: HashMap<String, Vec<(u32, usize)>>,
    patterns: Vec<Vec<Part>>,
}

impl Phrases {
    pub fn add(&mut self, pattern: &str) -> Result<PatternId> {
        let parts = pattern.split_whitespace().map(|part| {
            Ok(match part {
                "^" => Part::Start,
                "$" => Part::End,
                ".." => Part::Gap(GAP),
                "..." => Part::Gap(usize::MAX / 4),
                _ => Part::Item { item: self.item(part.trim_end_matches('?'))?, optional: part.ends_with('?') },
            })
        });
        let parts: Vec<Part> = parts.collect::<Result<_>>().with_context(|| format!("in the pattern `{pattern}`"))?;
        ensure!(parts.len() <= 24, "the pattern `{pattern}` has more than 24 parts");
        let rarest = required(&parts).max_by_key(|&item| self.triggers[item as usize].0);
        let id = PatternId(self.patterns.len() as u32);
        self.triggers[rarest.with_context(|| format!("the pattern `{pattern}` requires no word"))? as usize].1.push(id);
        self.patterns.push(parts);
        Ok(id)
    }

    pub fn add_all(&mut self, patterns: &[String]) -> Result<Vec<PatternId>> {
        patterns.iter().map(|pattern| self.add(pattern)).collect()
    }

    fn item(&mut self, source: &str) -> Result<u32> {
        if let Some(&known) = self.items.get(source) {
            return Ok(known);
        }
        let (item, nodes) = (self.triggers.len() as u32, self.nodes(source, 0)?);
        nodes.iter().for_each(|&(node, _)| self.endings[node as usize].push(item));
        // Short words are the common ones.
        self.triggers.push((nodes.iter().map(|node| node.1).min().unwrap_or(0), Vec::new()));
        self.items.insert(source.into(), item);
        Ok(item)
    }

    /// The trie node and the length of each alternative.
    fn nodes(&mut self, alternatives: &str, depth: usize) -> Result<Vec<(u32, usize)>> {
        ensure!(depth < 8, "word lists refer to one another in a loop");
        let mut nodes = Vec::new();
        for alternative in alternatives.split('|') {
            let Some(name) = alternative.strip_prefix('@') else {
                nodes.push((self.insert(alternative), alternative.len()));
                continue;
            };
            if !self.list_nodes.contains_key(name) {
                let list = self.lists.get(name).with_context(|| format!("there is no word list `{name}`"))?.clone();
                let found = self.nodes(&list, depth + 1)?;
                self.list_nodes.insert(name.into(), found);
            }
            nodes.extend(&self.list_nodes[name]);
        }
        Ok(nodes)
    }

    fn insert(&mut self, alternative: &str) -> u32 {
        self.endings.resize_with(self.endings.len().max(1), Vec::new);
        let mut node = 0;
        for piece in alternative.split('_') {
            let words = Words::of(piece);
            for (index, word) in words.iter().enumerate() {
                let fresh = (self.symbols.len() + self.prefixes.len()) as u32;
                let is_prefix = piece.ends_with('*') && index + 1 == words.len() && (2..64).contains(&word.len());
                if let Some(&start) = word.as_bytes().first_chunk().filter(|_| is_prefix) {
                    *self.prefix_lengths.entry(start).or_default() |= 1 << word.len();
                }
                let table = if is_prefix { &mut self.prefixes } else { &mut self.symbols };
                let symbol = table.get(word).copied().unwrap_or_else(|| *table.entry(word.into()).or_insert(fresh));
                node = *self.edges.entry((node, symbol)).or_insert(self.endings.len() as u32);
                self.endings.resize_with(self.endings.len().max(node as usize + 1), Vec::new);
            }
        }
        node
    }

    fn symbols_of<'a>(&'a self, word: &'a str) -> impl Iterator<Item = u32> {
        let lengths =
            word.as_bytes().first_chunk().and_then(|start| self.prefix_lengths.get(start)).copied().unwrap_or(0);
        let prefixes = (2..=word.len().min(63))
            .filter(move |length| lengths >> length & 1 == 1)
            .filter_map(|length| self.prefixes.get(word.get(..length)?));
        self.symbols.get(word).into_iter().chain(prefixes).copied()
    }

    pub fn search<'a>(&'a self, words: &'a Words) -> Search<'a> {
        let (mut spans, mut latest) = (Vec::with_capacity(256), vec![0u16; self.triggers.len()]);
        let (mut open, mut next): (Vec<(u32, u16)>, Vec<_>) = (Vec::new(), Vec::new());
        let mut triggered = Vec::with_capacity(256);
        for (index, word) in words.iter().enumerate().take(1000) {
            open.push((0, index as u16));
            for symbol in self.symbols_of(word) {
                next.extend(open.iter().filter_map(|&(node, start)| Some((*self.edges.get(&(node, symbol))?, start))));
            }
            for &(node, start) in &next {
                for &item in &self.endings[node as usize] {
                    let earlier = latest[item as usize];
                    if earlier == 0 {
                        triggered.extend(&self.triggers[item as usize].1);
                    }
                    if let Ok(number) = u16::try_from(spans.len() + 1) {
                        spans.push(Span { earlier, start, end: index as u16 + 1 });
                        latest[item as usize] = number;
                    }
                }
            }
            std::mem::swap(&mut open, &mut next);
            next.clear();
        }
        let is_present = |item: u32| latest[item as usize] > 0;
        triggered.retain(|id: &PatternId| required(&self.patterns[id.0 as usize]).all(is_present));
        Search { phrases: self, words, spans, latest, possible: triggered, negation: std::cell::OnceCell::new() }
    }
}

fn required(parts: &[Part]) -> impl Iterator<Item = u32> {
    parts.iter().filter_map(|part| if let Part::Item { item, optional: false } = part { Some(*item) } else { None })
}

#[derive(Clone, Copy)]
struct Span {
    /// The number, counted from 1, of the same item's span before this one; 0 for none.
    earlier: u16,
    start: u16,
    end: u16,
}

/// One clause, ready to be asked about any pattern.
pub struct Search<'a> {
    phrases: &'a Phrases,
    pub words: &'a Words,
    spans: Vec<Span>,
    /// The number of each item's last span.
    latest: Vec<u16>,
    /// The patterns all of whose required items occur.
    pub possible: Vec<PatternId>,
    negation: std::cell::OnceCell<Vec<bool>>,
}

impl Search<'_> {
    pub fn has_any(&self, patterns: &[PatternId]) -> bool {
        patterns.iter().any(|&pattern| self.find(pattern, false).is_some())
    }

    fn spans_of(&self, item: u32) -> impl Iterator<Item = Span> {
        let numbered = |number: u16| Some(self.spans[usize::from(number.checked_sub(1)?)]);
        std::iter::successors(numbered(self.latest[item as usize]), move |span| numbered(span.earlier))
    }

    pub fn is_negated(&self, word: usize) -> bool {
        self.negation.get_or_init(|| self.words.negated())[word]
    }

    /// The first word of a match. If `affirmed`, a negation that the pattern does not spell voids the match.
    pub fn find(&self, pattern: PatternId, affirmed: bool) -> Option<usize> {
        self.possible.contains(&pattern).then_some(())?;
        let parts = &self.phrases.patterns[pattern.0 as usize];
        let mut budget = 4000;
        let matches = |&start: &usize| {
            self.ends(parts, start, affirmed, &mut budget).is_some_and(|end| !affirmed || !self.is_denied(start, end))
        };
        match parts[..] {
            [Part::Item { item, optional: false }, ..] | [Part::Start, Part::Item { item, optional: false }, ..] => {
                self.spans_of(item).map(|span| span.start.into()).filter(matches).min()
            }
            _ => (0..self.words.len()).find(matches),
        }
    }

    /// Japanese and Korean deny after the verb, so a denial inside the match is the pattern's own.
    fn is_denied(&self, start: usize, end: usize) -> bool {
        let denial_is_inside = (start..end).any(|index| self.words.denies_backwards(index));
        self.is_negated(start) && !denial_is_inside && !self.words.negates(start)
    }

    fn ends(&self, parts: &[Part], at: usize, affirmed: bool, budget: &mut u32) -> Option<usize> {
        let Some((&part, rest)) = parts.split_first() else { return Some(at) };
        *budget = budget.checked_sub(1)?;
        match part {
            Part::Start => {
                let is_opener = |index: usize| OPENERS.contains(self.words.get(index));
                let phrase = (0..at).rev().take_while(|&index| !self.words.pause_after(index));
                self.ends(rest, at, affirmed, budget).filter(|_| { phrase }.all(is_opener))
            }
            Part::End => {
                (at..self.words.len()).all(|index| matches!(self.words.get(index), "please" | "too")).then_some(at)
            }
            Part::Item { item, optional } => {
                let mut spans = self.spans_of(item).filter(|span| span.start as usize == at);
                let matched = spans.find_map(|span| self.ends(rest, span.end as usize, affirmed, budget));
                matched.or_else(|| optional.then(|| self.ends(rest, at, affirmed, budget))?)
            }
            Part::Gap(longest) => {
                let mut half_words = 0;
                for next in at..self.words.len() {
                    if let Some(end) = self.ends(rest, next, affirmed, budget) {
                        return Some(end);
                    }
                    half_words += if self.words.is_unspaced(next) { 1 } else { 2 };
                    if half_words > longest * 2
                        || affirmed && (self.words.negates(next) || self.words.get(next) == "but")
                    {
                        return None;
                    }
                }
                self.ends(rest, self.words.len(), affirmed, budget)
            }
        }
    }
}

#[test]
fn gaps_prefixes_and_negation() {
    let mut phrases = Phrases::default();
    let pattern = phrases.add("^ add|write .. test*").unwrap();
    let affirms = |text| phrases.search(&Words::of(text)).find(pattern, true).is_some();
    assert!(affirms("Ok, can you write a few more tests?"));
    assert!(!affirms("add docs but no tests") && !affirms("they add tests") && !affirms("add a b c d e tests"));
}
