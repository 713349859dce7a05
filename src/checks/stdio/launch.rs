use super::{NOT_STDIO, stderr_ending};
use crate::{
    base::{escape, secrets},
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{Layer, Phase, connection::ProcessEnd},
    package::runner::{self, Fetch},
};

pub(in crate::checks) const LAUNCH_CHECKS: &[Check] = &[
    Check {
        id: "stdio.process",
        phase: Phase::Net,
        title: "The server's process starts",
        rule: "Fails (critical) and blocks the run when the command cannot be started, or ends before it answers anything.",
        source: "MCP 2026-07-28, Transports, stdio",
        guidance: Some(Remedy {
            advice: "Fix what its stderr reports; pass any variable that it needs with --stdio-env NAME.",
            meaning: "No host can use a server that does not start. mcpvouch gives it only a minimal environment, as desktop hosts do.",
            steps: &[
                "Run the command by hand. It should wait for input on stdin.",
                "Forward each variable that it needs with `--stdio-env NAME`, or set one with `--stdio-set NAME=value`.",
                "If it expects a working folder, name it with `--stdio-dir`.",
            ],
        }),
        run: process,
    },
    Check {
        id: "stdio.environment",
        phase: Phase::Net,
        title: "The variables that the server was given",
        rule: "Info: the names of the environment variables passed to the process, never their values.",
        source: "Least privilege: a child process can read all that it inherits",
        guidance: None,
        run: environment,
    },
    Check {
        id: "stdio.launch_config",
        phase: Phase::Net,
        title: "The command is pinned and holds no secret",
        rule: "Warns of a package that `npx`, `uvx` or a similar runner fetches without an exact version, of a shell pipeline, and of a secret in the arguments.",
        source: "MCP Security Best Practices, Local MCP Server Compromise",
        guidance: Some(Remedy {
            advice: "Pin the package to an exact version, run it without a shell, and move secrets to the environment.",
            meaning: "An unpinned package can be other code tomorrow than the code that was checked. A shell line hides what runs, and other users of the machine can read a process's arguments.",
            steps: &[
                "Name an exact version: `npx -y package@1.2.3` or `uvx package==1.2.3`.",
                "Replace `sh -c '…'` with the program and its arguments.",
                "Pass each secret in a variable, and forward it with `--stdio-env NAME`.",
            ],
        }),
        run: launch_config,
    },
];

fn process(evidence: &EvidenceView<'_>) -> Outcome {
    if !evidence.is_stdio() {
        return Outcome::skip(NOT_STDIO);
    }
    let launch = &evidence.launch;
    let failed = |detail: String| Outcome::critical(detail).cite_record("launch");
    let is_blocked =
        evidence.blocked.as_ref().is_some_and(|blocked| blocked.layer == Layer::Process);
    match (&launch.start_error, launch.processes.last()) {
        _ if launch.processes.iter().any(|process| process.answered) => {
            Outcome::pass("It started and answered.").cite_record("launch")
        }
        (Some(error), _) => failed(format!("It could not be started: {}.", escape::line(error))),
        (None, Some(last)) => match &last.ending {
            Some(ProcessEnd::Died { status }) => {
                let status = escape::line(status);
                failed(format!("It ended ({status}) before it answered.{}", stderr_ending(last)))
            }
            _ if is_blocked => failed(format!("It never answered.{}", stderr_ending(last))),
            _ => Outcome::pass("It started.").cite_record("launch"),
        },
        (None, None) => Outcome::skip("No process was started."),
    }
}

fn environment(evidence: &EvidenceView<'_>) -> Outcome {
    match evidence.launch.environment.join(", ").as_str() {
        _ if !evidence.is_stdio() => Outcome::skip(NOT_STDIO),
        "" => Outcome::info("It was given no variables."),
        names => {
            Outcome::info(format!("It was given {}.", escape::line(names))).cite_record("launch")
        }
    }
}

fn launch_config(evidence: &EvidenceView<'_>) -> Outcome {
    let Some(command) = &evidence.target.command else { return Outcome::skip(NOT_STDIO) };
    // An image's arguments can be a whole command, which may fetch code that the image lacks.
    let started = evidence.image.as_ref().map_or(command, |image| &image.arguments);
    let words: Vec<&str> = started.iter().map(String::as_str).collect();
    let script = runner::shell_script(&words);
    let words = script.as_ref().map_or(words.clone(), |script| script.split_whitespace().collect());
    let mut problems: Vec<String> = Fetch::among(&words)
        .iter()
        .flat_map(Fetch::inexact_packages)
        .map(|package| format!("The package {} has no exact version.", escape::quote(package)))
        .collect();
    if script.as_ref().is_some_and(|script| {
        script.contains(['|', ';', '`']) || script.contains("&&") || script.contains("$(")
    }) {
        problems.push("The command is a shell pipeline.".to_owned());
    }
    let mut shown =
        evidence.image.iter().flat_map(|it| &it.arguments).chain([&evidence.target.endpoint]);
    if shown.any(|it| it.contains(secrets::MASK)) {
        problems.push("The arguments hold a secret.".to_owned());
    }
    let advice = Fetch::of(command).map(|fetch| match fetch.equivalent() {
        Some(same) => {
            format!("{} To pin it, use {}", fetch.warning(), escape::excerpt(&same.words(), 300))
        }
        None => fetch.warning(),
    });
    let outcome = match (problems.is_empty(), advice) {
        (true, None) => {
            Outcome::pass("The command has no unpinned package, shell pipeline or secret.")
        }
        (true, Some(advice)) => Outcome::pass(format!(
            "The command has no inexact version, shell pipeline or secret. {advice}"
        )),
        (false, advice) => {
            Outcome::warn(Vec::from_iter(problems.into_iter().chain(advice)).join(" "))
        }
    };
    outcome.cite_record("target")
}
