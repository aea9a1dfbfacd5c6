//! The Helm release or GitOps application that an object is part of.

use compact_str::{CompactString, format_compact};

use crate::{
    decode::{Map, Object},
    kinds::{Effect, Kind},
    labels::placeholders,
};

const INSTANCE: &str = "app.kubernetes.io/instance";
const RELEASE: &str = "release";

/// A set of objects that one tool installs together, as their labels and annotations give it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Release {
    pub installer: Installer,
    pub name: CompactString,
    /// Its Helm chart, without the version. A release with no chart has no rivals.
    pub chart: Option<CompactString>,
    pub naming: Naming,
}

/// Where a release's name was read, which says how far it can be trusted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Naming {
    /// The tool itself wrote it on the object.
    Recorded {
        /// The release's namespace, if that is not the object's.
        namespace: Option<Box<str>>,
    },
    /// It is in a label. A chart may add a suffix to that, and Argo CD may write its application's name over it.
    Labelled {
        /// Another name that the object's labels or its template's give.
        alias: Option<Box<str>>,
    },
}

/// The tool that installs a release. It is shown as what that tool calls a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display)]
pub enum Installer {
    #[strum(to_string = "Helm release")]
    Helm,
    #[strum(to_string = "Argo CD application")]
    ArgoCd,
    #[strum(to_string = "Flux Kustomization")]
    Flux,
}

impl Release {
    /// The object's Helm release. Failing that, and if it has no owner reference, the application that tracks it.
    pub fn of(kind: Kind, object: &Object<'_>) -> Option<Self> {
        // On a monitor, `release` usually names the Prometheus that is to pick it up.
        let is_a_monitor = kind.effect() == Some(Effect::Scraping);
        let is_its_own = |name: &&str| {
            let selects_by_it = object.selector().is_some_and(|it| it.labels.iter().any(|(_, value)| value == *name));
            object.display_name().contains(name) || selects_by_it
        };
        let (instance, release) = (label(object.labels(), INSTANCE), label(object.labels(), RELEASE));
        let alias = release.filter(|name| object.display_name().contains(name));
        let name = instance.or(if is_a_monitor { release.filter(is_its_own) } else { release });
        Self::of_helm(object, &[object.labels()], name, alias).or_else(|| Self::tracking(object))
    }

    /// The same for a workload or a pod. Some charts mark only the pod template as theirs.
    pub(super) fn of_workload(object: &Object<'_>, template_labels: &Map<'_>) -> Option<Self> {
        let all_labels = [object.labels(), template_labels];
        let mut names =
            all_labels.iter().flat_map(|labels| [INSTANCE, RELEASE].map(|key| label(labels, key))).flatten();
        let name = names.next();
        let alias = names.filter(|other| Some(*other) != name).min_by_key(|other| !object.name().contains(other));
        Self::of_helm(object, &all_labels, name, alias).or_else(|| Self::tracking(object))
    }

    /// `name` and `alias` are from labels, and count only if Helm has recorded no name.
    fn of_helm(object: &Object<'_>, all_labels: &[&Map<'_>], name: Option<&str>, alias: Option<&str>) -> Option<Self> {
        let values =
            |keys: &'static [&str]| all_labels.iter().flat_map(|it| keys.iter().filter_map(|key| label(it, key)));
        let chart = values(&["helm.sh/chart", "chart"]).next();
        let is_helm = |name: &str| name.eq_ignore_ascii_case("helm") || name.eq_ignore_ascii_case("tiller");
        let (name, naming) = match label(object.annotations(), "meta.helm.sh/release-name") {
            Some(name) => {
                let namespace = label(object.annotations(), "meta.helm.sh/release-namespace");
                (name, Naming::Recorded { namespace: namespace.filter(|it| *it != object.namespace()).map(Box::from) })
            }
            None if chart.is_some()
                || values(&["app.kubernetes.io/managed-by", "managed-by", "heritage"]).any(is_helm) =>
            {
                (name?, Naming::Labelled { alias: alias.filter(|alias| Some(*alias) != name).map(Box::from) })
            }
            None => return None,
        };
        let chart = chart.map(|chart| without_version(chart).into());
        Some(Self { installer: Installer::Helm, name: name.into(), chart, naming })
    }

    fn tracking(object: &Object<'_>) -> Option<Self> {
        if !object.references().is_empty() {
            return None;
        }
        let label = |key| label(object.labels(), key);
        let (installer, name) = match argo_application(object).or_else(|| label("argocd.argoproj.io/instance")) {
            Some(application) => (Installer::ArgoCd, application.into()),
            None => {
                let name = label("kustomize.toolkit.fluxcd.io/name")?;
                let namespace = label("kustomize.toolkit.fluxcd.io/namespace");
                (Installer::Flux, namespace.map_or(name.into(), |namespace| format_compact!("{namespace}/{name}")))
            }
        };
        Some(Self { installer, name, chart: None, naming: Naming::Recorded { namespace: None } })
    }

    pub fn is_helms(&self) -> bool {
        self.installer == Installer::Helm
    }

    /// Whether both are one release, even if they name different charts, as a chart and its subcharts do.
    pub fn is(&self, other: &Self) -> bool {
        self.installer == other.installer
            && (self.name == other.name || self.alias() == Some(&other.name) || other.alias() == Some(&self.name))
    }

    pub fn alias(&self) -> Option<&str> {
        if let Naming::Labelled { alias } = &self.naming { alias.as_deref() } else { None }
    }

    pub fn is_named_by_a_label(&self) -> bool {
        matches!(self.naming, Naming::Labelled { .. })
    }

    /// The namespace that it is installed in, given that of the object that it was read from. `None` if that is
    /// unknown.
    pub fn home<'a>(&'a self, namespace_of_object: &'a str) -> Option<&'a str> {
        match &self.naming {
            Naming::Recorded { namespace } if self.is_helms() => {
                Some(namespace.as_deref().unwrap_or(namespace_of_object))
            }
            Naming::Recorded { .. } | Naming::Labelled { .. } => None,
        }
    }

    pub fn has_the_chart_of(&self, other: &Self) -> bool {
        self.chart.is_some() && self.chart == other.chart
    }
}

/// The value under a key, unless it is empty or has yet to be filled in.
fn label<'a>(labels: &'a Map<'_>, key: &str) -> Option<&'a str> {
    labels.get(key).filter(|value| !value.is_empty() && !placeholders::is_in(value))
}

/// The application in `shop:apps/Deployment:prod/web`. Argo CD ignores an id that was copied from another object.
fn argo_application<'a>(object: &'a Object<'a>) -> Option<&'a str> {
    let (application, tracked) = object.annotations().get("argocd.argoproj.io/tracking-id")?.split_once(':')?;
    let (_, name) = tracked.rsplit_once('/')?;
    (name == object.name() && !application.is_empty()).then_some(application)
}

/// A version starts at the first dash that is followed by a number and then a dot or the end.
pub fn without_version(chart: &str) -> &str {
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
