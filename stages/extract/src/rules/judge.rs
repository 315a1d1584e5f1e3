//! What one clause says: how rule-like it is, and which known topics or tools it is about.

use super::catalogue::{Catalogue, Meaning};
use super::classifier;
use super::phrases::Search;
use serde::{Deserialize, Serialize};
use stillroom_model::words::{WordSet, Words};

/// A guess from the classifier alone must be this sure to count toward a topic.
const SURE_GUESS: f32 = 0.8;
const PLAINLY_NO_RULE: f32 = 0.12;
/// The log-odds against a clause with brackets or a colon, which mostly explains or quotes.
const ASIDE: f32 = 0.7;
const FAIR_GUESS: f32 = 0.4;
const CERTAIN_GUESS: f32 = 0.9;
/// Verbs with which a clause asks for its subject.
static DEMANDS: WordSet = WordSet::new("always use add include write put prefer keep");

/// Without one of these or a denial, a clause that names a banned thing is asking for it.
static OBJECTIONS: WordSet = WordSet::new(
    "why you youre youve your who i ill im myself only too enough remove delete drop revert undo skip leave rid cant wont didnt doesnt isnt",
);

/// Something known to the catalogue, by its position there.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum About {
    Topic(u16),
    /// Only a hint or the classifier points to this topic.
    LikelyTopic(u16),
    Use(u16),
    Avoid(u16),
    Stack(u16),
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Judgement {
    pub score: f32,
    /// The person said that it should last.
    pub lasting: bool,
    pub about: Vec<About>,
}

impl Catalogue {
    /// `setting` is what the clause's place in its prompt adds to the log-odds of a rule.
    pub fn judge(&self, text: &str, setting: f32) -> Judgement {
        let words = Words::of(text);
        let features = classifier::features(text, &words);
        let (alone, shift) =
            (classifier::rule(&features), setting - if text.contains(['(', ':']) { ASIDE } else { 0.0 });
        let in_context = alone / (alone + (1.0 - alone) * (-shift).exp());
        // Most clauses are plainly no rule, and the catalogue is the costly part. A user's own topic is unknown to the classifier.
        let is_hopeless = words.len() > 6 && (alone < PLAINLY_NO_RULE || in_context < PLAINLY_NO_RULE && alone < 0.6);
        if is_hopeless && !self.is_extended {
            return Judgement { score: alone.min(in_context), lasting: false, about: Vec::new() };
        }
        let search = self.phrases.search(&words);
        let topics =
            self.matching(&search, |meaning| if let Meaning::Topic(topic) = meaning { Some(*topic) } else { None });
        if search.has_any(&self.cues.passing) {
            // "Don't commit yet" makes no rule, but adds to one.
            return Judgement {
                score: in_context.min(0.25),
                lasting: false,
                about: topics.into_iter().map(About::LikelyTopic).collect(),
            };
        }
        let mut about = if topics.is_empty() {
            self.guessed(&search, &features)
        } else {
            topics.into_iter().map(About::Topic).collect()
        };
        let choices = self.tool_choices(text, &search);
        let is_choice = choices.iter().any(|choice| !matches!(choice, About::Stack(_)));
        if is_choice {
            about.clear();
        }
        about.extend(choices);
        let lasting = self.cues.lasting.iter().filter_map(|&cue| search.find(cue, false)).min();
        let least = if is_choice {
            0.7
        } else if lasting.is_some_and(|at| at <= 2) && !text.ends_with('?') {
            0.6
        } else {
            0.0
        };
        // Chatter is short too, so only a known subject gains from its setting.
        let score = if least > 0.0 {
            alone.max(least)
        } else if about.is_empty() {
            in_context.min(alone)
        } else {
            in_context
        };
        Judgement { score, lasting: lasting.is_some(), about }
    }

    /// The topics that have a pattern of the `wanted` kind in the clause, and no exception.
    fn matching(&self, search: &Search, wanted: fn(&Meaning) -> Option<u16>) -> Vec<u16> {
        let found = search.possible.iter().filter_map(|&pattern| {
            wanted(self.meanings.get(&pattern)?).filter(|_| search.find(pattern, true).is_some())
        });
        let mut topics: Vec<u16> = found.collect();
        topics.sort();
        topics.dedup();
        topics.retain(|&topic| self.allows(search, topic));
        topics
    }

    fn allows(&self, search: &Search, topic: u16) -> bool {
        !search.has_any(&self.topics[usize::from(topic)].unless)
    }

    /// What hints and the classifier make of a clause that no pattern matches.
    fn guessed(&self, search: &Search, features: &[u32]) -> Vec<About> {
        let mut hinted =
            self.matching(search, |meaning| if let Meaning::Hint(topic) = meaning { Some(*topic) } else { None });
        let (words, (id, sureness)) = (search.words, classifier::topic(features));
        let guess =
            (sureness >= FAIR_GUESS).then(|| self.topics.iter().position(|known| known.topic.id == id)).flatten();
        if hinted.is_empty() && guess.is_none() {
            return Vec::new();
        }
        // Both know a clause's subject far better than whether it is for or against.
        let denies = (0..words.len()).any(|index| words.negates(index));
        let forbids = (0..words.len()).any(|index| index < 3 && words.negates(index) || words.denies_backwards(index));
        let demands = !denies && words.iter().take(3).any(|word| DEMANDS.contains(word));
        let objects =
            || denies || !demands && (words.iter().any(|word| OBJECTIONS.contains(word)) || words.is_foreign());
        let is_ban = |topic: u16| self.topics[usize::from(topic)].topic.is_ban();
        hinted.retain(|&topic| !is_ban(topic) || objects());
        match guess.map(|topic| topic as u16).filter(|&topic| if is_ban(topic) { objects() } else { !forbids }) {
            // A hint and the classifier are two witnesses.
            Some(topic) if hinted.contains(&topic) => vec![About::Topic(topic)],
            Some(topic) if forbids && sureness >= CERTAIN_GUESS && self.allows(search, topic) => {
                vec![About::Topic(topic)]
            }
            Some(topic) if hinted.is_empty() && sureness >= SURE_GUESS && self.allows(search, topic) => {
                vec![About::LikelyTopic(topic)]
            }
            _ => hinted.into_iter().map(About::LikelyTopic).collect(),
        }
    }

    /// The tools that a clause names, in order, each with whether it is spoken against.
    pub fn tools_named(&self, search: &Search) -> Vec<(u16, bool)> {
        let tool = |&pattern| match self.meanings.get(&pattern)? {
            Meaning::Tool(tool) => Some((search.find(pattern, false)?, *tool)),
            _ => None,
        };
        let mut named: Vec<(usize, u16)> = search.possible.iter().filter_map(tool).collect();
        named.sort();
        let is_replaced =
            |at: usize| at > 0 && named.len() > 1 && matches!(search.words.get(at - 1), "over" | "from" | "replace");
        named.iter().map(|&(at, tool)| (tool, search.is_negated(at) || is_replaced(at))).collect()
    }

    /// The terms of a clause that go beyond naming tools and asking for them.
    pub fn particulars(&self, words: &Words, named: &[(u16, bool)]) -> usize {
        let names: Vec<String> = named
            .iter()
            .flat_map(|&(tool, _)| Words::of(&self.tools[usize::from(tool)].name).terms())
            .map(|term| term.0)
            .collect();
        words.terms().iter().filter(|(term, _)| !names.contains(term) && !self.general_terms.contains(term)).count()
    }

    fn tool_choices(&self, text: &str, search: &Search) -> Vec<About> {
        let named = self.tools_named(search);
        if named.is_empty() || search.has_any(&self.cues.asking) {
            return Vec::new();
        }
        let tool = |index: u16| &self.tools[usize::from(index)];
        let is_reproach = search.has_any(&self.cues.reproaching);
        let is_turned = is_reproach && (named.len() == 1 || named.iter().any(|each| each.1));
        // "Why are you using npm instead of pnpm?" speaks against the tool that it does not deny.
        let (against, wanted): (Vec<_>, Vec<_>) =
            named.iter().filter(|each| !tool(each.0).family.is_empty()).partition(|each| each.1 != is_turned);
        let is_contrast =
            against.iter().any(|a: &&(u16, bool)| wanted.iter().any(|w| tool(a.0).family == tool(w.0).family));
        let is_scoped = search.words.iter().any(|word| matches!(word, "for" | "in" | "when" | "on" | "to" | "inside"));
        let allowed = if search.words.is_foreign() {
            3
        } else if is_scoped {
            0
        } else {
            1 + usize::from(is_contrast)
        };
        let is_choice = search.has_any(&self.cues.choosing) || !against.is_empty();
        let amounts = search.words.iter().filter(|word| word.len() == 1 && word.starts_with(char::is_numeric)).count();
        let is_general = is_choice && self.particulars(search.words, &named) <= allowed + amounts;
        let mut choices = match (&wanted[..], &against[..]) {
            ([only], _) if is_general => vec![About::Use(only.0)],
            ([], _) if is_general => against.iter().map(|each| About::Avoid(each.0)).collect(),
            _ => Vec::new(),
        };
        if choices.is_empty() && !text.ends_with('?') && search.has_any(&self.cues.declaring) {
            choices.extend(named.iter().filter(|each| !each.1).map(|each| About::Stack(each.0)));
        }
        choices
    }
}
