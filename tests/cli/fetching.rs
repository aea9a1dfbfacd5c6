//! The harness's last way to get its programs, against a file server on loopback.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::Command,
    thread,
};

use sha2::{Digest, Sha256};

use crate::{
    prelude::*,
    support::{
        tools::{Release, download},
        workspace::Workspace,
    },
};

const SCRIPT: &[u8] = b"#!/bin/sh\necho fetched\n";

fn serve(name: &str, file: Vec<u8>, checksums: String) -> Release {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().take(2).flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let body = if head[0].contains("/sums") { checksums.as_bytes() } else { &file };
            write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(body).unwrap();
        }
    });
    Release { url: format!("{base}/{name}"), checksums: format!("{base}/sums") }
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_download_is_installed_only_if_it_matches_its_checksum() {
    let workspace = Workspace::new();
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    archive.append_path_with_name(workspace.write("source", SCRIPT), "etcd-v1/etcd").unwrap();
    let archive = archive.into_inner().unwrap().finish().unwrap();
    let sums = format!("{}  other.tar.gz\n{}  etcd.tar.gz\n", digest(b"other"), digest(&archive));

    for (program, release) in
        [("kubectl", serve("kubectl", SCRIPT.into(), digest(SCRIPT))), ("etcd", serve("etcd.tar.gz", archive, sums))]
    {
        download(&release, program, &workspace.path(program)).unwrap();
        assert_eq!(Output::of(Command::new("env").arg(workspace.path(program)), "").ok().stdout, "fetched\n");
    }
    let error = download(&serve("helm", SCRIPT.into(), digest(b"other")), "helm", &workspace.path("helm")).unwrap_err();
    assert!(error.to_string().contains("does not match its checksum") && !fs::exists(workspace.path("helm")).unwrap());
}
