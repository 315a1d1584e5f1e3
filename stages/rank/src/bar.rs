//! How much evidence it takes to be written.

use crate::candidate::{Candidate, is_terse_rule};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use stillroom_model::{Fact, Pattern};

/// The thresholds. Evidence is a sum over sessions, each of which adds up to 1.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bar {
    /// For a rule on a known topic.
    pub topic: f32,
    /// For a topic that is often a plain one-off request.
    pub routine: f32,
    /// For any other rule.
    pub other: f32,
    /// The most rules that one run proposes.
    pub rules: usize,
}

impl Default for Bar {
    fn default() -> Self {
        Self { topic: 0.9, routine: 2.0, other: 1.3, rules: 30 }
    }
}

/// With no more candidates than this, one clear statement is all that a log can be expected to show.
const SHORT_HISTORY: usize = 30;
const STACK_LINES: usize = 8;
const COMMAND_LINES: usize = 8;
/// A tool or command must be in this share of the sessions that the commonest of its kind is in.
const STACK_SHARE: f32 = 0.15;
const COMMAND_SHARE: f32 = 0.6;

impl Bar {
    pub(crate) fn apply(&self, candidates: &mut [Candidate], sessions: usize) {
        // Commands compete with those that have the same label, such as `Test`.
        let kind = |candidate: &Candidate| match candidate.statements[0] {
            best if best.pattern == Pattern::Command => best.text.split(':').next().unwrap_or_default().to_owned(),
            _ => String::new(),
        };
        let mut commonest: HashMap<String, usize> = HashMap::default();
        for candidate in candidates.iter().filter(|candidate| !candidate.statements[0].pattern.is_rule()) {
            let most = commonest.entry(kind(candidate)).or_default();
            *most = candidate.sessions.max(*most);
        }
        let is_short = candidates.len() <= SHORT_HISTORY;
        for candidate in candidates {
            let recurs = |share: f32| {
                candidate.sessions >= sessions.min(2)
                    && candidate.sessions as f32 >= share * commonest[&kind(candidate)] as f32
            };
            candidate.accepted = match candidate.statements[0].pattern {
                _ if candidate.is_dictated() => true,
                _ if candidate.firm().next().is_none() => false,
                Pattern::StackMention => recurs(STACK_SHARE),
                Pattern::Command => recurs(COMMAND_SHARE),
                _ => self.admits(candidate, sessions, is_short),
            };
        }
    }

    fn admits(&self, rule: &Candidate, sessions: usize, is_short: bool) -> bool {
        let needed = match rule.subject() {
            Some(subject) if subject.routine => self.routine,
            Some(_) => self.topic,
            // In a long history, the same words twice are mostly a prompt that was tried again.
            None if sessions > 10 && rule.firm().all(|each| each.text == rule.statements[0].text) => self.other * 1.5,
            None => self.other,
        };
        // Among many sessions, chance alone repeats a phrase a few times.
        let needed = needed * (sessions as f32 / 60.0).max(1.0).powf(0.3);
        if sessions <= 2 {
            let is_clear = is_short
                && rule.subject().is_some_and(|subject| !subject.routine)
                && rule.firm().any(|each| each.score >= 0.7);
            // In a long session one task alone repeats its words many times.
            let needed = if is_short { needed } else { 2.5 * needed };
            return rule.is_explicit()
                || is_clear
                || rule.evidence_by_prompt >= needed && (is_short || rule.subject().is_some());
        }
        let terse = rule
            .statements
            .iter()
            .filter(|each| is_terse_rule(each))
            .map(|each| &each.speaker.session)
            .collect::<HashSet<_>>()
            .len();
        if terse >= 3 && terse * 2 >= sessions {
            return true;
        }
        // In a long sentence, "always" may belong to something else.
        let is_plain = rule.subject().is_some()
            && rule.firm().any(|each| each.pattern == Pattern::ExplicitInstruction && each.text.len() <= 90);
        rule.evidence >= needed && rule.sessions >= 2
            || rule.is_explicit() && (rule.sessions >= 2 || is_plain || sessions <= 5 && rule.subject().is_none())
    }

    /// Keeps the file short: past each kind's limit, facts stay candidates.
    pub(crate) fn limit(&self, facts: &mut [Fact]) {
        let mut room = [self.rules, STACK_LINES, COMMAND_LINES];
        for fact in facts.iter_mut().filter(|fact| fact.accepted && !fact.dictated) {
            let room =
                &mut room[if fact.pattern.is_rule() { 0 } else { 1 + usize::from(fact.pattern == Pattern::Command) }];
            fact.accepted = *room > 0;
            *room = room.saturating_sub(1);
        }
    }
}
