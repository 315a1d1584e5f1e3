//! `distill sessions`: what is on disk.

use crate::output;
use crate::scope::{self, Scope};
use anyhow::Result;
use stillroom::extract::outline::Outline;
use stillroom::model::Time;
use stillroom::model::text::{file_name, one_line};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scope: Scope,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let history = scope::open(arguments.scope.selection_or_piped(&[])?)?;
    let sessions = history.outlines()?;
    arguments.scope.reading.report(&history);
    if sessions.is_empty() {
        scope::explain_nothing(&history)?;
    }
    if arguments.json {
        return output::json(None, &sessions);
    }
    let row = |outline: &Outline| {
        let Outline { session, project, prompts, first_prompt, .. } = outline;
        let about = one_line(session.title.as_ref().unwrap_or(first_prompt), 60);
        vec![
            one_line(&session.id, 40),
            session.agent.clone(),
            Time::day(session.ended),
            prompts.to_string(),
            one_line(file_name(project), 24),
            about,
        ]
    };
    let header = ["session", "agent", "last active", "prompts ", "project", "about"];
    output::show(&if sessions.is_empty() { String::new() } else { output::table(&header, sessions.iter().map(row)) })
}
