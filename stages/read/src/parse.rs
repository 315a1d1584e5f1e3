//! Parsing one line, and getting what can be had from one that does not parse.

use crate::Json;
use regex::bytes::{Captures, Regex};
use simd_json::{Buffers, Tape};
use std::cell::RefCell;
use std::sync::LazyLock;

/// Scratch space for simd-json, which rewrites the bytes that it parses.
#[derive(Default)]
pub struct Parser {
    copy: Vec<u8>,
    buffers: Buffers,
    tape: Option<Tape<'static>>,
}

impl Parser {
    /// Lends this thread's parser, whose buffers have already grown.
    pub(crate) fn with<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        // More than one, because a record may hold JSON in a string.
        thread_local!(static SPARE: RefCell<Vec<Parser>> = const { RefCell::new(Vec::new()) });
        let mut parser = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        let result = work(&mut parser);
        SPARE.with_borrow_mut(|spare| spare.push(parser));
        result
    }

    /// Hands the value in `bytes` to `visit`, replacing bad UTF-8 and lone surrogates with U+FFFD.
    pub fn parse<R>(bytes: &[u8], mut visit: impl FnMut(Json) -> R) -> Option<R> {
        Self::with(|parser| parser.value(bytes, &mut visit))
    }

    pub(crate) fn value<R>(&mut self, bytes: &[u8], mut visit: impl FnMut(Json) -> R) -> Option<R> {
        self.exact(bytes, &mut visit).or_else(|| self.exact(&repaired(bytes)?, &mut visit))
    }

    pub(crate) fn exact<R>(&mut self, bytes: &[u8], visit: &mut impl FnMut(Json) -> R) -> Option<R> {
        self.copy.clear();
        self.copy.extend_from_slice(bytes);
        let mut tape = self.tape.take().unwrap_or_else(Tape::null).reset();
        let result =
            simd_json::fill_tape(&mut self.copy, &mut self.buffers, &mut tape).ok().map(|()| visit(Json(&tape.0)));
        self.tape = Some(tape.reset());
        result
    }

    /// Visits each record on a line, and says whether all of the line could be read.
    ///
    /// Interrupted writers leave two records on one line, runs of NUL, or a cut record before a whole one.
    pub(crate) fn records(&mut self, line: &[u8], mut visit: impl FnMut(Json)) -> bool {
        if line.starts_with(b"{") && self.value(line, &mut visit).is_some() {
            return true;
        }
        let (mut rest, mut whole) = (line, Vec::new());
        while let Some(start) = last_object(rest).filter(|&start| !is_nested(&rest[..start], &rest[start..])) {
            whole.push(&rest[start..]);
            rest = trim(&rest[..start]);
        }
        if whole.is_empty() {
            // A whole record, then a cut one.
            let first = crate::skim::value_length(line).filter(|_| line.starts_with(b"{"));
            whole.extend(first.map(|length| &line[..length]));
        }
        whole.into_iter().rev().fold(rest.is_empty(), |clean, record| self.value(record, &mut visit).is_some() && clean)
    }
}

/// `line` without surrounding white space, NULs and byte-order marks.
pub(crate) fn trim(mut line: &[u8]) -> &[u8] {
    while let [0 | b' ' | b'\t' | b'\r', rest @ ..] | [0xef, 0xbb, 0xbf, rest @ ..] = line {
        line = rest;
    }
    while let [rest @ .., 0 | b' ' | b'\t' | b'\r'] = line {
        line = rest;
    }
    line
}

/// Whether `object` is a value inside the record that `before` starts, not a record of its own.
fn is_nested(before: &[u8], object: &[u8]) -> bool {
    let same_opening =
        before.get(..8).is_some_and(|opening| object.starts_with(opening) && !opening.starts_with(b"{\"type\""));
    matches!(before.trim_ascii_end(), [.., b':' | b',' | b'[']) && !same_opening
}

/// Where the object that ends `bytes` starts.
fn last_object(bytes: &[u8]) -> Option<usize> {
    let (mut depth, mut in_string) = (0usize, false);
    bytes.ends_with(b"}").then_some(())?;
    (0..bytes.len()).rev().find(|&at| {
        match bytes[at] {
            b'"' if !crate::skim::is_escaped(bytes, at) => in_string = !in_string,
            b'}' if !in_string => depth += 1,
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}

/// `bytes` with bad characters replaced, if there were any.
fn repaired(bytes: &[u8]) -> Option<Vec<u8>> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\ud[89a-f][0-9a-f]{2}").unwrap()
    });
    let text = String::from_utf8_lossy(bytes);
    let fixed = ESCAPES.replace_all(text.as_bytes(), |escape: &Captures| {
        if escape[0].len() == 6 { b"\\ufffd".to_vec() } else { escape[0].to_vec() }
    });
    (*fixed != *bytes).then(|| fixed.into_owned())
}
