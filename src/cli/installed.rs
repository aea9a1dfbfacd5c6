//! Chooses the configuration that a cluster is judged by: the one given, else the installed one, else the defaults.

use std::path::Path;

use anyhow::Result;

use super::{access::Session, output};
use crate::{cluster::installation::Installation, config::Config, rules::Rule};

/// A configuration, and where it came from.
pub struct Chosen {
    pub config: Config,
    /// A file, a ConfigMap, or "the defaults".
    pub source: String,
    /// Why it is the defaults, if an installed configuration could not be used.
    pub trouble: Option<String>,
}

/// Says on standard error what went wrong, if anything did.
pub fn choose(given: Option<&Path>, session: &Session) -> Result<Chosen> {
    if let Some(path) = given {
        return Ok(Chosen {
            config: Config::load(path, Rule::accepts)?,
            source: path.display().to_string(),
            trouble: None,
        });
    }
    let chosen = match session.installation() {
        Ok(installation) => read(&installation, session),
        Err(error) => defaults(format!("the installed one can't be read: {error}")),
    };
    if let Some(trouble) = &chosen.trouble {
        output::note(&format!("using the default configuration, because {trouble}"));
    }
    Ok(chosen)
}

pub fn read(installation: &Installation, session: &Session) -> Chosen {
    let source = format!("ConfigMap {}/{}", installation.namespace, installation.name);
    let text = match session.wait_for(installation.configuration()) {
        Ok(Some(text)) => text,
        Ok(None) => return defaults(format!("there is no {source} with a config.yaml")),
        Err(error) => return defaults(format!("{source} can't be read: {error}")),
    };
    let decoded = Config::decode(Path::new(&source), text.as_bytes(), Rule::accepts);
    match decoded {
        Ok(mut config) => {
            config.own_namespace = Some(installation.namespace.clone());
            Chosen { config, source, trouble: None }
        }
        Err(error) => defaults(format!("the installed one is not valid: {error}")),
    }
}

fn defaults(trouble: String) -> Chosen {
    Chosen { config: Config::default(), source: "the defaults".into(), trouble: Some(trouble) }
}
