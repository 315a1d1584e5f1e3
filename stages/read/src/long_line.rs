//! Reading a line of any length in bounded memory.

use std::io::{self, BufRead, Read};

/// A line longer than this has its longest strings shortened as it is read.
pub(crate) const LONG_LINE: usize = 8 << 20;
const LONG_STRING: usize = 2 << 20;
/// A line still longer than this is cut off, and so counts as damaged.
const LONGEST_LINE: usize = 16 << 20;

/// Appends the next line to `out`, and says whether there was one.
pub(crate) fn read_line(reader: &mut impl BufRead, out: &mut Vec<u8>) -> io::Result<bool> {
    let start = out.len();
    // `read_until` would do, but it searches several times slower than `memchr`.
    while out.len() - start < LONG_LINE {
        let bytes = reader.fill_buf()?;
        let bytes = &bytes[..bytes.len().min(LONG_LINE - (out.len() - start))];
        let end = memchr::memchr(b'\n', bytes).map(|at| at + 1);
        let length = end.unwrap_or(bytes.len());
        out.extend_from_slice(&bytes[..length]);
        reader.consume(length);
        if end.is_some() || length == 0 {
            return Ok(out.len() > start);
        }
    }
    let beginning = io::Cursor::new(out.split_off(start));
    shorten(&mut beginning.chain(reader), out).map(|()| true)
}

fn shorten(reader: &mut impl BufRead, out: &mut Vec<u8>) -> io::Result<()> {
    let limit = out.len() + LONGEST_LINE;
    // Where the open string's text starts in `out`, and whether the rest of it is being dropped.
    let (mut string, mut dropping, mut escaped) = (None::<usize>, false, false);
    while out.len() < limit {
        let bytes = reader.fill_buf()?;
        let Some(&first) = bytes.first() else { return Ok(()) };
        let plain = if escaped { 0 } else { memchr::memchr3(b'"', b'\\', b'\n', bytes).unwrap_or(bytes.len()) };
        let length = plain.clamp(1, LONG_STRING);
        let is_quote = first == b'"' && !escaped;
        escaped = first == b'\\' && !escaped;
        if !dropping || is_quote || first == b'\n' {
            out.extend_from_slice(&bytes[..length]);
        }
        reader.consume(length);
        match string {
            _ if first == b'\n' => return Ok(()),
            None if is_quote => string = Some(out.len()),
            Some(_) if is_quote => (string, dropping) = (None, false),
            Some(start) if !dropping && out.len() - start > LONG_STRING => {
                // Cutting between words leaves no half of a secret, an escape or a character.
                let kept = memchr::memrchr2(b' ', b'\\', &out[start..start + LONG_STRING]).unwrap_or(0);
                let escapes = out[start..start + kept].iter().rev().take_while(|&&byte| byte == b'\\').count();
                out.truncate(start + kept - escapes);
                out.extend_from_slice(" [… shortened …]".as_bytes());
                dropping = true;
            }
            _ => {}
        }
    }
    out.extend_from_slice(b"!\n");
    reader.skip_until(b'\n').map(drop)
}
