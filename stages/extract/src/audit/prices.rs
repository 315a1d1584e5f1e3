//! List prices and context windows by model.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::LazyLock;
use stillroom_model::Usage;

const REGIONAL: f64 = 1.1;

/// US dollars per million tokens. Cache rates that are not listed fall back to the input rate.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Price {
    input: Option<f64>,
    output: Option<f64>,
    cache_write: Option<f64>,
    cache_write_1h: Option<f64>,
    cache_read: Option<f64>,
    /// A request with more input than this is billed wholly at the `long` rates.
    long_above: Option<u64>,
    long: Option<Box<Price>>,
    /// The multiplier for fast or priority requests.
    fast: Option<f64>,
    pub window: Option<u64>,
    /// The agent runs it with either this window or 200K.
    pub either_window: bool,
}

/// The user's prices, which come before the built-in ones.
#[derive(Clone, Default)]
pub struct Prices(pub BTreeMap<String, Price>);

impl Prices {
    /// Names must match exactly once normalised: a near name can cost three times as much.
    pub fn of(&self, model: &str) -> Option<&Price> {
        self.0.get(model).or_else(|| self.0.get(&normal_name(model))).or_else(|| Self::built_in(model))
    }

    pub fn built_in(model: &str) -> Option<&'static Price> {
        static BUILT_IN: LazyLock<BTreeMap<String, Price>> = LazyLock::new(|| {
            toml::from_str(include_str!("../../data/prices.toml")).expect("every test of costs loads the table")
        });
        BUILT_IN.get(&normal_name(model))
    }
}

impl Price {
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        // A total over many requests says nothing about the size of any one.
        let is_long = self.long_above.is_some_and(|limit| usage.context > limit);
        let rates = self.long.as_deref().filter(|_| is_long).unwrap_or(self);
        let (input, write) = (rates.input?, rates.cache_write.or(rates.input)?);
        let parts = [
            (usage.input, input),
            (usage.output, rates.output?),
            (usage.cache_read, rates.cache_read.unwrap_or(input)),
            (usage.cache_write.saturating_sub(usage.cache_write_1h), write),
            (usage.cache_write_1h, rates.cache_write_1h.unwrap_or(write)),
        ];
        let multiplier = self.fast.filter(|_| usage.fast).unwrap_or(1.0) * if usage.regional { REGIONAL } else { 1.0 };
        Some(parts.iter().map(|&(tokens, rate)| tokens as f64 * rate).sum::<f64>() * multiplier / 1e6)
    }
}

/// A model's id without its provider, date, revision and window.
pub fn normal_name(model: &str) -> String {
    let lower = model.to_lowercase();
    let name = lower.rsplit('/').next().unwrap_or_default().rsplit("anthropic.").next().unwrap_or_default();
    let name = name.split(['[', '@']).next().unwrap_or_default().trim_end_matches("-latest");
    let name = name
        .rsplit_once("-v")
        .filter(|(_, revision)| revision.contains(':') || *revision == "1")
        .map_or(name, |(name, _)| name);
    let is_date = |end: &&str| end.starts_with("-20") && end.bytes().filter(u8::is_ascii_digit).count() == 8;
    let date = [9, 11].into_iter().filter_map(|length| name.get(name.len().checked_sub(length)?..)).find(is_date);
    match &name[..name.len() - date.map_or(0, str::len)] {
        "codex-mini" => "codex-mini-latest".into(),
        name if name.starts_with("claude") => name.replace('.', "-"),
        name => name.into(),
    }
}

#[test]
fn names_lose_their_decorations_and_nothing_else() {
    let names = [
        "us.anthropic.claude-opus-4-5-20251101-v1:0",
        "anthropic/claude-sonnet-4.6[1m]",
        "claude-opus-4@20250514",
        "openai/gpt-5.4-2026-03-05",
    ];
    assert_eq!(names.map(normal_name), ["claude-opus-4-5", "claude-sonnet-4-6", "claude-opus-4", "gpt-5.4"]);
}
