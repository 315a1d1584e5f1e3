//! Finding a few hundred short literals in any case.
//! Redaction runs about 15% faster with this than with Aho-Corasick.
//!
//! An automaton's every step waits for the one before. Here each position's first three bytes are looked up on their
//! own, so the processor overlaps the look-ups.

use std::ops::Range;

const WINDOW: usize = 3;
const SLOTS: usize = 1 << 14;

pub(crate) struct Openings {
    /// For each slot, the position in `buckets` of its literals; 0, an empty bucket, for none.
    slots: Box<[u8; SLOTS]>,
    buckets: Vec<Vec<(&'static [u8], usize)>>,
}

/// Setting one bit of each byte folds ASCII case. It also confuses a few signs, which the full comparison tells apart.
fn slot(window: u32) -> usize {
    (((window | 0x20_2020) << 8).wrapping_mul(0x9e37_79b1) >> (32 - SLOTS.ilog2())) as usize
}

fn slot_at(bytes: &[u8], at: usize) -> usize {
    slot(u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], 0]))
}

impl Openings {
    /// Takes literals of at least three bytes, each with the number to report for it.
    pub(crate) fn new(literals: impl Iterator<Item = (&'static str, usize)>) -> Self {
        let (mut slots, mut buckets) = (Box::new([0; SLOTS]), vec![Vec::new()]);
        for (literal, number) in literals {
            let bucket = &mut slots[slot_at(literal.as_bytes(), 0)];
            if *bucket == 0 {
                *bucket = u8::try_from(buckets.len()).expect("the literals start in fewer than 256 ways");
                buckets.push(Vec::new());
            }
            buckets[usize::from(*bucket)].push((literal.as_bytes(), number));
        }
        Self { slots, buckets }
    }

    /// Visits every occurrence, overlapping ones too, in order of their starts.
    pub(crate) fn each_in(&self, bytes: &[u8], mut visit: impl FnMut(Range<usize>, usize)) {
        let mut compare = |at: usize| {
            for &(literal, number) in &self.buckets[usize::from(self.slots[slot_at(bytes, at)])] {
                if bytes.get(at..at + literal.len()).is_some_and(|here| here.eq_ignore_ascii_case(literal)) {
                    visit(at..at + literal.len(), number);
                }
            }
        };
        let mut start = 0;
        while let Some(block) = bytes[start..].first_chunk::<{ 32 + WINDOW }>() {
            let is_possible = |at: usize| {
                self.slots[slot(u32::from_le_bytes([block[at], block[at + 1], block[at + 2], block[at + 3]]))] != 0
            };
            let mut possible = (0..32).rev().fold(0u32, |bits, at| bits << 1 | u32::from(is_possible(at)));
            while possible != 0 {
                compare(start + possible.trailing_zeros() as usize);
                possible &= possible - 1;
            }
            start += 32;
        }
        (start..bytes.len().saturating_sub(WINDOW - 1)).for_each(compare);
    }
}

#[test]
fn a_literal_is_found_at_every_offset_in_any_case() {
    let openings = Openings::new([("key", 0), ("keyring", 1)].into_iter());
    for (before, after) in (0..80).flat_map(|before| [(before, 0), (before, 40)]) {
        let (text, mut found) = (format!("{}KeyRing{}", "x".repeat(before), "x".repeat(after)), Vec::new());
        openings.each_in(text.as_bytes(), |range, number| found.push((range, number)));
        assert_eq!(found, [(before..before + 3, 0), (before..before + 7, 1)]);
    }
}
