//! `distill archive`: hand a session on.

use crate::output::{self, Exit, note};
use crate::session_choice::{Chosen, Request, SessionChoice};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use stillroom::Folder;
use stillroom::archive::{Archive, Written, verify};
use stillroom::extract::transcript::Transcript;
use stillroom::model::Id;
use stillroom::model::text::{file_name, plural, slug};
use stillroom::read::{Environment, git, store};
use stillroom::story::RECORDER;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    step: Option<Step>,
    /// The folder for this session's archives [default: below your state folder]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Write one full archive to this new file instead; `-` is stdout
    #[arg(long, short, value_name = "FILE", conflicts_with_all = ["dir", "incremental"])]
    out: Option<PathBuf>,
    /// Tell only what happened since the last archive, where that is safe
    #[arg(long)]
    incremental: bool,
    /// Fit it into this many tokens, keeping the latest state first
    #[arg(long, value_name = "TOKENS", value_parser = super::audit::budget)]
    budget: Option<usize>,
    /// Confirm a destination inside a repository, which git must also ignore
    #[arg(long, short)]
    yes: bool,
    /// Print the path, mode and sequence as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choice: SessionChoice,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Compare the project's files with an archive's hashes
    Verify {
        /// The archive
        file: PathBuf,
        /// The project's folder
        #[arg(long, value_name = "PATH", default_value = ".")]
        project: PathBuf,
    },
}

pub fn run(arguments: Arguments) -> Result<()> {
    if let Some(Step::Verify { file, project }) = &arguments.step {
        return check(file, project);
    }
    arguments.budget.into_iter().for_each(|_| stillroom_tokenise::warm_up());
    let Chosen { history, transcript, is_verified } =
        arguments.choice.read(&Request { recorder: RECORDER, subagents: true, sharing: true, from_agent: true })?;
    let (story, templates) =
        (stillroom::story::of(&history, std::slice::from_ref(&transcript), true), history.settings.templates()?);
    let home = history.environment.home.to_str().filter(|_| story.redacted);
    let archive =
        Archive { story: &story, transcript: &transcript, templates: &templates, budget: arguments.budget, home };
    let result = match arguments.out.as_deref() {
        Some(path) if path == Path::new("-") => return output::write(None, &archive.text()?),
        Some(path) => {
            confirm_destination(path, arguments.yes)?;
            store::create(path, archive.text()?.as_bytes())
                .with_context(|| format!("cannot create {}", path.display()))?;
            json!({ "path": path.to_string_lossy(), "mode": "full" })
        }
        None => {
            let chosen = arguments
                .dir
                .as_ref()
                .map(|folder| confirm_destination(&folder.join("archive.md"), arguments.yes).map(|()| folder.clone()));
            let folder =
                chosen.transpose()?.unwrap_or_else(|| default_folder(&transcript, &history.environment, is_verified));
            let Written { path, header, fallback } = archive.write_into(&folder, arguments.incremental, is_verified)?;
            fallback.into_iter().for_each(|reason| note(format_args!("Wrote a full archive, because {reason}.")));
            json!({ "path": path.to_string_lossy(), "mode": if header.incremental { "incremental" } else { "full" }, "sequence": header.sequence, "fallback": fallback })
        }
    };
    if arguments.json {
        output::json(None, &result)
    } else {
        output::write(None, &format!("{}\n", result["path"].as_str().unwrap_or_default()))
    }
}

fn default_folder(transcript: &Transcript, environment: &Environment, is_verified: bool) -> PathBuf {
    let root = match &*transcript.session.agent {
        "codex" => environment.folder("CODEX_HOME", ".codex").join("session-details"),
        _ => Folder::State.path(environment).join("archives"),
    };
    let name =
        |text: &str| Some(slug(text, 80)).filter(|name| !name.is_empty()).unwrap_or_else(|| Id::of(text).to_string());
    root.join(name(file_name(&transcript.project))).join(format!(
        "{}{}",
        if is_verified { "" } else { "unverified-" },
        name(&transcript.session.id)
    ))
}

/// An archive holds private text, so it must not be committed by accident.
fn confirm_destination(file: &Path, is_confirmed: bool) -> Result<()> {
    let file = std::path::absolute(file)?;
    let existing = file.ancestors().skip(1).find(|folder| folder.is_dir()).context("no such folder")?;
    let real = dunce::canonicalize(existing)?;
    if !real.ancestors().any(|folder| folder.join(".git").exists()) {
        return Ok(());
    }
    let is_ignored =
        git::ask(&real, &["check-ignore", "-q", "--", &file.strip_prefix(existing)?.to_string_lossy()]).is_some();
    let folder = store::folder_of(&file).display();
    ensure!(
        is_ignored,
        "{folder} is inside a repository, and git does not ignore it; add it to .gitignore or choose another place"
    );
    let asked = || output::confirm(format_args!("{folder} is inside a repository. Write the archive there?"));
    ensure!(
        is_confirmed || std::io::stdin().is_terminal() && asked()?,
        "{folder} is inside a repository; --yes confirms it"
    );
    Ok(())
}

fn check(file: &Path, project: &Path) -> Result<()> {
    let results = verify(&crate::stdin::text_of(file)?, project, &Environment::of_process().home)
        .with_context(|| format!("cannot verify {}", file.display()))?;
    let line = |result: &stillroom::archive::Verified| {
        format!("{:8} {}\n", result.matches.map_or("missing", |same| if same { "ok" } else { "changed" }), result.path)
    };
    output::write(None, &results.iter().map(line).collect::<String>())?;
    let wrong = results.iter().filter(|result| result.matches != Some(true)).count();
    ensure!(wrong == 0, Exit::CheckFailed(format!("{wrong} of {} changed or missing", plural(results.len(), "file"))));
    note(format_args!("{} checked.", plural(results.len(), "file")));
    Ok(())
}
