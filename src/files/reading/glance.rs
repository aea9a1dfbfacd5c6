//! Tells that a file holds no object without building its nodes, which take some thirty times the file's size.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use super::objects::MARKS;

/// Whether it is plain that no document of the text looks like a Kubernetes object.
pub fn has_no_object(text: &str) -> bool {
    let lacks_the_words = MARKS.iter().filter(|mark| text.contains(**mark)).count() < 2;
    // An API's schema has those words all over, but never at its top.
    let mut as_json = serde_json::Deserializer::from_str(text).into_iter::<HasMarks>();
    lacks_the_words || as_json.all(|value| matches!(value, Ok(HasMarks(false))))
}

/// Whether a JSON map has the keys of an object, or a list has such a map. Any other value is an error.
struct HasMarks(bool);

impl<'de> Deserialize<'de> for HasMarks {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Self(false))
    }
}

impl<'de> Visitor<'de> for HasMarks {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map or a list of maps")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Self(has_marks)) = list.next_element()? {
            self.0 |= has_marks;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut marks = 0;
        while let Some((key, IgnoredAny)) = map.next_entry::<String, _>()? {
            marks += usize::from(MARKS.contains(&key.as_str()));
        }
        Ok(Self(marks >= 2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_surely_holds_no_object_is_passed_over() {
        let schema = r#"{"definitions": {"Pod": {"apiVersion": {}, "kind": {}}}}"#;
        for text in ["lockfileVersion: 9", schema, &format!("[{schema}]\n{schema}")] {
            assert!(has_no_object(text), "{text}");
        }
        let object = r#"{"apiVersion": "v1", "kind": "Service"}"#;
        for text in ["apiVersion: v1\nkind: Service", object, &format!("{schema} [[{object}]]"), &object[..30]] {
            assert!(!has_no_object(text), "{text}");
        }
    }
}
