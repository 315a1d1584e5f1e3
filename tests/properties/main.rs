//! What must hold for any input, tried on seeded ones.

#[path = "../../benches/support/mod.rs"]
mod generator;
#[path = "../support/mod.rs"]
mod support;

mod instruction_file;
mod mutation;
mod patch;
mod reading;
mod secrets;
