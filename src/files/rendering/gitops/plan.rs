//! What a HelmRelease or an Application asks for, in terms that are the same for both, and the rendering of that.

use std::{collections::BTreeSet, ffi::OsString, fs, io, path::PathBuf};

use serde_json::{Map, Value};

use crate::{
    files::{
        paths::real,
        reading::{
            Contents,
            contents::{self, Parsed},
        },
        rendering::{
            Renderer, checkout,
            dependencies::{self, Prepared},
            helm::{self, Install},
            helm_source,
            kustomization::Kustomization,
            kustomize::{self, Input},
            program::{self, Failure},
            pull::Remote,
        },
        scratch::Scratch,
    },
    model::{Manifest, Origin, Releases},
    text,
};

/// All that is deployed, and where to.
pub struct RenderPlan {
    pub namespace: String,
    /// The cluster, unless it is the one that the deployer itself is in.
    pub destination: Option<String>,
    pub sources: Vec<Source>,
    pub lacks_values: bool,
}

pub enum Source {
    Chart(Release),
    /// With the fields of another kustomization to lay over it.
    Kustomization(Kustomization, Map<String, Value>),
    Files(Vec<PathBuf>),
}

pub struct Release {
    pub chart: Chart,
    pub name: String,
    /// Later ones win.
    pub values: Vec<Values>,
    /// kustomize patches for what Helm renders.
    pub patches: Vec<Value>,
}

pub enum Chart {
    Local(PathBuf),
    Remote(Remote),
}

pub enum Values {
    File(PathBuf),
    /// A file of a remote chart's own. One that is not there is passed over.
    InTheChart(String),
    Text(String),
    /// An argument such as `--set=replicas=2`.
    Set(String),
    /// A file of values from a Secret, or with a path just that one value.
    Secret {
        name: String,
        path: Option<String>,
        text: String,
    },
}

impl RenderPlan {
    /// Also returns the real paths of what it is made of.
    pub fn render(&self, deployer: &Manifest, renderer: &Renderer<'_>) -> (Contents, Vec<PathBuf>) {
        let (mut all, mut paths) = (Contents::default(), Vec::new());
        for source in &self.sources {
            match source {
                Source::Chart(release) => {
                    if let Chart::Local(folder) = &release.chart {
                        paths.push(real(folder));
                    }
                    let rendered = release.render(&self.namespace, deployer, renderer);
                    all.add(rendered.unwrap_or_else(|failure| failure.of(deployer.file.clone(), "cannot render it")));
                }
                Source::Kustomization(kustomization, more) => {
                    paths.push(real(&kustomization.file));
                    all.add(kustomization.build(&self.namespace, more.clone(), renderer));
                }
                Source::Files(files) => {
                    paths.extend(files.iter().map(|file| real(file)));
                    files.iter().for_each(|file| {
                        all.add(contents::from_file(file, Parsed::InFolder, &self.namespace, renderer.options.kinds))
                    });
                }
            }
        }
        all.objects = contents::later_of_each(all.objects);
        (all, paths)
    }
}

impl Release {
    fn render(&self, namespace: &str, deployer: &Manifest, renderer: &Renderer<'_>) -> Result<Contents, Failure> {
        let folder = match &self.chart {
            Chart::Local(folder) => folder.clone(),
            Chart::Remote(remote) => renderer.puller.folder_of(remote, renderer.options)?,
        };
        let chart = dependencies::prepare(&folder, renderer)?;
        let render = |values: Vec<&Values>| -> Result<Contents, Failure> {
            let scratch = Scratch::new()?;
            let arguments = &arguments(&values, &chart, &scratch)?;
            let install = Install { chart: &chart, shown: &deployer.file, release: &self.name, namespace, arguments };
            let mut contents = helm::template(install, renderer);
            self.apply_the_patches(&mut contents, namespace, deployer, renderer);
            Ok(contents)
        };
        let mut contents = render(self.values.iter().collect())?;
        let secrets = BTreeSet::from_iter(self.values.iter().filter_map(Values::secret));
        // A template can put a value into an error in any form, so only an error that never saw it is safe to show.
        if !contents.problems.is_empty() && !contents.lacks_a_program && !secrets.is_empty() {
            let without_them = render(self.values.iter().filter(|it| it.secret().is_none()).collect())?;
            let secrets = text::listing(secrets.iter().map(|name| format!("Secret {name}")));
            return Err(Failure::Other(match without_them.problems.first() {
                Some(problem) => format!("the error could quote {secrets}. Without those values: {}", problem.cause),
                None => format!("it renders only without the values of {secrets}, which the error could quote"),
            }));
        }

        let has_a_fixed_name = |it: &Manifest| !it.id.name.contains(&self.name) && !helm::may_repeat(it);
        let releases =
            Releases { first: None, second: None, is_the_only_one: contents.objects.iter().any(has_a_fixed_name) };
        contents.objects.iter_mut().for_each(|object| object.origin = Origin::Chart(releases));
        match self.chart {
            Chart::Local(_) => helm_source::point_at_templates(contents.objects.iter_mut(), Some(&chart.layout)),
            // Its values are all that the repository has of it.
            Chart::Remote(_) => {
                contents.objects.iter_mut().for_each(|it| (it.line, it.selectors) = (deployer.line, Vec::new()))
            }
        }
        Ok(contents)
    }

    fn apply_the_patches(
        &self,
        contents: &mut Contents,
        namespace: &str,
        deployer: &Manifest,
        renderer: &Renderer<'_>,
    ) {
        if self.patches.is_empty() || !contents.problems.is_empty() || contents.objects.is_empty() {
            return;
        }
        let more = Map::from_iter([("patches".to_owned(), self.patches.clone().into())]);
        let mut patched =
            kustomize::build(Input::Objects(&contents.objects), more, &deployer.file, namespace, renderer);
        for object in &mut patched.objects {
            if let Some(before) = contents.objects.iter().find(|it| it.id == object.id) {
                (object.template, object.selectors) = (before.template.clone(), before.selectors.clone());
            }
        }
        *contents = Contents { inputs: std::mem::take(&mut contents.inputs), ..patched };
    }
}

impl Values {
    /// The name of the Secret that they are from.
    fn secret(&self) -> Option<&str> {
        if let Self::Secret { name, .. } = self { Some(name) } else { None }
    }
}

/// The arguments that give Helm these values. Those that are in no file yet are written to `scratch`.
fn arguments(values: &[&Values], chart: &Prepared, scratch: &Scratch) -> io::Result<Vec<OsString>> {
    let mut arguments = Vec::<OsString>::new();
    for (number, values) in values.iter().enumerate() {
        let written = |text: &str| {
            let file = scratch.path().join(format!("values-{number}.yaml"));
            fs::write(&file, text).map(|()| file)
        };
        let file = match values {
            Values::File(file) => Some(program::as_argument(file)),
            Values::InTheChart(path) => checkout::inside(&chart.layout.folder, &chart.layout.folder, path),
            Values::Text(text) | Values::Secret { path: None, text, .. } => Some(written(text)?),
            Values::Set(argument) => {
                arguments.push(argument.into());
                None
            }
            Values::Secret { path: Some(path), text, .. } => {
                // Every user of the machine can read a program's arguments, so only what is no text goes there.
                let value = text.trim_end();
                let is_text = !value.starts_with('{') && !["true", "false", "null"].contains(&value);
                arguments.push(if is_text && value.parse::<i64>().is_err() {
                    format!("--set-file={path}={}", written(value)?.display()).into()
                } else {
                    format!("--set={path}={value}").into()
                });
                None
            }
        };
        arguments.extend(file.into_iter().flat_map(|file| ["--values".into(), file.into()]));
    }
    Ok(arguments)
}

impl Chart {
    /// A remote chart is not worth trying without `--fetch`.
    pub fn remote(
        repository: String,
        name: String,
        version: Option<String>,
        renderer: &Renderer<'_>,
    ) -> Result<Self, String> {
        if !renderer.options.fetch {
            return Err("its chart is not in this repository; --fetch pulls it".into());
        }
        Ok(Self::Remote(Remote { repository, name, version: version.unwrap_or_default() }))
    }
}
