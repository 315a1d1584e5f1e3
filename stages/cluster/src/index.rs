//! Finding a clause's nearest leader through its rarest terms, never by trying them all.

use crate::vocabulary::{Term, Vocabulary};
use std::cmp::Ordering;

/// How many of a clause's terms are looked up, and how many leaders each may bring.
const TERMS_TRIED: usize = 6;
const LEADERS_PER_TERM: usize = 48;
/// How many of the leaders that share most with a clause are compared with it in full.
const COMPARED: usize = 8;
/// A contradiction must be this close to count as being about the same rule.
const OPPOSING: f32 = 0.6;

pub struct Index<'a> {
    vocabulary: &'a Vocabulary,
    /// For each term, the leaders that have it. The likeliest rules come first, so a full list keeps those.
    postings: Vec<Vec<u32>>,
    /// Each leader's clause and group.
    leaders: Vec<(usize, usize)>,
    shared: Vec<f32>,
}

#[derive(Default)]
pub struct Nearest {
    /// The group to join, and the similarity to its leader.
    pub agreeing: Option<(usize, f32)>,
    /// A group that says the opposite.
    pub opposing: Option<usize>,
}

impl<'a> Index<'a> {
    pub fn new(vocabulary: &'a Vocabulary) -> Self {
        Self {
            vocabulary,
            postings: vec![Vec::new(); vocabulary.weights.len()],
            leaders: Vec::new(),
            shared: Vec::new(),
        }
    }

    pub fn add(&mut self, clause: usize, group: usize) {
        for term in &self.vocabulary.clauses[clause] {
            let posting = &mut self.postings[term.id as usize];
            posting.extend((posting.len() < LEADERS_PER_TERM).then_some(self.leaders.len() as u32));
        }
        self.leaders.push((clause, group));
        self.shared.push(0.0);
    }

    pub fn nearest(&mut self, clause: usize, threshold: f32) -> Nearest {
        let (terms, weights) = (&self.vocabulary.clauses[clause], &self.vocabulary.weights);
        let mut rarest: Vec<usize> =
            terms.iter().map(|term| term.id as usize).filter(|&id| !self.postings[id].is_empty()).collect();
        rarest.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        rarest.truncate(TERMS_TRIED);
        let listed =
            || rarest.iter().flat_map(|&term| self.postings[term].iter().map(move |&leader| (term, leader as usize)));
        listed().for_each(|(term, leader)| self.shared[leader] += weights[term]);
        // A leader that shares less than this cannot be similar enough, unless a term that was not tried makes up for it.
        let tried: f32 = rarest.iter().map(|&term| weights[term]).sum();
        let least = threshold.min(OPPOSING) * tried * 0.8;
        let mut candidates = Vec::with_capacity(TERMS_TRIED * LEADERS_PER_TERM);
        for (_, leader) in listed() {
            let shared = std::mem::take(&mut self.shared[leader]);
            candidates.extend((shared > least).then_some((std::cmp::Reverse(shared.to_bits()), leader)));
        }
        if candidates.len() > COMPARED {
            candidates.select_nth_unstable(COMPARED);
            candidates.truncate(COMPARED);
        }
        candidates.sort();
        let mut nearest = Nearest::default();
        for (other, group) in candidates.into_iter().map(|(_, leader)| self.leaders[leader]) {
            match self.compare(terms, &self.vocabulary.clauses[other]) {
                (likeness, true) if likeness >= OPPOSING => nearest.opposing = nearest.opposing.or(Some(group)),
                (likeness, false) if likeness >= threshold && nearest.agreeing.is_none_or(|best| likeness > best.1) => {
                    nearest.agreeing = Some((group, likeness))
                }
                _ => {}
            }
        }
        nearest
    }

    /// The weighted Jaccard similarity, and whether one clause denies what the other asks for.
    fn compare(&self, a: &[Term], b: &[Term]) -> (f32, bool) {
        let weight = |term: &Term| self.vocabulary.weights[term.id as usize];
        let (mut left, mut right, mut common, mut disputed) = (0, 0, 0.0, 0.0);
        while let (Some(x), Some(y)) = (a.get(left), b.get(right)) {
            let order = x.id.cmp(&y.id);
            if order == Ordering::Equal {
                common += weight(x);
                disputed += if x.negated == y.negated { 0.0 } else { weight(x) };
            }
            left += usize::from(order != Ordering::Greater);
            right += usize::from(order != Ordering::Less);
        }
        // "Node 20" and "Node 22" are one rule with two values.
        let has_own_number =
            |own: &[Term], other: &[Term]| own.iter().any(|term| term.is_number && !other.contains(term));
        let numbers_differ = has_own_number(a, b) && has_own_number(b, a);
        let total: f32 = a.iter().chain(b).filter(|term| !(numbers_differ && term.is_number)).map(weight).sum();
        (common / (total - common).max(common).max(0.1), disputed > 0.0 || numbers_differ)
    }
}
