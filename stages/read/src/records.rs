//! Reading JSON Lines: runs of lines are decoded on any core, then settled in file order.

use crate::long_line::{LONG_LINE, read_line};
use crate::map::Mapped;
use crate::parse::trim;
use crate::{Input, Json, Out, Parser};
use anyhow::Result;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::{Deref, Range};
use std::path::Path;
use std::time::Duration;
use stillroom_model::{Id, Needs};

const PIECE: u64 = 1 << 20;
/// Below this, reading is faster than mapping.
const MAPPED_FROM: u64 = 32 << 20;
/// A file written more recently may still be in use, and is not mapped.
const LIVE_FOR: Duration = Duration::from_secs(600);

/// A format with one JSON record a line, whose large files are to be read on all cores.
pub trait Records {
    /// What one record means, as far as can be told without the records before it.
    type Note: Send;

    /// A glance at a line's bytes. It may skip only what cannot matter.
    fn triage(_line: &[u8], _needs: &Needs, _notes: &mut Notes<Self::Note>) -> Triage {
        Triage::Parse
    }

    fn decode(record: Json, needs: &Needs, notes: &mut Notes<Self::Note>);

    /// Turns notes into events, in file order.
    fn settle(&mut self, note: Self::Note, out: &mut Out);
}

pub enum Triage {
    Parse,
    /// Nothing more is to be had from the line.
    Done,
    /// Parse it only if this call's result turns out to be wanted.
    ResultOf(Id),
}

enum Entry<N> {
    Note(N),
    Result(Id, Range<usize>),
    Damaged(u64),
}

/// The notes of one run of lines.
pub struct Notes<N> {
    entries: Vec<Entry<N>>,
    lines: u64,
    fresh: bool,
}

impl<N> Notes<N> {
    fn new() -> Self {
        Self { entries: Vec::new(), lines: 0, fresh: false }
    }

    pub fn push(&mut self, note: N) {
        self.entries.push(Entry::Note(note));
    }

    /// Whether [`Self::once`] has yet to be called.
    pub fn is_fresh(&self) -> bool {
        self.fresh
    }

    /// True once near the start of a file: a cheap way to note what nearly every record repeats.
    pub fn once(&mut self) -> bool {
        std::mem::take(&mut self.fresh)
    }
}

impl Input {
    /// Visits each record in order, on one core. The simplest way to read JSON Lines.
    pub fn json_lines(self, out: &mut Out, mut visit: impl FnMut(Json, &mut Out)) -> Result<()> {
        self.raw_lines(out, |line, out| Parser::with(|parser| parser.records(line, |record| visit(record, out))))
    }

    /// Visits each line that is not blank. `visit` says whether it could be read.
    pub fn raw_lines(self, out: &mut Out, mut visit: impl FnMut(&[u8], &mut Out) -> bool) -> Result<()> {
        let (mut bytes, mut line, mut number) = (self.bytes(), Vec::new(), 0);
        while out.is_wanted() && read_line(&mut bytes, &mut line)? {
            number += 1;
            let text = trim(line.trim_ascii_end());
            if !text.is_empty() && !visit(text, out) {
                out.damaged(number);
            }
            line.clear();
        }
        Ok(())
    }

    pub fn records<R: Records>(self, format: &mut R, out: &mut Out) -> Result<()> {
        let (needs, mut lines_before) = (out.needs, 0);
        let mut settle = |bytes: &[u8], notes: Notes<R::Note>, out: &mut Out| {
            settle(format, bytes, notes.entries, lines_before, out);
            lines_before += notes.lines;
        };
        // A pool thread has other files to get on with, and must not wait for the pool.
        if self.is_plain_file && rayon::current_thread_index().is_none() {
            let metadata = self.path.metadata()?;
            if metadata.len() > PIECE {
                let is_quiet = metadata.modified()?.elapsed().is_ok_and(|age| age > LIVE_FOR);
                let (path, map) = (&self.path, is_quiet && metadata.len() >= MAPPED_FROM);
                let work = |range: &Range<u64>| {
                    load(path, range, map).map(|bytes| (decode::<R>(&bytes, &needs, range.start == 0), bytes))
                };
                let in_flight = (4 * rayon::current_num_threads()).min(32);
                let read = stillroom_flow::map_in_order(&pieces(path, metadata.len())?, in_flight, work, |piece| {
                    let (notes, bytes) = piece?;
                    settle(&bytes, notes, out);
                    anyhow::ensure!(out.is_wanted(), "no more is wanted");
                    Ok(())
                });
                return if out.is_wanted() { read } else { Ok(()) };
            }
        }
        let (mut bytes, mut straddling) = (self.bytes(), Vec::with_capacity(PIECE as usize / 4));
        while out.is_wanted() {
            let buffered = bytes.fill_buf()?;
            let whole = &buffered[..memchr::memrchr(b'\n', buffered).map_or(0, |end| end + 1)];
            let length = whole.len();
            if length > 0 {
                settle(whole, decode::<R>(whole, &needs, out.session.cwd.is_none()), out);
                bytes.consume(length);
            } else if read_line(&mut bytes, &mut straddling)? {
                settle(&straddling, decode::<R>(&straddling, &needs, out.session.cwd.is_none()), out);
                straddling.clear();
            } else {
                break;
            }
        }
        Ok(())
    }
}

fn decode<R: Records>(bytes: &[u8], needs: &Needs, fresh: bool) -> Notes<R::Note> {
    let mut notes = Notes { fresh, ..Notes::new() };
    let unfinished = (!bytes.ends_with(b"\n")).then_some(bytes.len());
    let mut start = 0;
    Parser::with(|parser| {
        for end in memchr::memchr_iter(b'\n', bytes).chain(unfinished) {
            let range = std::mem::replace(&mut start, end + 1)..end;
            let line = trim(&bytes[range.clone()]);
            notes.lines += 1;
            let triage = match line {
                [] => Triage::Done,
                [b'{', .., b'}'] => R::triage(line, needs, &mut notes),
                _ => Triage::Parse,
            };
            match triage {
                Triage::ResultOf(call) => notes.entries.push(Entry::Result(call, range)),
                Triage::Parse if !parser.records(line, |record| R::decode(record, needs, &mut notes)) => {
                    notes.entries.push(Entry::Damaged(notes.lines));
                }
                _ => {}
            }
        }
    });
    notes
}

fn settle<R: Records>(format: &mut R, bytes: &[u8], entries: Vec<Entry<R::Note>>, lines_before: u64, out: &mut Out) {
    for entry in entries {
        match entry {
            Entry::Note(note) => format.settle(note, out),
            Entry::Damaged(line) => out.damaged(lines_before + line),
            Entry::Result(call, range) if out.awaits(call) => {
                let (line, mut notes) = (trim(&bytes[range.clone()]), Notes::new());
                if !Parser::with(|parser| parser.records(line, |record| R::decode(record, &out.needs, &mut notes))) {
                    out.damaged(lines_before + 1 + memchr::memchr_iter(b'\n', &bytes[..range.start]).count() as u64);
                }
                settle(format, bytes, notes.entries, lines_before, out);
            }
            Entry::Result(..) => {}
        }
    }
}

/// Ranges of whole lines that cover the first `length` bytes of a file.
fn pieces(path: &Path, length: u64) -> io::Result<Vec<Range<u64>>> {
    let (mut file, mut pieces, mut start) = (BufReader::new(File::open(path)?), Vec::new(), 0);
    while start < length {
        let end = file.seek(SeekFrom::Start(start + PIECE))? + file.skip_until(b'\n')? as u64;
        pieces.push(start..end.min(length));
        start = end;
    }
    Ok(pieces)
}

fn load(path: &Path, range: &Range<u64>, map: bool) -> io::Result<Box<dyn Deref<Target = [u8]> + Send>> {
    let (mut file, length) = (File::open(path)?, (range.end - range.start) as usize);
    if let Some(mapped) = (map && length <= LONG_LINE).then(|| Mapped::of(&file, range)).flatten() {
        return Ok(Box::new(mapped));
    }
    file.seek(SeekFrom::Start(range.start))?;
    let (mut piece, mut bytes) = (file.take(length as u64), Vec::with_capacity(length.min(LONG_LINE)));
    if length <= LONG_LINE {
        piece.read_to_end(&mut bytes)?;
    } else {
        let mut lines = BufReader::with_capacity(PIECE as usize, piece);
        while read_line(&mut lines, &mut bytes)? {}
    }
    Ok(Box::new(bytes))
}
