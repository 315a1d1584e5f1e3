//! A linear model over hashed word features: how likely a clause is a standing rule, and on which topic.
//!
//! `examples/train.rs` builds its weights. The file holds each bucket's rule weight, then each bucket's row, then the
//! topics' ids, one a line. A row is pairs of a topic's number and its weight.

use std::sync::LazyLock;
use stillroom_model::Id;
use stillroom_model::words::Words;

pub const BUCKETS: usize = 1 << 18;
pub const TOPICS_PER_BUCKET: usize = 3;
const ROW: usize = 2 * TOPICS_PER_BUCKET;
/// A stored weight is this many times the real one.
pub const SCALE: f32 = 16.0;
/// The log-odds of each topic before any word is seen.
pub const TOPIC_BIAS: f32 = -7.0;
/// The log-odds of a rule before any word is seen, so that unfamiliar text is not taken for one.
pub const RULE_BIAS: f32 = -2.0;

pub(super) static WEIGHTS: &[u8] = include_bytes!("../../data/classifier.bin");

/// The buckets that a clause falls into.
pub fn features(text: &str, words: &Words) -> Vec<u32> {
    let mix = |a: u64, b: u64| (a.rotate_left(23) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut hashes = Vec::with_capacity(words.len() * 6 + 8);
    let (mut previous, mut before_that) = (1, 2);
    for word in words.iter().take(80) {
        let (bytes, has_digit) = (word.as_bytes(), word.bytes().any(|byte| byte.is_ascii_digit()));
        let own = Id::of(if has_digit { b"0" } else { bytes }).0;
        hashes.extend([mix(own, 0), mix(previous, own), mix(mix(before_that, 3), own)]);
        if bytes.len() > 3 && !has_digit {
            let width = if word.is_ascii() { 1 } else { 2 };
            hashes.push(mix(Id::of(&bytes[..bytes.len().min(4 * width)]).0, 4));
            hashes.push(mix(Id::of(&bytes[..bytes.len().min(6 * width)]).0, 5));
            hashes.push(mix(Id::of(&bytes[bytes.len() - 3..]).0, 6));
        }
        (before_that, previous) = (previous, own);
    }
    let is_question = text.trim_end().ends_with(['?', '？']);
    hashes.extend([mix(previous, 7), mix(u64::from(is_question), 8), mix((words.len() + 1).ilog2().into(), 9)]);
    hashes.into_iter().map(|hash| (hash >> (64 - BUCKETS.ilog2())) as u32).collect()
}

/// What each feature counts for, so that long clauses do not reach certainty by length alone.
pub fn feature_value(count: usize) -> f32 {
    (20.0 / (count as f32 + 20.0)).sqrt()
}

/// The probability that a clause with these features is a rule.
pub fn rule(features: &[u32]) -> f32 {
    let sum: i32 = features.iter().map(|&bucket| i32::from(WEIGHTS[bucket as usize] as i8)).sum();
    1.0 / (1.0 + (-RULE_BIAS - sum as f32 * feature_value(features.len()) / SCALE).exp())
}

/// The likeliest topic and its probability.
pub fn topic(features: &[u32]) -> (&'static str, f32) {
    static TOPICS: LazyLock<Vec<&str>> =
        LazyLock::new(|| std::str::from_utf8(&WEIGHTS[BUCKETS * (1 + ROW)..]).unwrap_or_default().lines().collect());
    let mut sums = [0i32; 256];
    for &bucket in features {
        let row = &WEIGHTS[BUCKETS + bucket as usize * ROW..][..ROW];
        row.chunks_exact(2).for_each(|pair| sums[usize::from(pair[0])] += i32::from(pair[1] as i8));
    }
    let (sums, unit) = (&sums[..TOPICS.len()], feature_value(features.len()) / SCALE);
    let odds = |sum: i32| (sum as f32 * unit + TOPIC_BIAS).min(60.0).exp();
    let top = sums.iter().copied().max().unwrap_or(0);
    // Most clauses are plainly on no topic, and need no sum over all of them.
    match (odds(top) >= 0.5).then(|| sums.iter().rposition(|&sum| sum == top)).flatten() {
        Some(best) => (TOPICS[best], odds(top) / (1.0 + sums.iter().copied().map(odds).sum::<f32>())),
        None => ("", 0.0),
    }
}
