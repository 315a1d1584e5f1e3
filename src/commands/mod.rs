//! One short file for each command: its flags, and the wiring of stages that it runs.

pub mod archive;
pub mod audit;
pub mod events;
pub mod login;
pub mod map;
pub mod reference;
pub mod report;
pub mod review;
pub mod rules;
pub mod schedule;
pub mod seal;
pub mod serve;
pub mod sessions;
pub mod skills;
pub mod story;
