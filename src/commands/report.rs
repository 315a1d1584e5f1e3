//! `distill report`: what filled one session's context.

use super::audit::Limits;
use crate::output::{self, note};
use crate::session_choice::{Chosen, Request, SessionChoice};
use anyhow::Result;
use serde::Serialize;
use std::path::PathBuf;
use stillroom::extract::report::{Details, Report, report};
use stillroom::extract::transcript::Recorder;
use stillroom::model::Needs;
use stillroom::model::text::slug;
use stillroom::render::Page;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write the page; `-` is stdout [default: report-SESSION.html]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Open the page in the browser
    #[arg(long, conflicts_with = "json")]
    open: bool,
    /// Print the figures as JSON instead of writing a page
    #[arg(long)]
    json: bool,
    /// Leave subagents' tokens out
    #[arg(long)]
    no_subagents: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    choice: SessionChoice,
}

#[derive(Serialize)]
struct PageData<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(flatten)]
    details: Details,
    redacted: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let request = Request {
        recorder: Recorder { needs: Needs::TEXT, longest: 3000 },
        subagents: !arguments.no_subagents,
        sharing: false,
        from_agent: false,
    };
    let Chosen { history, transcript, .. } = arguments.choice.read(&request)?;
    let session = &transcript.session;
    let on_disk = stillroom::audit::instruction_files(
        &session.agent,
        session.cwd.as_deref().unwrap_or_default(),
        &history.environment,
    );
    let (report, details) = report(
        &transcript,
        &stillroom::audit::auditor(&history, arguments.limits.window, arguments.limits.dumb_zone),
        &on_disk,
    );
    if arguments.json {
        return output::json(arguments.out.as_deref(), &report);
    }
    let data = PageData { report: &report, details, redacted: !arguments.choice.no_redact };
    let page = Page::Report.render(&format!("Context report: {}", report.entry.title), &data)?;
    let verdict = format!("{} at {:.0}% of the window. ", report.entry.verdict.name(), report.entry.peak_share * 100.0);
    note(format_args!("{}{}", if report.entry.peak_context > 0 { &verdict } else { "" }, report.cause));
    output::page(
        &arguments.out.unwrap_or_else(|| format!("report-{}.html", slug(&session.id, 40)).into()),
        &page,
        arguments.open,
    )
}
