//! Groups statements that say the same thing: by subject where one is known, else by weighted Jaccard.

mod index;
mod vocabulary;

use foldhash::HashMap;
use index::Index;
use std::sync::Arc;
use stillroom_flow::{Stage, gather};
use stillroom_model::{Group, Statement};
use vocabulary::Vocabulary;

/// The similarity at which two clauses count as one rule.
pub const DEFAULT_THRESHOLD: f32 = 0.3;

/// The stage. It sees every statement before it emits a group.
pub fn stage(threshold: f32) -> impl Stage<Statement, Out = Group> {
    gather("cluster", move |statements, out| out.emit_all(cluster(statements, threshold)))
}

/// Each clause joins the most similar clause that already leads a group, so no chain of likenesses can drift.
pub fn cluster(mut statements: Vec<Statement>, threshold: f32) -> Vec<Group> {
    // Known subjects lead, then the likeliest rules.
    let rank = |each: &Statement| {
        (each.subject.is_none(), each.supporting, std::cmp::Reverse(each.score.to_bits()), each.order)
    };
    statements.sort_by_cached_key(rank);
    let mut distinct: HashMap<&str, usize> = HashMap::default();
    let mut texts = Vec::new();
    let clause_of: Vec<Option<usize>> = statements
        .iter()
        .map(|each| {
            each.pattern.is_rule().then(|| {
                *distinct.entry(&each.text).or_insert_with(|| {
                    texts.push(&*each.text);
                    texts.len() - 1
                })
            })
        })
        .collect();
    let vocabulary = Vocabulary::of(&texts);

    let (mut groups, mut index) = (Vec::<Group>::new(), Index::new(&vocabulary));
    let mut by_subject: HashMap<String, usize> = HashMap::default();
    let mut placed: Vec<Option<(usize, f32)>> = vec![None; texts.len()];
    for (mut statement, clause) in statements.into_iter().zip(clause_of) {
        let fresh = groups.len();
        let (group, likeness) = match (&statement.subject, clause) {
            (Some(subject), _) => (
                by_subject
                    .get(&subject.key)
                    .copied()
                    .unwrap_or_else(|| *by_subject.entry(subject.key.clone()).or_insert(fresh)),
                1.0,
            ),
            (None, None) => (fresh, 1.0),
            (None, Some(clause)) => placed[clause].unwrap_or_else(|| {
                let nearest = index.nearest(clause, threshold);
                groups.extend(nearest.agreeing.is_none().then(|| Group {
                    text: statement.text.clone(),
                    opposes: nearest.opposing.map(|other| groups[other].text.clone()),
                    ..Group::default()
                }));
                nearest.agreeing.unwrap_or((fresh, 1.0))
            }),
        };
        if group == groups.len() {
            groups.push(Group { text: Arc::clone(&statement.text), ..Group::default() });
        }
        let leads = group == fresh || statement.subject.is_some() && !statement.supporting;
        if let Some(clause) = clause.filter(|&clause| placed[clause].is_none()) {
            placed[clause] = Some((group, likeness));
            if leads {
                index.add(clause, group);
            }
        }
        if let Some(subject) = groups[group]
            .statements
            .first()
            .and_then(|first| first.subject.clone())
            .filter(|_| statement.subject.is_none())
        {
            (statement.subject, statement.supporting) = (Some(subject), true);
        }
        groups[group].statements.push(Statement { likeness, ..statement });
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(texts: &[&str]) -> Vec<usize> {
        let statements = texts.iter().map(|&text| Statement { text: text.into(), ..Statement::default() }).collect();
        cluster(statements, DEFAULT_THRESHOLD).iter().map(|group| group.statements.len()).collect()
    }

    #[test]
    fn paraphrases_and_typos_join() {
        assert_eq!(
            sizes(&[
                "store timestamps in UTC",
                "timestamps are stored as utc",
                "utc timestmaps please",
                "name queues after events"
            ]),
            [3, 1]
        );
    }

    #[test]
    fn opposites_never_join() {
        assert_eq!(
            sizes(&["use barrel files for exports", "don't use barrel files for exports", "no barrel files"]),
            [1, 2]
        );
    }
}
