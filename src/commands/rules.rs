//! `distill`: print or keep up the instruction file.

use crate::output::{self, BOLD, DIM, note, warn};
use crate::scope::{self, Scope};
use anyhow::Result;
use serde_json::json;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use stillroom::instruction_file::InstructionFile;
use stillroom::model::text::{one_line, plural};
use stillroom::model::{Fact, Time};
use stillroom::read::Environment;
use stillroom::render::instructions::Plan;
use stillroom::rules::{Distiller, HEADING, Merging};
use stillroom::settings::Settings;
use stillroom::{History, Selection};
use stillroom_rank::Audience;

pub const DEFAULT_FILE: &str = "CLAUDE.md";

#[derive(clap::Args)]
pub struct Arguments {
    /// Keep the rules in one marked block of this file, such as CLAUDE.md, AGENTS.md or a Cursor .mdc rule
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Merge into the file, as --out always does; alone, it means --out CLAUDE.md
    #[arg(long)]
    merge: bool,
    /// Print what would change as a unified diff, and write nothing
    #[arg(long)]
    diff: bool,
    /// Also bring the counts and wordings of written lines up to date
    #[arg(long)]
    refresh: bool,
    /// With --all: update every project's own file
    #[arg(long, requires = "all")]
    each: bool,
    /// List the N best candidates with their evidence, and write nothing
    #[arg(long, value_name = "N", conflicts_with = "each")]
    top: Option<usize>,
    /// Show the quotes, dates and sessions behind each line
    #[arg(long)]
    explain: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The most tokens that the block may take [default: 4000]
    #[arg(long, value_name = "TOKENS", value_parser = super::audit::budget)]
    budget: Option<usize>,
    /// Stdin holds notes, not a chat
    #[arg(long, conflicts_with_all = ["project", "all"])]
    from_files: bool,
    /// Take each line of the notes under a heading such as Rules, Stack or Workflow as a fact
    #[arg(long, conflicts_with_all = ["project", "all"])]
    structured: bool,
    /// Insert a program after the stage extract, cluster or rank
    #[arg(long, value_name = "NAME=COMMAND")]
    stage: Vec<String>,
    /// Merge the output of `distill map` instead of reading transcripts; `-` is stdin
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "project")]
    partials: Vec<PathBuf>,
    #[command(flatten)]
    scope: Scope,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let reads_notes = arguments.from_files || arguments.structured;
    let selection = match reads_notes {
        true => Selection { sources: vec![crate::stdin::whole()], ..Selection::default() },
        false => arguments.scope.selection_or_piped(&arguments.partials)?,
    };
    let history = scope::open(selection)?;
    let mut distiller = Distiller::new(&history)?;
    arguments.stage.iter().try_for_each(|stage| distiller.add_program(stage)).map_err(output::usage)?;
    if reads_notes {
        distiller.notes = Some((crate::stdin::text_of(Path::new("-"))?, arguments.structured));
    }
    let (census, environment) = (distiller.census(), history.environment.clone());
    let merging = Merging { budget: arguments.budget, refresh: arguments.refresh, ..Merging::default() };
    let uses_file = arguments.merge || arguments.diff || arguments.each || arguments.refresh && !arguments.json;
    let target = arguments.out.clone().or(uses_file.then(|| DEFAULT_FILE.into())).filter(|path| path != Path::new("-"));
    if let Some(name) = target.clone().filter(|_| arguments.each) {
        anyhow::ensure!(name.is_relative(), output::usage("with --each, --out names a file inside each project"));
        let (for_files, file_name) = (environment.clone(), name.clone());
        distiller.audience =
            Audience::Each(Box::new(move |project| is_writable(Path::new(project), &file_name, &environment)));
        let plans = distiller
            .plans(move |project| InstructionFile::open(&Path::new(project).join(&name), &for_files), merging)?;
        arguments.scope.reading.report(&history);
        return each(&arguments, &plans);
    }
    // Printing shows the project's file as it would be, unless the transcripts are not the project's.
    let shown = target.clone().or((!history.is_named).then(|| history.project.checkout.join(DEFAULT_FILE)));
    let open = move |_: &str| {
        shown.as_ref().map_or_else(|| Ok(InstructionFile::default()), |path| InstructionFile::open(path, &environment))
    };
    let plans = distiller.plans(open, merging)?;
    arguments.scope.reading.report(&history);
    let sessions = census.get().map_or(0, Vec::len);
    if sessions == 0 {
        scope::explain_nothing(&history)?;
    }
    plans
        .iter()
        .try_for_each(|(file, plan)| present(&arguments, &history, target.is_some().then_some(file), plan, sessions))
}

fn present(
    arguments: &Arguments,
    history: &History,
    file: Option<&InstructionFile>,
    plan: &Plan,
    sessions: usize,
) -> Result<()> {
    let may_write = !arguments.diff && arguments.top.is_none();
    let written = file.filter(|_| may_write).map_or(Ok(false), |file| file.save(plan))?;
    let lines: Vec<&Fact> = plan.facts.iter().filter(|fact| fact.accepted).collect();
    let candidates: Vec<&Fact> =
        plan.facts.iter().filter(|fact| !fact.reversed).take(arguments.top.unwrap_or(usize::MAX)).collect();
    let claude_md = if lines.is_empty() { String::new() } else { format!("{HEADING}{}", plan.document.visible()) };
    let diff = file.filter(|_| arguments.diff).map(|file| file.diff(plan));
    if arguments.json {
        let result = json!({
            "sessions_analyzed": sessions, "no_sessions": sessions == 0, "written": written, "path": file.map(|file| file.path.to_string_lossy()),
            "claude_md": claude_md, "diff": diff, "patterns": candidates, "filtered_patterns": lines, "ignored": plan.ignored, "retired": plan.retired,
        });
        return output::json(None, &result);
    }
    match diff {
        Some(diff) => output::write(None, &diff)?,
        None if arguments.top.is_some() => {
            output::show(&candidates.iter().map(|fact| with_evidence(fact, 2)).collect::<String>())?
        }
        None if arguments.explain => {
            output::show(&lines.iter().map(|fact| with_evidence(fact, usize::MAX)).collect::<String>())?
        }
        None if file.is_none() => output::write(None, &claude_md)?,
        None => {}
    }
    if lines.is_empty() && plan.ignored.is_empty() && sessions > 0 && arguments.top.is_none() {
        let what = if history.is_named && (arguments.structured || arguments.from_files) {
            "the notes".into()
        } else {
            plural(sessions, "session")
        };
        note(format_args!(
            "Nothing in {what} is sure enough to write within the budget. `--top 10` lists the closest candidates."
        ));
    }
    file.filter(|_| may_write && sessions > 0).into_iter().for_each(|file| note(summary(file, plan, written)));
    if !plan.ignored.is_empty() {
        note(format_args!(
            "{BOLD}Already written down, yet you had to repeat it (the agent may be ignoring these):{BOLD:#}"
        ));
        plan.ignored.iter().for_each(|fact| {
            note(format_args!("  {} ({})", one_line(&fact.text, 200), plural(fact.session_count, "session")))
        });
    }
    Ok(())
}

fn each(arguments: &Arguments, plans: &[(InstructionFile, Plan)]) -> Result<()> {
    let (mut results, mut failures) = (Vec::new(), 0);
    for (file, plan) in plans {
        let saved = if arguments.diff { Ok(false) } else { file.save(plan) };
        failures += usize::from(saved.is_err());
        match &saved {
            Err(error) => warn(format_args!("{error:#}")),
            Ok(_) if arguments.json => {}
            Ok(_) if arguments.diff => output::write(None, &file.diff(plan))?,
            Ok(written) => note(summary(file, plan, *written)),
        }
        let lines: Vec<&Fact> = plan.facts.iter().filter(|fact| fact.accepted).collect();
        results.push(json!({ "path": file.path.to_string_lossy(), "written": saved.unwrap_or(false), "filtered_patterns": lines }));
    }
    if arguments.json {
        output::json(None, &json!({ "projects": results }))?;
    } else if plans.is_empty() {
        note("No project that still exists has anything to write. Home and temporary folders are skipped.");
    }
    anyhow::ensure!(failures == 0, "{} could not be written", plural(failures, "file"));
    Ok(())
}

/// Whether a run that nobody is watching may write this project's file.
pub fn is_writable(project: &Path, name: &Path, environment: &Environment) -> bool {
    let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.into());
    let home = real(&environment.home);
    // A home folder may itself be temporary, as in a container; what is kept beside it is not scratch.
    let is_scratch =
        |temporary: PathBuf| project == temporary || project.starts_with(&temporary) && !home.starts_with(&temporary);
    let is_temporary =
        [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()].iter().map(|folder| real(folder)).any(is_scratch);
    if !project.is_absolute() || !project.is_dir() || home.starts_with(project) || is_temporary {
        return false;
    }
    // Nobody named this file, so a link in a cloned repository must not lead the write elsewhere.
    let path = project.join(name);
    let leads_out = path
        .ancestors()
        .find(|part| part.symlink_metadata().is_ok())
        .is_none_or(|part| !dunce::canonicalize(part).is_ok_and(|real| real.starts_with(project)));
    let problem = if leads_out {
        Err(anyhow::anyhow!("{} links outside its project and was skipped", path.display()))
    } else {
        Settings::load(environment, Some(project)).and_then(|_| InstructionFile::open(&path, environment)?.document())
    };
    problem.inspect_err(|problem| warn(format_args!("{problem:#}"))).is_ok()
}

pub fn summary(file: &InstructionFile, plan: &Plan, written: bool) -> String {
    let retired: String = plan.retired.iter().map(|line| format!("\n  removed: {line}")).collect();
    match written {
        true => format!(
            "{}: {} added, {} removed.{retired}",
            file.path.display(),
            plural(plan.added, "line"),
            plan.retired.len()
        ),
        false => format!("{}: no change.", file.path.display()),
    }
}

pub fn with_evidence(fact: &Fact, quotes: usize) -> String {
    let standing = if fact.accepted { "" } else { ", below the bar" };
    let mut text = format!(
        "{BOLD}{}{BOLD:#} {DIM}(seen in {}/{} sessions{standing}){DIM:#}\n",
        one_line(&fact.text, 300),
        fact.session_count,
        fact.total_sessions
    );
    for evidence in fact.evidence.iter().take(quotes) {
        let session = one_line(&evidence.session, 40);
        _ = writeln!(
            text,
            "    “{}”  {DIM}{}  {session}{DIM:#}",
            one_line(&evidence.quote, 200),
            Time::day(evidence.timestamp)
        );
    }
    text
}
