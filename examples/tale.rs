//! Reads and redacts the latest session below a path, composes its tale, and reports what was taken out.
//!
//! `cargo run --example tale -- fixtures/sample`

use stillroom::{History, Selection, read::Environment, story, tale};

fn main() -> anyhow::Result<()> {
    let paths = std::env::args_os().skip(1).map(Into::into).collect();
    let history = History::open(Selection { paths, sharing: true, ..Selection::default() }, Environment::of_process())?;

    let transcript = history.transcript(&history.find_session(None)?, &story::RECORDER, true)?;
    let tale = tale::compose(&story::of(&history, &[transcript], false), history.environment.home.to_str())?;

    println!("{}: {} in {} beats", tale.title, tale.outcome.status.name(), tale.beats.len());
    println!("redacted: {:?}", tale::report(&tale)?.counts);
    Ok(())
}
