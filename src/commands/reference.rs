//! What the program says about itself.

use crate::output;
use anyhow::Result;
use clap::CommandFactory;

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::Cli::command(), "distill", &mut script);
    output::write(None, &String::from_utf8(script)?)
}
