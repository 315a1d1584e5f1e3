//! From events to what each command keeps: rules, usage, turns, edits and receipts.

pub mod audit;
pub mod checks;
pub mod outline;
pub mod report;
pub mod rules;
pub mod shell;
pub mod story;
pub mod tale;
pub mod transcript;
