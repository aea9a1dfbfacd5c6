//! What was left out.

use std::{fmt, sync::Arc};

use serde::Serialize;

/// A file or a folder that was not judged.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    pub path: Arc<str>,
    pub reason: Reason,
}

/// Why a path was skipped, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Chart,
    Kustomization,
    EmptyChart,
    InAChart,
    Template,
    Patch,
    Excluded,
    Fixtures,
    Encrypted,
    Cache,
    NoObject,
}

impl Reason {
    /// What to call one such path.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Chart => "chart",
            Self::Kustomization => "kustomization",
            Self::EmptyChart => "empty chart",
            Self::InAChart => "unrendered file",
            Self::Template => "template",
            Self::Patch => "patch file",
            Self::Excluded => "excluded path",
            Self::Fixtures => "testdata folder",
            Self::Encrypted => "encrypted file",
            Self::Cache => "cache",
            Self::NoObject => "non-manifest",
        }
    }

    pub fn is_mended_by_rendering(self) -> bool {
        self == Self::Chart || self == Self::Kustomization
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.reason {
            Reason::Chart => "a chart; --render renders it",
            Reason::Kustomization => "a kustomization; --render builds it",
            Reason::EmptyChart => "a chart that renders no object with these values",
            Reason::InAChart => "in a chart, where Helm does not render it; name it to have it judged",
            Reason::Template => "a template; render it, and pipe the result in",
            Reason::Patch => "a patch, which is only part of an object",
            Reason::Excluded => "it matches --exclude",
            Reason::Fixtures => "test fixtures, which may be wrong on purpose; name the folder to have it judged",
            Reason::Encrypted => "SOPS has encrypted all of it",
            Reason::Cache => "a build's cache",
            Reason::NoObject => "it holds no Kubernetes object",
        };
        write!(f, "{}: {why}", self.path)
    }
}
