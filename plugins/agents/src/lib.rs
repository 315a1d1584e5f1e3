//! One [`Reader`](stillroom_read::Reader) for each coding agent.

mod aider;
mod chat;
mod claude;
mod codex;
mod copilot;
mod cursor;
pub mod events;
mod gemini;
mod human;
mod opencode;
pub mod patch;
mod pi;
mod prompt_log;
mod specstory;
mod tools;

use std::sync::Arc;
use stillroom_read::Readers;

/// The built-in readers, strictest first.
pub fn readers() -> Readers {
    vec![
        Arc::new(events::Events),
        Arc::new(codex::Codex),
        Arc::new(copilot::Copilot),
        Arc::new(gemini::Gemini),
        Arc::new(pi::Pi),
        Arc::new(opencode::OpenCode),
        Arc::new(claude::ClaudeCode),
        Arc::new(specstory::SpecStory),
        Arc::new(aider::Aider),
        Arc::new(cursor::Cursor),
        Arc::new(chat::Chat),
    ]
}
