//! `distill serve`: the tale server.

use crate::output;
use anyhow::{Context, Result};
use std::net::TcpListener;
use std::path::PathBuf;
use stillroom_publish::Client;
use stillroom_publish::server::{Server, Store};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Arguments {
    #[command(subcommand)]
    step: Option<Step>,
    /// The folder for the database
    #[arg(long, value_name = "DIR", required = true)]
    data: Option<PathBuf>,
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878")]
    listen: String,
    /// The https address that people use, when a proxy is in front
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Print a new key of the owner's, for scripts
    Key {
        /// The folder for the database
        #[arg(long, value_name = "DIR")]
        data: PathBuf,
        /// What the dashboard calls it
        #[arg(long, default_value = "script")]
        label: String,
    },
}

pub fn run(Arguments { step, data, listen, public_url }: Arguments) -> Result<()> {
    if let Some(Step::Key { data, label }) = step {
        if !data.exists() {
            output::warn(format_args!("{} did not exist, so the key is for a new, empty server", data.display()));
        }
        return output::write(None, &format!("{}\n", Store::open(&data)?.owner_key(&label)?));
    }
    let public_url =
        public_url.map(|url| Client::new(&url).map(|client| client.url)).transpose().map_err(output::usage)?;
    let listener = TcpListener::bind(&listen).with_context(|| format!("cannot listen on {listen}"))?;
    let (store, local) = (Store::open(&data.unwrap_or_default())?, format!("http://{}", listener.local_addr()?));
    let invitation = store.owner_invitation()?.map(|token| {
        format!("Create the owner's account, once, at {}/join/{token}\n", public_url.as_ref().unwrap_or(&local))
    });
    output::write(None, &format!("Listening on {local}\n{}", invitation.unwrap_or_default()))?;
    Server::new(store, public_url)?.run(listener)
}
