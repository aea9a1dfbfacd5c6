//! How to change what the API server takes only on a CREATE, without losing a pod or a volume.
//!
//! A model can't try a deletion, so these are sentences and no steps. A new name is no way out: a StatefulSet would get
//! new, empty volumes, and Helm deletes the old workload before the new one's pods are Ready.

use crate::{kinds::Kind, selection::Context};

/// The command that deletes a workload, and leaves its pods and claims for the next one of that name to adopt.
pub fn orphaning_command(kind: Kind, name: &str, context: Context<'_>) -> String {
    let namespace = if context.view.is_assumed() { "<namespace>" } else { context.namespace };
    format!("`kubectl -n {namespace} delete {}/{name} --cascade=orphan`", kind.resource())
}

/// What that command keeps, and what the new workload needs so as to keep it too.
pub fn what_it_keeps(kind: Kind) -> &'static str {
    match kind {
        Kind::DaemonSet => "Its pods stay.",
        Kind::StatefulSet => "Its pods and claims stay. Keep its name, and write today's number in `replicas`.",
        _ => "Its pods stay. Keep its name, and write today's number in `replicas`.",
    }
}
