//! `distill map`: read this machine's share of the transcripts, for another run to merge.

use crate::scope::{self, Reading};
use anyhow::{Context, Result, ensure};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use stillroom::extract::audit::Meter;
use stillroom::extract::rules::RuleFinder;
use stillroom::read::{Found, Source};
use stillroom::{Selection, partials};

#[derive(clap::Args)]
#[command(mut_arg("project", |argument| argument.hide(true)))]
pub struct Arguments {
    /// Transcripts or folders of them [default: one path a line from stdin]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(Arguments { mut paths, reading }: Arguments) -> Result<()> {
    paths.extend(reading.project.iter().cloned());
    if paths.is_empty() {
        paths.extend(
            crate::stdin::text_of(Path::new("-"))?.lines().filter(|line| !line.trim().is_empty()).map(PathBuf::from),
        );
    }
    let mut found = Found::default();
    for path in &paths {
        match path.is_dir() {
            true => found.add_folder(path),
            // A list made by `find` holds other files too, so these are treated as a search treats them.
            false => found.sources.push(
                Source::file(Path::new(path)).with_context(|| format!("cannot read {}", path.display()))?.into_found(),
            ),
        }
    }
    if found.sources.is_empty() {
        return Ok(());
    }
    let history = scope::open(Selection { sources: found.sources, paths: Vec::new(), ..reading.selection()? })?;
    let (settings, sources, mut out) =
        (&history.settings, &history.found.sources, BufWriter::new(std::io::stdout().lock()));
    let version = partials::version(settings, true);
    partials::write(
        &history.scan,
        sources,
        &RuleFinder::new(&settings.topics(), &settings.ignore)?,
        &version,
        &mut out,
    )?;
    history.log().tally = partials::write(&history.scan, sources, &Meter, &version, &mut out)?;
    out.flush()?;
    reading.report(&history);
    if history.log().tally.files == 0 {
        crate::output::warn("none of these files is in an agent's format; plain chat logs cannot be mapped");
    }
    ensure!(found.unreadable.is_empty(), "cannot read {}", found.unreadable.join(", "));
    Ok(())
}
