use super::{NOT_STDIO, stderr_ending};
use crate::{
    base::{escape, words},
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{
        FailureKind, Phase,
        connection::{ProcessEnd, ProcessRecord},
    },
};

pub(in crate::checks) const LIFETIME_CHECKS: &[Check] = &[
    Check {
        id: "stdio.stdout_clean",
        phase: Phase::Resilience,
        title: "Only messages are written to stdout",
        rule: "Fails (major) when a line on stdout is not a JSON-RPC message, and quotes it.",
        source: "MCP 2026-07-28, Transports, stdio",
        guidance: Some(Remedy {
            advice: "Write banners and logs to stderr.",
            meaning: "Hosts parse every line of stdout as a message. A stray one shows the user an error, or ends the connection.",
            steps: &[
                "Find the quoted line in the server, its libraries or its start script.",
                "Send it to stderr: `console.error`, `print(…, file=sys.stderr)` or `eprintln!`.",
                "Start the program directly, or with `npm run --silent`, since `npm run` prints to stdout.",
            ],
        }),
        run: stdout_clean,
    },
    Check {
        id: "stdio.stderr",
        phase: Phase::Resilience,
        title: "What the server logged",
        rule: "Info: the end of what it wrote to stderr.",
        source: "MCP 2026-07-28, Transports, stdio",
        guidance: None,
        run: stderr,
    },
    Check {
        id: "stdio.alive",
        phase: Phase::Resilience,
        title: "The process lives through the run",
        rule: "Fails (critical) when the process ends before it is asked to. Ending on a request of an era that it does not speak is not counted.",
        source: "MCP 2026-07-28, Transports, stdio, Unexpected Termination",
        guidance: Some(Remedy {
            advice: "Catch the error in the request's handler, and answer with a JSON-RPC error.",
            meaning: "One request takes every tool of the server away from the agent, until the host starts it again.",
            steps: &[
                "Read the end of its stderr, and the cited request, which was the last that it got.",
                "Catch errors around each handler, including those of promises and background tasks.",
                "Return a JSON-RPC error, or a tool result with `isError: true`, and keep serving.",
            ],
        }),
        run: alive,
    },
    Check {
        id: "stdio.clean_exit",
        phase: Phase::Resilience,
        title: "The process ends when stdin closes",
        rule: "Warns when the process stays after its stdin closes, and has to be signalled. On Linux, time spent waiting for a processor or a disk is not counted.",
        source: "MCP 2026-07-28, Transports, stdio, Shutdown",
        guidance: Some(Remedy {
            advice: "Exit when stdin reaches its end.",
            meaning: "Closing stdin is the only portable way for a host to stop a server. One that stays piles up each time the host restarts.",
            steps: &[
                "On the end of stdin, stop timers, watchers and connection pools, then exit; in Node, `process.stdin.on('end', …)`.",
                "Exit on SIGTERM too.",
            ],
        }),
        run: clean_exit,
    },
    Check {
        id: "stdio.no_zombie",
        phase: Phase::Resilience,
        title: "No child process is left behind",
        rule: "Warns when a process that the server started outlives it, even one that detached itself as a daemon. Skipped where such a daemon could not be seen.",
        source: "MCP 2026-07-28, Transports, stdio, Shutdown",
        guidance: Some(Remedy {
            advice: "End and wait for child processes before exiting.",
            meaning: "Helpers such as browsers and language servers keep their memory, ports and locks after the host has gone.",
            steps: &[
                "Keep a handle to each process that the server starts, and end it during shutdown.",
                "Start helpers as ordinary children: not with `setsid`, `nohup` or Node's `detached: true`.",
                "In a wrapper script, start the server with `exec`.",
            ],
        }),
        run: no_zombie,
    },
];

const BUSY: &str = "The machine was too busy to tell; run the check again when it is not.";

fn about_processes(
    evidence: &EvidenceView<'_>,
    judge: impl FnOnce(&[ProcessRecord]) -> Option<Outcome>,
) -> Outcome {
    match &evidence.launch.processes[..] {
        _ if !evidence.is_stdio() => Outcome::skip(NOT_STDIO),
        [] => Outcome::skip("No process was started."),
        processes => match judge(processes) {
            Some(outcome) => outcome.cite_record("launch"),
            None => Outcome::skip("No process was seen to shut down."),
        },
    }
}

fn stdout_clean(evidence: &EvidenceView<'_>) -> Outcome {
    about_processes(evidence, |processes| {
        // What a process prints as it rejects the other era's request, no real client would see.
        let serving = processes.iter().filter(|process| process.era.is_some());
        let noisy = serving
            .filter(|process| process.stray_line_count > 0)
            .max_by_key(|process| process.stray_line_count);
        Some(match noisy {
            Some(process) => {
                let first = escape::quote(process.stray_lines.first().map_or("", String::as_str));
                let lines = words::count(process.stray_line_count, "line");
                Outcome::major(format!(
                    "It wrote {lines} other than messages to stdout, starting with {first}."
                ))
            }
            None => Outcome::pass("Every line on stdout was a message."),
        })
    })
}

fn stderr(evidence: &EvidenceView<'_>) -> Outcome {
    about_processes(evidence, |processes| {
        let serving = processes.iter().filter(|process| process.era.is_some());
        let log = serving.map(stderr_ending).find(|log| !log.is_empty());
        Some(Outcome::info(log.as_deref().map_or("It wrote nothing to stderr.", str::trim_start)))
    })
}

fn alive(evidence: &EvidenceView<'_>) -> Outcome {
    about_processes(evidence, |processes| {
        let death = processes.iter().find_map(|process| match &process.ending {
            Some(ProcessEnd::Died { status }) => {
                Some((process, evidence.session(process.era?)?, status))
            }
            _ => None,
        });
        let Some((process, session, status)) = death else {
            return Some(Outcome::pass("It ran until it was asked to stop."));
        };
        let last = evidence.all().find(|exchange| {
            exchange.era == process.era
                && exchange.number > session.opened_by
                && exchange.failure_kind() == Some(FailureKind::Closed)
        });
        let during = last.and_then(|exchange| {
            let subject =
                exchange.subject.as_deref().map(|name| format!(" of {}", escape::quote(name)));
            Some(format!("{}{}", escape::line(exchange.method()?), subject.unwrap_or_default()))
        });
        let during = during.as_deref().unwrap_or("the run");
        let status = escape::line(status);
        let detail = format!("It ended ({status}) during {during}.{}", stderr_ending(process));
        Some(Outcome::critical(detail).cite_all(last))
    })
}

fn clean_exit(evidence: &EvidenceView<'_>) -> Outcome {
    about_processes(evidence, |processes| {
        let outcomes = processes.iter().filter_map(|process| match process.ending.as_ref()? {
            ProcessEnd::Signalled { ignored_sigterm: true } => Some(Outcome::warn(
                "It stayed after its stdin closed, ignored SIGTERM, and was killed.",
            )),
            ProcessEnd::Signalled { .. } => {
                Some(Outcome::warn("It stayed after its stdin closed, and was signalled."))
            }
            ProcessEnd::Exited { status, took_ms } => {
                let (status, took) = (escape::line(status), words::millis(*took_ms));
                Some(Outcome::pass(format!("It ended ({status}) {took} after its stdin closed.")))
            }
            ProcessEnd::Died { .. } | ProcessEnd::Discarded => None,
        });
        let was_starved = |process: &ProcessRecord| {
            process.starved
                && process.ending == Some(ProcessEnd::Discarded)
                && process.era.is_some()
        };
        match outcomes.max_by_key(|outcome| outcome.status) {
            Some(warning) if warning.status.is_problem() => Some(warning),
            _ if processes.iter().any(was_starved) => Some(Outcome::skip(BUSY)),
            seen => seen.or_else(|| never_shut_down(processes)),
        }
    })
}

fn no_zombie(evidence: &EvidenceView<'_>) -> Outcome {
    if evidence.image.is_some() {
        return Outcome::skip("A container ends every child together with the server.");
    }
    if evidence.plan.containment.sandbox {
        return Outcome::skip("The sandbox ends every child together with the server.");
    }
    about_processes(evidence, |processes| {
        let any = |holds: fn(&ProcessRecord) -> bool| processes.iter().any(holds);
        // A process that died had no chance to tidy up.
        if any(|it| it.left_children && !matches!(it.ending, Some(ProcessEnd::Died { .. }))) {
            return Some(Outcome::warn(
                "Processes that it started were still running after it ended.",
            ));
        }
        if any(|it| it.starved) {
            return Some(Outcome::skip(BUSY));
        }
        if !any(|it| matches!(it.ending, Some(ProcessEnd::Exited { .. }))) {
            return never_shut_down(processes);
        }
        Some(match any(|it| it.daemons_tracked == Some(false)) {
            true => Outcome::skip(
                "Nothing of its process group outlived it, but a detached daemon could not have \
                 been seen. That takes Windows, or Linux with /proc and util-linux's prlimit.",
            ),
            false if any(|it| it.daemons_tracked.is_none()) => {
                Outcome::pass("Nothing of its process group outlived it.")
            }
            false => Outcome::pass("Nothing that it started outlived it."),
        })
    })
}

/// Where the server's own behaviour is why it was not seen to shut down.
fn never_shut_down(processes: &[ProcessRecord]) -> Option<Outcome> {
    let mut serving = processes.iter().filter(|process| process.era.is_some());
    let why = serving.find_map(|process| match process.ending.as_ref()? {
        ProcessEnd::Died { .. } => {
            Some("It ended before it was asked to; fix what stdio.alive reports, and run again.")
        }
        ProcessEnd::Signalled { .. } => Some(
            "Its process group had to be signalled; make it exit when its stdin closes, and run again.",
        ),
        ProcessEnd::Exited { .. } | ProcessEnd::Discarded => None,
    });
    why.map(Outcome::undetermined)
}
