//! `ringfence status`: gathers the state of the installation, and what the engine finds in the cluster.

use anyhow::{Context, Result};

use super::{
    Exit,
    access::{Access, Session},
    installed, output,
};
use crate::{
    cluster::{Scope, certificates, installation::Installation, registration::Registered},
    engine::Engine,
    report::{Installed, Overview, Report},
};

/// The flags of `ringfence status`.
#[derive(clap::Args)]
#[command(mut_arg("namespace", |arg| arg.help("Count findings and opt-outs in this namespace only [default: in all]")))]
pub struct Options {
    #[command(flatten)]
    access: Access,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Human,
    Json,
}

pub fn run(options: &Options) -> Result<Exit> {
    let session = options.access.connect()?;
    let installation = session.installation().context("cannot reach the cluster")?;
    let installed = state_of(&installation, &session)?;
    let chosen = installed::read(&installation, &session);
    // Without the installed configuration, the mode and the opt-outs would be guesses.
    let trouble = if installed.is_some() { chosen.trouble } else { None };
    if let Some(trouble) = &trouble {
        output::complain(&format!("showing the default configuration, because {trouble}"));
    }
    let listing = session.list(
        &chosen.config.kinds,
        Scope { namespaces: options.access.namespace.as_slice(), ..Scope::default() },
        |_, _, _, _| {},
    )?;
    let overview = Overview::new(installed, chosen.source, Engine::new(&chosen.config, &listing.index));

    let report = Report::default().with_listing(listing.objects, listing.problems, &listing.skipped);
    output::print_problems(&report);
    output::print(&match options.output {
        Output::Human => overview.text(),
        Output::Json => overview.json()?,
    })?;
    Ok(if report.problems.is_empty() && trouble.is_none() { Exit::Clean } else { Exit::CouldNotJudge })
}

/// `None` if there is neither a Deployment nor a registration.
fn state_of(installation: &Installation, session: &Session) -> Result<Option<Installed>> {
    let deployment = match &installation.deployment {
        Ok(deployment) => deployment.as_ref(),
        Err(error) => anyhow::bail!("cannot look for Ringfence's Deployment: {error}"),
    };
    // Few may read Secrets, and the rest is worth showing without the certificate.
    let certificate = session.wait_for(installation.certificate()).ok().flatten();
    let registered = session.wait_for(installation.registration(certificate.as_deref()));
    let registered = registered.context("cannot read the webhook configurations")?;
    if deployment.is_none() && registered == Registered::Neither {
        return Ok(None);
    }
    let version = deployment.and_then(|it| it.metadata.labels.as_ref()?.get("app.kubernetes.io/version").cloned());
    let expiry = certificate.as_deref().and_then(certificates::validity).map(|validity| validity.end);
    Ok(Some(Installed {
        namespace: installation.namespace.clone(),
        version,
        registered: registered == Registered::Yes,
        registration_fault: match registered {
            Registered::Yes => None,
            Registered::Neither => Some("both webhook configurations are missing"),
            Registered::NoMutating => Some("the mutating webhook configuration is missing"),
            Registered::NoValidating => Some("the validating webhook configuration is missing"),
            Registered::Untrusted => Some("a caBundle does not vouch for the certificate"),
        },
        replicas: deployment.and_then(|it| it.spec.as_ref()?.replicas).unwrap_or(0),
        ready_replicas: deployment.and_then(|it| it.status.as_ref()?.ready_replicas).unwrap_or(0),
        certificate_expiry: expiry.map(|at| humantime::format_rfc3339_seconds(at.into()).to_string()),
    }))
}
