//! Builds nodes from a stream of JSON values.

use std::{cell::Cell, fmt, io};

use serde::{
    Deserializer,
    de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;

use super::{
    Mistake,
    node::{Content, MAX_DEPTH, MapEntry, Node},
    yaml,
};
use crate::text;

/// Reads every value of a text that begins on `first_line`. Those before a fault go to `documents` too.
pub fn parse(text: &str, first_line: usize, documents: &mut Vec<Node>) -> Result<(), Mistake> {
    let line = Cell::new(first_line);
    let mut json = serde_json::Deserializer::from_reader(Lines { rest: text.as_bytes(), line: &line, ended: false });
    json.disable_recursion_limit();
    while json.end().is_err() {
        let node = Builder { line: &line, depth: 0 }.deserialize(&mut json).map_err(|error| {
            let message = error.to_string();
            let cause = text::without_position(&message);
            Mistake(line.get(), if error.is_data() { cause.into() } else { format!("not valid JSON: {cause}") })
        })?;
        documents.push(node);
    }
    Ok(())
}

/// Hands over one byte at a time, and keeps the number of its line.
struct Lines<'a> {
    rest: &'a [u8],
    line: &'a Cell<usize>,
    ended: bool,
}

impl io::Read for Lines<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(slot), Some((&byte, rest))) = (buffer.first_mut(), self.rest.split_first()) else { return Ok(0) };
        self.line.set(self.line.get() + usize::from(self.ended));
        (*slot, self.rest, self.ended) = (byte, rest, byte == b'\n');
        Ok(1)
    }
}

#[derive(Clone, Copy)]
struct Builder<'a> {
    line: &'a Cell<usize>,
    depth: usize,
}

impl Builder<'_> {
    fn scalar<E>(self, value: impl Into<Value>) -> Result<Node, E> {
        Ok(Node { line: self.line.get(), content: Content::Scalar(value.into()) })
    }

    fn child(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Node, D::Error> {
        if self.depth > MAX_DEPTH { Err(Error::custom(yaml::too_deep(0).1)) } else { json.deserialize_any(self) }
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        self.scalar(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        self.scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        self.scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        self.scalar(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        self.scalar(value)
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(Node { line: self.line.get(), content: Content::Text(text.into()) })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let line = self.line.get();
        let items = std::iter::from_fn(|| list.next_element_seed(self.child()).transpose());
        Ok(Node { line, content: Content::List(items.collect::<Result<_, _>>()?) })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let line = self.line.get();
        let mut entries = Vec::new();
        while let Some(key) = map.next_key()? {
            entries.push(MapEntry { key, line: self.line.get(), value: map.next_value_seed(self.child())? });
        }
        Ok(Node { line, content: Content::map(entries) })
    }
}
