//! `distill login` and `logout`, and which server and key a command uses.

use crate::output::{self, BOLD, note, warn};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::io::IsTerminal;
use std::path::PathBuf;
use stillroom::Folder;
use stillroom::model::text::one_line;
use stillroom::read::Environment;
use stillroom::read::store::{self, Access};
use stillroom::settings::Settings;
use stillroom_publish::{Client, Refusal};

const VERSION: u32 = 1;
pub const NO_SERVER: &str = "no server is configured; run `distill login --url URL`, or set DISTILL_URL";

#[derive(clap::Args)]
pub struct Arguments {
    /// The server [default: DISTILL_URL, or the one used before]
    #[arg(long)]
    url: Option<String>,
    /// Store this key instead of logging in through a browser; `-` reads it from stdin
    #[arg(long)]
    key: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Credentials {
    version: u32,
    url: String,
    key: String,
}

fn path(environment: &Environment) -> PathBuf {
    Folder::Config.path(environment).join("credentials.json")
}

/// The configured server, if there is one, with the key that is meant for it.
pub fn client(environment: &Environment, url: Option<&str>) -> Result<Option<Client>> {
    let stored =
        store::read_text(&path(environment))?.map(|text| serde_json::from_str::<Credentials>(&text)).transpose();
    let stored =
        stored.with_context(|| format!("cannot read {}; `distill logout` removes it", path(environment).display()))?;
    ensure!(
        stored.as_ref().is_none_or(|stored| stored.version <= VERSION),
        "{} was written by a newer distill; upgrade",
        path(environment).display()
    );
    let configured = Settings::load(environment, None)?.url;
    let Some(url) =
        url.or(environment.get("DISTILL_URL")).or(stored.as_ref().map(|stored| &*stored.url)).or(configured.as_deref())
    else {
        return Ok(None);
    };
    let mut client = Client::new(url)?;
    let own = stored.filter(|stored| stored.url == client.url).map(|stored| stored.key);
    client.key = environment.get("DISTILL_API_KEY").map(|key| key.trim().into()).or(own);
    Ok(Some(client))
}

pub fn run(Arguments { url, key }: Arguments) -> Result<()> {
    let environment = Environment::of_process();
    let mut client = client(&environment, url.as_deref())?.context(NO_SERVER)?;
    let Some(key) = key else { return in_browser(&mut client, &environment) };
    let key = if key == "-" {
        output::ask(if std::io::stdin().is_terminal() { "Key: " } else { "" })?.unwrap_or_default()
    } else {
        key
    };
    let key = key.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    ensure!(
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()),
        "that is not a key; nothing was stored"
    );
    client.key = Some(key.into());
    match client.whoami() {
        Ok(name) => note(format_args!("Logged in to {} as {name}.", client.url)),
        Err(error) if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.status < 500) => {
            return Err(error.context("the key was not stored"));
        }
        Err(error) => warn(format_args!("{error:#}; the key is stored unchecked")),
    }
    save(&client, &environment)
}

pub fn in_browser(client: &mut Client, environment: &Environment) -> Result<()> {
    let code = client.request_code()?;
    note(format_args!(
        "Open {} and confirm the code {BOLD}{}{BOLD:#}. It is good for ten minutes.",
        code.verification_uri,
        one_line(&code.user_code, 20)
    ));
    let has_screen =
        !cfg!(target_os = "linux") || environment.get("DISPLAY").or(environment.get("WAYLAND_DISPLAY")).is_some();
    if has_screen && environment.get("SSH_CONNECTION").is_none() && std::io::stderr().is_terminal() {
        _ = open::that_detached(code.verification_uri_complete.as_ref().unwrap_or(&code.verification_uri));
    }
    client.key = Some(client.await_key(&code)?);
    save(client, environment).map(|()| note(format_args!("Logged in to {}.", client.url)))
}

fn save(client: &Client, environment: &Environment) -> Result<()> {
    let credentials =
        Credentials { version: VERSION, url: client.url.clone(), key: client.key.clone().unwrap_or_default() };
    store::replace(&path(environment), &serde_json::to_vec_pretty(&credentials)?, Access::Private)
}

pub fn logout() -> Result<()> {
    let path = path(&Environment::of_process());
    if !path.exists() {
        note("No key is stored.");
        return Ok(());
    }
    std::fs::remove_file(&path).with_context(|| format!("cannot delete {}", path.display()))?;
    note("The stored key is removed. The server's dashboard can revoke it too.");
    Ok(())
}
