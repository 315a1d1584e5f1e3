//! Rules that contradict or contain one another.

use crate::candidate::Candidate;
use foldhash::HashMap;
use stillroom_model::{Group, Id, Pattern, Statement};

/// Makes "don't use npm" evidence for "use pnpm", where both were said.
pub fn fold_parts(shares: &mut [(&Group, Vec<&Statement>)]) {
    let latest =
        |statements: &[&Statement]| statements.iter().filter(|each| !each.supporting).map(|each| each.order).max();
    let by_key: HashMap<String, usize> = shares
        .iter()
        .enumerate()
        .filter_map(|(index, share)| Some((share.1.first()?.subject.as_ref()?.key.clone(), index)))
        .collect();
    for index in 0..shares.len() {
        let Some(first) = shares[index].1.first().copied().filter(|first| first.pattern.is_rule()) else { continue };
        let Some(subject) = &first.subject else { continue };
        let find = |keys: &[String]| {
            keys.iter().filter_map(|key| by_key.get(key)).copied().max_by_key(|&other| latest(&shares[other].1))
        };
        if let (Some(whole), None) = (find(&subject.part_of), find(&subject.rivals)) {
            let part = std::mem::take(&mut shares[index].1);
            shares[whole].1.extend(part);
        }
    }
}

/// Of two rules that cannot both hold, the later stands. Two that alternate are both left out, unless one prevails.
pub fn settle(candidates: &mut [Candidate]) {
    let by_id: HashMap<Id, usize> =
        candidates.iter().enumerate().map(|(index, candidate)| (candidate.id, index)).collect();
    let span = |candidate: &Candidate| {
        let orders = || candidate.firm().map(|each| each.order);
        orders().min().zip(orders().max())
    };
    let cleared: Vec<bool> = candidates.iter().map(|candidate| candidate.accepted).collect();
    for index in 0..candidates.len() {
        for &other in candidates[index].rivals().iter().filter_map(|rival| by_id.get(rival)) {
            let (Some(own), Some(theirs)) = (span(&candidates[index]), span(&candidates[other])) else { continue };
            let is_observed = candidates[index].statements[0].pattern == Pattern::StackMention;
            // What the person asked for outranks what the agent happened to use.
            let ((old, old_span), (new, new_span)) = if is_observed || own.1 < theirs.1 {
                ((index, own), (other, theirs))
            } else {
                ((other, theirs), (index, own))
            };
            let is_choice = candidates[new]
                .subject()
                .is_some_and(|subject| ["use:", "avoid:", "run:"].iter().any(|kind| subject.key.starts_with(kind)));
            if !(cleared[new] || candidates[new].is_explicit() || is_choice && !is_observed) {
                continue;
            }
            let alternate = !is_observed && !is_choice && new_span.0 < old_span.1;
            if alternate && candidates[old].evidence >= 2.0 * candidates[new].evidence && !candidates[new].is_explicit()
            {
                candidates[new].accepted = false;
                continue;
            }
            (candidates[old].accepted, candidates[old].reversed) = (false, true);
            if alternate && candidates[new].evidence < candidates[old].evidence && !candidates[new].is_explicit() {
                candidates[new].accepted = false;
            } else if cleared[old]
                && !is_observed
                && !candidates[new].reversed
                && candidates[new].statements[0].pattern.is_rule()
            {
                // Overturning a standing rule is evidence enough.
                candidates[new].accepted = true;
            }
        }
    }
    // "Package manager: pnpm" adds nothing to "Use pnpm."
    for index in 0..candidates.len() {
        let wholes = candidates[index].subject().into_iter().flat_map(|subject| &subject.part_of);
        if wholes.filter_map(|key| by_id.get(&Id::of(key))).any(|&whole| candidates[whole].accepted) {
            candidates[index].accepted = false;
        }
    }
}
