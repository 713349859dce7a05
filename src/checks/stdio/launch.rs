use super::{NOT_STDIO, stderr_ending};
use crate::{
    base::{escape, secrets},
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{Layer, Phase, connection::ProcessEnd},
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
    let words: Vec<&str> = command.iter().map(String::as_str).collect();
    let script = shell_script(&words);
    let words = script.as_ref().map_or(words.clone(), |script| script.split_whitespace().collect());
    let mut problems: Vec<String> = unpinned_packages(&words)
        .iter()
        .map(|package| format!("The package {} has no exact version.", escape::quote(package)))
        .collect();
    if script.as_ref().is_some_and(|script| {
        script.contains(['|', ';', '`']) || script.contains("&&") || script.contains("$(")
    }) {
        problems.push("The command is a shell pipeline.".to_owned());
    }
    if evidence.target.endpoint.contains(secrets::MASK) {
        problems.push("The arguments hold a secret.".to_owned());
    }
    let outcome = match problems.is_empty() {
        true => Outcome::pass("The command has no unpinned package, shell pipeline or secret."),
        false => Outcome::warn(problems.join(" ")),
    };
    outcome.cite_record("target")
}

/// `npx` for `C:\node\NPX.cmd`.
fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(".cmd").to_owned()
}

/// What a shell is told to run.
fn shell_script(words: &[&str]) -> Option<String> {
    const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "fish", "cmd", "powershell", "pwsh"];
    let (program, rest) = words.split_first()?;
    let flag = rest.iter().position(|word| {
        matches!(word.to_lowercase().as_str(), "-c" | "-lc" | "-ec" | "-ic" | "/c" | "-command")
    })?;
    SHELLS.contains(&program_name(program).as_str()).then(|| rest[flag + 1..].join(" "))
}

/// A program that fetches a package and runs it.
struct Runner {
    commands: &'static [&'static str],
    /// Flags whose value is the package, so that the first argument is only a program in it.
    package_flags: &'static [&'static str],
    /// Other flags that take a value, separated by spaces.
    value_flags: &'static str,
    is_exact: fn(&str) -> bool,
}

const RUNNERS: &[Runner] = &[
    Runner {
        commands: &["npx", "bunx", "pnpx", "npm exec", "pnpm dlx", "yarn dlx"],
        package_flags: &["-p", "--package"],
        value_flags: "--registry --cache --prefix --userconfig --loglevel \
            --node-options -c --call -w --workspace",
        is_exact: |package| {
            package.rsplit_once('@').is_some_and(|(_, version)| {
                semver::Version::parse(version.trim_start_matches(['v', '='])).is_ok()
            })
        },
    },
    Runner {
        commands: &["uvx", "uv tool run", "pipx run"],
        package_flags: &["--from", "--spec"],
        value_flags: "-p --python -w --with --with-requirements --with-editable -i \
            --index --index-url --default-index --extra-index-url -c --constraints \
            --directory --env-file --cache-dir --exclude-newer --prerelease",
        is_exact: |package| {
            package
                .rsplit_once("==")
                .or(package.rsplit_once('@'))
                .is_some_and(|(_, version)| version.trim().parse::<pep440_rs::Version>().is_ok())
        },
    },
];

fn unpinned_packages<'w>(words: &[&'w str]) -> Vec<&'w str> {
    // A runner may follow a wrapper such as `env`.
    for (place, word) in words.iter().enumerate() {
        let (program, rest) = (program_name(word), &words[place + 1..]);
        for runner in RUNNERS {
            let commands = runner.commands.iter().map(|command| Vec::from_iter(command.split(' ')));
            let mut named = commands.filter(|command| command[0] == program);
            if let Some(command) = named.find(|command| rest.starts_with(&command[1..])) {
                let mut packages = runner.packages(&rest[command.len() - 1..]);
                packages
                    .retain(|package| !(runner.is_exact)(package) && !is_local_or_commit(package));
                return packages;
            }
        }
    }
    Vec::new()
}

impl Runner {
    fn packages<'w>(&self, arguments: &[&'w str]) -> Vec<&'w str> {
        let mut packages = Vec::new();
        let mut arguments = arguments.iter().copied();
        while let Some(word) = arguments.next() {
            let (flag, joined) =
                word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
            if matches!(word, "--no" | "--no-install" | "--offline") {
                return Vec::new();
            } else if self.package_flags.contains(&flag) {
                packages.extend(joined.or_else(|| arguments.next()));
            } else if self.value_flags.split(' ').any(|flag| flag == word) {
                arguments.next();
            } else if !word.starts_with('-') {
                return if packages.is_empty() { vec![word] } else { packages };
            }
        }
        packages
    }
}

fn is_local_or_commit(package: &str) -> bool {
    let revision = package.rsplit(['#', '@']).next().unwrap_or_default();
    package.starts_with(['.', '/', '~'])
        || package.starts_with("file:")
        || package.contains('\\')
        || (revision.len() == 40 && revision.chars().all(|c| c.is_ascii_hexdigit()))
}
