use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The identity of a record or call: 16 hex digits in JSON, where any other string is accepted and hashed.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd)]
#[schemars(with = "String")]
pub struct Id(pub u64);

impl Id {
    /// Stored files hold these hashes, so the function never changes.
    pub fn of(name: impl AsRef<[u8]>) -> Self {
        Self::default().and(name)
    }

    pub fn and(self, more: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(more.as_ref(), self.0))
    }

    pub fn and_number(self, number: u64) -> Self {
        self.and(number.to_le_bytes())
    }

    /// Ties a fingerprint to one session. Doing it twice unties it, so a fork's copy can be traced.
    pub fn within(self, session: Self) -> Self {
        Self(self.0 ^ session.0)
    }

    pub fn is_unset(&self) -> bool {
        self.0 == 0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { to.collect_str(self) } else { to.serialize_u64(self.0) }
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if !from.is_human_readable() {
            return u64::deserialize(from).map(Self);
        }
        let text = String::deserialize(from)?;
        Ok(u64::from_str_radix(&text, 16).ok().filter(|_| text.len() == 16).map_or_else(|| Self::of(&text), Self))
    }
}
