//! The numbers of one session.

use super::Auditor;
use super::ledger::Conversation;
use super::prices::normal_name;
use super::rows::Response;
use super::window::WindowSource;
use serde::{Deserialize, Serialize, Serializer};
use std::collections::{BTreeMap, BTreeSet};
use stillroom_model::{Id, Time, Usage};

const ROTTING_FROM: f64 = 0.75;

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Unknown,
    Healthy,
    Degrading,
    Rotting,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        ["unknown", "healthy", "degrading", "rotting"][self as usize]
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Tokens {
    pub responses: u64,
    /// Without cached input.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Some responses recorded only a placeholder for their output.
    pub output_is_lower_bound: bool,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    #[serde(serialize_with = "rounded")]
    pub cache_hit_rate: f64,
    /// At list prices, without the unpriced models; `None` if nothing has a price.
    #[serde(serialize_with = "rounded_if_known")]
    pub cost_usd: Option<f64>,
    pub unpriced_models: BTreeSet<String>,
}

pub(super) fn rounded<S: Serializer>(value: &f64, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64((value * 1e6).round() / 1e6)
}

fn rounded_if_known<S: Serializer>(value: &Option<f64>, to: S) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) => rounded(value, to),
        None => to.serialize_none(),
    }
}

impl Tokens {
    pub fn add(&mut self, other: &Self) {
        self.responses += other.responses;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.output_is_lower_bound |= other.output_is_lower_bound;
        self.cache_read_tokens += other.cache_read_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.cache_hit_rate = self.cache_read_tokens as f64 / (self.total() - self.output_tokens).max(1) as f64;
        self.cost_usd = other.cost_usd.map(|cost| cost + self.cost_usd.unwrap_or(0.0)).or(self.cost_usd);
        self.unpriced_models.extend(other.unpriced_models.iter().cloned());
    }

    pub fn total(&self) -> u64 {
        self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens
    }
}

#[derive(Clone, Serialize)]
pub struct SessionEntry {
    pub id: String,
    pub agent: String,
    pub path: String,
    pub project: String,
    pub title: String,
    pub started: Option<Time>,
    pub ended: Option<Time>,
    /// The model at the peak.
    pub model: String,
    pub prompts: usize,
    pub peak_context: u64,
    pub window: u64,
    pub window_source: WindowSource,
    #[serde(serialize_with = "rounded")]
    pub peak_share: f64,
    /// The share of the main conversation's responses that were in the dumb zone.
    #[serde(serialize_with = "rounded")]
    pub dumb_zone_share: f64,
    pub verdict: Verdict,
    pub compactions: usize,
    /// Those of its subagents included.
    #[serde(flatten)]
    pub tokens: Tokens,
    pub subagents: Vec<Subagent>,
}

/// A subagent's context is its own, and never counts toward its parent's peak.
#[derive(Clone, Serialize)]
pub struct Subagent {
    pub id: Id,
    pub responses: u64,
    pub peak_context: u64,
    pub tokens: u64,
}

impl Auditor {
    pub(super) fn summarise(&self, conversation: &Conversation) -> SessionEntry {
        let Conversation { session, responses, compactions, .. } = conversation;
        let main = || responses.iter().filter(|response| response.chain.is_unset() && response.usage.context > 0);
        // A session that changes model may change window, so each model's peak is set against its own.
        let mut peaks: BTreeMap<&str, &Usage> = BTreeMap::new();
        for Response { usage, .. } in main() {
            peaks
                .entry(&usage.model)
                .and_modify(|peak| *peak = if usage.context > peak.context { usage } else { peak })
                .or_insert(usage);
        }
        let window_of = |usage: &Usage| {
            self.windows.of(
                &self.prices,
                &usage.model,
                usage.window.or(conversation.window),
                usage.context,
                compactions,
            )
        };
        let windows: BTreeMap<&str, _> = peaks.iter().map(|(&model, peak)| (model, window_of(peak))).collect();
        let share = |usage: &Usage| usage.context as f64 / windows[&*usage.model].0 as f64;
        let peak = peaks.values().copied().max_by(|a, b| share(a).total_cmp(&share(b)));
        let stand_in = Usage {
            model: responses.first().map(|first| first.usage.model.clone()).unwrap_or_default(),
            ..Usage::default()
        };
        let Usage { model, context: peak_context, .. } = peak.unwrap_or(&stand_in);
        let ((window, window_source), peak_share) = (window_of(peak.unwrap_or(&stand_in)), peak.map_or(0.0, share));
        let verdict = match peak_share {
            _ if peak.is_none() => Verdict::Unknown,
            share if share < self.dumb_zone => Verdict::Healthy,
            share if share < ROTTING_FROM => Verdict::Degrading,
            _ => Verdict::Rotting,
        };
        let mut subagents = BTreeMap::new();
        for Response { chain: id, usage, .. } in responses.iter().filter(|response| !response.chain.is_unset()) {
            let subagent =
                subagents.entry(id).or_insert(Subagent { id: *id, responses: 0, peak_context: 0, tokens: 0 });
            subagent.responses += 1;
            subagent.peak_context = subagent.peak_context.max(usage.context);
            subagent.tokens += usage.whole_input() + usage.output;
        }
        SessionEntry {
            id: session.id.clone(),
            agent: session.agent.clone(),
            path: session.path.clone(),
            project: conversation.project.clone(),
            title: session.title.clone().unwrap_or_else(|| conversation.first_prompt.clone()),
            started: session.started,
            ended: session.ended,
            model: normal_name(model),
            prompts: conversation.prompts,
            peak_context: *peak_context,
            window,
            window_source,
            peak_share,
            dumb_zone_share: main().filter(|response| share(&response.usage) >= self.dumb_zone).count() as f64
                / main().count().max(1) as f64,
            verdict,
            compactions: compactions.len(),
            tokens: self.tokens(responses),
            subagents: subagents.into_values().collect(),
        }
    }

    fn tokens(&self, responses: &[Response]) -> Tokens {
        let mut tokens = Tokens::default();
        let mut known = ("", None);
        for Response { usage, .. } in responses {
            if known.0 != &*usage.model {
                known = (&usage.model, self.prices.of(&usage.model));
            }
            let cost_usd = known.1.and_then(|price| price.cost(usage));
            if cost_usd.is_none() && !tokens.unpriced_models.contains(&*usage.model) {
                tokens.unpriced_models.insert(if usage.model.is_empty() {
                    "unnamed".into()
                } else {
                    usage.model.to_string()
                });
            }
            tokens.add(&Tokens {
                // An advisor's call is billed, but is part of the response that made it.
                responses: u64::from(usage.context > 0 || usage.whole_input() == 0),
                input_tokens: usage.input,
                output_tokens: usage.output,
                output_is_lower_bound: usage.partial,
                cache_read_tokens: usage.cache_read,
                cache_write_tokens: usage.cache_write,
                cost_usd,
                ..Tokens::default()
            });
        }
        tokens
    }
}
