//! `distill schedule`: a recurring audit, run by the system's own scheduler.

mod cron;
mod services;

use crate::output::{self, note};
use anyhow::{Context, Result, ensure};
use jiff::civil;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use stillroom::Folder;
use stillroom::read::Environment;
use stillroom::read::store::{self, Access};

/// The variables that decide where transcripts, settings and history are. Schedulers pass none of them on.
const VARIABLES: [&str; 10] = [
    "HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "GEMINI_CLI_HOME",
    "PI_CODING_AGENT_DIR",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// The scheduler to use [default: the system's own]
    #[arg(long, global = true)]
    scheduler: Option<Scheduler>,
    /// Print what would be done, and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Set up the recurring audit, replacing an earlier one
    Install {
        /// How often it runs
        #[arg(long, default_value = "daily")]
        every: Every,
        /// The local time of day
        #[arg(long, value_name = "HH:MM", default_value = "09:00")]
        at: civil::Time,
        /// Audit this project only
        #[arg(long, value_name = "PATH")]
        project: Option<PathBuf>,
        /// Audit every project, which is the default
        #[arg(long, conflicts_with = "project")]
        all: bool,
        /// Audit only this recent span, such as 7d
        #[arg(long, value_name = "SPAN", value_parser = |text: &str| text.parse::<jiff::Span>().or(Err("expected a span such as 7d")))]
        since: Option<jiff::Span>,
    },
    /// Show the installed entry
    Show,
    /// Remove the entry, keeping the reports and the history
    Remove,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Every {
    Hourly,
    Daily,
    /// On Mondays
    Weekly,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Scheduler {
    Systemd,
    Cron,
    Launchd,
    #[value(name = "task-scheduler")]
    Windows,
}

struct Job {
    every: Every,
    at: civil::Time,
    /// The binary's absolute path, then its arguments.
    command: Vec<String>,
    variables: Vec<(&'static str, String)>,
    log: String,
}

enum Step {
    Write(PathBuf, String),
    Delete(PathBuf),
    /// A command, and what to give it on stdin.
    Run(Vec<String>, String),
    /// A command that may fail because there is nothing to undo.
    Try(Vec<String>),
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(String::from).collect()
}

pub fn run(Arguments { action, scheduler, dry_run }: Arguments) -> Result<()> {
    let environment = Environment::of_process();
    let state = Folder::State.path(&environment);
    let native = match std::env::consts::OS {
        "macos" => vec![Scheduler::Launchd, Scheduler::Cron],
        "windows" => vec![Scheduler::Windows],
        _ => vec![Scheduler::Systemd, Scheduler::Cron],
    };
    let mut installed = Vec::new();
    for scheduler in scheduler.map_or(native.clone(), |chosen| vec![chosen]) {
        installed.extend(scheduler.installed(&environment)?.map(|entry| (scheduler, entry)));
    }
    let (steps, done) = match action {
        Action::Show | Action::Remove if installed.is_empty() => {
            return output::write(None, "No audit is scheduled.\n");
        }
        Action::Show => {
            let entries: String = installed.iter().map(|(_, entry)| format!("{}\n", entry.trim_end())).collect();
            return output::write(None, &format!("{entries}Reports go to {}\n", state.join("reports").display()));
        }
        Action::Remove => (
            installed.iter().map(|(scheduler, _)| scheduler.steps(None, &environment)).collect::<Result<Vec<_>>>()?,
            "The scheduled audit is removed.".into(),
        ),
        Action::Install { every, at, project, since, .. } => {
            let text = |path: PathBuf| path.into_os_string().into_string().ok().context("a path is not valid Unicode");
            let mut command =
                vec![text(dunce::canonicalize(std::env::current_exe()?)?)?, "audit".into(), "--record".into()];
            command.extend(match project {
                Some(path) => vec![
                    "--project".into(),
                    text(dunce::canonicalize(&path).with_context(|| format!("cannot read {}", path.display()))?)?,
                ],
                None => vec!["--all".into()],
            });
            command.extend(since.map(|span| format!("--since={span:#}")));
            let absolute = |name| Some((name, std::path::absolute(environment.get(name)?).ok()?.to_str()?.to_owned()));
            let job = Job {
                every,
                at,
                command,
                variables: VARIABLES.into_iter().filter_map(absolute).collect(),
                log: text(state.join("schedule.log"))?,
            };
            ensure!(
                !job.command
                    .iter()
                    .chain(job.variables.iter().map(|variable| &variable.1))
                    .any(|text| text.contains(char::is_control)),
                "a path holds a control character, which no scheduler can take"
            );
            let has_systemd = || capture(&words("systemctl --user show-environment"), "").is_ok();
            let chosen = scheduler.or(installed.first().map(|entry| entry.0)).unwrap_or_else(|| {
                if native[0] == Scheduler::Systemd && !has_systemd() { Scheduler::Cron } else { native[0] }
            });
            if !dry_run {
                store::create_folder(&state, Access::Private)?;
            }
            (
                vec![chosen.steps(Some(&job), &environment)?],
                format!("The audit is scheduled. Reports go to {}", state.join("reports").display()),
            )
        }
    };
    let steps: Vec<Step> = steps.into_iter().flatten().collect();
    let is_new = |step: &&Step| matches!(step, Step::Write(path, _) if !path.exists());
    let new_files: Vec<&Step> = steps.iter().filter(is_new).collect();
    steps.iter().try_for_each(|step| if dry_run { step.describe() } else { step.take() }).inspect_err(|_| {
        // Files left by a failed install would look like a working one.
        new_files.iter().for_each(|step| {
            if let Step::Write(path, _) = step {
                _ = std::fs::remove_file(path)
            }
        });
    })?;
    note(if dry_run { "Nothing was changed.".into() } else { done });
    Ok(())
}

impl Scheduler {
    fn installed(self, environment: &Environment) -> Result<Option<String>> {
        if self == Self::Cron { cron::installed() } else { services::installed(self, environment) }
    }

    /// The steps that install `job`, or else remove it.
    fn steps(self, job: Option<&Job>, environment: &Environment) -> Result<Vec<Step>> {
        if self == Self::Cron { cron::steps(job) } else { Ok(services::steps(self, job, environment)) }
    }
}

impl Step {
    fn describe(&self) -> Result<()> {
        output::write(
            None,
            &match self {
                Self::Write(path, content) => format!("write {}:\n{content}", path.display()),
                Self::Delete(path) => format!("delete {}\n", path.display()),
                Self::Run(command, input) => format!("run {}\n{input}", command.join(" ")),
                Self::Try(command) => format!("run {}\n", command.join(" ")),
            },
        )
    }

    fn take(&self) -> Result<()> {
        match self {
            Self::Write(path, content) => store::replace(path, content.as_bytes(), Access::Usual),
            Self::Delete(path) => {
                std::fs::remove_file(path).with_context(|| format!("cannot delete {}", path.display()))
            }
            Self::Run(command, input) => capture(command, input).map(drop),
            Self::Try(command) => capture(command, "").map(drop).or(Ok(())),
        }
    }
}

fn capture(command: &[String], input: &str) -> Result<String> {
    let mut program = Command::new(&command[0]);
    program.args(&command[1..]).env("LC_ALL", "C").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = program.spawn().with_context(|| format!("cannot run `{}`", command[0]))?;
    child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "`{}` failed: {}",
        command.join(" "),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    String::from_utf8(output.stdout)
        .with_context(|| format!("`{}` printed something that is not UTF-8", command.join(" ")))
}
