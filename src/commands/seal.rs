//! `distill seal`: a session as a tale for others, with receipts and without secrets.

use super::login;
use crate::output::{self, BOLD, DIM, Exit, note};
use crate::session_choice::{Chosen, Request, SessionChoice};
use anyhow::{Context, Result, ensure};
use std::fmt::Write;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use stillroom::model::text::{one_line, plural, slug};
use stillroom::read::Environment;
use stillroom::render::tale as page;
use stillroom::story::{Ending, RECORDER};
use stillroom::tale::{self, Receipt, Tale};
use stillroom_publish::Client;

const BEATS_AT_EACH_END: usize = 20;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    step: Option<Step>,
    /// The transcript, as an alternative to SESSION
    #[arg(long, value_name = "PATH", conflicts_with = "session")]
    transcript: Option<String>,
    /// The title [default: the session's]
    #[arg(long)]
    title: Option<String>,
    /// The agent's name as shown
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Override the status that the evidence gives
    #[arg(long)]
    status: Option<Status>,
    /// Who publishes it
    #[arg(long, value_name = "NAME")]
    publisher: Option<String>,
    /// Where the full transcript can be read
    #[arg(long, value_name = "URL", value_parser = web_address)]
    transcript_url: Option<String>,
    /// Print the title, status, beats, receipts and redaction report, and stop
    #[arg(long, conflicts_with = "dry_run")]
    preview: bool,
    /// Print the tale as JSON, and stop
    #[arg(long)]
    dry_run: bool,
    /// Write the page to this file instead of publishing [default, without a server: tale-SESSION.html]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Publish without asking
    #[arg(long, short)]
    yes: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choice: SessionChoice,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Check that a tale, as JSON or as a page, is unedited
    Verify {
        /// The tale
        file: PathBuf,
        /// Also check that this transcript bears it out
        #[arg(long, value_name = "PATH")]
        transcript: Option<String>,
    },
    /// List the tales that you have published
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Take a published tale down
    Revoke {
        /// The tale's id or URL
        id: String,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Status {
    Succeeded,
    Partial,
    Failed,
}

fn web_address(text: &str) -> Result<String> {
    tale::is_web_address(text).then(|| text.into()).context("expected an http(s) URL")
}

pub fn run(mut arguments: Arguments) -> Result<()> {
    let environment = Environment::of_process();
    let server = || login::client(&environment, None)?.context(login::NO_SERVER);
    match arguments.step.take() {
        Some(Step::Verify { file, transcript }) => return verify(&file, transcript),
        Some(Step::List { json: true }) => return output::json(None, &server()?.list()?),
        Some(Step::List { json: false }) => {
            let row = |tale: stillroom_publish::Listed| {
                [tale.id, tale.created, tale.title, tale.url].map(|text| one_line(&text, 200)).into()
            };
            return output::show(&output::table(
                &["id", "published", "title", "url"],
                server()?.list()?.into_iter().map(row),
            ));
        }
        Some(Step::Revoke { id }) => return server()?.revoke(&id).map(|()| note("Revoked.")),
        None => {}
    }
    arguments.choice.session = arguments.transcript.take().or(arguments.choice.session);
    let tale = labelled(&arguments)?;
    match (arguments.dry_run, arguments.preview) {
        (true, _) => return output::json(arguments.out.as_deref(), &tale),
        (_, true) if arguments.json => {
            let (beats, report) = (Vec::from_iter(tale.beats.iter().map(|beat| &beat.title)), tale::report(&tale)?);
            let redaction = serde_json::json!({ "counts": report.counts, "samples": report.samples });
            return output::json(
                None,
                &serde_json::json!({ "title": tale.title, "outcome": tale.outcome, "beats": beats, "redaction": redaction }),
            );
        }
        (_, true) => {
            let server =
                login::client(&environment, None).ok().flatten().map(|client| format!("Server: {}\n", client.url));
            return output::show(&(preview(&tale)? + &server.unwrap_or_default()));
        }
        _ => {}
    }
    if let Some(client) = arguments.out.is_none().then(|| login::client(&environment, None)).transpose()?.flatten() {
        return publish(&arguments, &tale, client, &environment);
    }
    let path = arguments.out.unwrap_or_else(|| format!("tale-{}.html", slug(&tale.provenance.session, 40)).into());
    if !arguments.json {
        return output::page(&path, &page::render(&tale)?, false);
    }
    output::write(Some(&path), &page::render(&tale)?)?;
    output::json(None, &serde_json::json!({ "path": path.to_string_lossy(), "digest": tale.digest }))
}

fn compose(choice: &SessionChoice) -> Result<(stillroom::History, Tale)> {
    let Chosen { history, transcript, .. } =
        choice.read(&Request { recorder: RECORDER, subagents: true, sharing: true, from_agent: true })?;
    // Without git, the tale follows from the transcript alone, so anyone who has that can check it.
    let tale = tale::compose(&stillroom::story::of(&history, &[transcript], false), history.environment.home.to_str())?;
    Ok((history, tale))
}

/// The tale with what the publisher chose to say about it.
fn labelled(arguments: &Arguments) -> Result<Tale> {
    let (history, mut tale) = compose(&arguments.choice)?;
    let clean = |text: &Option<String>| text.as_ref().map(|text| history.scan.redactor.text(text).into_owned());
    tale.title = clean(&arguments.title).unwrap_or(tale.title);
    tale.agent = clean(&arguments.agent).unwrap_or(tale.agent);
    tale.provenance.publisher = clean(&arguments.publisher).or(clean(&history.settings.publisher));
    tale.provenance.transcript_url = clean(&arguments.transcript_url);
    if let Some(status) = arguments.status {
        (tale.outcome.status, tale.outcome.set_by_publisher) =
            ([Ending::Succeeded, Ending::Partial, Ending::Failed][status as usize], true);
    }
    tale.sealed()
}

fn publish(arguments: &Arguments, tale: &Tale, mut client: Client, environment: &Environment) -> Result<()> {
    ensure!(
        !arguments.choice.no_redact,
        "a tale made with --no-redact cannot be published; --out FILE writes it as a page"
    );
    let is_interactive = std::io::stdin().is_terminal();
    if !arguments.yes {
        note(format_args!("{}\nAnyone with the link on {} will be able to read it.", preview(tale)?, client.url));
        ensure!(is_interactive, "there is no terminal to ask on, so nothing was sent; --yes publishes without asking");
        if !output::confirm("Publish?")? {
            note("Nothing was sent.");
            return Ok(());
        }
    }
    if client.key.is_none() {
        ensure!(is_interactive, "there is no key for {}; run `distill login`, or set DISTILL_API_KEY", client.url);
        login::in_browser(&mut client, environment)?;
    }
    let published = client.publish(tale)?;
    if arguments.json { output::json(None, &published) } else { output::write(None, &format!("{}\n", published.url)) }
}

fn receipts<'a>(evidence: impl Iterator<Item = &'a Receipt>) -> String {
    let mut counts = [0; 5];
    evidence.for_each(|receipt| {
        counts[match receipt {
            Receipt::Command { .. } => 0,
            Receipt::Test { passed, .. } => 2 - usize::from(*passed),
            Receipt::Diff { .. } => 3,
            Receipt::Citation { .. } => 4,
        }] += 1;
    });
    let named = counts
        .into_iter()
        .zip(["command", "passed test", "failed test", "diff", "citation"])
        .filter(|(count, _)| *count > 0);
    named.map(|(count, name)| plural(count, name)).collect::<Vec<_>>().join(", ")
}

fn preview(tale: &Tale) -> Result<String> {
    let mut text = format!(
        "{BOLD}{}{BOLD:#}\nStatus: {}. {}\n",
        one_line(&tale.title, 200),
        tale.outcome.status.name(),
        one_line(&tale.outcome.reason, 200)
    );
    writeln!(text, "\nBeats: {}", tale.beats.len())?;
    let hidden = BEATS_AT_EACH_END..tale.beats.len().saturating_sub(BEATS_AT_EACH_END);
    for (index, beat) in tale.beats.iter().enumerate() {
        if !hidden.contains(&index) {
            writeln!(
                text,
                "{:3}. {}  {DIM}{}{DIM:#}",
                index + 1,
                one_line(&beat.title, 80),
                receipts(beat.evidence.iter())
            )?;
        } else if index == hidden.start {
            writeln!(text, "     … {} more; --dry-run prints all that would be sent", hidden.len())?;
        }
    }
    let (report, all) = (tale::report(tale)?, receipts(tale.beats.iter().flat_map(|beat| &beat.evidence)));
    let counts: Vec<String> = report.counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    let found = if !tale.provenance.redacted {
        "OFF".into()
    } else if counts.is_empty() {
        "nothing found".into()
    } else {
        counts.join(", ")
    };
    writeln!(text, "\nReceipts: {}\nRedaction: {found}", if all.is_empty() { "none" } else { &all })?;
    report.samples.iter().try_for_each(|sample| writeln!(text, "  {DIM}{sample}{DIM:#}"))?;
    Ok(text)
}

fn verify(file: &Path, transcript: Option<String>) -> Result<()> {
    let (text, failed) =
        (crate::stdin::text_of(file)?, |reason: String| Exit::CheckFailed(format!("{}: {reason}", file.display())));
    let embedded = page::embedded(&text);
    ensure!(embedded.is_some() || text.trim_start().starts_with('{'), failed("it is not a tale".into()));
    let tale = Tale::parse(embedded.unwrap_or(&text).as_bytes()).map_err(|error| failed(format!("{error:#}")))?;
    // Another version draws the same tale differently, so only this version's pages can be compared.
    let is_comparable = page::is_drawn_as_now(&text);
    if embedded.is_some() && is_comparable {
        ensure!(
            page::render(&tale)?.lines().eq(text.lines()),
            failed("the page was edited, and no longer shows the tale that it holds".into())
        );
    } else if embedded.is_some() {
        output::warn("another version drew this page, so only the tale inside it was checked");
    }
    let Some(transcript) = transcript else { return output::write(None, "The tale is unedited.\n") };
    let (_, told) = compose(&SessionChoice {
        session: Some(transcript),
        no_redact: !tale.provenance.redacted,
        reading: Default::default(),
    })?;
    let in_order = |tale: &Tale| tale.beats.iter().flat_map(|beat| &beat.evidence).cloned().collect::<Vec<_>>();
    // The session may have gone on since, which can still add to the last two beats.
    let settled = tale.beats.len().saturating_sub(2);
    let is_borne_out = told.trigger == tale.trigger
        && told.beats.get(..settled) == tale.beats.get(..settled)
        && in_order(&told).starts_with(&in_order(&tale));
    let is_whole =
        told.beats == tale.beats && (tale.outcome.set_by_publisher || told.outcome.status == tale.outcome.status);
    ensure!(
        is_whole || is_borne_out && told.metrics.tokens > tale.metrics.tokens,
        failed("the transcript does not bear it out".into())
    );
    output::write(
        None,
        if is_whole {
            "The tale is unedited, and matches the transcript.\n"
        } else {
            "The tale is unedited, and matches the start of the transcript, which has gone on since.\n"
        },
    )
}
