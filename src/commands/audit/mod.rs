//! `distill audit`: context rot and cost across sessions.

mod formats;

use crate::output::{self, Exit, note};
use crate::scope::{self, Scope};
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use stillroom::audit_history::AuditHistory;
use stillroom::extract::audit::{Audit, Point, Trends, Verdict, WindowSource};
use stillroom::model::Time;
use stillroom::model::text::plural;
use stillroom::read::store::{self, Access};
use stillroom::render::Page;
use stillroom::{Folder, History};

#[derive(clap::Args)]
pub struct Arguments {
    /// Write to this file, in the format that its extension names unless one is chosen
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The output format [default: text]
    #[arg(long, group = "formats")]
    format: Option<Format>,
    /// The same as --format json
    #[arg(long, group = "formats")]
    json: bool,
    /// The same as --format csv
    #[arg(long, group = "formats")]
    csv: bool,
    /// The same as --format markdown
    #[arg(long, group = "formats")]
    markdown: bool,
    /// The same as --format html
    #[arg(long, group = "formats")]
    html: bool,
    /// Exit with 3 if a session whose window is known is this bad or worse
    #[arg(long, value_name = "VERDICT")]
    fail_on: Option<FailOn>,
    /// Add to the audit history, write a dated report, and say what changed; scheduled runs do this
    #[arg(long)]
    record: bool,
    #[command(flatten)]
    limits: Limits,
    /// Merge the output of `distill map` instead of reading transcripts; `-` is stdin
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "project")]
    partials: Vec<PathBuf>,
    #[command(flatten)]
    scope: Scope,
}

/// The flags that decide a verdict.
#[derive(clap::Args)]
pub struct Limits {
    /// The context window in tokens, such as 200000, 200k or 1m [default: from the transcript or the model]
    #[arg(long, value_name = "TOKENS", value_parser = tokens)]
    pub window: Option<u64>,
    /// The share of the window from which answers get worse [default: 0.40]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub dumb_zone: Option<f64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
    #[value(alias = "md")]
    Markdown,
    Html,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Rotting,
    Degrading,
}

pub fn budget(text: &str) -> Result<usize> {
    tokens(text).map(|tokens| tokens as usize)
}

fn tokens(text: &str) -> Result<u64> {
    let text = text.to_lowercase().replace([',', '_'], "");
    let scale = if text.ends_with('k') {
        1e3
    } else if text.ends_with('m') {
        1e6
    } else {
        1.0
    };
    let tokens = text.trim_end_matches(['k', 'm']).parse::<f64>().ok().map(|number| number * scale);
    Ok(tokens.filter(|tokens| (1.0..1e12).contains(tokens)).context("expected a size such as 200000, 200k or 1m")?
        as u64)
}

fn share(text: &str) -> Result<f64> {
    let share = text
        .trim_end_matches('%')
        .parse::<f64>()
        .ok()
        .map(|number| if text.ends_with('%') { number / 100.0 } else { number });
    share.filter(|share| *share > 0.0 && *share <= 1.0).context("expected a share between 0 and 1, such as 0.4 or 40%")
}

/// The audit as it is published.
#[derive(Serialize)]
pub struct Published {
    #[serde(flatten)]
    audit: Audit,
    skipped: Skipped,
    /// What changed since the last recorded audit.
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<String>,
}

#[derive(Serialize)]
struct Skipped {
    files: usize,
    lines: u64,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let history = scope::open(arguments.scope.selection_or_piped(&arguments.partials)?)?;
    let mut audit = stillroom::audit::run(
        &history,
        stillroom::audit::auditor(&history, arguments.limits.window, arguments.limits.dumb_zone),
    )?;
    arguments.scope.reading.report(&history);
    if audit.sessions.is_empty() {
        scope::explain_nothing(&history)?;
    }
    let (state, now) = (Folder::State.path(&history.environment), Time::now());
    let changes = arguments.record.then(|| AuditHistory::record(&state, &audit, now)).transpose()?;
    if !history.is_named {
        AuditHistory::load(&state)
            .map_or_else(|error| output::warn(format_args!("{error:#}")), |past| add_past(&mut audit, past, &history));
    }
    let skipped = {
        let tally = &history.log().tally;
        Skipped { files: tally.skipped_files.len(), lines: tally.damaged_lines() }
    };
    let published = Published { audit, skipped, changes };
    if arguments.record {
        let name = format!("reports/audit-{}-{}.html", now.timestamp().strftime("%Y-%m-%d-%H%M%S"), std::process::id());
        store::replace(
            &state.join(&name),
            Page::Dashboard.render("Context audit", &published)?.as_bytes(),
            Access::Private,
        )?;
        note(format_args!("Report: {}", state.join(name).display()));
    }
    let (out, flags) = (
        arguments.out.as_deref(),
        [
            (arguments.json, Format::Json),
            (arguments.csv, Format::Csv),
            (arguments.markdown, Format::Markdown),
            (arguments.html, Format::Html),
        ],
    );
    let by_extension = || <Format as clap::ValueEnum>::from_str(out?.extension()?.to_str()?, true).ok();
    match arguments
        .format
        .or(flags.into_iter().find(|flag| flag.0).map(|flag| flag.1))
        .or_else(by_extension)
        .unwrap_or(Format::Text)
    {
        Format::Text if published.audit.sessions.is_empty() && published.audit.trends.weeks.is_empty() => {}
        Format::Text if out.is_none() => output::show(&formats::text(&published))?,
        Format::Text => output::write(out, &anstream::adapter::strip_str(&formats::text(&published)).to_string())?,
        Format::Json => output::json(out, &published)?,
        Format::Csv => output::write(out, &formats::csv(&published.audit)?)?,
        Format::Markdown => output::write(out, &formats::markdown(&published, &history.settings.templates()?)?)?,
        Format::Html => output::write(out, &Page::Dashboard.render("Context audit", &published)?)?,
    }
    arguments.fail_on.map_or(Ok(()), |limit| check(&published.audit, limit))
}

/// Lets sessions whose transcripts are gone still count in the trends.
fn add_past(audit: &mut Audit, past: AuditHistory, history: &History) {
    let project = history.project.name();
    let is_in_scope = |point: &Point| {
        (history.scan.all_projects || point.project == project)
            && history.period.holds(point.ended)
            && history.scan.forced.is_none()
    };
    let mut points: BTreeMap<_, _> =
        past.sessions.into_iter().filter(is_in_scope).map(|point| (point.session, point)).collect();
    if !points.is_empty() {
        // The prompt log still lists a deleted session, but without its numbers.
        for point in audit.sessions.iter().map(Point::of) {
            points.extend((point.tokens > 0 || !points.contains_key(&point.session)).then_some((point.session, point)));
        }
        audit.trends = Trends::of(&Vec::from_iter(points.into_values()));
    }
}

fn check(audit: &Audit, limit: FailOn) -> Result<()> {
    let limit = if matches!(limit, FailOn::Rotting) { Verdict::Rotting } else { Verdict::Degrading };
    let failing = audit
        .sessions
        .iter()
        .filter(|session| session.verdict >= limit && session.window_source != WindowSource::Assumed)
        .count();
    ensure!(failing == 0, Exit::CheckFailed(format!("{} {} or worse", plural(failing, "session"), limit.name())));
    Ok(())
}
