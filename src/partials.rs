//! Per-session rows as JSON Lines, so that many machines can read and one can merge.

use crate::settings::Settings;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::io::Write;
use stillroom_model::Extracted;
use stillroom_read::{Extractor, Input, Scan, Source, Tally};

#[derive(Deserialize, Serialize)]
struct Line<'a, Stream> {
    partial: &'a str,
    kind: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream: Option<Stream>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tally: Option<Tally>,
}

/// Names the release, data and settings that rows depend on. Hashing the data is skipped unless `needed`.
pub fn version(settings: &Settings, needed: bool) -> String {
    let fingerprint = || stillroom_extract::rules::data_fingerprint().and_number(settings.fingerprint().0);
    if needed { format!("{}-{}", env!("CARGO_PKG_VERSION"), fingerprint()) } else { String::new() }
}

pub fn write<X: Extractor>(
    scan: &Scan,
    sources: &[Source],
    extractor: &X,
    version: &str,
    out: &mut impl Write,
) -> Result<Tally> {
    let mut print = |stream, tally| -> Result<()> {
        serde_json::to_writer(
            &mut *out,
            &Line::<Extracted<X::Rows>> { partial: version, kind: X::NAME, stream, tally },
        )
        .map_err(std::io::Error::from)?;
        Ok(writeln!(out)?)
    };
    // The first line, like the last, has no stream: a merge counts the two to know that nothing was cut off.
    print(None, None)?;
    let tally = scan.extract(sources, extractor, |stream| print(Some(stream), None))?;
    print(None, Some(tally.clone()))?;
    Ok(tally)
}

pub(crate) fn read<X: Extractor>(
    source: &Source,
    version: &str,
    mut emit: impl FnMut(Extracted<X::Rows>) -> Result<()>,
) -> Result<Tally> {
    let (mut total, mut number, mut result) = (Tally::default(), 0, Ok(()));
    let (mut opened, mut closed) = (0, 0);
    let mut take = |text: &str| -> Result<()> {
        let line: Line<&RawValue> = serde_json::from_str(text).context("it is not the output of `distill map`")?;
        ensure!(
            line.partial == version,
            "it was mapped by another version or with other settings ({}, not {version}); map it again",
            line.partial
        );
        if line.kind == X::NAME {
            opened += usize::from(line.stream.is_none() && line.tally.is_none());
            closed += usize::from(line.tally.is_some());
            total.add(line.tally.unwrap_or_default());
            line.stream.into_iter().try_for_each(|stream| emit(serde_json::from_str(stream.get())?))?;
        }
        Ok(())
    };
    Input::open(source)?.lines(|text| {
        number += 1;
        if result.is_ok() && !text.trim().is_empty() {
            result = take(text).with_context(|| format!("{}:{number}", source.path.display()));
        }
    })?;
    result?;
    ensure!(
        opened == closed && (opened > 0 || number == 0),
        "{} is cut short; map its transcripts again",
        source.path.display()
    );
    Ok(total)
}
