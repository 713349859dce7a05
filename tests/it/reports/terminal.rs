//! The checklist and the picker, in a tmux of the test's own.

use std::{
    process::Command,
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use super::{faulty, parsed};
use crate::{
    support::{BINARY, Ran, Workspace},
    test_server::{TestServer, tool},
};

/// Runs its arguments, says how they ended and whether the terminal was given back, and stays.
const SHELL: &str = r#"before=$(stty -g); "$@"; code=$?
    [ "$(stty -g)" = "$before" ] && echo "restored, exit $code"; read -r _"#;

struct Terminal(Workspace);

impl Terminal {
    fn running(args: Vec<String>) -> Self {
        let terminal = Self(Workspace::new());
        let start = ["new-session", "-d", "-x", "72", "-y", "24", "sh", "-c", SHELL, "sh", BINARY];
        terminal.tmux(start.into_iter().chain(args.iter().map(String::as_str))).exits(0);
        terminal
    }

    fn tmux<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Ran {
        let mut tmux = Command::new("tmux");
        tmux.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("LANG", "C.UTF-8");
        tmux.env("HOME", self.0.path("")).current_dir(self.0.path(""));
        Ran::of(tmux.args(["-f", "/dev/null", "-S"]).arg(self.0.path("socket")).args(args))
    }

    fn press(&self, keys: &[&str]) {
        self.tmux([&["send-keys"], keys].concat()).exits(0);
    }

    /// The screen and its scrollback, once they hold this text.
    #[track_caller]
    fn showing(&self, text: &str) -> String {
        let deadline = Instant::now() + Duration::from_secs(90);
        loop {
            let screen = self.tmux(["capture-pane", "-p", "-J", "-S", "-"]).stdout;
            if screen.contains(text) {
                return screen;
            }
            assert!(Instant::now() < deadline, "no {text:?} in\n{screen}");
            thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(["kill-server"]);
    }
}

fn with_writers() -> TestServer {
    let mut tools = [tool("read"), tool("drop_table"), tool("drop_index")];
    for writer in &mut tools[1..] {
        writer["annotations"] = json!({"destructiveHint": true});
    }
    TestServer::stdio(json!({"tools": tools}))
}

#[test]
#[ignore = "needs tmux"]
fn the_checklist_gives_way_to_the_report_wrapped_to_the_window() {
    let server = faulty();
    let screen = Terminal::running(server.args(&["check"])).showing("restored, exit 2");
    assert!(screen.starts_with("✗ Not ready"), "{screen}");
    assert!(screen.lines().all(|line| line.trim_end().chars().count() <= 72), "{screen}");
}

#[test]
#[ignore = "needs tmux"]
fn q_and_ctrl_c_stop_a_run_and_end_its_server() {
    for key in ["q", "C-c"] {
        let server = TestServer::stdio(json!({"behaviour": {"echo": {"hang": true}}}));
        let terminal = Terminal::running(server.args(&["check", "--timeout", "9m"]));
        let screen = terminal.showing("✓ catalog");
        assert!(screen.contains("○ resilience") && screen.contains("stops the run"), "{screen}");
        terminal.press(&[key]);
        assert!(terminal.showing("restored, exit 1").starts_with("✗ Incomplete"));
        for pid in server.pids() {
            assert_ne!(Ran::of(Command::new("ps").args(["-p", &pid.to_string()])).code, Some(0));
        }
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_picked_tool_alone_is_called_and_the_plan_records_it() {
    let server = with_writers();
    let terminal =
        Terminal::running(server.args(&["check", "-i", "--exit-zero", "--report-dir", "out"]));
    assert!(terminal.showing("enter runs").contains("1 of 3 picked"));
    terminal.press(&["/n", "Tab", "Enter", "/table", "Enter", "Space"]);
    terminal.showing("1 may change data");
    terminal.press(&["Enter"]);
    terminal.showing("restored, exit 0");
    assert_eq!(
        ["read", "drop_table", "drop_index"].map(|tool| server.calls(tool).len()),
        [0, 1, 0]
    );
    let permissions = &parsed(&terminal.0.read("out/report.json"))["plan"]["permissions"];
    assert_eq!(
        (&permissions["picked_tools"], &permissions["allow_destructive"]),
        (&json!(["drop_table"]), &json!(false))
    );
}

#[test]
#[ignore = "needs tmux"]
fn leaving_the_picker_calls_nothing() {
    let server = with_writers();
    let terminal = Terminal::running(server.args(&["check", "-i"]));
    terminal.showing("enter runs");
    terminal.press(&["C-a"]);
    terminal.showing("3 of 3 picked");
    terminal.press(&["Escape"]);
    assert!(terminal.showing("restored, exit 1").contains("the picker was left"));
    assert!(["read", "drop_table", "drop_index"].iter().all(|tool| server.calls(tool).is_empty()));
}
