//! Renders what Flux's HelmReleases and Argo CD's Applications deploy, each with its own values, name and namespace.

mod argo;
mod declaration;
mod flux;
mod plan;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use serde_json::Value;

use self::plan::RenderPlan;
use super::{Renderer, secrets};
use crate::{
    decode,
    files::reading::{Contents, NotJudged, RenderId},
    model::{Manifest, Origin, Via, Way},
};

/// Why a chart, a kustomization or a deployer in a folder is not judged by default.
pub const NOT_RENDERED: &str = "it is not rendered without --render";

/// How often an Application may deploy further ones.
const DEEPEST: usize = 5;

/// Objects that were read or rendered together.
pub struct Group<'a> {
    /// What is deployed to one place from the groups of one name is judged together.
    pub name: String,
    pub objects: &'a [Manifest],
}

/// What one HelmRelease or Application deploys.
pub struct Deployed {
    /// What to say if it can't be judged. It has no reason yet.
    pub deployer: NotJudged,
    pub group: String,
    /// The cluster and the namespace, unless it goes where its group does.
    pub destination: Option<String>,
    /// The reason, if there was nothing to try.
    pub outcome: Result<Contents, String>,
    /// The real paths of the charts, kustomizations and files that it is made of.
    pub sources: Vec<PathBuf>,
    /// Some of its values are only on the cluster, so a failure to render it is no fault of the files.
    pub lacks_values: bool,
    /// Another overlay has the very same deployer.
    pub is_a_repeat: bool,
}

/// A HelmRelease or an Application, and what it may refer to.
struct Deployer<'a> {
    manifest: &'a Manifest,
    object: Value,
    group: &'a Group<'a>,
    everything: &'a [Group<'a>],
}

/// How Ringfence finds what a deployer deploys.
#[derive(Clone, Copy)]
enum Planner {
    By(fn(&Deployer<'_>, &Renderer<'_>) -> Result<RenderPlan, String>),
    /// It can't, for this reason.
    None(&'static str),
}

fn planner_of(object: &Manifest) -> Option<Planner> {
    match (&*object.id.group, &*object.id.kind.to_ascii_lowercase()) {
        _ if object.origin == Origin::SecondRelease => None,
        ("helm.toolkit.fluxcd.io" | "helm.fluxcd.io", "helmrelease") => Some(Planner::By(flux::plan)),
        ("kustomize.toolkit.fluxcd.io", "kustomization") => {
            Some(Planner::None("Ringfence judges its folder as it is, and not as Flux builds it"))
        }
        ("argoproj.io", "application") => Some(Planner::By(argo::plan)),
        ("argoproj.io", "applicationset") => Some(Planner::None("only Argo CD can run its generators")),
        ("fluxcd.controlplane.io", "resourceset") => Some(Planner::None("only Flux can fill in its templates")),
        ("helm.cattle.io", "helmchart" | "helmchartconfig") => {
            Some(Planner::None("only its own controller renders it"))
        }
        _ => None,
    }
}

/// Whether this object has a controller deploy others.
pub fn is_a_deployer(object: &Manifest) -> bool {
    planner_of(object).is_some()
}

pub fn deploy_all(groups: &[Group<'_>], renderer: &Renderer<'_>) -> Vec<Deployed> {
    let (mut all, mut seen) = (Vec::<Deployed>::new(), HashSet::new());
    let mut newest = deploy_those_in(groups, &mut seen, renderer, false);
    for depth in 1..=DEEPEST {
        let rendered = newest
            .iter()
            .filter_map(|it| Some(Group { name: it.group.clone(), objects: &it.outcome.as_ref().ok()?.objects }));
        let next = deploy_those_in(&Vec::from_iter(rendered), &mut seen, renderer, depth == DEEPEST);
        all.append(&mut newest);
        newest = next;
    }
    all.append(&mut newest);
    all
}

fn deploy_those_in(
    groups: &[Group<'_>],
    seen: &mut HashSet<String>,
    renderer: &Renderer<'_>,
    is_too_deep: bool,
) -> Vec<Deployed> {
    let mut deployers = Vec::new();
    for (group, manifest) in groups.iter().flat_map(|group| group.objects.iter().map(move |it| (group, it))) {
        let Some((planner, object)) =
            planner_of(manifest).and_then(|planner| Some((planner, decode::to_value(&manifest.json).ok()?)))
        else {
            continue;
        };
        let deployer = Deployer { manifest, object, group, everything: groups };
        let what = format!("{} {} {}", manifest.id, deployer.object["spec"], flux::dedup_key(&deployer));
        // An Application may deploy itself. A HelmRelease that overlays share is rendered into each, and counted once.
        let is_new = seen.insert(what.clone());
        let is_new_here = manifest.id.group.contains("flux") && seen.insert(format!("{} {what}", deployer.origin()));
        if is_new || is_new_here {
            deployers.push((planner, deployer, is_new));
        }
    }
    let deploy = |(planner, deployer, is_new): (Planner, Deployer<'_>, bool)| {
        let plan = match planner {
            Planner::None(reason) => Err(reason.into()),
            Planner::By(_) if !renderer.options.render => Err(NOT_RENDERED.into()),
            Planner::By(_) if is_too_deep => Err(format!("it is deployed through more than {DEEPEST} others")),
            Planner::By(plan) => plan(&deployer, renderer).map_err(|reason| secrets::without_credentials(&reason)),
        };
        Deployed { is_a_repeat: !is_new, ..deployer.deploy(plan, renderer) }
    };
    deployers.into_par_iter().map(deploy).collect()
}

impl Deployer<'_> {
    fn deploy(&self, plan: Result<RenderPlan, String>, renderer: &Renderer<'_>) -> Deployed {
        let Manifest { id, file, namespace, .. } = self.manifest;
        let title = format!("{} {namespace}/{}", id.kind, id.name);
        let mut deployer = NotJudged {
            name: Some(format!("{namespace}/{}", id.name)),
            render: RenderId { file: self.origin().into(), deployer: Some(title.clone()) },
            deployer: Some(declaration::of(self).into()),
            ..NotJudged::at(&id.kind, file.clone())
        };
        let plan = match plan {
            Ok(plan) => plan,
            Err(reason) => {
                return Deployed {
                    deployer,
                    group: String::new(),
                    destination: None,
                    outcome: Err(reason),
                    sources: Vec::new(),
                    lacks_values: false,
                    is_a_repeat: false,
                };
            }
        };
        let (mut contents, sources) = plan.render(self.manifest, renderer);
        for problem in contents.problems.iter_mut().filter(|problem| problem.source == *file) {
            problem.cause = format!("{title}: {}", problem.cause);
        }
        deployer.inputs.clone_from(&sources);
        let (group, destination) =
            (self.group.name.clone(), plan.destination.map(|it| format!("{it} {}", plan.namespace)));
        let via = Via { file: self.origin().into(), way: Way::Deployer(title) };
        Deployed {
            deployer,
            group,
            destination,
            outcome: Ok(contents.made_by(via)),
            sources,
            lacks_values: plan.lacks_values,
            is_a_repeat: false,
        }
    }

    /// The file that it is written in, or the kustomization, chart or Application that made it.
    fn origin(&self) -> &str {
        self.manifest.via.as_ref().map_or(&self.manifest.file, |via| &via.file)
    }

    fn file(&self) -> &Path {
        Path::new(self.origin())
    }
}

/// People leave the quotes off a version such as 1.4.
fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or(value.as_number().map(ToString::to_string)).filter(|text| !text.is_empty())
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
