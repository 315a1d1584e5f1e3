//! A run told for others: each step a beat, each claim beside its receipt. Users keep and publish these.

use crate::checks::Purpose;
use crate::story::{Ending, Story, Turn, gist, request};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::HashSet;
use stillroom_model::Time;
use stillroom_model::text::{clip, excerpt, one_line, slug};

pub const VERSION: u32 = 1;
const LONGEST_DIFF: usize = 12_000;

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Tale {
    pub version: u32,
    pub title: String,
    /// The prompt that started the run.
    pub trigger: String,
    pub agent: String,
    pub metrics: Metrics,
    pub outcome: Outcome,
    pub provenance: Provenance,
    pub beats: Vec<Beat>,
    /// SHA-256 of this tale as compact JSON, in the order of this schema, with an empty digest.
    pub digest: String,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Metrics {
    pub prompts: usize,
    pub commands: usize,
    pub files: usize,
    pub added: u32,
    pub removed: u32,
    pub seconds: u64,
    pub tokens: u64,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    pub status: Ending,
    /// What the evidence says, even where the publisher chose another status.
    pub reason: String,
    pub summary: String,
    pub set_by_publisher: bool,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Provenance {
    pub tool: String,
    pub tool_version: String,
    pub extent: Extent,
    pub models: Vec<String>,
    pub session: String,
    pub started: Option<Time>,
    pub redacted: bool,
    pub publisher: Option<String>,
    pub transcript_url: Option<String>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    FullyAi,
}

#[derive(Clone, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Beat {
    /// Stays the same when the session goes on.
    pub id: String,
    pub title: String,
    /// The person's words, on a beat that answers them.
    pub prompt: Option<String>,
    /// The agent's words.
    pub narrative: String,
    pub evidence: Vec<Receipt>,
}

#[derive(Clone, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "lowercase", tag = "kind")]
pub enum Receipt {
    Command { command: String, output: String, exit_code: Option<i32>, failed: bool },
    Test { command: String, output: String, exit_code: Option<i32>, passed: bool },
    Diff { path: String, added: u32, removed: u32, diff: String },
    Citation { tool: String, source: String },
}

impl Tale {
    /// The tale has no digest until it is sealed.
    pub fn compose(story: &Story) -> Self {
        let (mut beats, mut ids) = (story.turns.iter().flat_map(beats).collect::<Vec<_>>(), HashSet::new());
        let mut uses = foldhash::HashMap::<String, usize>::default();
        for beat in &mut beats {
            let name = Some(slug(&beat.title.replace(|c: char| !c.is_ascii(), " "), 48))
                .filter(|name| !name.is_empty())
                .unwrap_or("step".into());
            let uses = uses.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1);
            beat.id = (*uses..)
                .map(|n| if n == 1 { name.clone() } else { format!("{name}-{n}") })
                .find(|id| ids.insert(id.clone()))
                .unwrap_or_default();
        }
        let (added, removed) = story.lines();
        Self {
            version: VERSION,
            title: story.title.clone(),
            trigger: story
                .turns
                .iter()
                .find(|turn| !turn.prompt.is_empty())
                .map(|turn| clip(&turn.prompt, 2000).into())
                .unwrap_or_default(),
            agent: story.agent.clone(),
            metrics: Metrics {
                prompts: story.turns.iter().filter(|turn| !turn.prompt.is_empty()).count(),
                commands: story.commands().count(),
                files: story.project_files().count(),
                added,
                removed,
                seconds: story.turns.iter().map(|turn| turn.seconds).sum(),
                tokens: story.tokens(),
                cost_usd: story.cost_usd(),
            },
            outcome: Outcome {
                status: story.outcome.status,
                reason: story.outcome.reason.clone(),
                summary: story.best_summary().into(),
                set_by_publisher: false,
            },
            provenance: Provenance {
                tool: "distill".into(),
                tool_version: env!("CARGO_PKG_VERSION").into(),
                extent: Extent::FullyAi,
                models: story.report.models.clone(),
                session: story.id.clone(),
                started: story.started,
                redacted: story.redacted,
                publisher: None,
                transcript_url: None,
            },
            beats,
            digest: String::new(),
        }
    }

    pub fn sealed(self) -> Result<Self> {
        let unsealed = Self { digest: String::new(), ..self };
        Ok(Self { digest: format!("sha256:{:x}", Sha256::digest(serde_json::to_vec(&unsealed)?)), ..unsealed })
    }

    /// Reads a tale, and refuses one that is malformed or was edited after it was sealed.
    pub fn parse(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let version = serde_json::from_slice::<Versioned>(json)?.version;
        ensure!(version == VERSION, "it is in tale format {version}; this distill reads format {VERSION}");
        let tale: Self = serde_json::from_slice(json)?;
        let mut ids = HashSet::new();
        let is_slug =
            |id: &str| !id.is_empty() && id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        ensure!(
            tale.beats.iter().all(|beat| is_slug(&beat.id) && ids.insert(&beat.id)),
            "its beats need distinct ids of lower-case letters, digits and dashes"
        );
        ensure!(
            tale.provenance.transcript_url.as_deref().is_none_or(is_web_address),
            "its transcript URL is not http(s)"
        );
        ensure!(
            tale.clone().sealed()?.digest == tale.digest,
            "it was edited after it was sealed: the digest does not match"
        );
        Ok(tale)
    }
}

pub fn is_web_address(text: &str) -> bool {
    let rest = text.strip_prefix("https://").or(text.strip_prefix("http://"));
    rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(|c: char| c.is_whitespace() || c.is_control()))
}

/// A beat for the prompt, one for each remark that work followed, and one for the reply.
fn beats(turn: &Turn) -> Vec<Beat> {
    let commands = turn.commands.iter().map(|run| {
        let (command, output, exit_code) = (
            run.command.clone(),
            run.output.clone(),
            run.exit_code.or((run.status == stillroom_model::Status::Ok).then_some(0)),
        );
        (
            run.step,
            match run.passed.filter(|_| run.purpose == Some(Purpose::Test)) {
                Some(passed) => Receipt::Test { command, output, exit_code, passed },
                None => Receipt::Command {
                    command,
                    output,
                    exit_code,
                    failed: matches!(run.status, stillroom_model::Status::Failed | stillroom_model::Status::Rejected),
                },
            },
        )
    });
    let diffs = turn.edits.iter().map(|edit| {
        let diff = edit.hunks.iter().map(|hunk| &*hunk.lines).collect::<Vec<_>>().join("@@\n");
        (
            edit.step,
            Receipt::Diff {
                path: edit.path.clone(),
                added: edit.added,
                removed: edit.removed,
                diff: excerpt(&diff, LONGEST_DIFF).into(),
            },
        )
    });
    let citations = turn
        .sources
        .iter()
        .map(|source| (source.step, Receipt::Citation { tool: source.tool.clone(), source: source.subject.clone() }));
    let mut receipts: Vec<(u32, Receipt)> = commands.chain(diffs).chain(citations).collect();
    receipts.sort_by_key(|receipt| receipt.0);

    let beat = |title: String, narrative: &str| Beat {
        id: String::new(),
        title: one_line(&title, 100),
        prompt: None,
        narrative: narrative.into(),
        evidence: Vec::new(),
    };
    let opening = Beat {
        prompt: Some(clip(&turn.prompt, 2000).into()).filter(|_| !turn.prompt.is_empty()),
        ..beat(request(&turn.prompt), "")
    };
    let mut beats: Vec<Beat> =
        [opening].into_iter().chain(turn.remarks.iter().map(|remark| beat(gist(&remark.text), &remark.text))).collect();
    for (step, receipt) in receipts {
        beats[turn.remarks.partition_point(|remark| remark.step < step)].evidence.push(receipt);
    }
    beats.push(beat(gist(&turn.reply), &clip(&turn.reply, 4000)));
    beats.retain(|beat| beat.prompt.is_some() || !beat.narrative.is_empty() || !beat.evidence.is_empty());
    for beat in beats.iter_mut().filter(|beat| beat.title.is_empty()) {
        beat.title = one_line(if beat.narrative.is_empty() { "Work" } else { &beat.narrative }, 100);
    }
    beats
}
