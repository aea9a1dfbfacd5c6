//! Reads the configuration file, and says where it is wrong.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::anyhow;
use serde::Deserialize;

use super::{Config, Level};
use crate::text;

/// The most that a ConfigMap can hold.
const MAX_BYTES: u64 = 1 << 20;

/// What is wrong in a configuration, and on which line.
#[derive(Debug, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct Mistake {
    line: usize,
    cause: String,
}

/// Says whether a rule's name and level go together. The rules know that, and they are above this module.
pub type AcceptsLevel = fn(&str, Level) -> Result<(), String>;

pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let unreadable = |cause: io::Error| anyhow!("cannot read {}: {cause}", path.display());
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(unreadable(io::Error::other("a configuration may be 1 MiB at most")));
    }
    Ok(bytes)
}

impl Config {
    pub fn load(path: &Path, accepts: AcceptsLevel) -> anyhow::Result<Self> {
        Self::decode(path, &read(path)?, accepts)
    }

    pub fn decode(path: &Path, bytes: &[u8], accepts: AcceptsLevel) -> anyhow::Result<Self> {
        let text = text::decode(bytes).map_err(|line| Mistake { line, cause: text::NOT_TEXT.into() });
        let config = text.and_then(|text| check_rules(parse(&text)?, &text, accepts));
        config.map_err(|mistake| anyhow!("{}:{mistake}", path.display()))
    }
}

fn check_rules(config: Config, text: &str, accepts: AcceptsLevel) -> Result<Config, Mistake> {
    for (name, level) in &config.rules {
        if let Err(cause) = accepts(name, *level) {
            let mut section = (1..).zip(text.lines()).skip_while(|(_, line)| !line.contains("rules"));
            let line = section
                .find(|(_, line)| line.split([' ', ':', ',', '{', '"', '\'']).any(|word| word == name))
                .map_or(1, |(number, _)| number);
            return Err(Mistake { line, cause: text::one_line(&format!("rules.{name}: {cause}"), 1024) });
        }
    }
    Ok(config)
}

pub(super) fn parse(text: &str) -> Result<Config, Mistake> {
    // A final `---` begins a second document, but an empty one.
    let is_filler = |line: &&str| matches!(line.split('#').next().map(str::trim), Some("" | "---"));
    let filler: usize = text.split_inclusive('\n').rev().take_while(is_filler).map(str::len).sum();
    let text = &text[..text.len() - filler];
    let mut track = serde_path_to_error::Track::new();
    let parsed = serde_saphyr::with_deserializer_from_str(text, |yaml| {
        Option::<Config>::deserialize(serde_path_to_error::Deserializer::new(yaml, &mut track))
    });
    parsed.map(|config| config.unwrap_or(Config { is_blank: true, ..Config::default() })).map_err(|error| {
        let error = error.without_snippet();
        let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        let message = text::without_position(&message);
        let cause = match track.path() {
            key if key.iter().len() == 0 => message.to_owned(),
            key => format!("{key}: {message}"),
        };
        let line = error.location().map_or(1, |location| location.line() as usize);
        Mistake { line, cause: text::one_line(&cause, 1024) + &text::invisible_cause(text, line) }
    })
}
