//! The `distill` command.

mod commands;
mod output;
mod scope;
mod session_choice;
mod stdin;

use clap::{ArgAction, Parser, Subcommand};
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Finds what you keep telling your coding agent, and writes it down.
///
/// Without a command, prints a CLAUDE.md for this project from the transcripts of all your agents.
/// `distill --out CLAUDE.md` keeps it in the file.
#[derive(Parser)]
#[command(
    name = "distill",
    version,
    disable_version_flag = true,
    args_conflicts_with_subcommands = true,
    max_term_width = 110
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    rules: commands::rules::Arguments,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, action = ArgAction::Version)]
    version: (),
}

#[derive(Subcommand)]
enum Command {
    /// Accept, edit or reject the candidates that fell below the bar
    Review(commands::review::Arguments),
    /// Audit context rot and cost across sessions
    Audit(commands::audit::Arguments),
    /// Run the audit on a schedule
    Schedule(commands::schedule::Arguments),
    /// Explain what filled one session's context, as a page
    Report(commands::report::Arguments),
    /// List the sessions found
    Sessions(commands::sessions::Arguments),
    /// Stream every event, redacted, as JSON Lines
    Events(commands::events::Arguments),
    /// Turn transcripts into partial results that `distill` and `audit` can merge
    Map(commands::map::Arguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = match cli.command {
        None => commands::rules::run(cli.rules),
        Some(Command::Review(arguments)) => commands::review::run(arguments),
        Some(Command::Audit(arguments)) => commands::audit::run(arguments),
        Some(Command::Schedule(arguments)) => commands::schedule::run(arguments),
        Some(Command::Report(arguments)) => commands::report::run(arguments),
        Some(Command::Map(arguments)) => commands::map::run(arguments),
        Some(Command::Sessions(arguments)) => commands::sessions::run(arguments),
        Some(Command::Events(arguments)) => commands::events::run(arguments),
        Some(Command::Completions { shell }) => commands::reference::completions(shell),
    };
    output::exit_code(result)
}
