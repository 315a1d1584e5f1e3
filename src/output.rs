//! Results go to stdout or a file, remarks to stderr, and errors become exit codes.

use anstyle::{AnsiColor, Style};
use anyhow::{Error, Result};
use serde::Serialize;
use std::fmt::{self, Display};
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::process::ExitCode;
use stillroom::read::store::{self, Access};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();

/// A failure with an exit code of its own.
#[derive(Debug)]
pub enum Exit {
    Usage(String),
    CheckFailed(String),
}

impl Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Usage(message) | Self::CheckFailed(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Exit {}

pub fn exit_code(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let (label, code) = match error.downcast_ref() {
        Some(Exit::Usage(_)) => ("error", 2),
        Some(Exit::CheckFailed(_)) => ("check failed", 3),
        None => ("error", 1),
    };
    note(format_args!("{RED}{label}:{RED:#} {error:#}"));
    ExitCode::from(code)
}

pub fn usage(message: impl Display) -> Error {
    Exit::Usage(message.to_string()).into()
}

pub fn note(message: impl Display) {
    _ = writeln!(anstream::stderr(), "{message}");
}

pub fn warn(message: impl Display) {
    note(format_args!("{YELLOW}warning:{YELLOW:#} {message}"));
}

/// Prints text whose colours are dropped unless a terminal shows them.
pub fn show(text: &str) -> Result<()> {
    Ok(anstream::stdout().write_all(text.as_bytes())?)
}

/// Writes `text` as it is to stdout, or to `out`, which only its owner can read because transcripts are private.
pub fn write(out: Option<&Path>, text: &str) -> Result<()> {
    match out.filter(|path| *path != Path::new("-")) {
        Some(path) => store::replace(path, text.as_bytes(), Access::Private),
        None => Ok(io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())?),
    }
}

pub fn json(out: Option<&Path>, value: &impl Serialize) -> Result<()> {
    write(out, &(serde_json::to_string_pretty(value)? + "\n"))
}

/// Writes a page, and prints its path.
pub fn page(path: &Path, html: &str, open: bool) -> Result<()> {
    write(Some(path), html)?;
    if path == Path::new("-") { Ok(()) } else { announce(path, open) }
}

pub fn announce(path: &Path, open: bool) -> Result<()> {
    if let Some(Err(error)) = open.then(|| open::that_detached(path)) {
        warn(format_args!("cannot open a browser: {error}"));
    }
    write(None, &format!("{}\n", path.display()))
}

/// Asks on stderr. `None` at the end of input.
pub fn ask(question: impl Display) -> Result<Option<String>> {
    write!(anstream::stderr(), "{question}")?;
    Ok(io::stdin()
        .lock()
        .lines()
        .next()
        .transpose()?
        .map(|answer| anstream::adapter::strip_str(answer.trim()).to_string()))
}

/// Anything but yes is no.
pub fn confirm(question: impl Display) -> Result<bool> {
    Ok(ask(format_args!("{question} [y/N] "))?.is_some_and(|answer| matches!(&*answer.to_lowercase(), "y" | "yes")))
}

/// Rows in aligned columns under a header. A header that ends in a space marks a column of numbers.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let width =
        |cell: &str| anstream::adapter::strip_str(cell).map(unicode_width::UnicodeWidthStr::width).sum::<usize>();
    let titles = header.iter().map(|title| format!("{DIM}{}{DIM:#}", title.trim())).collect();
    let rows: Vec<Vec<String>> = std::iter::once(titles).chain(rows).collect();
    let widths: Vec<usize> =
        (0..header.len()).map(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0)).collect();
    let line = |row: &Vec<String>| {
        let cell = |(column, cell): (usize, &String)| {
            let padding = " ".repeat(widths[column] - width(cell));
            if header[column].ends_with(' ') { format!("{padding}{cell}  ") } else { format!("{cell}{padding}  ") }
        };
        format!("{}\n", row.iter().enumerate().map(cell).collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
