//! How an object came to be, where its file alone does not show that.

use std::sync::Arc;

/// What made an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It was read as it is.
    File,
    Kustomization,
    /// It is part of a chart's first release.
    Chart(Releases),
    /// It is part of a chart's second release, and is there only to be selected by mistake.
    SecondRelease,
}

/// The names that a chart was rendered under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Releases {
    /// Findings are about this one. It is `None` if its name is not made up.
    pub first: Option<&'static str>,
    pub second: Option<&'static str>,
    /// No second release could be installed beside it, as when some of its objects have fixed names.
    pub is_the_only_one: bool,
}

/// Which of the renders of one template or base an object is from.
#[derive(Debug)]
pub struct Via {
    /// The chart, the values file, the kustomization, or where the deployer comes from.
    pub file: Arc<str>,
    pub way: Way,
}

#[derive(Debug)]
pub enum Way {
    Chart,
    TestValues,
    /// With the labels that it sets on pods, whatever their files say.
    Kustomization {
        forced_labels: Vec<(String, String)>,
    },
    /// With the kind and the name of a HelmRelease or an Application.
    Deployer(String),
}
