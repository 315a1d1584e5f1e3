use simd_json::{Node, StaticNode};
use stillroom_model::Time;

/// A view of a parsed value. Whatever is missing, or of another type, reads as empty.
#[derive(Clone, Copy, Default)]
pub struct Json<'a>(pub(crate) &'a [Node<'a>]);

impl<'a> Json<'a> {
    pub fn get(self, key: &str) -> Self {
        self.entries().find(|entry| entry.0 == key).map_or_else(Self::default, |entry| entry.1)
    }

    /// The first of `keys` that has a value.
    pub fn any(self, keys: &[&str]) -> Self {
        keys.iter().map(|key| self.get(key)).find(|value| value.exists()).unwrap_or_default()
    }

    /// The values of several keys, found in one pass.
    #[inline]
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut values = [Self::default(); N];
        for (key, value) in self.entries() {
            if let Some(slot) = keys.iter().position(|wanted| *wanted == key) {
                values[slot] = value;
            }
        }
        values
    }

    pub fn at(self, path: &[&str]) -> Self {
        path.iter().fold(self, |value, key| value.get(key))
    }

    /// Present, and not null.
    pub fn exists(self) -> bool {
        !matches!(self.0.first(), None | Some(Node::Static(StaticNode::Null)))
    }

    pub fn as_str(self) -> Option<&'a str> {
        if let Some(Node::String(text)) = self.0.first() { Some(text) } else { None }
    }

    pub fn text(self) -> &'a str {
        self.as_str().unwrap_or_default()
    }

    /// A copy of a string that is not empty.
    pub fn string(self) -> Option<String> {
        self.as_str().filter(|text| !text.is_empty()).map(String::from)
    }

    pub fn integer(self) -> Option<i64> {
        match self.0.first()? {
            Node::Static(StaticNode::I64(number)) => Some(*number),
            Node::Static(StaticNode::U64(number)) => i64::try_from(*number).ok(),
            Node::Static(StaticNode::F64(number)) => Some(*number as i64),
            _ => None,
        }
    }

    /// A count, capped so that no sum of counts can overflow.
    pub fn count(self) -> u64 {
        self.integer().unwrap_or(0).clamp(0, 1 << 40) as u64
    }

    pub fn as_bool(self) -> Option<bool> {
        if let Some(Node::Static(StaticNode::Bool(value))) = self.0.first() { Some(*value) } else { None }
    }

    pub fn is_true(self) -> bool {
        self.as_bool() == Some(true)
    }

    /// RFC 3339 text, or seconds or milliseconds since 1970.
    pub fn time(self) -> Option<Time> {
        match self.integer() {
            Some(seconds @ 1..100_000_000_000) => Some(Time(seconds * 1000)),
            Some(milliseconds @ 1..100_000_000_000_000) => Some(Time(milliseconds)),
            _ => Time::parse(self.text()),
        }
    }

    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        self.children(matches!(self.0.first(), Some(Node::Array { .. })))
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Json<'a>)> {
        let mut children = self.children(matches!(self.0.first(), Some(Node::Object { .. })));
        std::iter::from_fn(move || Some((children.next()?.text(), children.next()?)))
    }

    fn children(self, is_container: bool) -> impl Iterator<Item = Json<'a>> {
        let mut rest = if is_container { &self.0[1..] } else { &[] };
        std::iter::from_fn(move || {
            let length = match rest.first()? {
                Node::Object { count, .. } | Node::Array { count, .. } => count + 1,
                _ => 1,
            };
            rest.split_off(..length).map(Json)
        })
    }

    /// The bytes in all the strings and keys within.
    pub fn size(self) -> u32 {
        self.0.iter().map(|node| if let Node::String(text) = node { text.len() as u32 } else { 0 }).sum()
    }

    /// A string, or the `text` of each part of a list, on lines of their own.
    pub fn joined_text(self) -> String {
        let parts = || {
            self.items().filter_map(|part| part.as_str().or(part.get("text").as_str())).collect::<Vec<_>>().join("\n")
        };
        self.as_str().map_or_else(parts, String::from)
    }
}
