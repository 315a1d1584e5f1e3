//! One group as one project saw it, and the weight of its evidence.

use foldhash::{HashMap, HashSet};
use stillroom_model::words::Words;
use stillroom_model::{Evidence, Fact, Group, Id, Pattern, Section, Statement, Subject, Time, Wording};

/// A session this long before the newest counts three quarters; the oldest never falls below half.
const HALF_LIFE_DAYS: f32 = 90.0;
const SUPPORT: f32 = 1.0;
const QUOTES: usize = 5;

pub struct Candidate<'a> {
    pub group: &'a Group,
    /// The most telling first.
    pub statements: Vec<&'a Statement>,
    pub id: Id,
    pub sessions: usize,
    /// The strength of each session's best statement, summed.
    pub evidence: f32,
    /// The same over prompts, which is all that a single log can show.
    pub evidence_by_prompt: f32,
    /// Evidence with recent sessions counting for more.
    pub weight: f32,
    pub accepted: bool,
    pub reversed: bool,
}

/// How much one statement shows, from 0 to 1.
fn strength(statement: &Statement) -> f32 {
    let score = statement.score;
    match (&statement.subject, statement.supporting) {
        (Some(_), false) => 0.5 + 0.5 * score,
        (Some(_), true) => 0.6 * score * statement.likeness.sqrt(),
        (None, supporting) => score * score * if supporting { 0.4 } else { 1.0 },
    }
}

pub fn is_terse_rule(statement: &Statement) -> bool {
    statement.score >= 0.5 && statement.text.len() <= 100 && !statement.supporting
}

impl<'a> Candidate<'a> {
    pub fn new(group: &'a Group, mut statements: Vec<&'a Statement>, newest: Option<Time>) -> Option<Self> {
        let leader = *statements.first()?;
        let id = Id::of(leader.subject.as_ref().map_or(&*group.text, |subject| &subject.key));
        let (mut sessions, mut prompts, mut wordings) = (HashSet::default(), HashSet::default(), HashSet::default());
        let (mut evidence, mut firm, mut evidence_by_prompt, mut weight) = (0f32, 0.0, 0.0, 0.0);
        // Statements folded in from another subject stay behind the group's own.
        statements.sort_by_key(|each| {
            (each.subject != leader.subject, each.supporting, std::cmp::Reverse(strength(each).to_bits()))
        });
        for statement in &statements {
            if prompts.insert(statement.prompt) {
                evidence_by_prompt += strength(statement);
            }
            if sessions.insert(&statement.speaker.session) {
                // Word-for-word repeats are mostly templates and chatter, unless they plainly are rules.
                let is_echo = statement.subject.is_none()
                    && !wordings.insert(&statement.text)
                    && statement.pattern != Pattern::ExplicitInstruction;
                let strength = strength(statement)
                    * if is_echo && !is_terse_rule(statement) { statement.score.powi(4) } else { 1.0 };
                let age = newest
                    .zip(statement.time)
                    .map_or(0.0, |(newest, time)| (newest.0 - time.0).max(0) as f32 / Time::DAY as f32);
                evidence += strength;
                firm += if statement.supporting { 0.0 } else { strength };
                weight += strength * (0.5 + 0.5 * 0.5f32.powf(age / HALF_LIFE_DAYS));
            }
        }
        // Loose matches are common in any long history, so they can at most about double what was plainly said.
        let capped = evidence.min(firm * (1.0 + SUPPORT) + 0.2);
        (evidence, weight) = (capped, weight * (capped / evidence.max(0.01)).sqrt());
        weight += 0.25 * (evidence_by_prompt - evidence).clamp(0.0, 2.0);
        Some(Self {
            group,
            statements,
            id,
            sessions: sessions.len(),
            evidence,
            evidence_by_prompt,
            weight,
            accepted: false,
            reversed: false,
        })
    }

    pub fn subject(&self) -> Option<&'a Subject> {
        self.statements[0].subject.as_deref()
    }

    /// The statements that make the rule, without those that only support it.
    pub fn firm(&self) -> impl Iterator<Item = &&'a Statement> {
        self.statements.iter().filter(|each| !each.supporting)
    }

    /// The person said in so many words that it should last.
    pub fn is_explicit(&self) -> bool {
        self.firm().any(|each| {
            each.pattern == Pattern::ExplicitInstruction
                && each.score
                    >= if each.subject.is_some() {
                        0.5
                    } else if self.sessions > 1 || each.text.len() <= 60 {
                        0.6
                    } else {
                        0.8
                    }
        })
    }

    pub fn is_dictated(&self) -> bool {
        self.subject().is_some_and(|subject| subject.key.starts_with("note:"))
    }

    pub fn rivals(&self) -> Vec<Id> {
        let keys = self.subject().into_iter().flat_map(|subject| &subject.rivals).map(Id::of);
        keys.chain(self.group.opposes.iter().map(|text| Id::of(&**text))).collect()
    }

    /// `general` asks for a wording with nothing of any one project in it.
    pub fn fact(&self, wording: &dyn Wording, general: bool, total_sessions: usize) -> Option<Fact> {
        let mut statements = self.typical_first();
        let is_reworded = self.group.statements.iter().all(|each| each.text != self.group.text);
        let line = if is_reworded { Some(self.group.text.to_string()) } else { wording.line(&statements, general) };
        let is_rule = statements[0].pattern.is_rule();
        (line.is_some() || is_rule).then_some(())?;
        // The words that a line was taken from are its best quote.
        let core = line.as_ref().map(|line| line.trim_end_matches(['.', '。']).to_lowercase());
        let sources = statements
            .iter()
            .enumerate()
            .filter(|(_, each)| is_rule && core.as_ref().is_some_and(|core| each.text.to_lowercase().contains(core)));
        if let Some((source, _)) = sources.min_by_key(|(_, each)| each.text.len()) {
            statements[..=source].rotate_right(1);
        }
        let explicit = self.firm().map(|each| each.pattern).find(|&pattern| pattern == Pattern::ExplicitInstruction);
        let mut sessions = HashSet::default();
        let (first, again): (Vec<&&Statement>, Vec<_>) =
            statements.iter().partition(|each| sessions.insert(&each.speaker.session));
        let quote = |each: &&Statement| Evidence {
            quote: each.text.to_string(),
            session: each.speaker.session.clone(),
            timestamp: each.time,
        };
        let text = line.clone().unwrap_or_else(|| capitalised(&statements[0].text));
        // Words that do not stand alone would have to be rewritten first.
        let confidence = (1.0 - (-self.evidence.max(self.weight)).exp()) * if line.is_some() { 1.0 } else { 0.6 };
        Some(Fact {
            id: self.id,
            pattern: explicit.unwrap_or(statements[0].pattern),
            section: self.subject().map_or_else(|| section_for(&text), |subject| subject.section),
            session_count: self.sessions,
            total_sessions,
            last_seen: self.firm().filter_map(|each| each.time).max(),
            confidence: (f64::from(confidence) * 100.0).round() / 100.0,
            accepted: self.accepted && line.is_some(),
            dictated: self.is_dictated(),
            reversed: self.reversed,
            rivals: self.rivals(),
            evidence: first.into_iter().chain(again).take(QUOTES).map(quote).collect(),
            project: String::new(),
            text,
        })
    }

    /// The strongest statements, led by those whose words the others share most.
    fn typical_first(&self) -> Vec<&'a Statement> {
        let mut said = HashSet::default();
        let distinct = self.statements.iter().filter(|each| said.insert((&each.text, &each.speaker.session)));
        let mut statements: Vec<&Statement> = distinct.take(24).copied().collect();
        if statements.len() > 2 && statements[0].pattern.is_rule() {
            let terms: HashMap<&str, _> =
                statements.iter().map(|each| (&*each.text, Words::of(&each.text).terms())).collect();
            let mut counts: HashMap<&str, f32> = HashMap::default();
            statements
                .iter()
                .flat_map(|each| &terms[&*each.text])
                .for_each(|term| *counts.entry(&term.0).or_default() += 1.0);
            let (own, total) = (statements[0].subject.clone(), statements.len() as f32);
            statements.sort_by_cached_key(|each| {
                let terms = &terms[&*each.text];
                let typicality =
                    terms.iter().map(|term| counts[&*term.0] - 1.0).sum::<f32>() / (terms.len() as f32 + 1.0) / total;
                (each.subject != own, each.supporting, std::cmp::Reverse((strength(each) + typicality).to_bits()))
            });
        }
        statements
    }
}

fn capitalised(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    if rest.split(' ').next().is_some_and(|word| word.chars().all(char::is_lowercase)) {
        first.to_uppercase() + rest
    } else {
        text.into()
    }
}

/// Where a rule on no known topic goes.
fn section_for(text: &str) -> Section {
    let words = Words::of(text);
    let has = |list: &str| words.iter().any(|word| list.split(' ').any(|listed| listed == word));
    if has("run commit commits push merge deploy release branch pr prs before after review") {
        Section::Workflow
    } else if has("is are lives live runs means has") && !has("should must always never sure") {
        Section::Context
    } else {
        Section::Preferences
    }
}
