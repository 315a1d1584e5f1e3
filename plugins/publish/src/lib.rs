//! Publishing tales: the client, and the small server that it talks to. `docs/server.md` has the API.

mod client;
pub mod server;

pub use client::{Client, DeviceCode, Listed, Published, Refusal};

/// The largest tale that a server takes, in bytes of JSON.
pub const LARGEST_TALE: usize = 16 << 20;
const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
