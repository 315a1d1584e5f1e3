//! One short file for each command: its flags, and the wiring of stages that it runs.

pub mod audit;
pub mod events;
pub mod map;
pub mod reference;
pub mod report;
pub mod review;
pub mod rules;
pub mod schedule;
pub mod sessions;
