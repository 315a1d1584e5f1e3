//! What filled one session's context. `docs/report.md` has the method.

mod attribution;
mod items;
mod losses;

pub use items::{Category, Item};

use crate::audit::{Auditor, SessionEntry};
use crate::transcript::Transcript;
use serde::Serialize;
use std::collections::BTreeMap;
use stillroom_model::Time;
use stillroom_model::text::{bytes, count, excerpt, plural};

const BIGGEST: usize = 15;
/// The text of the whole history shares about this many bytes.
const HISTORY_BYTES: usize = 6 << 20;
/// From this many tokens up, one thing is worth trimming.
const HEAVY: u64 = 2_500;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub entry: SessionEntry,
    pub dumb_zone: f64,
    /// The peak context by category. The values sum to `peak_context`.
    pub budget: BTreeMap<Category, u64>,
    /// Categories that are worked out from others, not measured.
    pub inferred: Vec<Category>,
    /// Some responses recorded only a lower bound for their output, so their thinking is not known.
    pub thinking_unknown: bool,
    /// The main cause, in a sentence.
    pub cause: String,
    pub biggest: Vec<Biggest>,
    pub artifacts: Vec<Artifact>,
    /// One for each compaction.
    pub losses: Vec<losses::Loss>,
}

/// What the page shows beyond the [`Report`].
#[derive(Serialize)]
pub struct Details {
    pub timeline: Vec<Moment>,
    pub history: Vec<Item>,
}

/// The context as one response saw it.
#[derive(Serialize)]
pub struct Moment {
    pub time: Option<Time>,
    pub context: u64,
    /// Tokens by category, in the order of [`Category`].
    pub parts: [u64; Category::ALL.len()],
    /// How many items of the history came before it.
    pub item: usize,
    /// A compaction came just before it.
    pub compacted: bool,
}

#[derive(Serialize)]
pub struct Biggest {
    pub kind: &'static str,
    pub tokens: u64,
    pub preview: String,
    /// Its position in the history.
    pub item: usize,
}

/// A file, listing or instruction file that was loaded.
#[derive(Serialize)]
pub struct Artifact {
    pub name: String,
    pub category: Category,
    pub loads: usize,
    pub tokens: u64,
    /// Why it is worth trimming, if it is.
    pub advice: Option<String>,
}

/// `on_disk` has the path and size in bytes of each instruction file, for transcripts that do not record them.
pub fn report(transcript: &Transcript, auditor: &Auditor, on_disk: &[(String, u64)]) -> (Report, Details) {
    let entry = auditor.entry(transcript);
    let (mut history, responses) = items::of(transcript.events(), on_disk);
    let timeline = attribution::attribute(&mut history, &responses);
    let peak = timeline.iter().find(|moment| moment.context == entry.peak_context);
    let budget: BTreeMap<Category, u64> =
        Category::ALL.into_iter().zip(peak.map(|peak| peak.parts).unwrap_or_default()).collect();
    let mut by_size: Vec<usize> = (0..history.len()).filter(|&item| history[item].tokens > 0).collect();
    by_size.sort_by_key(|&item| std::cmp::Reverse(history[item].tokens));
    let biggest = |&item: &usize| Biggest {
        kind: history[item].kind,
        tokens: history[item].tokens,
        preview: history[item].preview(),
        item,
    };
    let report = Report {
        dumb_zone: auditor.dumb_zone,
        inferred: [Category::System, Category::Thinking, Category::Unattributed]
            .into_iter()
            .chain(history.iter().any(|item| item.from_disk).then_some(Category::Instructions))
            .collect(),
        thinking_unknown: responses.iter().any(|response| response.usage.partial),
        cause: cause(&entry, &budget, &history, &timeline, &by_size),
        biggest: by_size.iter().take(BIGGEST).map(biggest).collect(),
        artifacts: artifacts(&history),
        losses: losses::losses(&history, &timeline),
        budget,
        entry,
    };
    let longest = (HISTORY_BYTES / history.len().max(1)).clamp(100, 12_000);
    for item in history.iter_mut().filter(|item| item.text.len() > longest) {
        item.text = excerpt(&item.text, longest).into_owned();
    }
    (report, Details { timeline, history })
}

fn cause(
    entry: &SessionEntry,
    budget: &BTreeMap<Category, u64>,
    history: &[Item],
    timeline: &[Moment],
    by_size: &[usize],
) -> String {
    let Some((category, &tokens)) = budget.iter().max_by_key(|(_, tokens)| **tokens).filter(|_| entry.peak_context > 0)
    else {
        return "This transcript records no token usage, so its context cannot be measured.".into();
    };
    let percent = |tokens: u64| (tokens * 200 / entry.peak_context).div_ceil(2);
    match by_size
        .first()
        .map(|&position| (position, &history[position]))
        .filter(|(_, item)| percent(item.tokens) >= 15 && item.tokens >= 5_000)
    {
        Some((position, item)) => {
            let compaction =
                history[position..].iter().position(|later| later.kind == "compaction").map(|offset| position + offset);
            let before = compaction
                .filter(|&at| history[at].label == items::AUTOMATIC)
                .and_then(|at| timeline.iter().rfind(|moment| moment.item <= at));
            let is_soon = before.is_some_and(|before| {
                timeline.iter().filter(|moment| (position..=before.item).contains(&moment.item)).count() <= 25
            });
            let what = if item.category == Category::Prompts {
                "paste".into()
            } else {
                format!("{} ({})", item.kind.replace('_', " "), item.preview())
            };
            let size = bytes(item.size.into());
            let article =
                if size.starts_with('8') || size.starts_with("11 ") || size.starts_with("18 ") { "An" } else { "A" };
            let effect = if is_soon {
                " and forced a compaction".into()
            } else {
                format!(", {}% of the peak", percent(item.tokens))
            };
            format!("{article} {size} {what} cost {} tokens{effect}.", count(item.tokens))
        }
        None => format!(
            "No single item dominates. The largest share of the peak, {}% or {} tokens, is {}.",
            percent(tokens),
            count(tokens),
            category.description()
        ),
    }
}

fn artifacts(history: &[Item]) -> Vec<Artifact> {
    let mut loaded: BTreeMap<(Category, &str), (usize, u64)> = BTreeMap::new();
    for item in history
        .iter()
        .filter(|item| matches!(item.category, Category::Listings | Category::Instructions | Category::Files))
    {
        let (loads, tokens) = loaded.entry((item.category, &item.label)).or_default();
        (*loads, *tokens) = (*loads + 1, *tokens + item.tokens);
    }
    let artifact = |((category, name), (loads, tokens)): ((Category, &str), (usize, u64))| {
        let advice = match category {
            _ if tokens < HEAVY => None,
            Category::Instructions => Some("Every response carries it. Cut it to about 200 lines.".into()),
            Category::Listings => Some("Every response carries it. Remove what this project does not use.".into()),
            _ if loads > 2 => {
                Some(format!("Read {}. Split it, or have only the lines that matter read.", plural(loads, "time")))
            }
            _ => (tokens / loads as u64 > 4 * HEAVY)
                .then(|| "Large for one read. Split it, or have a range of it read.".into()),
        };
        Artifact { name: name.into(), category, loads, tokens, advice }
    };
    let mut artifacts: Vec<Artifact> = loaded.into_iter().map(artifact).collect();
    artifacts.sort_by_key(|artifact| std::cmp::Reverse(artifact.tokens));
    artifacts.truncate(500);
    artifacts
}
