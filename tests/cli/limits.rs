//! Huge bodies and stalled connections. What they cost in memory is in the benchmarks.

use std::{io::Write, net::TcpStream, process::Command, thread};

use crate::{
    prelude::*,
    support::standalone::{Standalone, leaky_review, read_to_close},
};

const MIB: usize = 1 << 20;

fn head(length: &str) -> String {
    format!("POST /validate HTTP/1.1\r\nHost: x\r\nConnection: close\r\n{length}\r\n\r\n")
}

#[test]
fn forty_mebibytes_are_judged_and_one_more_byte_is_refused_unread() {
    let it = Standalone::start(RINGFENCE, |_, _, _| {});
    let review = leaky_review().to_string();
    let body = " ".repeat(40 * MIB - review.len()) + &review;
    let (status, answer) = it.server.post(&it.authority.client(), "/validate", body.as_bytes()).unwrap();
    assert!(status == 200 && answer.contains("\"allowed\":false"));

    let mut declared = it.connect("http/1.1");
    declared.write_all(head(&format!("Content-Length: {}", 40 * MIB + 1)).as_bytes()).unwrap();
    assert!(read_to_close(declared).starts_with("HTTP/1.1 413"));
    let mut chunked = it.connect("http/1.1");
    write!(chunked, "{}{:x}\r\n{body} ", head("Transfer-Encoding: chunked"), body.len() + 1).unwrap();
    assert!(read_to_close(chunked).starts_with("HTTP/1.1 413"));
}

#[test]
fn ordinary_reviews_are_answered_while_huge_ones_hold_the_budget_and_stalls_are_shed() {
    let it = Standalone::start(RINGFENCE, |_, _, _| {});
    let begin = |text: String| {
        let mut stream = it.connect("http/1.1");
        stream.write_all(text.as_bytes()).unwrap();
        stream
    };
    let huge = [(); 2].map(|()| begin(head(&format!("Content-Length: {}", 32 * MIB)) + "{"));
    let (in_headers, in_body) =
        (begin("POST /validate HTTP/1.1\r\nHo".into()), begin(head("Content-Length: 100") + "{"));
    let before_handshake = TcpStream::connect(it.server.address).unwrap();

    assert_eq!(it.decision(), "deny");
    assert_eq!(it.server.metric("errors_total"), 0.0, "it was answered only after the others had timed out");
    for stream in huge.into_iter().chain([in_body]) {
        assert!(read_to_close(stream).starts_with("HTTP/1.1 408"));
    }
    assert_eq!([read_to_close(in_headers), read_to_close(before_handshake)], ["", ""]);
}

#[test]
fn under_a_low_limit_on_files_silent_connections_make_room_for_a_review_and_a_probe() {
    let it = Standalone::start(RINGFENCE, |command, _, _| {
        let mut limited = Command::new("sh");
        limited.args(["-c", "ulimit -n 400 && exec \"$@\"", "sh", RINGFENCE]).args(command.get_args());
        *command = limited;
    });
    let connect = |_| {
        // Paced, so that the listen queue does not overflow.
        thread::sleep(std::time::Duration::from_millis(1));
        TcpStream::connect(it.server.address).unwrap()
    };
    let _silent: Vec<_> = (0..500).map(connect).collect();
    assert_eq!(it.decision(), "deny");
    assert_eq!(it.server.admin_page("/healthz"), Some((200, "ok\n".into())));
    assert!(it.server.metric("errors_total{cause=\"overloaded\"}") >= 100.0);
}

#[test]
fn at_the_cap_an_idle_connection_makes_room_if_no_silent_one_can() {
    let it = Standalone::start(RINGFENCE, |_, _, _| {});
    let ask_once = |_| {
        let mut stream = TcpStream::connect(it.server.admin).unwrap();
        stream.write_all(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n").unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).and_then(|()| stream.peek(&mut [0])).unwrap();
        stream
    };
    let idle: Vec<_> = (0..66).map(ask_once).collect();
    assert!(read_to_close(&idle[0]).starts_with("HTTP/1.1 200"));
}
