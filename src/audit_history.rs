//! The numbers that scheduled audits keep, so that trends outlive transcripts.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use stillroom_extract::audit::{Audit, Point, Verdict};
use stillroom_model::Time;
use stillroom_model::text::{count, plural};
use stillroom_read::store::{self, Access};

const VERSION: u32 = 1;
const FILE: &str = "audit-history.json";

#[derive(Default, Deserialize, Serialize)]
pub struct AuditHistory {
    version: u32,
    runs: Vec<Run>,
    pub sessions: Vec<Point>,
}

#[derive(Deserialize, Serialize)]
struct Run {
    time: Time,
    sessions: usize,
    rotting: usize,
    tokens: u64,
}

impl AuditHistory {
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let Some(text) = store::read_text(&path)? else { return Ok(Self::default()) };
        let parse = || -> Result<Self> {
            let value: serde_json::Value = serde_json::from_str(&text)?;
            ensure!(value["version"].as_u64() <= Some(VERSION.into()), "it was written by a newer distill; upgrade");
            Ok(serde_json::from_value(value)?)
        };
        parse().with_context(|| format!("cannot read {}, which was left as it is", path.display()))
    }

    /// Adds an audit to the history in `folder`, and says what changed since the last one.
    pub fn record(folder: &Path, audit: &Audit, time: Time) -> Result<String> {
        store::create_folder(folder, Access::Private).with_context(|| format!("cannot create {}", folder.display()))?;
        let _lock = store::lock(folder)?;
        let mut history = Self::load(folder)?;
        let mut known: BTreeMap<_, _> = history.sessions.drain(..).map(|point| (point.session, point)).collect();
        let (mut new, mut grown, mut rotted, mut tokens, mut cost) = (0, 0, 0, 0, 0.0);
        for point in audit.sessions.iter().map(Point::of) {
            let before = known.get(&point.session);
            // With --since, a run may see only the end of a session that an earlier run saw whole.
            if before
                .is_none_or(|before| point.tokens > before.tokens || point.tokens > 0 && point.ended > before.ended)
            {
                *(if before.is_some() { &mut grown } else { &mut new }) += 1;
                rotted += usize::from(
                    point.verdict == Verdict::Rotting && before.is_none_or(|before| before.verdict != Verdict::Rotting),
                );
                let merged = before.map_or(point.clone(), |before| Point {
                    verdict: point.verdict.max(before.verdict),
                    peak_share: point.peak_share.max(before.peak_share),
                    ended: point.ended,
                    ..if point.tokens > before.tokens { point } else { before.clone() }
                });
                tokens += merged.tokens - before.map_or(0, |before| before.tokens);
                cost += merged.cost_usd.unwrap_or(0.0) - before.and_then(|before| before.cost_usd).unwrap_or(0.0);
                known.insert(merged.session, merged);
            }
        }
        let changes = match history.runs.last().map(|run| run.time.date()) {
            None => "This is the first recorded audit.".into(),
            Some(last) if new + grown == 0 => format!("Nothing has changed since the audit of {last}."),
            Some(last) => format!(
                "Since the audit of {last}: {}, {grown} continued, {rotted} newly rotting; {} more tokens, ${cost:.2}.",
                plural(new, "new session"),
                count(tokens)
            ),
        };
        let totals = &audit.totals;
        history.runs.push(Run {
            time,
            sessions: totals.sessions,
            rotting: totals.rotting,
            tokens: totals.tokens.total(),
        });
        (history.version, history.sessions) = (VERSION, known.into_values().collect());
        store::replace(&folder.join(FILE), &serde_json::to_vec(&history)?, Access::Private)?;
        Ok(changes)
    }
}
