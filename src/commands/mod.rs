//! One short file for each command: its flags, and the wiring of stages that it runs.

pub mod events;
pub mod reference;
pub mod review;
pub mod rules;
pub mod sessions;
