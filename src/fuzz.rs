//! Entry points for the fuzzers in `tests/fuzz`. Ordinary builds leave this module out.

use std::path::Path;

use serde_json::Value;

use crate::{
    admission::{self, AuditRecord, Review, patch},
    config::Config,
    engine::{self, Engine, Phase},
    files::{self, Parsed},
    index::Index,
    rules::Rule,
};

const CONFIG: &str = "{labels: {cluster: {a: b}, propagate: ['*']}, ttl: {jobs: 1h}, \
                      owners: [{group: example.com, kind: Cache, selector: repair, spreadBy: zone}]}";

fn busy_config() -> Config {
    Config::decode(Path::new(""), CONFIG.as_bytes(), Rule::accepts).expect("it is valid")
}

/// Nothing panics, and a patch applies to what was sent.
pub fn review(body: &[u8]) {
    let Ok(review) = Review::decode(body) else { return };
    let Some(write) = review.write() else { return };
    let config = busy_config();
    for phase in [Phase::Mutate, Phase::Validate] {
        let outcome = Engine { config: &config, index: &Index::default() }
            .with_context("", |context| engine::judge_write(phase, write, context));
        admission::respond(&review.uid, &outcome, &AuditRecord::of(&outcome));
        let sent = serde_json::from_slice::<Value>(body).ok();
        if let Some(object) = sent.and_then(|mut sent| sent.pointer_mut("/request/object").map(Value::take)).as_mut() {
            json_patch::patch(object, &patch::build(&outcome.edits)).expect("the patch applies");
        }
    }
}

/// Nothing panics, and whatever the reader accepts can be judged.
pub fn manifests(file: &[u8]) {
    let objects = files::from_bytes(&"".into(), file, Parsed::ByName, "default", &Default::default()).objects;
    engine::create_all(&busy_config(), &mut Index::default(), &Vec::from_iter(&objects)).expect("it can be judged");
}

pub fn config(file: &[u8]) {
    let _ = Config::decode(Path::new(""), file, Rule::accepts);
}
