//! Topics, tools and turns of phrase: the data in `data/`, with the user's additions, compiled.

use super::phrases::{PatternId, Phrases};
use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use stillroom_model::words::Words;
use stillroom_model::{Id, Section};

const TOPIC_FILES: [&str; 7] = [
    include_str!("../../data/topics/words.toml"),
    include_str!("../../data/topics/testing.toml"),
    include_str!("../../data/topics/git.toml"),
    include_str!("../../data/topics/docs.toml"),
    include_str!("../../data/topics/design.toml"),
    include_str!("../../data/topics/working.toml"),
    include_str!("../../data/topics/replies.toml"),
];

const TOOLS: &str = include_str!("../../data/tools.toml");

/// Changes with the built-in data that rows refer to by position.
pub fn data_fingerprint() -> Id {
    TOPIC_FILES.into_iter().fold(Id::of(TOOLS), Id::and).and(super::classifier::WEIGHTS)
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct TopicFile {
    pub words: BTreeMap<String, String>,
    pub topic: Vec<Topic>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Topic {
    pub id: String,
    #[serde(default)]
    pub section: Section,
    pub text: String,
    pub opposite: Option<String>,
    #[serde(default)]
    pub routine: bool,
    /// `text` says too little, so the person's words are better where they stand alone.
    #[serde(default)]
    pub vague: bool,
    pub when: Vec<String>,
    #[serde(default)]
    pub hints: Vec<String>,
    #[serde(default)]
    pub unless: Vec<String>,
    #[serde(default)]
    pub wordings: Vec<Wording>,
}

impl Topic {
    /// Whether it speaks against its subject.
    pub(super) fn is_ban(&self) -> bool {
        self.id.starts_with("no-") || self.text.starts_with("Do not")
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Wording {
    #[serde(default)]
    pub when: Vec<String>,
    pub text: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tool {
    pub name: String,
    pub kind: String,
    pub family: String,
    pub ecosystem: String,
    words: Vec<String>,
    commands: Vec<String>,
    files: Vec<String>,
    extensions: Vec<String>,
}

#[derive(Deserialize)]
struct Tools {
    tools: Vec<Tool>,
}

/// The lists in `language.toml`, as written and then as compiled.
#[derive(Deserialize)]
pub struct Cues<List> {
    pub lasting: List,
    pub passing: List,
    pub choosing: List,
    pub reproaching: List,
    pub asking: List,
    pub declaring: List,
}

#[derive(Deserialize)]
struct Language {
    canned: Vec<String>,
    handoffs: Vec<String>,
    general: String,
    #[serde(flatten)]
    cues: Cues<Vec<String>>,
}

pub struct KnownTopic {
    pub topic: Topic,
    pub unless: Vec<PatternId>,
    pub wordings: Vec<Vec<PatternId>>,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    Topic(u16),
    Hint(u16),
    Tool(u16),
}

pub struct Catalogue {
    pub phrases: Phrases,
    pub topics: Vec<KnownTopic>,
    pub tools: Vec<Tool>,
    pub meanings: HashMap<PatternId, Meaning>,
    pub cues: Cues<Vec<PatternId>>,
    pub is_extended: bool,
    pub canned: AhoCorasick,
    pub handoffs: AhoCorasick,
    pub general_terms: HashSet<String>,
    /// The tool that a program, a file name or an `.extension` gives away.
    pub by_program: HashMap<String, u16>,
    pub by_file: HashMap<String, u16>,
}

impl Catalogue {
    /// A user's topic replaces the built-in one with the same id.
    pub fn new(own: &TopicFile) -> Result<Self> {
        let (mut phrases, mut topics) = (Phrases::default(), Vec::<Topic>::new());
        for file in TOPIC_FILES.into_iter().map(toml::from_str::<TopicFile>).chain([Ok(own.clone())]) {
            let file = file?;
            phrases.lists.extend(file.words);
            topics.retain(|known| file.topic.iter().all(|topic| topic.id != known.id));
            topics.extend(file.topic);
        }
        for Topic { id, opposite, .. } in &topics {
            let is_known = opposite.as_ref().is_none_or(|opposite| topics.iter().any(|other| other.id == *opposite));
            anyhow::ensure!(is_known, "the opposite of the topic `{id}` is not the id of any topic");
        }
        let mut meanings = HashMap::default();
        let mut compile = |(index, topic): (usize, Topic)| -> Result<KnownTopic> {
            let mut add = |patterns| phrases.add_all(patterns).with_context(|| format!("in the topic `{}`", topic.id));
            meanings.extend(add(&topic.when)?.into_iter().map(|pattern| (pattern, Meaning::Topic(index as u16))));
            meanings.extend(add(&topic.hints)?.into_iter().map(|pattern| (pattern, Meaning::Hint(index as u16))));
            let wordings = topic.wordings.iter().map(|wording| add(&wording.when)).collect::<Result<_>>()?;
            Ok(KnownTopic { unless: add(&topic.unless)?, wordings, topic })
        };
        let topics = topics.into_iter().enumerate().map(&mut compile).collect::<Result<_>>()?;

        let Tools { tools } = toml::from_str(TOOLS)?;
        let (mut by_program, mut by_file) = (HashMap::default(), HashMap::default());
        for (index, tool) in (0..).zip(&tools) {
            if !tool.words.is_empty() {
                meanings.insert(phrases.add(&tool.words.join("|").replace(' ', "_"))?, Meaning::Tool(index));
            }
            by_program.extend(tool.commands.iter().map(|program| (program.clone(), index)));
            by_file.extend(
                tool.files
                    .iter()
                    .cloned()
                    .chain(tool.extensions.iter().map(|end| format!(".{end}")))
                    .map(|name| (name, index)),
            );
        }

        let Language { canned, handoffs, general, cues } = toml::from_str(include_str!("../../data/language.toml"))?;
        let cues = Cues {
            lasting: phrases.add_all(&cues.lasting)?,
            passing: phrases.add_all(&cues.passing)?,
            choosing: phrases.add_all(&cues.choosing)?,
            reproaching: phrases.add_all(&cues.reproaching)?,
            asking: phrases.add_all(&cues.asking)?,
            declaring: phrases.add_all(&cues.declaring)?,
        };
        let [canned, handoffs] =
            [canned, handoffs].map(|texts| AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(texts));
        let (canned, handoffs) = (canned?, handoffs?);
        let general_terms = Words::of(&general).terms().into_iter().map(|term| term.0).collect();
        Ok(Self {
            phrases,
            topics,
            tools,
            meanings,
            cues,
            is_extended: !own.topic.is_empty(),
            canned,
            handoffs,
            general_terms,
            by_program,
            by_file,
        })
    }

    pub fn topic(&self, id: &str) -> Option<&KnownTopic> {
        self.topics.iter().find(|known| known.topic.id == id)
    }

    /// The other tools that do the same job.
    pub fn rivals_of<'a>(&'a self, tool: &'a Tool) -> impl Iterator<Item = &'a Tool> {
        self.tools
            .iter()
            .filter(|other| !tool.family.is_empty() && other.family == tool.family && other.name != tool.name)
    }
}
