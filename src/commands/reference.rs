//! What the program says about itself: completions, schemas and the command reference.

use crate::output;
use anyhow::Result;
use clap::CommandFactory;
use schemars::schema_for;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Events,
    Story,
    Tale,
}

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::Cli::command(), "distill", &mut script);
    output::write(None, &String::from_utf8(script)?)
}

pub fn schema(format: Format) -> Result<()> {
    output::json(
        None,
        &match format {
            Format::Events => schema_for!(stillroom::agents::events::Line),
            Format::Story => schema_for!(stillroom::story::Story),
            Format::Tale => schema_for!(stillroom::tale::Tale),
        },
    )
}

pub fn manual() -> Result<()> {
    let mut command = crate::Cli::command().term_width(110).disable_help_subcommand(true);
    command.build();
    output::write(
        None,
        &format!("# Command reference\n\n`distill manual` prints this page.\n{}", section(&mut command)),
    )
}

fn section(command: &mut clap::Command) -> String {
    let name = command.get_bin_name().unwrap_or(command.get_name()).to_owned();
    let help: String = command.render_help().to_string().lines().map(|line| format!("{}\n", line.trim_end())).collect();
    format!("\n## {name}\n\n```text\n{help}```\n{}", command.get_subcommands_mut().map(section).collect::<String>())
}
