use crate::Source;
use anyhow::{Result, ensure};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytes;
use memchr::memmem;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

const HEAD: usize = 32 << 10;
const BUFFER: usize = 256 << 10;
const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
/// The limit for formats that are one JSON value, which must be parsed whole.
const LARGEST_DOCUMENT: u64 = 1 << 30;

/// The start of a file, for telling its format.
pub struct Head(Vec<u8>);

impl Head {
    /// Without a byte-order mark or leading white space.
    pub fn bytes(&self) -> &[u8] {
        let start = self.0.iter().position(|byte| !b"\xef\xbb\xbf\0 \t\r\n".contains(byte));
        &self.0[start.unwrap_or(self.0.len())..]
    }

    pub fn contains(&self, text: &str) -> bool {
        memmem::find(&self.0, text.as_bytes()).is_some()
    }

    /// Whether it is JSON that has `key` at any depth.
    pub fn has_key(&self, key: &str) -> bool {
        self.values(key).next().is_some()
    }

    /// Whether it is JSON in which `key` has one of the string `values`.
    pub fn has(&self, key: &str, values: &[&str]) -> bool {
        let is =
            |found: &[u8], value: &str| found.strip_prefix(value.as_bytes()).is_some_and(|end| end.starts_with(b"\""));
        self.values(key)
            .filter_map(|found| found.strip_prefix(b"\""))
            .any(|found| values.iter().any(|value| is(found, value)))
    }

    fn values(&self, key: &str) -> impl Iterator<Item = &[u8]> {
        let quoted = format!("\"{key}\"");
        // The first line may be the end of a record whose start was cut off.
        let second_line = self.bytes().splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
        let is_json = matches!(self.bytes(), [b'{' | b'[', ..]) || second_line.starts_with(b"{\"");
        let (bytes, length) = (if is_json { self.bytes() } else { &[] }, quoted.len());
        memmem::find_iter(bytes, &quoted)
            .into_owned()
            .filter_map(move |at| Some(bytes[at + length..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start()))
    }
}

/// An open transcript, already decompressed and in UTF-8.
pub struct Input {
    pub path: PathBuf,
    head: Head,
    rest: Box<dyn Read>,
    /// The bytes are the file's own, so any range of them can be read directly.
    pub(crate) is_plain_file: bool,
}

impl Input {
    pub fn open(source: &Source) -> io::Result<Self> {
        let piped = source.piped.as_ref().and_then(|stream| stream.lock().ok()?.take());
        let is_plain_file = piped.is_none();
        let rest: Box<dyn Read> = match piped {
            Some(stream) => stream,
            None => Box::new(File::open(&source.path)?),
        };
        let mut input = Self::start(source.path.clone(), rest, is_plain_file)?;
        if input.head.0.starts_with(ZSTD_MAGIC) {
            input = Self::start(source.path.clone(), Box::new(zstd::Decoder::new(input.bytes())?), false)?;
        }
        if Encoding::for_bom(&input.head.0).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8) {
            input = Self::start(source.path.clone(), Box::new(DecodeReaderBytes::new(input.bytes())), false)?;
        }
        Ok(input)
    }

    fn start(path: PathBuf, mut rest: Box<dyn Read>, is_plain_file: bool) -> io::Result<Self> {
        let mut head = Vec::with_capacity(HEAD);
        rest.by_ref().take(HEAD as u64).read_to_end(&mut head)?;
        Ok(Self { path, head: Head(head), rest, is_plain_file })
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    pub(crate) fn bytes(self) -> impl BufRead + use<> {
        Cursor::new(self.head.0).chain(BufReader::with_capacity(BUFFER, self.rest))
    }

    /// The file's name up to its first dot.
    pub fn stem(&self) -> String {
        self.path.file_prefix().unwrap_or_default().to_string_lossy().into()
    }

    /// The folder `levels` above the file's own.
    pub fn folder(&self, levels: usize) -> &Path {
        self.path.ancestors().nth(levels + 1).unwrap_or(Path::new(""))
    }

    /// Visits each line of a text format, without its line ending.
    pub fn lines(self, mut visit: impl FnMut(&str)) -> Result<()> {
        let (mut bytes, mut line) = (self.bytes(), Vec::new());
        while bytes.by_ref().take(LARGEST_DOCUMENT / 4).read_until(b'\n', &mut line)? > 0 {
            ensure!((line.len() as u64) < LARGEST_DOCUMENT / 4, "a line of text may be 256 MiB at most");
            let mut visit = |text: &str| visit(text.trim_start_matches('\u{feff}').trim_end_matches(['\n', '\r']));
            match std::str::from_utf8(&line) {
                Ok(text) => visit(text),
                Err(_) => visit(&String::from_utf8_lossy(&line)),
            }
            line.clear();
        }
        Ok(())
    }

    /// Visits the one JSON value that the file holds.
    pub fn document(self, visit: impl FnMut(crate::Json)) -> Result<()> {
        let mut bytes = Vec::new();
        self.bytes().take(LARGEST_DOCUMENT + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= LARGEST_DOCUMENT, "a JSON document may be 1 GiB at most");
        let parsed = crate::Parser::default().value(crate::parse::trim(&bytes), visit);
        ensure!(parsed.is_some(), "it is not complete, valid JSON");
        Ok(())
    }
}
