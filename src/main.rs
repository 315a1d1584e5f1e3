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
    /// Tell a session's story: each prompt with the changes it caused
    Story(commands::story::Arguments),
    /// Write an archive from which another session can resume the work
    Archive(commands::archive::Arguments),
    /// Compose a redacted tale of a session, as a page or a link
    Seal(commands::seal::Arguments),
    /// Log in to a tale server
    Login(commands::login::Arguments),
    /// Remove the stored key
    Logout,
    /// Run a tale server
    Serve(commands::serve::Arguments),
    /// List the sessions found
    Sessions(commands::sessions::Arguments),
    /// Stream every event, redacted, as JSON Lines
    Events(commands::events::Arguments),
    /// Turn transcripts into partial results that `distill` and `audit` can merge
    Map(commands::map::Arguments),
    /// Install or remove the skills for Claude Code, Codex and Cursor
    #[command(subcommand)]
    Skills(commands::skills::Action),
    /// What the agents' hooks run
    #[command(subcommand)]
    Hook(commands::skills::Hook),
    /// Print the JSON Schema of a format
    Schema { format: commands::reference::Format },
    /// Print the help of every command as Markdown
    Manual,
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
        Some(Command::Story(arguments)) => commands::story::run(arguments),
        Some(Command::Archive(arguments)) => commands::archive::run(arguments),
        Some(Command::Seal(arguments)) => commands::seal::run(arguments),
        Some(Command::Login(arguments)) => commands::login::run(arguments),
        Some(Command::Serve(arguments)) => commands::serve::run(arguments),
        Some(Command::Skills(arguments)) => commands::skills::run(arguments),
        Some(Command::Logout) => commands::login::logout(),
        Some(Command::Hook(hook)) => commands::skills::hook(hook),
        Some(Command::Schema { format }) => commands::reference::schema(format),
        Some(Command::Manual) => commands::reference::manual(),
        Some(Command::Sessions(arguments)) => commands::sessions::run(arguments),
        Some(Command::Events(arguments)) => commands::events::run(arguments),
        Some(Command::Completions { shell }) => commands::reference::completions(shell),
    };
    output::exit_code(result)
}
