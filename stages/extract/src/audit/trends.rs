//! Sessions summed by week, project and model.

use super::summary::{SessionEntry, Verdict, rounded};
use jiff::ToSpan;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use stillroom_model::{Id, Time};

/// The few numbers of a session that a trend needs. The audit history stores these, so the fields are fixed.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct Point {
    pub session: Id,
    pub ended: Option<Time>,
    pub project: String,
    pub model: String,
    pub verdict: Verdict,
    pub peak_share: f64,
    pub compactions: usize,
    pub tokens: u64,
    pub cost_usd: Option<f64>,
}

impl Point {
    pub fn of(entry: &SessionEntry) -> Self {
        let SessionEntry { ended, verdict, peak_share, compactions, .. } = *entry;
        let (project, model) = (entry.project.clone(), entry.model.clone());
        Self {
            session: Id::of(&entry.id),
            ended,
            project,
            model,
            verdict,
            peak_share,
            compactions,
            tokens: entry.tokens.total(),
            cost_usd: entry.tokens.cost_usd,
        }
    }
}

#[derive(Default, Serialize)]
pub struct Trend {
    /// A project, a model, or the Monday of a week in UTC.
    pub name: String,
    pub sessions: usize,
    pub healthy: usize,
    pub degrading: usize,
    pub rotting: usize,
    #[serde(serialize_with = "rounded")]
    pub median_peak_share: f64,
    pub compactions: usize,
    pub tokens: u64,
    #[serde(serialize_with = "rounded")]
    pub cost_usd: f64,
}

/// A session counts in the week in which it ended, and for the model at its peak.
#[derive(Serialize)]
pub struct Trends {
    pub weeks: Vec<Trend>,
    /// The most tokens first, as with models.
    pub projects: Vec<Trend>,
    pub models: Vec<Trend>,
}

impl Trends {
    pub fn of(points: &[Point]) -> Self {
        let monday = |point: &Point| {
            let date = point.ended?.date();
            Some(date.saturating_sub(date.weekday().to_monday_zero_offset().days()).to_string())
        };
        let by_size = |name: fn(&Point) -> &String| {
            let mut trends =
                sum(points, |point| Some(if name(point).is_empty() { "unknown".into() } else { name(point).clone() }));
            trends.sort_by_key(|trend| std::cmp::Reverse(trend.tokens));
            trends
        };
        Self {
            weeks: sum(points, monday),
            projects: by_size(|point| &point.project),
            models: by_size(|point| &point.model),
        }
    }
}

fn sum(points: &[Point], name: impl Fn(&Point) -> Option<String>) -> Vec<Trend> {
    let mut groups: BTreeMap<String, Vec<&Point>> = BTreeMap::new();
    points
        .iter()
        .filter_map(|point| Some((name(point)?, point)))
        .for_each(|(name, point)| groups.entry(name).or_default().push(point));
    let trend = |(name, points): (String, Vec<&Point>)| {
        let count = |verdict| points.iter().filter(|point| point.verdict == verdict).count();
        let mut peaks: Vec<f64> =
            points.iter().filter(|point| point.verdict != Verdict::Unknown).map(|point| point.peak_share).collect();
        peaks.sort_by(f64::total_cmp);
        Trend {
            name,
            sessions: points.len(),
            healthy: count(Verdict::Healthy),
            degrading: count(Verdict::Degrading),
            rotting: count(Verdict::Rotting),
            median_peak_share: peaks
                .get(peaks.len() / 2)
                .map_or(0.0, |upper| (upper + peaks[(peaks.len() - 1) / 2]) / 2.0),
            compactions: points.iter().map(|point| point.compactions).sum(),
            tokens: points.iter().map(|point| point.tokens).sum(),
            cost_usd: points.iter().filter_map(|point| point.cost_usd).fold(0.0, |sum, cost| sum + cost),
        }
    };
    groups.into_iter().map(trend).collect()
}
