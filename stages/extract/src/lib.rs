//! From events to what each command keeps: rules, usage, turns, edits and receipts.

pub mod checks;
pub mod outline;
pub mod rules;
pub mod shell;
