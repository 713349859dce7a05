//! Servers that cannot be reached, TLS, and proxies.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

use serde_json::{Value, json};

use super::{check, details, verdicts};
use crate::{
    support::{Ran, Workspace, finding},
    test_server::{TestServer, closed_port, program},
};

const JSON: [&str; 3] = ["check", "--output", "json"];

#[track_caller]
fn is_blocked(ran: Ran, layer: &str, failures: &[&str]) -> Value {
    let report = ran.exits(1).json();
    assert_eq!(report["blocked"]["layer"], layer, "{}", details(&report));
    assert_eq!((&report["verdict"], &report["score"]), (&json!("incomplete"), &Value::Null));
    assert_eq!(verdicts(&report, &["fail"]), failures, "{}", details(&report));
    report
}

fn run(target: &[&str]) -> Ran {
    Workspace::new().run([&JSON, target].concat())
}

#[test]
fn a_closed_port_names_tcp() {
    let url = format!("http://127.0.0.1:{}/mcp", closed_port());
    is_blocked(run(&[&url]), "tcp", &["net.tcp critical"]);
    Workspace::new().run(["check", &url]).exits(1).says("TCP");
}

#[test]
fn a_command_that_does_not_start_names_the_process_and_quotes_its_log() {
    is_blocked(run(&["--", "./no-such-program"]), "process", &["stdio.process critical"]);
    let report =
        is_blocked(run(&["--", &program(), "wrong"]), "process", &["stdio.process critical"]);
    assert!(
        finding(&report, "stdio.process")["detail"]
            .as_str()
            .unwrap()
            .contains("usage: test-server")
    );
}

#[test]
fn a_server_of_neither_era_names_initialize() {
    let server = TestServer::stdio(json!({"eras": []}));
    is_blocked(
        Workspace::new().run(server.args(&JSON)),
        "initialize",
        &["handshake.initialize critical"],
    );
}

#[test]
fn a_private_authority_is_trusted_only_with_ca_file() {
    let server = TestServer::http(json!({"tls": {}}));
    let report = is_blocked(run(&[server.url()]), "tls", &["net.tls critical"]);
    assert!(report["blocked"]["hint"].as_str().unwrap().contains("--ca-file"));
    assert!(server.requests().is_empty());

    let report = check(&server, &["--ca-file", &server.ca_file()]);
    assert_eq!(verdicts(&report, &["fail"]), [""; 0], "{}", details(&report));
    for id in ["net.scheme", "net.tls", "net.tls.version", "net.tls.cert", "handshake.initialize"] {
        assert_eq!(finding(&report, id)["status"], "pass", "{id}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_machine_with_no_trusted_roots_does_not_blame_the_server() {
    let (server, workspace) = (TestServer::http(json!({"tls": {}})), Workspace::new());
    let run = |flags: &[&str]| {
        let mut command = workspace.command([&JSON, flags, &[server.url()]].concat());
        Ran::of(
            command.env("SSL_CERT_FILE", workspace.write("none", "")).env_remove("SSL_CERT_DIR"),
        )
    };
    let report = is_blocked(run(&[]), "tls", &[]);
    assert!(report["blocked"]["hint"].as_str().unwrap().starts_with("Install"));
    run(&["--phases", "net", "--ca-file", &server.ca_file()]).exits(0);
}

#[test]
fn ca_file_excuses_no_expired_or_misnamed_certificate_and_no_plain_port() {
    for tls in [json!({"daysLeft": -1}), json!({"names": ["other.example"]})] {
        let server = TestServer::http(json!({"tls": tls}));
        is_blocked(
            run(&["--ca-file", &server.ca_file(), server.url()]),
            "tls",
            &["net.tls critical"],
        );
    }
    let plain = TestServer::http(json!({}));
    is_blocked(run(&[&plain.url().replace("http:", "https:")]), "tls", &["net.tls critical"]);
}

#[test]
fn old_tls_and_a_certificate_near_its_end_warn() {
    let server = TestServer::http(json!({"tls": {"onlyTls12": true, "daysLeft": 3}}));
    let report = check(&server, &["--phases", "net", "--ca-file", &server.ca_file()]);
    assert_eq!(verdicts(&report, &["warn", "fail"]), ["net.tls.version warn", "net.tls.cert warn"]);
}

/// A proxy that tunnels every CONNECT to one address, and reports the head of each request.
fn tunnel_to(upstream: String) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            _ = sender
                .send(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"));
            let server = TcpStream::connect(&upstream).unwrap();
            _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || {
                    _ = io::copy(&mut from, &mut to);
                    _ = to.shutdown(std::net::Shutdown::Write);
                });
            }
        }
    });
    (url, requests)
}

#[test]
fn behind_a_proxy_the_hidden_steps_are_skipped_and_the_certificate_is_still_judged() {
    let server = TestServer::http(json!({"tls": {"daysLeft": 3}}));
    let address = server.url().split('/').nth(2).unwrap();
    let (proxy, requests) = tunnel_to(address.to_owned());
    let through = |proxy: &str| {
        let flags = ["--phases", "net,handshake", "--ca-file", &server.ca_file()];
        Ran::of(
            Workspace::new()
                .command(server.args(&[&JSON[..], &flags].concat()))
                .env("HTTPS_PROXY", proxy),
        )
    };
    let report = through(&proxy).exits(0).json();
    assert!(requests.try_recv().unwrap().starts_with(&format!("CONNECT {address} ")));
    let statuses =
        ["net.dns", "net.tcp", "net.tls", "net.tls.cert"].map(|id| &finding(&report, id)["status"]);
    assert_eq!(statuses, ["skip", "skip", "pass", "warn"]);

    // A proxy that is down is never gone around, and its password is never shown.
    let seen = server.requests().len();
    let ran = through(&format!("http://user:proxy-password@127.0.0.1:{}", closed_port()));
    assert!(!format!("{ran:?}").contains("proxy-password"));
    is_blocked(ran, "tcp", &[]);
    assert_eq!(server.requests().len(), seen);
}
