//! What the block remembers about each line: an id, hashes and a day, never text.

use std::fmt;
use stillroom_model::Id;
use stillroom_model::words::Words;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    /// In the file as it was written.
    Written,
    /// In the file in the user's words, which no run changes or retires.
    Edited,
    /// Deleted or rejected by the user.
    Dismissed,
    /// Overturned by a later statement.
    Retired,
}

const STATES: [(State, &str); 4] =
    [(State::Written, "w"), (State::Edited, "e"), (State::Dismissed, "x"), (State::Retired, "r")];

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub state: State,
    pub id: Id,
    pub text_hash: u32,
    /// The day, counted from 1970, on which it was last said or was overturned; 0 if unknown.
    /// Without it a teammate's older history could undo a newer rule.
    pub day: u16,
    pub signature: Signature,
}

/// Sixteen-bit hashes of a line's terms, the lowest bit being negation. Enough to know a paraphrase, too few to read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature(Vec<u16>);

pub fn text_hash(text: &str) -> u32 {
    // Formatters change spacing and escapes without changing the line.
    Id::of(text.replace([' ', '\\'], "")).0 as u32
}

impl Signature {
    pub fn of(text: &str) -> Self {
        let mut hashes: Vec<u16> = Words::of(text)
            .terms()
            .iter()
            .take(24)
            .map(|(term, negated)| Id::of(term).0 as u16 & !1 | u16::from(*negated))
            .collect();
        hashes.sort();
        Self(hashes)
    }

    /// The terms shared with `other`, or `None` if one denies a term that the other asks for.
    fn shared(&self, other: &Self) -> Option<f32> {
        let is_disputed = self.0.iter().any(|hash| other.0.contains(&(hash ^ 1)) && !other.0.contains(hash));
        (!is_disputed).then(|| self.0.iter().filter(|hash| other.0.contains(hash)).count() as f32)
    }

    /// The Dice similarity, from 0 to 1.
    pub fn likeness(&self, other: &Self) -> f32 {
        2.0 * self.shared(other).unwrap_or(0.0) / (self.0.len() + other.0.len()).max(1) as f32
    }

    /// The share of these terms that `other` has too.
    pub fn share_in(&self, other: &Self) -> f32 {
        self.shared(other).unwrap_or(0.0) / self.0.len().max(2) as f32
    }

    /// Whether `other` has the same terms and denies some of them.
    pub fn contradicts(&self, other: &Self) -> bool {
        let plain = |signature: &Self| Self(signature.0.iter().map(|hash| hash & !1).collect());
        self.shared(other).is_none() && plain(self).likeness(&plain(other)) >= 0.75
    }
}

impl Entry {
    pub fn new(state: State, id: Id, text: &str, day: u16) -> Self {
        Self { state, id, day, text_hash: text_hash(text), signature: Signature::of(text) }
    }

    pub fn is_shown(&self) -> bool {
        matches!(self.state, State::Written | State::Edited)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} {:08x} {:04x}", STATES[self.state as usize].1, self.id, self.text_hash, self.day)?;
        self.signature
            .0
            .iter()
            .enumerate()
            .try_for_each(|(index, hash)| write!(f, "{}{hash:04x}", if index == 0 { " " } else { "" }))
    }
}

pub fn parse(line: &str) -> Option<Entry> {
    let mut fields = line.split_whitespace();
    let letter = fields.next()?;
    let (id, text_hash) =
        (u64::from_str_radix(fields.next()?, 16).ok()?, u32::from_str_radix(fields.next()?, 16).ok()?);
    let day = u16::from_str_radix(fields.next()?, 16).ok()?;
    let hashes = fields
        .next()
        .unwrap_or_default()
        .as_bytes()
        .chunks(4)
        .map(|digits| u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok());
    Some(Entry {
        state: STATES.iter().find(|state| state.1 == letter)?.0,
        id: Id(id),
        day,
        text_hash,
        signature: Signature(hashes.collect::<Option<_>>()?),
    })
}
