//! The size of a session's context window, and how we know.

use super::prices::{Prices, normal_name};
use super::rows::Compaction;
use serde::Serialize;
use std::collections::BTreeMap;

const STANDARD: u64 = 200_000;
const LARGE: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum WindowSource {
    Flag,
    Record,
    /// An automatic compaction, or a context too large for the smaller window.
    Evidence,
    Settings,
    Model,
    Assumed,
}

#[derive(Clone, Default)]
pub struct Windows {
    /// From `--window`.
    pub forced: Option<u64>,
    pub by_model: BTreeMap<String, u64>,
    /// The model that the agent's own settings run with the large window, such as `opus`.
    pub large_variant: Option<String>,
}

impl Windows {
    pub(super) fn of(
        &self,
        prices: &Prices,
        model: &str,
        recorded: Option<u64>,
        peak: u64,
        compactions: &[Compaction],
    ) -> (u64, WindowSource) {
        let name = normal_name(model);
        let listed = prices.of(model).filter(|price| price.window.is_some()).or(Prices::built_in(model));
        let chosen = self.by_model.get(model).or(self.by_model.get(&name)).copied();
        let has_two_sizes = name.starts_with("claude") || listed.is_none() && chosen.is_none();
        let compacted_early =
            compactions.iter().any(|each| each.automatic && each.before.unwrap_or(peak) <= STANDARD * 21 / 20);
        let is_large_variant =
            self.large_variant.as_ref().is_some_and(|family| name.contains(family)) || model.ends_with("[1m]");
        let evidence = match has_two_sizes {
            true if peak > STANDARD => Some(LARGE.max(peak)),
            true if compacted_early => Some(STANDARD),
            _ => None,
        };
        let known = [
            (self.forced, WindowSource::Flag),
            (recorded, WindowSource::Record),
            (evidence, WindowSource::Evidence),
            (
                chosen.or(listed.filter(|price| price.either_window && is_large_variant).map(|_| LARGE)),
                WindowSource::Settings,
            ),
            (listed.filter(|price| !price.either_window).and_then(|price| price.window), WindowSource::Model),
        ];
        known
            .into_iter()
            .find_map(|(window, source)| Some((window?, source)))
            .unwrap_or((STANDARD, WindowSource::Assumed))
    }
}
