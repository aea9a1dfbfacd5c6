//! `ringfence serve` with no cluster: its routes, its log, its reloads and its end.

use std::{fs, io::Write, net::TcpStream, os::unix::fs::symlink, process::Command};

use nix::sys::signal::Signal;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use crate::{
    prelude::*,
    support::{
        pki::{self, Authority},
        server,
        standalone::{Standalone, leaky_review, read_to_close},
        workspace::Workspace,
    },
};

/// Lines are written in batches, so only a server that has stopped has surely written them all.
fn stop(server: &mut Server) {
    server.signal(Signal::SIGINT);
    eventually(|| server.process.child.try_wait().unwrap().and_then(|status| status.code()), Some(0));
}

#[test]
fn it_speaks_both_protocols_and_logs_each_decision_that_did_something() {
    let mut it = Standalone::start(RINGFENCE, |_, _, _| {});
    for protocol in ["h2", "http/1.1"] {
        assert_eq!(it.connect(protocol).conn.alpn_protocol(), Some(protocol.as_bytes()));
    }
    assert_eq!((it.decision(), it.server.admin_page("/healthz").unwrap().0), ("deny".into(), 200));
    it.server.ask(&it.authority.client(), "/mutate", &leaky_review());
    assert_eq!(it.server.metric("decisions_total{decision=\"deny\",rule=\"unscoped-selector\"}"), 1.0);
    stop(&mut it.server);
    let [line] =
        Vec::from_iter(it.server.log().into_iter().filter(|line| line["message"] == "decided")).try_into().unwrap();
    assert_eq!(
        json!([line["uid"], line["name"], line["decision"], line["rule"]]),
        json!(["the-uid", "alpha", "deny", "unscoped-selector"])
    );
    assert!(!it.server.process.log().contains("private-text"));
}

#[test]
fn what_is_no_review_gets_a_4xx_and_an_unreadable_object_is_allowed() {
    let mut it = Standalone::start(RINGFENCE, |_, _, _| {});
    let client = it.authority.client();
    let (status, why) = it.server.post(&client, "/mutate", b"{}").unwrap();
    assert!(status == 400 && why.contains("kind AdmissionReview"), "{why}");
    assert_eq!(it.server.post(&client, "/other", b"{}").unwrap().0, 404);

    let response =
        it.server.ask(&client, "/validate", &leaky_review().with("/request/object/spec/selector", "private-text"));
    assert_eq!((&response["allowed"], &response["uid"]), (&json!(true), &json!("the-uid")));
    assert!(response["warnings"][0].as_str().unwrap().contains("the-uid"));
    stop(&mut it.server);
    assert!(it.server.log().iter().any(|line| line["level"] == "WARN" && line["uid"] == "the-uid"));
    assert!(!it.server.process.log().contains("private-text"));
}

#[test]
fn a_bad_configuration_or_certificate_stops_start_up() {
    let workspace = Workspace::new();
    let config = workspace.write("ringfence.yaml", "mode: warn\nttl:\n  jobSet: 1d\n");
    let (certificate, _) = Authority::new().issue().write(&workspace, "one");
    let (_, key) = Authority::new().issue().write(&workspace, "other");
    for (flags, cause) in [
        (format!("--config {}", config.display()), "ringfence.yaml:3: ttl.jobSet: unknown field"),
        (format!("--tls-cert {} --tls-key {}", certificate.display(), key.display()), "is not the certificate's"),
        ("--tls-secret ringfence-tls".into(), "needs a cluster"),
    ] {
        let output = ringfence(&format!("serve --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 {flags}"), "");
        assert!(output.code == Some(2) && output.stderr.contains(cause), "{output:?}");
    }
}

#[test]
fn a_changed_configuration_takes_effect_and_a_bad_one_is_refused() {
    let it = Standalone::start(RINGFENCE, |command, workspace, _| {
        _ = command.arg("--config").arg(workspace.write("config.yaml", "{}"))
    });
    assert_eq!(it.decision(), "deny");
    it.workspace.write("config.yaml", "mode: warn");
    eventually(|| it.decision(), "warn");
    it.workspace.write("config.yaml", "mode: loud");
    eventually(|| it.server.metric("reloads_total{what=\"config\",result=\"refused\"}"), 1.0);
    assert_eq!(it.decision(), "warn");
    wait_until("the log line", || it.server.process.log().contains("config.yaml:1: mode"));

    it.workspace.write("config.yaml", "");
    eventually(|| it.server.metric("reloads_total{what=\"config\",result=\"refused\"}"), 2.0);
    assert_eq!(it.decision(), "warn");
    it.workspace.write("config.yaml", "{}");
    eventually(|| it.decision(), "deny");
}

#[test]
fn when_nothing_reads_the_log_lines_are_dropped_and_it_still_answers_and_stops() {
    let (workspace, authority) = (Workspace::new(), Authority::new());
    let mut unread = Command::new("sh");
    let serve = server::serve(RINGFENCE, &workspace, &authority, "tls");
    // The reader passes the first lines on, and then holds the pipe open without reading.
    let script = r#"mkfifo "$0"; (sed '/listening/q'; exec sleep 600) < "$0" & exec "$@" > "$0" 2>&1"#;
    unread.args(["-c", script]).arg(workspace.path("pipe")).arg(serve.get_program()).args(serve.get_args());
    let mut server = Server::start(&workspace, &mut unread);
    let client = authority.client();
    for _ in 0..1500 {
        assert_eq!(server.ask(&client, "/validate", &leaky_review())["allowed"], false);
    }
    assert!(server.metric("log_lines_dropped_total") > 0.0);
    assert_eq!(server.admin_page("/healthz").unwrap().0, 200);
    stop(&mut server);
}

#[test]
fn a_certificate_is_reloaded_through_the_kubelets_symlink_swap_unless_it_is_broken() {
    let mount = |workspace: &Workspace, version: &str, pair: pki::Pair| {
        pair.write(workspace, &format!("mount/{version}/tls"));
        symlink(version, workspace.path("mount/..data_tmp")).unwrap();
        fs::rename(workspace.path("mount/..data_tmp"), workspace.path("mount/..data")).unwrap();
    };
    let it = Standalone::start(RINGFENCE, |command, workspace, authority| {
        mount(workspace, "first", authority.issue());
        for (flag, file) in [("--tls-cert", "tls.crt"), ("--tls-key", "tls.key")] {
            let link = workspace.path(&format!("mount/{file}"));
            symlink(format!("..data/{file}"), &link).unwrap();
            command.arg(flag).arg(link);
        }
    });
    let next = Authority::new();
    let cut_short = next.issue();
    let broken = [
        pki::Pair { key: next.issue().key, ..next.issue() },
        pki::Pair { certificate: cut_short.certificate[..200].into(), ..cut_short },
    ];
    for (count, pair) in (1..).zip(broken) {
        mount(&it.workspace, &format!("broken-{count}"), pair);
        eventually(|| it.server.metric("reloads_total{what=\"certificate\",result=\"refused\"}"), f64::from(count));
        assert_eq!(it.decision(), "deny");
    }
    mount(&it.workspace, "second", next.issue());
    wait_until("the new certificate", || it.server.post(&next.client(), "/mutate", b"").is_ok());
}

#[test]
fn with_a_client_ca_only_its_clients_are_answered() {
    let it = Standalone::start(RINGFENCE, |command, workspace, ca| {
        _ = command.arg("--client-ca").arg(workspace.write("ca.crt", ca.pem()))
    });
    let is_answered = |pair: Option<pki::Pair>| {
        let identity = pair.map(|pair| {
            let certificate = Certificate::from_pem(pair.certificate.as_bytes()).unwrap();
            ClientCert::new_with_certs(&[certificate], PrivateKey::from_pem(pair.key.as_bytes()).unwrap())
        });
        it.server.post(&pki::client(it.authority.trust().client_cert(identity)), "/mutate", b"").is_ok()
    };
    assert_eq!(
        [Some(it.authority.issue()), Some(Authority::new().issue()), None].map(is_answered),
        [true, false, false]
    );

    let next = Authority::new();
    it.workspace.write("ca.crt", next.pem());
    eventually(|| [Some(it.authority.issue()), Some(next.issue())].map(is_answered), [false, true]);
}

#[test]
fn the_script_makes_a_pair_for_the_services_name() {
    let it = Standalone::start(RINGFENCE, |command, workspace, _| {
        Output::of(Command::new(project_file("certs/make-certs.sh")).arg(workspace.path("made")).arg("platform"), "")
            .ok();
        command
            .arg("--tls-cert")
            .arg(workspace.path("made/tls.crt"))
            .arg("--tls-key")
            .arg(workspace.path("made/tls.key"));
    });
    let mut verify = Command::new("openssl");
    verify.args("verify -purpose sslserver -verify_hostname ringfence.platform.svc -CAfile ca.crt tls.crt".split(' '));
    Output::of(verify.current_dir(it.workspace.path("made")), "").ok();
    let ca = Certificate::from_pem(&fs::read(it.workspace.path("made/ca.crt")).unwrap()).unwrap();
    let client = pki::client(TlsConfig::builder().root_certs(RootCerts::new_with_certs(&[ca])));
    let error = it.server.post(&client, "/mutate", b"").unwrap_err().to_string();
    assert!(error.contains("only valid for") && error.contains("ringfence.platform.svc"), "{error}");
}

#[test]
fn on_sigterm_it_turns_unready_goes_on_answering_and_finishes_what_is_in_flight() {
    let mut it = Standalone::start(RINGFENCE, |_, _, _| {});
    let body = leaky_review().to_string();
    let mut in_flight = it.connect("http/1.1");
    it.server.signal(Signal::SIGTERM);
    eventually(|| it.server.admin_page("/readyz").unwrap().0, 503);
    assert_eq!(it.decision(), "deny");
    write!(in_flight, "POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n{}", body.len(), &body[..9])
        .unwrap();

    wait_until("the listener to close", || TcpStream::connect(it.server.address).is_err());
    in_flight.write_all(&body.as_bytes()[9..]).unwrap();
    assert!(read_to_close(in_flight).contains("\"allowed\":false"));
    assert_eq!(it.server.process.child.wait().unwrap().code(), Some(0));
}

#[test]
fn ctrl_c_stops_it_without_draining() {
    let mut it = Standalone::start(RINGFENCE, |_, _, _| {});
    stop(&mut it.server);
    assert!(!it.server.process.log().contains("draining"));
}

#[test]
fn it_does_not_start_on_a_configuration_that_has_lost_its_contents() {
    let (workspace, authority) = (Workspace::new(), Authority::new());
    let mut command = server::serve(RINGFENCE, &workspace, &authority, "tls");
    command.arg("--config").arg(workspace.write("config.yaml", "# mode: warn\n"));
    let mut process = Server::spawn(&workspace, &mut command);
    wait_until("it to stop or to listen", || {
        process.child.try_wait().unwrap().is_some() || process.log().contains("listening")
    });
    assert!(process.log().contains("the file is empty; write {} to ask for the defaults"), "{}", process.log());
}
