//! Every exception that someone has made, and the findings that it hides or softens.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    Engine,
    levels::{Circumstances, Leniency, Verdict, verdict},
    workload,
};
use crate::{
    config::{Config, Level, SelectorPolicy},
    labels::keys,
    model::{Ignore, Mode, ObjectId, SelectorObject},
    rules::{Finding, Rule, checks, settings},
    selection::{Context, Exemption, MatchSet},
};

/// One exception, under the names that it has in the JSON of `status`.
#[derive(Serialize)]
pub struct OptOut {
    /// The object, the namespace, the owners or the rule that it is on.
    pub on: String,
    /// The annotation, label or key that makes it.
    pub setting: String,
    pub reason: Option<String>,
    /// The findings that would be reported without it, or be denials.
    pub hides: Vec<Hidden>,
}

/// A finding that an exception hides.
#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hidden {
    pub rule: &'static str,
    pub namespace: String,
    pub kind: String,
    pub name: String,
}

/// What tells one exception from another: the fields of an [`OptOut`] but for what it hides.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Cause {
    on: String,
    setting: String,
    reason: Option<String>,
}

#[derive(Default)]
struct Exceptions(BTreeMap<Cause, Vec<Hidden>>);

impl Engine<'_> {
    /// Those that users have written, and the built-in ones that hide something.
    pub fn opt_outs(self) -> Vec<OptOut> {
        let mut found = Exceptions::default();
        for entry in &self.config.owners {
            found.list(entry.selector().and_then(|policy| Cause::of_entry(entry.title(), policy, entry.reason())));
        }
        for (name, level) in &self.config.rules {
            found.list(Cause::of_level(name, *level));
        }
        for namespace in self.index.namespaces() {
            let off = (self.mode(&namespace) == Mode::Off).then(|| Cause::of_namespace(&namespace, self.config));
            if !self.config.is_exempt(&namespace) {
                found.list(off.clone());
            }
            let view = self.index.view(&namespace);
            self.with_context(&namespace, |context| {
                for subject in view.all_selecting() {
                    found.note_selecting(subject, off.as_ref(), context);
                }
                for it in view.all_workloads().filter(|workload| !workload.kind.is_replicator()) {
                    let id = ObjectId::of(it.kind, &it.name);
                    if it.inject == Some(false) {
                        found.list(Some(Cause::on(id, context, format!("{}: false", keys::INJECT), None)));
                    }
                    let findings = workload::findings(it, context);
                    found.note(id, it.ownership.owner(), it.ignore.as_deref(), off.as_ref(), findings, context);
                }
            });
        }
        let all = found.0.into_iter().map(|(Cause { on, setting, reason }, mut hides)| {
            hides.sort();
            OptOut { on, setting, reason, hides }
        });
        all.collect()
    }
}

impl Exceptions {
    fn list(&mut self, cause: Option<Cause>) {
        if let Some(cause) = cause {
            self.0.entry(cause).or_default();
        }
    }

    fn note_selecting(&mut self, subject: &SelectorObject, off: Option<&Cause>, context: Context<'_>) {
        let shared =
            subject.shared.as_deref().map(|reason| Cause::on(subject.id(), context, keys::SHARED.into(), Some(reason)));
        self.list(shared.clone());
        let findings = match Exemption::of(subject, context) {
            Some(Exemption::Shared(_) | Exemption::Allowed) | None => {
                let all = checks::run_all(&MatchSet::whole(subject, context));
                let is_said =
                    |rule: &Rule| all.iter().any(|it| checks::superseding(rule).any(|check| check.rule == *it.rule));
                all.iter().filter(|finding| !is_said(finding.rule)).cloned().collect()
            }
            Some(_) => Vec::new(),
        };
        self.note(
            subject.id(),
            subject.owner_id(),
            subject.ignore.as_deref(),
            off.or(shared.as_ref()),
            findings,
            context,
        );
    }

    /// Files each finding under the first exception that applies. `outright` is one that hides them all.
    fn note(
        &mut self,
        id: ObjectId<&str>,
        owner: Option<&ObjectId>,
        ignore: Option<&Ignore>,
        outright: Option<&Cause>,
        findings: Vec<Finding>,
        context: Context<'_>,
    ) {
        let valid = ignore.filter(|ignore| settings::judge_ignore(id, Some(ignore)).is_none());
        let ignoring = valid
            .map(|it| Cause::on(id, context, format!("{}: {}", keys::IGNORE, it.rules.join(", ")), Some(&it.reason)));
        self.list(ignoring.clone());
        let entry = context.config.selector_entry(context.namespace, owner);
        let policy = entry.and_then(|entry| entry.selector()).unwrap_or_default();
        let by_entry = entry.and_then(|entry| Cause::of_entry(entry.title(), policy, entry.reason()));

        for finding in findings {
            let settings = Circumstances::of(&finding, ignore, policy, context.config);
            let by_level = || Cause::of_level(finding.rule.name, settings.level?);
            let is_denied_by_default = verdict(&finding, Circumstances::default()) == Verdict::Deny;
            let cause = match verdict(&finding, settings) {
                _ if outright.is_some() => outright.cloned(),
                Verdict::Ignored => ignoring.clone(),
                _ if policy == SelectorPolicy::Allow => by_entry.clone(),
                Verdict::Off => by_level(),
                Verdict::Warn(Leniency::OwnersEntry) => by_entry.clone(),
                Verdict::Warn(Leniency::Level) if is_denied_by_default => by_entry.clone().or_else(by_level),
                Verdict::Deny | Verdict::Warn(_) => None,
            };
            if let Some(cause) = cause {
                let (kind, name) = (id.kind.into(), id.name.into());
                self.0.entry(cause).or_default().push(Hidden {
                    rule: finding.rule.name,
                    namespace: context.namespace.into(),
                    kind,
                    name,
                });
            }
        }
    }
}

impl Cause {
    fn on(id: ObjectId<&str>, context: Context<'_>, setting: String, reason: Option<&str>) -> Self {
        Self { on: format!("{} {}/{}", id.kind, context.namespace, id.name), setting, reason: reason.map(String::from) }
    }

    fn of_namespace(namespace: &str, config: &Config) -> Self {
        let setting = if config.is_exempt(namespace) { "exempt" } else { "mode: off" };
        Self { on: format!("Namespace {namespace}"), setting: setting.into(), reason: None }
    }

    fn of_entry(title: String, policy: SelectorPolicy, reason: Option<&str>) -> Option<Self> {
        let setting = match policy {
            SelectorPolicy::Warn => "selector: warn",
            SelectorPolicy::Allow => "selector: allow",
            SelectorPolicy::Deny | SelectorPolicy::Repair => return None,
        };
        Some(Self { on: format!("Owners {title}"), setting: setting.into(), reason: reason.map(String::from) })
    }

    fn of_level(rule: &str, level: Level) -> Option<Self> {
        let setting = match level {
            Level::Warn => "rules: warn",
            Level::Off => "rules: off",
            Level::Deny => return None,
        };
        Some(Self { on: format!("Rule {rule}"), setting: setting.into(), reason: None })
    }
}
