//! `distill skills` and `distill hook`: distill inside the agents.

use crate::output;
use crate::stdin::{self, Piped};
use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use stillroom::Folder;
use stillroom::read::{Environment, Project, store};
use stillroom_skills::Agent;

/// Codex gives a session-end hook one second.
const HOOK_PATIENCE: Duration = Duration::from_millis(400);

#[derive(clap::Subcommand)]
pub enum Action {
    /// Place the skills, keeping any that you have edited
    Install {
        /// Also refresh the instruction file whenever a session ends
        #[arg(long)]
        hook: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Remove the skills and the hook, keeping any skill that you have edited
    Remove {
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
pub struct Target {
    /// The agent [default: each that is set up here, or else all]
    #[arg(long, value_parser = PossibleValuesParser::new(Agent::ALL.map(Agent::name)).try_map(|name| Agent::ALL.into_iter().find(|agent| agent.name() == name).context("no such agent")))]
    agent: Vec<Agent>,
    /// Use this project's folders instead of your own
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
pub enum Hook {
    /// Refresh the project's instruction file in the background, and return at once
    SessionEnd {
        /// The file, relative to the project
        #[arg(long, short, value_name = "FILE", default_value = super::rules::DEFAULT_FILE)]
        out: PathBuf,
    },
}

pub fn run(action: Action) -> Result<()> {
    let (installs, hook, Target { mut agent, project }) = match action {
        Action::Install { hook, target } => (true, hook, target),
        Action::Remove { target } => (false, false, target),
    };
    let environment = Environment::of_process();
    if agent.is_empty() {
        agent = Agent::ALL.into_iter().filter(|agent| installs && agent.home(&environment).is_dir()).collect();
    }
    let program = dunce::canonicalize(std::env::current_exe()?)?.to_string_lossy().into_owned();
    let program = if cfg!(windows) { format!("\"{program}\"") } else { shlex::try_quote(&program)?.into() };
    for agent in if agent.is_empty() { Agent::ALL.into() } else { agent } {
        let place = agent.place(&environment, project.as_deref());
        let hook = if hook || !installs { place.set_hook(hook.then_some(&program))? } else { None };
        output::write(
            None,
            &place.set_skills(installs)?.into_iter().chain(hook).map(|line| line + "\n").collect::<String>(),
        )?;
    }
    Ok(())
}

pub fn hook(Hook::SessionEnd { out }: Hook) -> Result<()> {
    let (environment, told) = (
        Environment::of_process(),
        if let Piped::Hook(hook) = stdin::peek_for(HOOK_PATIENCE)? { hook.folder() } else { None },
    );
    let project = Project::containing(&told.map_or_else(std::env::current_dir, Ok)?, &environment.home).checkout;
    if !super::rules::is_writable(&project, &out, &environment) {
        return Ok(());
    }
    let state = Folder::State.path(&environment);
    store::create_folder(&state, store::Access::Private)?;
    let mut refresh = Command::new(std::env::current_exe()?);
    refresh.arg("--out").arg(Path::new(".").join(out)).current_dir(project);
    refresh.stdin(Stdio::null()).stdout(Stdio::null()).stderr(std::fs::File::create(state.join("hook.log"))?);
    // In a group of its own it outlives the agent that is exiting.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut refresh, 0);
    refresh.spawn().map(drop).context("cannot start the refresh")
}
