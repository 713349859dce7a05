//! Descendants that detach themselves, and children of a checker that is killed.

use std::process::{Command, Stdio};

use mcpvouch::{checks, client::Server, model::Status, probe::Run};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use super::hostile::{assert_all_ended, eventually, runs};
use crate::{
    support::{Daemon, Workspace, finding},
    test_server::TestServer,
};

/// Forks twice, and leaves the session, the environment and the standard streams behind.
const DETACH: &str = "(setsid env -i sleep 300 </dev/null >/dev/null 2>&1 & echo $! >>daemons)";

/// A test server inside a shell script, in which `"$@"` starts it.
struct Wrapped {
    server: TestServer,
    folder: Workspace,
    words: Vec<String>,
}

impl Wrapped {
    fn new(script: Value, shell: &str) -> Self {
        let (server, folder) = (TestServer::stdio(script), Workspace::new());
        let shell = format!("cd '{}'\n{shell}", folder.path("").display());
        let file = folder.write("start.sh", shell).display().to_string();
        let words = [&["sh".to_owned(), file], server.command()].concat();
        Self { server, folder, words }
    }

    fn command(&self) -> Command {
        let mut command =
            self.folder.command(["check", "--output", "json", "--samples", "1", "--"]);
        command.args(&self.words);
        command
    }

    fn report(&self) -> Value {
        crate::support::Ran::of(&mut self.command()).json()
    }

    #[track_caller]
    fn assert_ended(&self) {
        let daemons: Vec<u32> =
            self.folder.read("daemons").lines().map(|id| id.parse().unwrap()).collect();
        assert!(!daemons.is_empty());
        assert!(eventually(|| !daemons.iter().any(runs)), "still running: {daemons:?}");
        assert_all_ended(&self.server);
    }
}

#[test]
fn a_detached_daemon_is_seen_and_ended_whenever_it_starts() {
    for (script, shell) in [
        (json!({}), format!("{DETACH}; exec \"$@\"")),
        (json!({}), format!("\"$@\"; {DETACH}")),
        (json!({"faults": ["stays_after_eof"]}), format!("{DETACH}; exec \"$@\"")),
    ] {
        let wrapped = Wrapped::new(script, &shell);
        assert_eq!(finding(&wrapped.report(), "stdio.no_zombie")["status"], "warn", "{shell}");
        wrapped.assert_ended();
    }
}

#[test]
fn a_daemon_that_the_server_ends_is_no_fault() {
    let shell = "setsid sleep 300 >/dev/null & echo $! >>daemons; \"$@\"; kill $!";
    let wrapped = Wrapped::new(json!({}), shell);
    assert_eq!(finding(&wrapped.report(), "stdio.no_zombie")["status"], "pass");
    wrapped.assert_ended();
}

#[test]
fn one_servers_daemon_is_not_charged_to_another_and_a_stranger_is_left_alone() {
    let untidy = Wrapped::new(json!({}), &format!("{DETACH}; exec \"$@\""));
    let tidy = Wrapped::new(json!({}), "exec \"$@\"");
    let no_zombie = async |wrapped: &Wrapped| {
        let report = checks::judge(&Run::new(Server::stdio(wrapped.words.clone())).observe().await);
        report.finding("stdio.no_zombie").unwrap().status
    };
    // It is younger than the servers, in a session of its own, and a child of the same program.
    let stranger = std::thread::scope(|scope| {
        let stranger = scope.spawn(|| {
            assert!(eventually(|| !untidy.server.pids().is_empty()));
            Daemon::start(Command::new("setsid").args(["sh", "-c", "echo $$; read _"]), "")
        });
        let both = async { tokio::join!(no_zombie(&untidy), no_zombie(&tidy)) };
        assert_eq!(
            tokio::runtime::Runtime::new().unwrap().block_on(both),
            (Status::Warn, Status::Pass)
        );
        stranger.join().unwrap()
    });
    untidy.assert_ended();
    assert!(runs(&stranger.1.parse().unwrap()));
}

#[test]
fn nothing_outlives_a_checker_that_is_killed_with_its_whole_group() {
    use std::os::unix::process::CommandExt;
    let script = json!({"faults": ["ignores_sigterm", "leaves_child"], "behaviour": {"ping": {"hang": true}}});
    let wrapped = Wrapped::new(script, &format!("{DETACH}; exec \"$@\""));
    let mut command = wrapped.command();
    let mut run =
        command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().unwrap();
    let is_ping = |request: &Value| request["body"]["method"] == "ping";
    assert!(eventually(|| wrapped.server.requests().iter().any(is_ping)));
    kill_process_group(Pid::from_child(&run), Signal::KILL).unwrap();
    assert_eq!(run.wait().unwrap().code(), None);
    wrapped.assert_ended();
}

#[test]
fn where_daemons_cannot_be_tracked_the_check_says_so_and_does_not_pass() {
    let (server, workspace) = (TestServer::stdio(json!({})), Workspace::new());
    // A hard limit leaves no room for the mark.
    let mut command = Command::new("prlimit");
    command.args(["--locks=100", "--", crate::support::BINARY]).env("HOME", workspace.path(""));
    let check = server.args(&["check", "--output", "json", "--samples", "1"]);
    let report = crate::support::Ran::of(command.args(check)).json();
    let no_zombie = finding(&report, "stdio.no_zombie");
    assert_eq!((&no_zombie["status"], &no_zombie["undetermined"]), (&json!("skip"), &Value::Null));
    assert!(no_zombie["detail"].as_str().unwrap().contains("could not have been seen"));
    assert_eq!(finding(&report, "stdio.clean_exit")["status"], "pass");
}
