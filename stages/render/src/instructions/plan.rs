//! Reconciling what was found with what the file already says and remembers.

use super::block::Document;
use super::memory::{Entry, Signature, State, text_hash};
use crate::{Templates, markdown};
use anyhow::Result;
use std::collections::{HashMap, HashSet};
use stillroom_model::{Draft, Fact, Id, Line, Pattern, Time, Wording};

/// From this likeness up, two wordings are one rule.
const SAME_RULE: f32 = 0.6;
/// A hand-written sentence with this share of a rule's terms covers it.
const COVERED: f32 = 0.75;
const LONGEST_LINE: usize = 600;

/// A person's or an agent's verdict on a candidate.
pub enum Decision {
    /// Write it, in other words if given.
    Accept(Option<String>),
    Reject,
}

/// A file's next state.
pub struct Plan {
    pub document: Document,
    /// The candidates, best first. After [`Plan::finish`], the accepted ones are exactly those in the block.
    pub facts: Vec<Fact>,
    /// Rules that were already written down, yet had to be repeated.
    pub ignored: Vec<Fact>,
    pub retired: Vec<String>,
    pub added: usize,
    pub is_changed: bool,
    /// Each bullet's position in the body, its line and its entry.
    shown: Vec<(usize, Line, Option<usize>)>,
    in_own_words: HashSet<Id>,
}

impl Plan {
    /// `elsewhere` is the text of other files that the agent reads along with this one.
    pub fn draft(
        document: Document,
        mut facts: Vec<Fact>,
        elsewhere: &str,
        wording: &dyn Wording,
        decisions: &[(Id, Decision)],
        refresh: bool,
    ) -> Draft<Self> {
        let (ignored, retired, shown, in_own_words) = Default::default();
        let mut plan =
            Self { document, facts: Vec::new(), ignored, retired, added: 0, is_changed: false, shown, in_own_words };
        plan.match_bullets(wording);
        let own_bullets = plan
            .shown
            .iter()
            .filter(|shown| shown.2.is_none_or(|entry| plan.document.entries[entry].state == State::Edited));
        let own_bullets: String = own_bullets.map(|shown| format!("{}\n", shown.1.text)).collect();
        let covered = Coverage::of(&format!("{}\n{elsewhere}\n{own_bullets}", plan.document.hand_written()), wording);
        let days: HashMap<Id, u16> = facts.iter().map(|fact| (fact.id, day(fact))).collect();
        let (mut added, mut signatures) = (Vec::new(), Vec::new());
        // A line whose transcripts are gone can still be decided on.
        let decided = plan
            .shown
            .iter()
            .map(|shown| &shown.1)
            .filter(|line| decisions.iter().any(|decision| decision.0 == line.id));
        facts.extend(decided.cloned().map(Fact::remembered));
        for mut fact in facts {
            let entry = plan.entry_for(&fact, wording);
            let state = entry.map(|entry| plan.document.entries[entry].state);
            // The id that the file knows outlives any change in how the rule is found.
            fact.id = entry.map_or(fact.id, |entry| plan.document.entries[entry].id);
            let decision = decisions.iter().find(|decision| decision.0 == fact.id).map(|decision| &decision.1);
            let known_day = entry.map_or(0, |entry| plan.document.entries[entry].day);
            let contested_on = fact.rivals.iter().filter_map(|rival| days.get(rival)).max().copied();
            let line = match (decision, state) {
                (Some(Decision::Reject), _) => {
                    plan.remove(entry, State::Dismissed, &fact, 0);
                    continue;
                }
                (Some(Decision::Accept(text)), _) => {
                    fact.text = text.clone().unwrap_or(fact.text);
                    plan.in_own_words.extend(text.is_some().then_some(fact.id));
                    true
                }
                (None, Some(State::Written))
                    if fact.reversed && contested_on.is_none_or(|day| day == 0 || day >= known_day) =>
                {
                    plan.remove(entry, State::Retired, &fact, contested_on.unwrap_or(0));
                    false
                }
                (None, Some(State::Dismissed)) => continue,
                // Only a statement after the reversal brings a retired rule back.
                (None, Some(State::Retired)) => {
                    fact.accepted && (day(&fact) > known_day || contested_on.is_some() && day(&fact) == known_day)
                }
                (None, Some(_)) => true,
                (None, None) if covered.covers(&fact) => {
                    plan.ignored
                        .extend((fact.accepted && fact.pattern.is_rule() && fact.session_count > 1).then_some(fact));
                    continue;
                }
                (None, None) => fact.accepted,
            };
            let fresh = Line {
                id: fact.id,
                section: fact.section,
                text: markdown::inline(&fact.text, LONGEST_LINE),
                seen: Some((fact.session_count, fact.total_sessions)),
            };
            match plan.shown.iter().position(|shown| shown.2.is_some() && shown.2 == entry) {
                Some(_) if plan.facts.iter().any(|earlier| earlier.accepted && earlier.id == fact.id) => {}
                Some(at) => {
                    let reword = matches!(decision, Some(Decision::Accept(Some(_))))
                        || refresh && fact.accepted && state == Some(State::Written);
                    plan.update(at, fresh, reword, refresh);
                    fact.text.clone_from(&plan.shown[at].1.text);
                    plan.facts.push(Fact { accepted: true, ..fact });
                }
                None => {
                    let signature =
                        (line && fact.pattern.is_rule() && !fact.dictated).then(|| Signature::of(&fresh.text));
                    let is_twin =
                        signature.iter().any(|own| signatures.iter().any(|earlier| own.likeness(earlier) >= 0.8));
                    let is_new = line && !is_twin && added.iter().all(|earlier: &Line| earlier.id != fact.id);
                    signatures.extend(signature);
                    let accepted = is_new && plan.retire_rivals(&fact);
                    added.extend(accepted.then_some(fresh));
                    plan.facts.push(Fact { accepted, ..fact });
                }
            }
        }
        Draft { kept: plan.shown.iter().map(|shown| shown.1.clone()).collect(), added, budget: usize::MAX, file: plan }
    }

    /// Pairs bullets with entries. What is left of the entries was deleted; what is left of the bullets is the user's.
    fn match_bullets(&mut self, wording: &dyn Wording) {
        self.shown = self.document.bullets().into_iter().map(|(position, line)| (position, line, None)).collect();
        let entries = &mut self.document.entries;
        let mut free: Vec<usize> = (0..entries.len()).collect();
        for pass in 0..3 {
            for at in 0..self.shown.len() {
                let (_, line, None) = &self.shown[at] else { continue };
                let (signature, subjects) = if pass == 1 {
                    (Signature::of(&line.text), wording.subjects(&line.text))
                } else {
                    Default::default()
                };
                // A line that was rewritten beyond recognition still stands between the same neighbours.
                let after = self.shown[..at].iter().rev().find_map(|shown| shown.2);
                let before = self.shown[at..].iter().find_map(|shown| shown.2);
                let fit = |&entry: &usize| match (pass, &entries[entry]) {
                    (0, known) => f32::from(known.text_hash == text_hash(&line.text)),
                    (_, known) if !known.is_shown() => 0.0,
                    (1, known) => {
                        known.signature.likeness(&signature).max(f32::from(subjects.contains(&known.id))) - 0.3
                    }
                    _ => f32::from(after < Some(entry) && before.is_none_or(|before| entry < before)),
                };
                let Some(entry) = free
                    .iter()
                    .rev()
                    .copied()
                    .filter(|entry| fit(entry) > 0.0)
                    .max_by(|a, b| fit(a).total_cmp(&fit(b)))
                else {
                    continue;
                };
                free.retain(|&other| other != entry);
                if pass > 0 || !entries[entry].is_shown() {
                    (entries[entry].state, entries[entry].text_hash) = (State::Edited, text_hash(&line.text));
                }
                (self.shown[at].1.id, self.shown[at].2) = (entries[entry].id, Some(entry));
            }
        }
        free.retain(|&entry| entries[entry].is_shown());
        free.into_iter().for_each(|entry| entries[entry].state = State::Dismissed);
    }

    fn entry_for(&self, fact: &Fact, wording: &dyn Wording) -> Option<usize> {
        let entries = &self.document.entries;
        let by_words = || {
            (fact.pattern.is_rule() && !entries.is_empty()).then_some(())?;
            let texts = fact.evidence.iter().map(|evidence| &evidence.quote).chain([&fact.text]);
            let (signatures, subjects): (Vec<_>, _) =
                (texts.map(|text| Signature::of(text)).collect(), wording.subjects(&fact.text));
            // A deleted rule is recognised in looser paraphrases than one that would only be doubled.
            let slack = |entry: &Entry| {
                if entry.state == State::Dismissed && !subjects.contains(&fact.id) { 0.15 } else { 0.0 }
            };
            let likeness = |entry: &Entry| {
                signatures.iter().map(|own| own.likeness(&entry.signature)).fold(0.0, f32::max) + slack(entry)
            };
            let alike = entries
                .iter()
                .enumerate()
                .filter(|(_, entry)| !fact.rivals.contains(&entry.id))
                .map(|(index, entry)| (likeness(entry), index));
            alike
                .filter(|found| {
                    found.0
                        >= if fact.dictated {
                            0.99
                        } else if subjects.contains(&fact.id) {
                            0.8
                        } else {
                            SAME_RULE
                        }
                })
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .map(|found| found.1)
        };
        entries.iter().position(|entry| entry.id == fact.id).or_else(by_words)
    }

    fn remove(&mut self, entry: Option<usize>, state: State, fact: &Fact, day: u16) {
        self.is_changed = true;
        let Some(entry) = entry else { return self.document.entries.push(Entry::new(state, fact.id, &fact.text, day)) };
        (self.document.entries[entry].state, self.document.entries[entry].day) = (state, day);
        for (position, line, _) in self.shown.extract_if(.., |shown| shown.2 == Some(entry)) {
            self.document.body[position] = GONE.into();
            self.retired.push(line.text);
        }
    }

    /// Retires the written lines that `fact` overturns. False if one is the user's own, which then stands.
    fn retire_rivals(&mut self, fact: &Fact) -> bool {
        let signature = Signature::of(&fact.text);
        let is_rival = |entry: &Entry| {
            entry.is_shown()
                && (fact.rivals.contains(&entry.id)
                    || fact.pattern.is_rule() && entry.signature.contradicts(&signature))
        };
        let rivals: Vec<usize> =
            (0..self.document.entries.len()).filter(|&entry| is_rival(&self.document.entries[entry])).collect();
        // What the agent merely used never overturns what a person asked for.
        let may_overturn = rivals.iter().all(|&entry| {
            let known = &self.document.entries[entry];
            known.state == State::Written
                && fact.pattern != Pattern::StackMention
                && (day(fact) == 0 || day(fact) >= known.day)
        });
        rivals
            .into_iter()
            .filter(|_| may_overturn)
            .for_each(|entry| self.remove(Some(entry), State::Retired, fact, day(fact)));
        may_overturn
    }

    fn update(&mut self, at: usize, fresh: Line, reword: bool, recount: bool) {
        let (position, line, entry) = &mut self.shown[at];
        let text = if reword { fresh.text } else { line.text.clone() };
        let new = Line { text, seen: line.seen.and(if recount { fresh.seen } else { line.seen }), ..line.clone() };
        if let (Some(entry), true) = (*entry, new.text != line.text) {
            let state = if self.in_own_words.contains(&line.id) { State::Edited } else { State::Written };
            self.document.entries[entry] = Entry::new(state, line.id, &new.text, self.document.entries[entry].day);
        }
        if new != *line {
            (self.document.body[*position], self.is_changed) = (new.bullet(), true);
            *line = new;
        }
    }

    /// Writes the lines that the budget left into the document.
    pub fn finish(Draft { kept, added, file: mut plan, .. }: Draft<Self>, templates: &Templates) -> Result<Self> {
        let document = &mut plan.document;
        document.body.retain(|line| line != GONE);
        if document.has_block {
            added.iter().for_each(|line| document.insert(line));
            document.drop_empty_sections();
        } else {
            document.body = super::render(templates, &added)?.lines().map(String::from).collect();
        }
        for line in &added {
            document.entries.retain(|entry| entry.id != line.id);
            let state = if plan.in_own_words.contains(&line.id) { State::Edited } else { State::Written };
            let said = plan.facts.iter().find(|fact| fact.id == line.id).map_or(0, day);
            document.entries.push(Entry::new(state, line.id, &line.text, said));
        }
        // Entries follow the order of their lines, which is how an edited line finds its own again.
        let hashes: Vec<u32> = document.bullets().iter().map(|(_, line)| text_hash(&line.text)).collect();
        document.entries.sort_by_key(|entry| {
            hashes.iter().position(|&hash| entry.is_shown() && hash == entry.text_hash).unwrap_or(usize::MAX)
        });
        plan.facts
            .iter_mut()
            .for_each(|fact| fact.accepted &= kept.iter().chain(&added).any(|line| line.id == fact.id));
        for line in kept.into_iter().filter(|line| !line.id.is_unset()) {
            if plan.facts.iter().all(|fact| fact.id != line.id) {
                plan.facts.push(Fact::remembered(line));
            }
        }
        (plan.added, plan.is_changed) = (added.len(), plan.is_changed || !added.is_empty());
        Ok(plan)
    }
}

fn day(fact: &Fact) -> u16 {
    fact.last_seen.map_or(0, |time| (time.0 / Time::DAY).clamp(0, u16::MAX.into()) as u16)
}

/// Stands in for a removed line until positions no longer matter. No file can hold it.
const GONE: &str = "\0";

/// What people have already written down.
struct Coverage {
    subjects: HashSet<Id>,
    sentences: Vec<Signature>,
}

impl Coverage {
    fn of(text: &str, wording: &dyn Wording) -> Self {
        let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("<!--"));
        let sentences =
            lines().flat_map(|line| line.split(". ").chain(line.contains(". ").then_some(line))).map(Signature::of);
        Self { subjects: lines().flat_map(|line| wording.subjects(line)).collect(), sentences: sentences.collect() }
    }

    fn covers(&self, fact: &Fact) -> bool {
        let is_said = |text: &String| {
            let own = Signature::of(text);
            self.sentences
                .iter()
                .any(|sentence| own.share_in(sentence) >= COVERED || own.likeness(sentence) >= SAME_RULE)
        };
        let quotes = fact.evidence.iter().take(2).map(|evidence| &evidence.quote);
        self.subjects.contains(&fact.id)
            || fact.pattern.is_rule() && !self.sentences.is_empty() && quotes.chain([&fact.text]).any(is_said)
    }
}
