//! The Helm release or GitOps application that an object is part of.

use std::fmt;

use compact_str::{CompactString, format_compact};

use crate::decode::{Map, Object};

/// A set of objects that one tool installs together, as their labels and annotations give it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Release {
    pub installer: Installer,
    pub name: CompactString,
    /// Its Helm chart, without the version. A release with no chart has no rivals.
    pub chart: Option<CompactString>,
}

/// The tool that installs a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Installer {
    Helm,
    ArgoCd,
    Flux,
}

impl Release {
    /// The object's Helm release. Failing that, and if it has no owner reference, the application that tracks it.
    pub fn of(object: &Object<'_>) -> Option<Self> {
        Self::from_marks(object.labels(), object.annotations()).or_else(|| Self::tracking(object))
    }

    pub(super) fn tracking(object: &Object<'_>) -> Option<Self> {
        if !object.references().is_empty() {
            return None;
        }
        let label = |key| object.labels().get(key).filter(|value| !value.is_empty());
        let (installer, name) = match argo_application(object).or_else(|| label("argocd.argoproj.io/instance")) {
            Some(application) => (Installer::ArgoCd, application.into()),
            None => {
                let name = label("kustomize.toolkit.fluxcd.io/name")?;
                let namespace = label("kustomize.toolkit.fluxcd.io/namespace");
                (Installer::Flux, namespace.map_or(name.into(), |namespace| format_compact!("{namespace}/{name}")))
            }
        };
        Some(Self { installer, name, chart: None })
    }

    pub fn is_helms(&self) -> bool {
        self.installer == Installer::Helm
    }

    /// Whether both are one release, even if they name different charts, as a chart and its subcharts do.
    pub fn is(&self, other: &Self) -> bool {
        self.installer == other.installer && self.name == other.name
    }

    pub(super) fn from_marks(labels: &Map<'_>, annotations: &Map<'_>) -> Option<Self> {
        let label = |keys: &[&str]| keys.iter().filter_map(|key| labels.get(key)).find(|value| !value.is_empty());
        let chart = label(&["helm.sh/chart", "chart"]);
        let made_by_helm = || {
            let mut managers = ["app.kubernetes.io/managed-by", "managed-by", "heritage"].into_iter();
            let is_helm = |name: &str| name.eq_ignore_ascii_case("helm") || name.eq_ignore_ascii_case("tiller");
            chart.is_some() || managers.any(|key| labels.get(key).is_some_and(is_helm))
        };
        let name = annotations.get("meta.helm.sh/release-name").filter(|name| !name.is_empty());
        let name = match name {
            Some(name) => name,
            None if made_by_helm() => label(&["app.kubernetes.io/instance", "release"])?,
            None => return None,
        };
        Some(Self {
            installer: Installer::Helm,
            name: name.into(),
            chart: chart.map(|chart| without_version(chart).into()),
        })
    }

    /// Whether it is another release of the same chart.
    pub fn is_rival_of(&self, other: &Self) -> bool {
        self.name != other.name && self.chart.is_some() && self.chart == other.chart
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.installer, self.name)
    }
}

/// What the tool calls a release.
impl fmt::Display for Installer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Helm => "Helm release",
            Self::ArgoCd => "Argo CD application",
            Self::Flux => "Flux Kustomization",
        })
    }
}

/// The application in `shop:apps/Deployment:prod/web`. Argo CD ignores an id that was copied from another object.
fn argo_application<'a>(object: &'a Object<'a>) -> Option<&'a str> {
    let (application, tracked) = object.annotations().get("argocd.argoproj.io/tracking-id")?.split_once(':')?;
    let (_, name) = tracked.rsplit_once('/')?;
    (name == object.name() && !application.is_empty()).then_some(application)
}

/// A version starts at the first dash that is followed by a number and then a dot or the end.
fn without_version(chart: &str) -> &str {
    let is_version = |text: &str| {
        let number = text.strip_prefix('v').unwrap_or(text);
        let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
        rest.len() < number.len() && (rest.is_empty() || rest.starts_with('.'))
    };
    let mut splits = chart.match_indices('-').map(|(dash, _)| chart.split_at(dash));
    splits.find(|(_, rest)| is_version(&rest[1..])).map_or(chart, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::without_version;

    #[test]
    fn a_chart_loses_its_version_and_nothing_else() {
        for (label, chart) in [
            ("wiki-1.4.2", "wiki"),
            ("cert-manager-v1.16.0", "cert-manager"),
            ("wiki-1.0.0-rc.1_build-7", "wiki"),
            ("log-4-shell-0.1.0", "log-4-shell"),
            ("wiki-2", "wiki"),
            ("oauth2-proxy", "oauth2-proxy"),
        ] {
            assert_eq!(without_version(label), chart);
        }
    }
}
