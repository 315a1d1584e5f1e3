//! Glancing at compact JSON without parsing it, to decide whether a line matters.
//!
//! Every function gives up with `None` on anything unexpected, spaces included. The line is then parsed.

use memchr::memchr;

/// A position in a line.
#[derive(Clone, Copy)]
pub struct Skim<'a>(pub &'a [u8]);

impl<'a> Skim<'a> {
    /// Steps over `byte` if it comes next.
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.0.first() == Some(&byte);
        self.0 = &self.0[usize::from(found)..];
        found
    }

    /// The next key of the object just entered or continued; `Some(None)` at its end.
    pub fn key(&mut self) -> Option<Option<&'a [u8]>> {
        if self.eat(b'}') {
            return Some(None);
        }
        (self.eat(b'{') || self.eat(b',')).then_some(())?;
        let key = self.string()?;
        self.eat(b':').then_some(Some(key))
    }

    /// Moves to the value of `wanted` in the object just entered or continued.
    pub fn seek(&mut self, wanted: &str) -> Option<&mut Self> {
        while self.key()?? != wanted.as_bytes() {
            self.value()?;
        }
        Some(self)
    }

    /// A string, still escaped, without its quotes.
    pub fn string(&mut self) -> Option<&'a [u8]> {
        let inside = self.0.strip_prefix(b"\"")?;
        let length = string_length(inside)?;
        self.0 = &inside[length + 1..];
        Some(&inside[..length])
    }

    /// Any value, as written.
    pub fn value(&mut self) -> Option<&'a [u8]> {
        self.0.split_off(..value_length(self.0)?)
    }
}

pub(crate) fn is_escaped(bytes: &[u8], at: usize) -> bool {
    bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

#[inline]
fn string_length(inside: &[u8]) -> Option<usize> {
    let mut from = 0;
    loop {
        let quote = from + next_quote(&inside[from..])?;
        if !is_escaped(inside, quote) {
            return Some(quote);
        }
        from = quote + 1;
    }
}

/// Most strings are short keys, for which a call to `memchr` costs more than the search.
#[inline]
fn next_quote(bytes: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::MAX / 0xff;
    let Some(first) = bytes.first_chunk() else { return memchr(b'"', bytes) };
    let differences = u128::from_le_bytes(*first) ^ (ONES * b'"' as u128);
    match differences.wrapping_sub(ONES) & !differences & (ONES << 7) {
        0 => Some(16 + memchr(b'"', &bytes[16..])?),
        zero_bytes => Some(zero_bytes.trailing_zeros() as usize / 8),
    }
}

pub(crate) fn value_length(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0usize);
    loop {
        match *bytes.get(at)? {
            b',' | b'}' | b']' if depth == 0 => return Some(at),
            b' ' if depth == 0 => return None,
            b'"' => at += string_length(&bytes[at + 1..])? + 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {
                at += 1;
                continue;
            }
        }
        at += 1;
        if depth == 0 {
            return Some(at);
        }
    }
}

/// The length in bytes of an escaped string once it is decoded.
pub fn decoded_length(escaped: &[u8]) -> usize {
    let backslashes = memchr::memchr_iter(b'\\', escaped).count();
    if backslashes == 0 {
        return escaped.len();
    }
    static RARE: std::sync::LazyLock<[memchr::memmem::Finder; 2]> =
        std::sync::LazyLock::new(|| [b"\\\\", b"\\u"].map(memchr::memmem::Finder::new));
    let doubled = RARE[0].find_iter(escaped).count();
    let saved_by_code = |at: usize| {
        let digits = std::str::from_utf8(escaped.get(at + 2..at + 6)?).ok()?;
        // Each half of a surrogate pair stands for two of its four bytes.
        Some(5 - char::from_u32(u32::from_str_radix(digits, 16).ok()?).map_or(2, char::len_utf8))
    };
    let codes: usize =
        RARE[1].find_iter(escaped).filter(|&at| !is_escaped(escaped, at)).filter_map(saved_by_code).sum();
    escaped.len() - (backslashes - doubled) - codes
}

#[test]
fn decoded_length_counts_every_kind_of_escape() {
    assert_eq!(decoded_length(br#"a\n\\u0041\\\"\u00e9\ud83d\ude00"#), "a\n\\u0041\\\"é😀".len());
}
