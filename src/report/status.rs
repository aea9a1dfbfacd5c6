//! What `status` shows.

use std::collections::BTreeMap;

use serde::Serialize;

use super::human::safe;
use crate::{
    engine::{Count, Engine, OptOut, Tally},
    text::{counted, listing},
};

/// More would not fit on one screen. JSON has them all.
const OPT_OUTS_SHOWN: usize = 12;

/// The state of Ringfence in a cluster. The fields are those of the JSON output.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    installed: bool,
    #[serde(flatten)]
    installation: Option<Installed>,
    /// Where the configuration came from.
    configuration: String,
    mode: &'static str,
    /// The namespaces that are in another mode, less the exempt ones.
    namespace_modes: BTreeMap<String, &'static str>,
    #[serde(flatten)]
    tally: Tally,
    opt_outs: Vec<OptOut>,
}

/// What is known of the installation itself.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Installed {
    pub namespace: String,
    pub version: Option<String>,
    pub registered: bool,
    pub registration_fault: Option<&'static str>,
    pub replicas: i32,
    pub ready_replicas: i32,
    /// `None` if its Secret can't be read.
    pub certificate_expiry: Option<String>,
}

impl Overview {
    pub fn new(installation: Option<Installed>, configuration: String, engine: Engine<'_>) -> Self {
        let covered = engine.index.namespaces().into_iter().filter(|name| !engine.config.is_exempt(name));
        let modes = covered.map(|name| (engine.mode(&name), name)).filter(|(mode, _)| *mode != engine.config.mode);
        Self {
            installed: installation.is_some(),
            installation,
            configuration,
            mode: engine.config.mode.name(),
            namespace_modes: modes.map(|(mode, name)| (name.into(), mode.name())).collect(),
            tally: engine.tally(),
            opt_outs: engine.opt_outs(),
        }
    }

    pub fn json(&self) -> serde_json::Result<String> {
        super::json(self)
    }

    pub fn text(&self) -> String {
        let mut lines = match &self.installation {
            Some(installed) => installed.lines(),
            None => vec!["Ringfence is not installed. This is what it would find.".into()],
        };
        lines.push(format!("Configuration  {}", self.configuration));
        let others = ["enforce", "warn", "audit", "off"].into_iter().filter_map(|mode| {
            let names =
                Vec::from_iter(self.namespace_modes.iter().filter(|(_, it)| **it == mode).map(|(name, _)| name));
            (!names.is_empty()).then(|| format!("; {mode} in {}", listing(names)))
        });
        lines.push(format!("Mode           {}{}", self.mode, String::from_iter(others)));

        let total = self.tally.findings.values().map(|count| count.deny + count.warn).sum();
        lines.extend([
            String::new(),
            format!("{}; enforce would deny {}", counted(total, "finding"), counted(self.tally.would_deny, "object")),
        ]);
        lines.extend(
            self.tally
                .findings
                .iter()
                .map(|(rule, Count { deny, warn })| format!("  {rule:20} {deny} deny, {warn} warn")),
        );

        lines.extend([String::new(), counted(self.opt_outs.len(), "opt-out")]);
        let mut opt_outs = Vec::from_iter(&self.opt_outs);
        opt_outs.sort_by_key(|opt_out| std::cmp::Reverse(opt_out.hides.len()));
        lines.extend(opt_outs.iter().take(OPT_OUTS_SHOWN).map(|opt_out| opt_out_line(opt_out)));
        if opt_outs.len() > OPT_OUTS_SHOWN {
            lines.push(format!("  and {} more, which -o json lists", opt_outs.len() - OPT_OUTS_SHOWN));
        }
        lines.iter().map(|line| safe(line) + "\n").collect()
    }
}

impl Installed {
    fn lines(&self) -> Vec<String> {
        let unreadable = "unknown, since its Secret can't be read".into();
        vec![
            format!("Ringfence {} in {}", self.version.as_deref().unwrap_or("of an unknown version"), self.namespace),
            format!("Registered     {}", self.registration_fault.map_or("yes".into(), |fault| format!("no: {fault}"))),
            format!("Replicas       {} of {} ready", self.ready_replicas, self.replicas),
            format!(
                "Certificate    {}",
                self.certificate_expiry.as_ref().map_or(unreadable, |at| format!("expires {at}"))
            ),
        ]
    }
}

fn opt_out_line(OptOut { on, setting, reason, hides }: &OptOut) -> String {
    let reason = reason.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
    let mut by_rule = BTreeMap::<_, usize>::new();
    for hidden in hides {
        *by_rule.entry(hidden.rule).or_default() += 1;
    }
    let hidden = listing(by_rule.iter().map(|(rule, count)| format!("{count} {rule}")));
    format!("  {on}: {setting}{reason}; hides {}", if hides.is_empty() { "nothing" } else { &hidden })
}
