//! Context rot and cost across sessions. `docs/audit.md` defines each figure.

mod findings;
mod ledger;
mod prices;
mod rows;
mod summary;
mod trends;
mod window;

pub use findings::Finding;
pub use prices::{Price, Prices};
pub use rows::Meter;
pub use summary::{SessionEntry, Tokens, Verdict};
pub use trends::{Point, Trend, Trends};
pub use window::{WindowSource, Windows};

use rayon::prelude::*;
use serde::Serialize;
use stillroom_model::{Extracted, Period};

/// Text in transcripts runs at about this many bytes a token.
pub const BYTES_PER_TOKEN: f64 = 2.8;
/// No system prompt and tool list is larger. More than this at the start is inherited history.
pub const LARGEST_FLOOR: u64 = 100_000;

#[derive(Serialize)]
pub struct Audit {
    pub dumb_zone: f64,
    pub totals: Totals,
    pub trends: Trends,
    /// What to fix, the most wasteful first.
    pub findings: Vec<Finding>,
    /// The fullest first.
    pub sessions: Vec<SessionEntry>,
}

#[derive(Default, Serialize)]
pub struct Totals {
    pub sessions: usize,
    pub prompts: usize,
    pub compactions: usize,
    pub healthy: usize,
    pub degrading: usize,
    pub rotting: usize,
    pub unknown: usize,
    #[serde(flatten)]
    pub tokens: Tokens,
}

/// The paths and sizes in tokens of the heavy instruction files that an agent would load in a folder.
pub type InstructionFiles<'a> = &'a (dyn Fn(&str, &str) -> Vec<(String, u64)> + Sync);

pub struct Auditor {
    pub prices: Prices,
    pub windows: Windows,
    pub dumb_zone: f64,
    pub period: Period,
}

impl Auditor {
    pub fn audit(&self, streams: Vec<Extracted<rows::Rows>>, on_disk: InstructionFiles) -> Audit {
        let conversations = ledger::settle(streams, self.period);
        let summarise = || conversations.par_iter().map(|conversation| self.summarise(conversation)).collect();
        let (findings, mut sessions): (_, Vec<SessionEntry>) =
            rayon::join(|| findings::find(&conversations, on_disk), summarise);
        rayon::spawn(|| drop(conversations));
        sessions.sort_by(|a, b| b.peak_share.total_cmp(&a.peak_share).then_with(|| a.id.cmp(&b.id)));
        let mut totals = Totals { sessions: sessions.len(), ..Totals::default() };
        for session in &sessions {
            totals.prompts += session.prompts;
            totals.compactions += session.compactions;
            totals.tokens.add(&session.tokens);
            *[&mut totals.unknown, &mut totals.healthy, &mut totals.degrading, &mut totals.rotting]
                [session.verdict as usize] += 1;
        }
        let trends = Trends::of(&sessions.iter().map(Point::of).collect::<Vec<_>>());
        Audit { dumb_zone: self.dumb_zone, totals, trends, findings, sessions }
    }

    /// The entry of one whole transcript.
    pub fn entry(&self, transcript: &crate::transcript::Transcript) -> SessionEntry {
        let (mut state, session) = (
            rows::State::default(),
            stillroom_model::Session { origin: Default::default(), ..transcript.session.clone() },
        );
        transcript.events().iter().for_each(|event| state.add(event));
        let stream = Extracted { session: session.clone(), project: transcript.project.clone(), rows: state.rows };
        let conversation = ledger::settle(vec![stream], Period::default()).pop();
        self.summarise(&conversation.unwrap_or(ledger::Conversation { session, ..Default::default() }))
    }
}
