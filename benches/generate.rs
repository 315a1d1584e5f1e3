//! Writes a made-up history to time things on: `cargo run --release --example generate -- HOME --megabytes 2000`.

mod support;

use clap::Parser;

#[derive(Parser)]
struct Arguments {
    home: std::path::PathBuf,
    #[arg(long, default_value = "claude")]
    shape: support::Shape,
    #[arg(long, default_value_t = 100)]
    sessions: u64,
    #[arg(long, default_value_t = 100)]
    megabytes: u64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> std::io::Result<()> {
    let Arguments { home, shape, sessions, megabytes, seed } = Arguments::parse();
    support::Generator::new(seed).home(&home, shape, sessions, megabytes * 1_000_000)
}
