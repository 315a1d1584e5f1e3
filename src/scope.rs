//! The flags that choose sessions, shared by every command that reads many.

use crate::output::{self, note, warn};
use crate::stdin::{self, Piped};
use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use indicatif::{ProgressBar, ProgressStyle};
use jiff::{Span, Timestamp, Zoned, civil, tz::TimeZone};
use std::io::IsTerminal;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use stillroom::model::text::{bytes, plural};
use stillroom::model::{Period, Time};
use stillroom::read::Environment;
use stillroom::{History, Selection};

/// Less than this is read before a progress bar could be seen.
const LONG_RUN: u64 = 200 << 20;

/// Where transcripts are and how to read them.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Choosing sessions")]
pub struct Reading {
    /// A repository, a transcript, or a folder of transcripts; `-` is stdin [default: this project]
    #[arg(long, value_name = "PATH")]
    pub project: Vec<PathBuf>,
    /// Read only this format; `stdin` reads a log of any format from stdin
    #[arg(long, value_name = "FORMAT", value_parser = adapters())]
    pub adapter: Option<String>,
    /// Read every file again, and store nothing
    #[arg(long)]
    pub no_cache: bool,
    /// How many threads to use [default: one a core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZero<usize>>,
    /// Show each stage's counts and time on stderr
    #[arg(long)]
    pub stats: bool,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Choosing sessions")]
pub struct Scope {
    #[command(flatten)]
    pub reading: Reading,
    /// Read the sessions of every project
    #[arg(long)]
    pub all: bool,
    /// Leave out what came before this: 7d, 12h, 2w, 3mo, a date or a time
    #[arg(long, value_name = "WHEN", value_parser = start_of)]
    pub since: Option<Time>,
    /// Leave out what came after this; a date counts to its end
    #[arg(long, value_name = "WHEN", value_parser = end_of)]
    pub until: Option<Time>,
}

fn adapters() -> PossibleValuesParser {
    stillroom::agents::readers().iter().map(|reader| reader.name()).chain(["stdin"]).collect::<Vec<_>>().into()
}

fn start_of(text: &str) -> Result<Time> {
    let local = || text.parse::<civil::DateTime>()?.to_zoned(TimeZone::system());
    let ago = || Zoned::now().checked_sub(text.parse::<Span>()?.abs());
    let time = text.parse::<Timestamp>().or_else(|_| local().or_else(|_| ago()).map(|zoned| zoned.timestamp()));
    Ok(Time(
        time.ok()
            .context("expected a span such as 7d or 12h, a date such as 2026-03-01, or an RFC 3339 time")?
            .as_millisecond(),
    ))
}

fn end_of(text: &str) -> Result<Time> {
    match text.parse::<civil::Date>() {
        Ok(date) if text.len() <= 10 => start_of(&date.tomorrow()?.to_string()),
        _ => start_of(text),
    }
}

impl Reading {
    pub fn selection(&self) -> Result<Selection> {
        self.threads.map_or(Ok(()), |threads| stillroom::flow::use_threads(threads.get()))?;
        let is_stdin = |path: &PathBuf| path == Path::new("-") || path == Path::new("/dev/stdin");
        let reads_stdin = self.project.iter().any(is_stdin) || self.adapter.as_deref() == Some("stdin");
        Ok(Selection {
            paths: self.project.iter().filter(|path| !is_stdin(path)).cloned().collect(),
            sources: reads_stdin.then(stdin::whole).into_iter().collect(),
            adapter: self.adapter.clone().filter(|name| name != "stdin"),
            no_cache: self.no_cache,
            ..Selection::default()
        })
    }

    /// Says what could not be read and, if asked, what each stage did.
    pub fn report(&self, history: &History) {
        history.warnings().into_iter().for_each(warn);
        if self.stats {
            let log = history.log();
            note(format_args!(
                "{} ({} cached), {}",
                plural(log.tally.files as usize, "file"),
                log.tally.cached_files,
                bytes(log.tally.bytes)
            ));
            let row = |stage: &stillroom::flow::StageStats| {
                vec![
                    stage.name.clone(),
                    stage.taken.to_string(),
                    stage.emitted.to_string(),
                    format!("{:.1?}", stage.busy),
                ]
            };
            note(output::table(&["stage", "in ", "out ", "time "], log.stages.iter().map(row)).trim_end());
        }
    }
}

impl Scope {
    pub fn selection(&self) -> Result<Selection> {
        Ok(Selection {
            all: self.all,
            period: Period { since: self.since, until: self.until },
            ..self.reading.selection()?
        })
    }

    /// Like [`Self::selection`], but with `partials` to merge, or else whatever is piped in when nothing is named.
    pub fn selection_or_piped(&self, partials: &[PathBuf]) -> Result<Selection> {
        let mut selection = self.selection()?;
        selection.partials = partials.iter().map(|path| stdin::source_of(path)).collect::<Result<_>>()?;
        if selection.paths.is_empty() && selection.sources.is_empty() && partials.is_empty() && !self.all {
            match stdin::peek()? {
                Piped::Log(source) => selection.sources.push(source),
                Piped::Hook(hook) => selection.folder = hook.folder(),
                Piped::Nothing => {}
            }
        }
        Ok(selection)
    }
}

/// Finds the transcripts, and shows progress on a terminal while many are read.
pub fn open(selection: Selection) -> Result<History> {
    let history = History::open(selection, Environment::of_process())?;
    let total: u64 = history.found.sources.iter().map(|source| source.size).sum();
    if total > LONG_RUN && std::io::stderr().is_terminal() {
        let bar =
            ProgressBar::new(total).with_style(ProgressStyle::with_template("reading {bar:30} {bytes}/{total_bytes}")?);
        let done = AtomicU64::new(0);
        _ = history.scan.progress.set(Box::new(move |size| match done.fetch_add(size, Ordering::Relaxed) + size {
            done if done >= total => bar.finish_and_clear(),
            done => bar.set_position(done),
        }));
    }
    Ok(history)
}

/// Explains an empty result. It is a failure only when a file could not be read at all.
pub fn explain_nothing(history: &History) -> Result<()> {
    let is_unreadable = history.is_named && !history.log().tally.skipped_files.is_empty();
    anyhow::ensure!(!is_unreadable, "no transcript could be read");
    note(history.nothing_found());
    Ok(())
}
