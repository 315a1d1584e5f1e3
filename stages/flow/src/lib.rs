//! Stages, and the runner that gives each a thread and joins them with bounded channels.
//!
//! ```
//! use stillroom_flow::{Pipeline, stage};
//!
//! let evens = stage("evens", |n: u32, out| if n % 2 == 0 { out.emit(n) } else { Ok(()) });
//! let (kept, _) = Pipeline::of("count", 1..=5).then(evens).collect()?;
//! assert_eq!(kept, [2, 4]);
//! # anyhow::Ok(())
//! ```

mod parallel;
mod pipeline;
mod stage;

pub use parallel::{background, map_in_order, use_threads};
pub use pipeline::{Pipeline, StageStats};
pub use stage::{BoxedStage, Emitter, Stage, gather, stage};
