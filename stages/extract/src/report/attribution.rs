//! Sharing the recorded growth between two responses among the items between them.

use super::Moment;
use super::items::{Category, Item, Response};
use crate::audit::{BYTES_PER_TOKEN, LARGEST_FLOOR};

/// Hardly any text is denser than this. Growth beyond it is not the item's doing.
const DENSEST_BYTES_PER_TOKEN: f64 = 1.8;
/// What wraps an item: role marks, ids and reminders.
const WRAPPING: f64 = 20.0;
const MOST_WRAPPING: f64 = 60.0;
const IMAGE: f64 = 1_600.0;
const LARGEST_IMAGE: f64 = 4_800.0;

type Parts = [u64; Category::ALL.len()];

fn estimate(item: &Item) -> f64 {
    if item.kind == "compaction" {
        0.0
    } else {
        f64::from(item.size) / BYTES_PER_TOKEN + WRAPPING + f64::from(item.images) * IMAGE
    }
}

fn cap(item: &Item) -> f64 {
    f64::from(item.size) / DENSEST_BYTES_PER_TOKEN + MOST_WRAPPING + f64::from(item.images) * LARGEST_IMAGE
}

/// Sets each item's tokens, and gives the context by category at each response.
pub fn attribute(items: &mut [Item], responses: &[Response]) -> Vec<Moment> {
    items.iter_mut().for_each(|item| item.tokens = estimate(item) as u64);
    let (mut timeline, mut parts, mut floor) = (Vec::new(), Parts::default(), Parts::default());
    // Every response carries the floor, so it is no larger than the smallest of them.
    let largest_floor = responses.iter().map(|response| response.usage.context).fold(LARGEST_FLOOR, u64::min);
    for (index, response) in responses.iter().enumerate() {
        let previous = index.checked_sub(1).map(|previous| &responses[previous]);
        let between = &mut items[previous.map_or(0, |previous| previous.item)..response.item];
        let (context, compaction) =
            (response.usage.context, between.iter().rposition(|item| item.kind == "compaction"));
        match (previous, compaction) {
            (Some(previous), None) => grow(&mut parts, between, previous, context),
            _ => {
                let fresh = &mut between[compaction.map_or(0, |at| at + 1)..];
                // The standing parts survive a compaction, unless the transcript shows them loaded again.
                parts = floor;
                fresh
                    .iter()
                    .filter(|item| matches!(item.category, Category::Listings | Category::Instructions))
                    .for_each(|item| parts[item.category as usize] = 0);
                let room = context.saturating_sub(parts.iter().sum());
                let guessed = fresh.iter().map(|item| item.tokens).sum();
                let shared = share(
                    &mut parts,
                    fresh.iter_mut().collect(),
                    if previous.is_some() { room } else { room.min(guessed) },
                );
                if previous.is_none() {
                    parts[Category::System as usize] += (room - shared).min(largest_floor);
                    floor[..=Category::Instructions as usize]
                        .copy_from_slice(&parts[..=Category::Instructions as usize]);
                }
            }
        }
        settle(&mut parts, context);
        timeline.push(Moment {
            time: response.time,
            context,
            parts,
            item: response.item,
            compacted: compaction.is_some(),
        });
    }
    timeline
}

fn grow(parts: &mut Parts, between: &mut [Item], previous: &Response, context: u64) {
    let growth = context.saturating_sub(previous.usage.context);
    let (output, input): (Vec<&mut Item>, Vec<&mut Item>) = between.iter_mut().partition(|item| item.is_output());
    let guess = |items: &[&mut Item]| items.iter().map(|item| item.tokens).sum::<u64>();
    // When something was dropped at the same time, the growth says nothing about what was added.
    let expected = guess(&input) + guess(&output);
    let growth = if growth * 3 < expected { expected } else { growth };
    if previous.usage.partial {
        share(parts, output.into_iter().chain(input).collect(), growth);
        return;
    }
    let (stored_thinking, visible): (Vec<_>, Vec<_>) = output.into_iter().partition(|item| item.kind == "thinking");
    let (produced, visible_guess) = (previous.usage.output.min(growth), guess(&visible));
    // Output a little above the guess is denser text, not thought.
    let is_all_visible = stored_thinking.is_empty() && produced * 4 <= visible_guess * 5;
    let visible = share(parts, visible, if is_all_visible { produced } else { produced.min(visible_guess) });
    let thinking = (produced - visible).min((growth - visible).saturating_sub(guess(&input) / 2));
    parts[Category::Thinking as usize] += thinking;
    let count = stored_thinking.len() as u64;
    stored_thinking.into_iter().for_each(|item| item.tokens = thinking / count);
    share(parts, input, growth - visible - thinking);
}

/// Shares `tokens` by size, giving no item more than is plausible. Returns how many were placed.
fn share(parts: &mut Parts, items: Vec<&mut Item>, tokens: u64) -> u64 {
    let scale = tokens as f64 / items.iter().map(|item| estimate(item)).sum::<f64>().max(1.0);
    let place = |item: &mut Item| {
        item.tokens = (estimate(item) * scale).min(cap(item)) as u64;
        parts[item.category as usize] += item.tokens;
        item.tokens
    };
    items.into_iter().map(place).sum()
}

/// Makes the parts sum to the recorded context. Agents drop old thinking first, then old tool results.
fn settle(parts: &mut Parts, context: u64) {
    use Category::*;
    let total: u64 = parts.iter().sum();
    parts[Unattributed as usize] += context.saturating_sub(total);
    let mut excess = total.saturating_sub(context);
    for group in [
        &[Thinking][..],
        &[Unattributed],
        &[ToolResults, Files],
        &[Assistant, Prompts],
        &[System, Listings, Instructions],
    ] {
        let mut held: u64 = group.iter().map(|&category| parts[category as usize]).sum();
        for &category in group {
            let part = &mut parts[category as usize];
            let dropped = (u128::from(excess.min(held)) * u128::from(*part)).div_ceil(u128::from(held.max(1))) as u64;
            (held, *part, excess) = (held - *part, *part - dropped, excess - dropped);
        }
    }
}
