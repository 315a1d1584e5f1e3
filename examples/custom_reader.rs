//! Reads a format of one's own: lines such as `{"said": "always use pnpm", "at": "2026-03-01T09:00:00Z"}`.
//!
//! `cargo run --example custom_reader -- FILE`

use std::sync::Arc;
use stillroom::model::{Body, Event};
use stillroom::read::{Environment, Head, Input, Out, Reader};
use stillroom::{History, Selection, rules::Distiller};

struct Said;

impl Reader for Said {
    fn name(&self) -> &'static str {
        "said"
    }

    fn recognises(&self, head: &Head) -> bool {
        head.has_key("said")
    }

    fn read(&self, input: Input, out: &mut Out) -> anyhow::Result<()> {
        input.json_lines(out, |line, out| {
            out.emit(Event::at(line.get("at").time(), Body::typed(line.get("said").text())))
        })
    }
}

fn main() -> anyhow::Result<()> {
    let paths = std::env::args_os().skip(1).map(Into::into).collect();
    let history = History::open(
        Selection { paths, readers: vec![Arc::new(Said)], ..Selection::default() },
        Environment::of_process(),
    )?;
    Distiller::new(&history)?.facts()?.iter().filter(|fact| fact.accepted).for_each(|fact| println!("{}", fact.text));
    Ok(())
}
