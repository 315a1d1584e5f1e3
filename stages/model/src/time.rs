use jiff::{Timestamp, civil, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use std::fmt;

/// A moment, to the millisecond. RFC 3339 in JSON.
#[derive(Clone, Copy, Debug, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd)]
#[schemars(with = "String")]
pub struct Time(pub i64);

impl Time {
    pub const MINUTE: i64 = 60_000;
    pub const DAY: i64 = 24 * 60 * Self::MINUTE;

    pub fn now() -> Self {
        Self(Timestamp::now().as_millisecond())
    }

    /// A time without a zone is taken as UTC, so that results do not depend on the reader's zone.
    pub fn parse(text: &str) -> Option<Self> {
        if text.is_empty() {
            return None;
        }
        let zoneless = || TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>().ok()?).ok();
        text.parse::<Timestamp>().ok().or_else(zoneless).map(|time| Self(time.as_millisecond()))
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or_default()
    }

    /// The day in UTC.
    pub fn date(self) -> civil::Date {
        TimeZone::UTC.to_datetime(self.timestamp()).date()
    }

    /// The day as text, or `undated`.
    pub fn day(time: Option<Self>) -> String {
        time.map_or_else(|| "undated".into(), |time| time.date().to_string())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { to.collect_str(self) } else { to.serialize_i64(self.0) }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if !from.is_human_readable() {
            return i64::deserialize(from).map(Self);
        }
        let text = String::deserialize(from)?;
        Self::parse(&text).ok_or_else(|| D::Error::custom(format!("`{text}` is not an RFC 3339 time")))
    }
}
