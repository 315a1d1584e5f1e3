//! The line that stands for a group of statements.

use super::catalogue::{Catalogue, KnownTopic, Tool};
use super::judge::About;
use super::rows::RuleFinder;
use super::{clauses, own_words};
use crate::{checks, shell};
use foldhash::HashMap;
use stillroom_model::words::Words;
use stillroom_model::{Id, Pattern, Statement, Wording};

/// Enough statements to choose a wording from.
const CONSULTED: usize = 24;
const STACK_KINDS: [&str; 8] =
    ["language", "framework", "library", "database", "package manager", "build tool", "test runner", "linter"];
const LANGUAGES: &str = "English:english,英文,英语,英語,영어,ingles,anglais,englisch,inglese,angielsku,английском \
    Chinese:chinese,mandarin,中文,汉语 Japanese:japanese,日本語 Korean:korean,한국어,한글 Spanish:spanish,espanol Portuguese:portuguese,portugues \
    French:french,francais German:german,deutsch Italian:italian,italiano Polish:polish,polsku Russian:russian,русском Ukrainian:ukrainian \
    Dutch:dutch,nederlands Turkish:turkish Swedish:swedish Czech:czech Vietnamese:vietnamese";

impl Wording for RuleFinder {
    fn line(&self, statements: &[&Statement], general: bool) -> Option<String> {
        let (catalogue, best) = (self.catalogue(), statements.first()?);
        // What only supports a rule has no say in its wording.
        let statements: Vec<&Statement> =
            statements.iter().copied().filter(|each| !each.supporting || best.supporting).collect();
        let statements = &statements[..statements.len().min(CONSULTED)];
        let (kind, name) = best.subject.as_ref().and_then(|subject| subject.key.split_once(':')).unwrap_or_default();
        let tool = catalogue.tools.iter().find(|tool| tool.name == name);
        let in_own_words = |is_fit: &dyn Fn(&Statement) -> bool| {
            let usable = statements.iter().filter(|each| !each.supporting && is_fit(each));
            usable.take(6).find_map(|each| own_words::as_instruction(&each.text))
        };
        // A request about one file or feature shows the habit, but is no wording for it.
        let is_general = |each: &Statement| {
            let is_repeated =
                each.text.len() <= 120 && statements.iter().filter(|other| other.text == each.text).count() > 1;
            each.pattern == Pattern::ExplicitInstruction
                || is_repeated
                || each.score >= 0.75 && own_words::is_brief(&each.text)
        };
        let is_foreign =
            || statements.iter().filter(|each| Words::of(&each.text).is_foreign()).count() * 2 > statements.len();
        let own_language = || (!general && is_foreign()).then(|| in_own_words(&is_general))?;
        // Words that were meant to last, and that most statements share, keep limits which a catalogue's line would lose.
        let verbatim = || {
            let terms: Vec<Vec<(String, bool)>> = statements.iter().map(|each| Words::of(&each.text).terms()).collect();
            in_own_words(&|each| {
                let own = Words::of(&each.text).terms();
                let shares = |other: &&Vec<(String, bool)>| {
                    own.iter().filter(|term| other.contains(term)).count() * 4 >= own.len() * 3
                };
                let same = statements.iter().filter(|other| other.text == each.text);
                let projects = same.clone().map(|other| &other.speaker.project).collect::<foldhash::HashSet<_>>().len();
                let has_amount = own.iter().any(|term| term.0.contains(char::is_numeric));
                let is_meant = if general {
                    projects >= 3
                } else {
                    each.pattern == Pattern::ExplicitInstruction || same.count() > 1 || tool.is_some() && has_amount
                };
                is_meant && (own.len() > 2 || has_amount) && terms.iter().filter(shares).count() * 2 >= terms.len()
            })
        };
        let has_particulars = || {
            let words = Words::of(&best.text);
            let mut named = catalogue.tools_named(&catalogue.phrases.search(&words));
            named.retain(|each| tool.is_some_and(|tool| catalogue.tools[usize::from(each.0)].family == tool.family));
            catalogue.particulars(&words, &named) > 0
        };
        match (kind, tool) {
            ("run" | "fails" | "note", _) => Some(best.text.to_string()),
            ("stack", Some(tool)) => {
                let kind = STACK_KINDS.contains(&&*tool.kind).then_some(&tool.kind)?;
                Some(format!("{}{}: {}", kind[..1].to_uppercase(), &kind[1..], tool.name))
            }
            ("use" | "avoid", Some(tool)) => own_language()
                .or_else(|| has_particulars().then(verbatim)?)
                .or_else(|| Some(catalogue.choice(kind, tool, statements))),
            ("topic", _) => own_language().or_else(verbatim).or_else(|| {
                let known = catalogue.topic(name)?;
                let line = catalogue.topic_line(known, if general { &[] } else { statements })?;
                if known.topic.vague && line == known.topic.text {
                    return in_own_words(&|each| {
                        !general && each.text.len() <= 80 && own_words::is_directive(&each.text, false)
                    })
                    .or(Some(line));
                }
                Some(line)
            }),
            _ => in_own_words(&|each| own_words::is_directive(&each.text, each.score >= 0.8)),
        }
    }

    fn subjects(&self, text: &str) -> Vec<Id> {
        let catalogue = self.catalogue();
        let about = clauses::cut(text).into_iter().flat_map(|clause| catalogue.judge(&clause.text, 0.0).about);
        let words = Words::of(text);
        let named = catalogue.tools_named(&catalogue.phrases.search(&words)).into_iter().filter(|named| !named.1);
        let keys = about.chain(named.map(|named| About::Stack(named.0))).map(|about| catalogue.subject(about).key);
        let commands = text.split('`').flat_map(shell::steps).map(|step| format!("run:{}", step.words.join(" ")));
        keys.chain(commands).map(Id::of).collect()
    }

    fn tools(&self, text: &str) -> Vec<String> {
        let (catalogue, words) = (self.catalogue(), Words::of(text));
        let named = catalogue
            .tools_named(&catalogue.phrases.search(&words))
            .into_iter()
            .filter(|named| !named.1)
            .map(|named| &catalogue.tools[usize::from(named.0)]);
        named.filter(|tool| tool.kind != "style" && tool.name != "Git").map(|tool| tool.name.clone()).collect()
    }
}

impl Catalogue {
    fn choice(&self, kind: &str, tool: &Tool, statements: &[&Statement]) -> String {
        if kind == "avoid" {
            return format!("Do not use {}.", tool.name);
        }
        let spoken_against =
            statements.iter().flat_map(|each| self.tools_named(&self.phrases.search(&Words::of(&each.text))));
        let named: Vec<&str> = spoken_against.map(|named| &*self.tools[usize::from(named.0)].name).collect();
        let rivals: Vec<&str> =
            self.rivals_of(tool).map(|rival| &*rival.name).filter(|rival| named.contains(rival)).collect();
        if rivals.is_empty() {
            format!("Use {}.", tool.name)
        } else {
            format!("Use {}, not {}.", tool.name, rivals.join(" or "))
        }
    }

    /// The narrowest wording that the statements bear out.
    fn topic_line(&self, known: &KnownTopic, statements: &[&Statement]) -> Option<String> {
        let words: Vec<Words> = statements.iter().map(|each| Words::of(&each.text)).collect();
        let searches: Vec<_> = words.iter().map(|words| self.phrases.search(words)).collect();
        let fill = |text: &str| {
            let Some((before, (slot, after))) =
                text.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
            else {
                return Some(text.to_owned());
            };
            let values = statements.iter().zip(&searches).filter_map(|(each, search)| match slot {
                "command" => command_in(&each.text).map(|command| format!("`{command}`")),
                "file" => file_in(&each.text).map(|file| format!("`{file}`")),
                "tool" => self
                    .tools_named(search)
                    .iter()
                    .find(|named| !named.1)
                    .map(|named| self.tools[usize::from(named.0)].name.clone()),
                _ => None,
            });
            if slot == "language" {
                let newest = statements
                    .iter()
                    .zip(&searches)
                    .filter_map(|(each, search)| Some((each.order, language_in(search.words)?)))
                    .max();
                return newest.map(|(_, language)| format!("{before}{language}{after}"));
            }
            let (value, count) = commonest(values)?;
            (count * 3 >= statements.len() && (count > 1 || statements.len() <= 2))
                .then(|| format!("{before}{value}{after}"))
        };
        let fits = |patterns: &[_]| {
            patterns.is_empty()
                || searches.iter().filter(|search| search.has_any(patterns)).count() * 2 > searches.len()
        };
        let narrower = known.topic.wordings.iter().zip(&known.wordings).filter(|(_, patterns)| fits(patterns));
        narrower
            .map(|(wording, _)| &wording.text)
            .chain([&known.topic.text])
            .find_map(|text| fill(text).filter(|line| !line.contains('{')))
    }
}

fn commonest(values: impl Iterator<Item = String>) -> Option<(String, usize)> {
    let mut counts: HashMap<String, usize> = HashMap::default();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_iter().max_by(|a, b| (a.1, &b.0).cmp(&(b.1, &a.0)))
}

/// A build, test or lint command in quotes, or spelled out in running text.
fn command_in(text: &str) -> Option<String> {
    let is_safe = |command: &&str| {
        command.len() < 80 && command.contains(' ') && !command.contains(['`', '$', '\'', '"', ';', '|', '<', '>'])
    };
    let quoted = ['`', '"']
        .into_iter()
        .flat_map(|quote| text.split(quote).skip(1).step_by(2))
        .filter(is_safe)
        .find(|command| checks::is_check(command));
    let words: Vec<&str> = text.split(' ').map(|word| word.trim_end_matches([',', '.', '?', '!'])).collect();
    let spelled = (0..words.len()).flat_map(|start| [2, 3].map(|length| words.get(start..start + length))).flatten();
    let is_command = |command: &String| {
        checks::is_check(command) && !checks::is_check(command.rsplit_once(' ').map_or("", |split| split.0))
    };
    quoted
        .map(String::from)
        .or_else(|| spelled.map(|words| words.join(" ")).filter(|command| is_safe(&&**command)).find(is_command))
}

fn file_in(text: &str) -> Option<&str> {
    let mut words = text
        .split(' ')
        .map(|word| word.trim_matches(['`', '"', '\'', '@', ',', '?', '!', '(', ')']).trim_end_matches('.'));
    let is_plain =
        |word: &str| !word.starts_with('/') && word.chars().all(|c| c.is_ascii_alphanumeric() || "./_-".contains(c));
    words.find(|word| is_plain(word) && (word.ends_with(".md") || word.ends_with('/')))
}

fn language_in(words: &Words) -> Option<String> {
    let affirmed: String =
        words.iter().zip(words.negated()).filter(|(_, negated)| !negated).map(|(word, _)| word).collect();
    let mut languages = LANGUAGES.split(' ').filter_map(|entry| entry.split_once(':'));
    languages
        .find(|(_, names)| names.split(',').any(|name| affirmed.contains(name)))
        .map(|(language, _)| language.into())
}
