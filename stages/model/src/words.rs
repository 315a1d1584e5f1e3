//! Cutting text of any script into comparable words.

use crate::Id;
use foldhash::{HashMap, HashSet};
use rust_stemmers::{Algorithm, Stemmer};
use std::cell::RefCell;
use std::sync::{LazyLock, OnceLock};
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

/// Whether `c` belongs to a script in which a word cannot be told by the spaces around it.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// The words of a text: lower case, without apostrophes or Latin accents. Each unspaced character is a word.
#[derive(Default)]
pub struct Words {
    letters: String,
    /// Where each word ends in `letters`, and whether punctuation follows it.
    ends: Vec<(u32, bool)>,
    /// The words that stand alone in backticks, where even `any` or `this` is a name.
    quoted: Vec<usize>,
}

impl Words {
    pub fn of(text: &str) -> Self {
        let mut words = Self {
            letters: String::with_capacity(text.len()),
            ends: Vec::with_capacity(text.len() / 4),
            quoted: Vec::new(),
        };
        let mut opened = None;
        for c in text.chars() {
            match c {
                _ if c.is_ascii_alphanumeric() => words.letters.push(c.to_ascii_lowercase()),
                ' ' => words.end_word(),
                '`' => {
                    words.end_word();
                    match opened.take() {
                        Some(first) => words.quoted.extend((words.len() == first + 1).then_some(first)),
                        None => opened = Some(words.len()),
                    }
                }
                '\'' | '’' => {}
                _ if is_unspaced(c) => {
                    words.end_word();
                    words.letters.push(c);
                    words.end_word();
                }
                '\u{c0}'..='\u{24f}' if c.is_alphabetic() => decompose_canonical(c, |part| {
                    words.letters.extend(part.to_lowercase().filter(|&part| !is_combining_mark(part)));
                }),
                _ if c.is_alphanumeric() => words.letters.extend(c.to_lowercase()),
                _ if !c.is_ascii() && is_combining_mark(c) => {}
                _ => {
                    words.end_word();
                    if let Some(last) = words.ends.last_mut() {
                        last.1 |= matches!(c, ',' | ';' | '(' | ')' | '!' | '?' | '，' | '、' | '；' | '。' | '—');
                    }
                }
            }
        }
        words.end_word();
        words
    }

    fn end_word(&mut self) {
        let end = self.letters.len() as u32;
        if self.ends.last().map_or(0, |last| last.0) < end {
            self.ends.push((end, false));
        }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before].0);
        &self.letters[start as usize..self.ends[index].0 as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }

    #[inline]
    pub fn is_unspaced(&self, index: usize) -> bool {
        let word = self.get(index);
        word.len() == 3 && word.starts_with(is_unspaced)
    }

    /// Whether the word is one of the small ones that carry no topic.
    pub fn is_filler(&self, index: usize) -> bool {
        is_filler(self.get(index))
    }

    pub fn pause_after(&self, index: usize) -> bool {
        self.ends[index].1
    }

    /// Whether the words from `index` on spell `phrase`, whose spaces are ignored.
    fn spells(&self, index: usize, phrase: &str) -> bool {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before].0);
        self.letters[start as usize..].starts_with(phrase)
    }

    /// For each word, whether a negation governs it, as with `npm` in "use pnpm, not npm".
    pub fn negated(&self) -> Vec<bool> {
        let mut negated = vec![false; self.len()];
        let (mut reach, mut phrase_start) = (0usize, 0);
        for index in 0..self.len() {
            let word = self.get(index);
            let unspaced = self.is_unspaced(index);
            if matches!(word, "but" | "only" | "just" | "use") && index > 1 && !self.negates(index - 1) && reach < 5 {
                reach = 0;
            }
            negated[index] = reach > 0;
            reach = reach.saturating_sub(1);
            if self.negates(index) {
                reach = if unspaced { 10 } else { 6 };
            } else if matches!(word, "forget" | "hesitate" | "忘") {
                (reach, negated[index]) = (0, false);
            } else if self.denies_backwards(index) {
                negated[phrase_start.max(index.saturating_sub(10))..index].fill(true);
                phrase_start = index;
            }
            if self.pause_after(index) {
                (reach, phrase_start) = (0, index + 1);
            }
        }
        negated
    }

    /// Whether a Japanese or Korean ending that denies the words before it starts here.
    pub fn denies_backwards(&self, index: usize) -> bool {
        self.is_unspaced(index) && TRAILING_NEGATIONS.split(' ').any(|ending| self.spells(index, ending))
    }

    /// Whether this word denies those after it.
    pub fn negates(&self, index: usize) -> bool {
        let word = self.get(index);
        if self.is_unspaced(index) {
            let inside_word = word == "别" && index > 0 && "分特区识类级性告个".contains(self.get(index - 1));
            return !inside_word && LEADING_NEGATIONS.split(' ').any(|start| self.spells(index, start));
        }
        let before = |back: usize| index.checked_sub(back).map_or("", |at| self.get(at));
        match word {
            "of" => matches!(before(1), "instead" | "rid"),
            "than" => before(1) == "rather",
            // A lone "no," answers the agent. "Why not X" and "you didn't X" ask for X.
            "no" | "non" | "nie" | "nao" if self.pause_after(index) => false,
            "no" if index == 0 && self.len() > 1 && matches!(self.get(1), "use" | "i" | "we" | "you" | "please") => {
                false
            }
            "not" | "dont" if before(1) == "why" || matches!(before(1), "did" | "if") => false,
            _ => is_negation(word),
        }
    }

    /// The stems of the words that carry meaning, each with whether it is negated.
    pub fn terms(&self) -> Vec<(String, bool)> {
        let mut terms: Vec<(String, bool)> = Vec::new();
        for (index, negated) in self.negated().into_iter().enumerate() {
            let word = self.get(index);
            let term = if self.is_unspaced(index) {
                let next = (index + 1 < self.len() && self.is_unspaced(index + 1)).then(|| self.get(index + 1));
                let is_particle =
                    |word: &str| word.starts_with(|c| matches!(c, '\u{3040}'..='\u{309f}')) || PARTICLES.contains(word);
                let Some(next) =
                    next.filter(|next| !self.pause_after(index) && !is_particle(word) && !is_particle(next))
                else {
                    continue;
                };
                format!("{word}{next}")
            } else if (word.len() < 2 && !word.starts_with(|c: char| c.is_ascii_digit())
                || is_filler(word)
                || is_negation(word))
                && !self.quoted.contains(&index)
            {
                continue;
            } else if word.is_ascii() {
                stem(word)
            } else {
                // Inflection sits at the end in the other European languages too.
                word.chars().take(6).collect()
            };
            if !terms.iter().any(|known| known.0 == term) {
                terms.push((term, negated));
            }
        }
        terms
    }

    /// Whether the text is plainly in another language than English.
    pub fn is_foreign(&self) -> bool {
        let telling = || self.iter().filter(|word| !IN_SEVERAL_LANGUAGES.contains(word));
        let is_other = |word: &&str| !word.is_ascii() || OTHER_FILLERS.contains(word) || OTHER_NEGATIONS.contains(word);
        telling().filter(is_other).count() > telling().filter(|word| ENGLISH_FILLERS.contains(word)).count()
    }
}

const LEADING_NEGATIONS: &str = "不要 不用 不需 不得 不能 不许 不准 不应 不是 不使 不必 无需 别 別用 禁止 避免 勿";
const TRAILING_NEGATIONS: &str =
    "ないで しない わない せず ずに 不要 禁止 やめ ではなく じゃなく 지마 지말 말고 금지 대신 지않";
const PARTICLES: &str = "的了是在和就都也把请我你这那个吗吧呢要을를은는이가에의해줘요하고지";

/// A fixed list of words, separated by spaces.
pub struct WordSet(&'static str, OnceLock<HashSet<Id>>);

impl WordSet {
    pub const fn new(words: &'static str) -> Self {
        Self(words, OnceLock::new())
    }

    pub fn contains(&self, word: &str) -> bool {
        self.1.get_or_init(|| self.0.split(' ').map(Id::of).collect()).contains(&Id::of(word))
    }
}

static ENGLISH_NEGATIONS: WordSet = WordSet::new("no not dont never without stop avoid shouldnt mustnt neither nor");

static OTHER_NEGATIONS: WordSet = WordSet::new(
    "nicht kein keine keinen nie niemals ohne statt \
     ne pas jamais sans nunca sin evita evite nao sem non mai senza niet geen nooit zonder inte aldrig bez nigdy \
     zamiast не нет никогда без вместо нельзя",
);

static ENGLISH_FILLERS: WordSet = WordSet::new(
    "a about actually again all already also always am an and any anything are as at be because been before being \
     both but by can cant could did didnt do does doesnt doing done each else even ever every for from get go going got \
     had has have having he here hmm how i id if ill im in instead into is isnt it its ive just keep know let lets like \
     look make makes many may maybe me might more most much must my need needed needs now of off oh ok okay on once one \
     only or other our out over please pls prefer rather really remember said same say see should so some something still \
     such sure than thank thanks that thats the their them then there theres these they thing things think this those \
     to told too try up us use used uses using very want wanted was way we well were weve what whats when where which \
     while who why will with would yeah yes yet you your youre ensure",
);

static OTHER_FILLERS: WordSet = WordSet::new(
    "le la les un une des du de et ou est que qui dans pour avec sur ce cette il je tu nous vous en au aux \
        se stp toujours utilise faut peux el los las una del con por para es lo al su siempre usa favor como os um uma da \
        dos das com em na sempre voce di che per gli della nel sono der die das und ist ein eine einen mit fur den dem \
        bitte immer sondern verwende benutze usare usar auf zu von ich wir sie auch im het een van voor altijd och att som ar till sie jest oraz aby ze czy \
        dla po przez zawsze tak tez prosze jak od za ale и в на с что это для по из как всегда пожалуйста все то",
);

static IN_SEVERAL_LANGUAGES: WordSet =
    WordSet::new("a also am an as com die do he i im in me on os per so till to was");

fn is_negation(word: &str) -> bool {
    ENGLISH_NEGATIONS.contains(word) || OTHER_NEGATIONS.contains(word)
}

fn is_filler(word: &str) -> bool {
    ENGLISH_FILLERS.contains(word) || OTHER_FILLERS.contains(word)
}

/// Stemming is slow, and people use the same few thousand words.
fn stem(word: &str) -> String {
    static ENGLISH: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::create(Algorithm::English));
    thread_local!(static KNOWN: RefCell<HashMap<String, String>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        known.get(word).cloned().unwrap_or_else(|| {
            let stem = ENGLISH.stem(word).into_owned();
            if known.len() < 20_000 {
                known.insert(word.into(), stem.clone());
            }
            stem
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denied(text: &str) -> Vec<String> {
        Words::of(text).terms().into_iter().filter(|term| term.1).map(|term| term.0).collect()
    }

    #[test]
    fn negation_reaches_only_its_own_phrase() {
        assert_eq!(denied("Use pnpm, not npm"), ["npm"]);
        assert_eq!(denied("don't use npm, use pnpm"), ["npm"]);
        assert_eq!(denied("no, use pnpm instead of yarn"), ["yarn"]);
        assert_eq!(denied("npmではなくpnpmを使って"), ["npm"]);
        assert!(denied("don't forget the changelog").is_empty());
    }

    #[test]
    fn accents_and_case_do_not_matter() {
        assert_eq!(Words::of("Vérifie l’API").iter().collect::<Vec<_>>(), ["verifie", "lapi"]);
    }
}
