//! One run of kustomize, and the way back from what it builds to the files that people edit.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use serde_json::{Map, Value};

use super::{
    Renderer,
    checkout::from_here,
    program::{self, Failure},
};
use crate::{
    decode::Object,
    files::{
        paths::real,
        reading::{
            Contents,
            contents::{self, Parsed},
        },
        scratch::Scratch,
    },
    kinds::Kinds,
    model::{Manifest, Origin},
};

/// What is built.
pub enum Input<'a> {
    Folder(&'a Path),
    Objects(&'a [Manifest]),
}

/// `more` has the fields of a kustomization to lay over the input. The objects point at the first line of `shown`.
pub fn build(
    input: Input<'_>,
    more: Map<String, Value>,
    shown: &Arc<str>,
    namespace: &str,
    renderer: &Renderer<'_>,
) -> Contents {
    renderer.show_progress(shown);
    let output = match input {
        Input::Folder(folder) if more.is_empty() => run(folder, renderer),
        input => run_with_more(input, more, renderer),
    };
    let mut built = match output {
        Ok(output) => contents::from_bytes(shown, &output, Parsed::ByName, namespace, renderer.options.kinds),
        Err(Failure::Missing(_)) => {
            let cause = "cannot build it: neither `kustomize` nor `kubectl` is on the PATH".into();
            return Contents { lacks_a_program: true, ..Contents::failed(shown.clone(), cause) };
        }
        Err(failure) => return failure.of(shown.clone(), "cannot build it"),
    };
    let in_kustomization =
        |object| Manifest { line: 1, selectors: Vec::new(), origin: Origin::Kustomization, ..object };
    built.objects = built.objects.into_iter().map(in_kustomization).collect();
    built.problems.iter_mut().for_each(|problem| problem.line = None);
    built
}

fn run(folder: &Path, renderer: &Renderer<'_>) -> Result<Vec<u8>, Failure> {
    let run = |program: &str, verb: &str| {
        let mut command = Command::new(program);
        command.arg(verb).arg(program::as_argument(folder)).args(&renderer.options.kustomize_arguments);
        program::output_of(&mut command, renderer.options.render_timeout)
    };
    match run("kustomize", "build") {
        Err(Failure::Missing(_)) => run("kubectl", "kustomize"),
        output => output,
    }
}

fn run_with_more(input: Input<'_>, mut more: Map<String, Value>, renderer: &Renderer<'_>) -> Result<Vec<u8>, Failure> {
    let scratch = Scratch::new()?;
    // kustomize takes no absolute path.
    let up = "../".repeat(real(scratch.path()).iter().count() - 1);
    let relative = |path: &Path| Value::from(format!("{up}{}", real(path).to_string_lossy().trim_start_matches('/')));
    let resource = match input {
        Input::Folder(folder) => {
            for component in more.get_mut("components").and_then(Value::as_array_mut).into_iter().flatten() {
                *component = relative(&folder.join(component.as_str().unwrap_or_default()));
            }
            relative(folder)
        }
        Input::Objects(objects) => {
            fs::write(
                scratch.path().join("all.yaml"),
                Vec::from_iter(objects.iter().map(|it| &*it.json)).join("\n---\n"),
            )?;
            "all.yaml".into()
        }
    };
    more.insert("resources".into(), [resource].into());
    fs::write(scratch.path().join("kustomization.yaml"), Value::from(more).to_string())?;
    run(scratch.path(), renderer)
}

/// Moves each object to the one definition among these files that has its kind and its name, less any prefix and suffix.
pub fn point_at_sources(objects: &mut [Manifest], files: &[PathBuf], kinds: &Kinds) {
    let written =
        files.iter().flat_map(|file| contents::from_file(&from_here(file), Parsed::InFolder, "", kinds).objects);
    let mut by_kind = HashMap::<_, Vec<Manifest>>::new();
    for object in written.filter(|it| !it.id.name.is_empty()) {
        by_kind.entry(object.kind).or_default().push(object);
    }
    for object in objects.iter_mut().filter(|object| object.kind.is_some()) {
        let within = by_kind.get(&object.kind).into_iter().flatten().filter(|it| object.id.name.contains(&*it.id.name));
        let fit = |it: &Manifest| (it.id.name.len(), it.namespace == object.namespace);
        let best = within.clone().map(fit).max();
        if let [source] = Vec::from_iter(within.filter(|it| Some(fit(it)) == best))[..]
            && keeps_its_selector(object, source)
        {
            (object.file, object.line) = (source.file.clone(), source.line);
            object.selectors.clone_from(&source.selectors);
        }
    }
}

/// A selector that a patch has changed is not in the source. One that has only gained labels is.
fn keeps_its_selector(built: &Manifest, source: &Manifest) -> bool {
    let selector = |it: &Manifest| Some(Object::decode(it.kind?, &it.json).ok()?.selector()?.reduce());
    selector(built).zip(selector(source)).is_none_or(|(built, written)| built.is_within(&written))
}
