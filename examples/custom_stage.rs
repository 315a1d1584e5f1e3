//! Inserts a stage that keeps only rules seen in three sessions or more.
//!
//! `cargo run --example custom_stage -- fixtures/sample`

use stillroom::model::Fact;
use stillroom::{History, Selection, flow::stage, read::Environment, rules::Distiller};

fn main() -> anyhow::Result<()> {
    let selection = Selection { paths: std::env::args_os().skip(1).map(Into::into).collect(), ..Selection::default() };
    let history = History::open(selection, Environment::of_process())?;

    let mut distiller = Distiller::new(&history)?;
    let habits = stage("habits", |fact: Fact, out| if fact.session_count >= 3 { out.emit(fact) } else { Ok(()) });
    distiller.after_rank.push(Box::new(habits));

    distiller.facts()?.iter().filter(|fact| fact.accepted).for_each(|fact| println!("{}", fact.text));
    Ok(())
}
