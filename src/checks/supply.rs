//! What a stdio server's program says about its own build.

use super::{Check, EvidenceView, Outcome, Remedy};
use crate::{
    base::{escape, words::count},
    model::{
        Phase,
        supply::{BuildRecord, SupplyRecord},
    },
};

pub(super) const CHECKS: &[Check] = &[
    Check {
        id: "supply.buildinfo",
        phase: Phase::Net,
        title: "The binary lists what it is made of",
        rule: "Reports the module, toolchain and number of packages that a Go binary, or a Rust one \
               built with cargo-auditable, records. Skipped for any other program, and for a \
               launcher such as `docker`.",
        source: "Go's runtime/debug.BuildInfo; the cargo-auditable format",
        guidance: None,
        run: buildinfo,
    },
    Check {
        id: "supply.provenance",
        phase: Phase::Net,
        title: "The binary names the source that it was built from",
        rule: "Passes when a Go binary records a commit with no uncommitted change, or the sum of a \
               published module. Warns when it records neither, or a changed tree. Skipped for \
               programs that have no place to record it.",
        source: "Go's runtime/debug.BuildSetting: vcs.revision and vcs.modified",
        guidance: Some(Remedy {
            advice: "Build from a clean checkout, with Go's version-control stamping on.",
            meaning: "Without a commit, or with changes that no commit holds, nobody can review or \
                      rebuild the code that this server runs.",
            steps: &[
                "Commit every change, and add generated files to .gitignore, until `git status --porcelain` prints nothing.",
                "Build a package, as in `go build -buildvcs=true ./cmd/server`, and not a list of .go files.",
                "In a container build, copy .git in and install git.",
                "Check that `go version -m BINARY` shows vcs.revision and vcs.modified=false.",
            ],
        }),
        run: provenance,
    },
];

/// Judges the build, or says why there is none to judge.
fn with_build(
    evidence: &EvidenceView<'_>,
    judge: impl FnOnce(&BuildRecord, bool) -> Outcome,
) -> Outcome {
    let outcome = match &evidence.supply {
        None if !evidence.is_stdio() => {
            return Outcome::skip("Only a stdio server has a program to read.");
        }
        None => return Outcome::skip("The server's program was not found, so it was not read."),
        Some(SupplyRecord::Nothing) => Outcome::skip(
            "The program records no build info. Give `mcpvouch sbom` the project's lockfile.",
        ),
        Some(SupplyRecord::Unreadable { reason }) => {
            Outcome::skip(format!("The program could not be read: {}.", escape::line(reason)))
        }
        Some(SupplyRecord::Launcher) => Outcome::skip(
            "The program only launches the server, so its build is not the server's. Give \
             `mcpvouch sbom` the server's lockfile or binary.",
        ),
        Some(SupplyRecord::Go(build)) => judge(build, true),
        Some(SupplyRecord::Rust(build)) => judge(build, false),
    };
    outcome.cite_record("supply")
}

fn buildinfo(evidence: &EvidenceView<'_>) -> Outcome {
    with_build(evidence, |build, is_go| {
        let named = escape::quote(format!("{} {}", build.name, build.version).trim_end());
        let part = |words: &str, value: &Option<String>| {
            value.as_ref().map(|it| format!(" {words} {}", escape::quote(it))).unwrap_or_default()
        };
        Outcome::info(format!(
            "{named} is built from {}{}{}; {} cannot be checked against a checksum.",
            count(build.packages, if is_go { "Go module" } else { "Rust crate" }),
            part("by", &build.toolchain),
            part("for", &build.platform),
            build.unverifiable,
        ))
    })
}

fn provenance(evidence: &EvidenceView<'_>) -> Outcome {
    with_build(evidence, |build, is_go| {
        let built_from = |source: String| format!("The binary was built from {source}.");
        let quoted = |text: &Option<String>| text.as_deref().map(escape::quote);
        match (quoted(&build.commit), quoted(&build.module_sum)) {
            _ if !is_go => Outcome::skip("cargo-auditable has no place for a commit."),
            (Some(commit), _) if build.dirty => {
                Outcome::warn(built_from(format!("commit {commit} with uncommitted changes")))
            }
            (Some(commit), _) => {
                Outcome::pass(built_from(format!("commit {commit}, with no uncommitted change")))
            }
            (None, Some(sum)) => {
                let version = escape::quote(&build.version);
                Outcome::pass(built_from(format!(
                    "the published version {version}, whose sum is {sum}"
                )))
            }
            (None, None) => Outcome::warn("The binary records no commit."),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::checks::fixture::Fixture;

    fn found(record: Value) -> Fixture {
        Fixture::stdio().with(|evidence| evidence.supply = serde_json::from_value(record).unwrap())
    }

    #[test]
    fn a_binary_must_name_its_source_and_a_program_that_cannot_is_not_accused() {
        let built =
            found(json!({"found": "go", "name": "a.example/s", "packages": 3, "commit": "abc"}));
        assert!(built.finding("supply.buildinfo").detail.contains("3 Go modules"));
        for (run, verdicts) in [
            (built, ["info", "pass"]),
            (found(json!({"found": "go", "module_sum": "h1:x="})), ["info", "pass"]),
            (found(json!({"found": "go"})), ["info", "warn"]),
            (found(json!({"found": "go", "commit": "abc", "dirty": true})), ["info", "warn"]),
            (found(json!({"found": "rust"})), ["info", "skip"]),
            (Fixture::http("https://mcp.example/"), ["skip"; 2]),
            (Fixture::stdio(), ["skip"; 2]),
            (found(json!({"found": "nothing"})), ["skip"; 2]),
            (found(json!({"found": "launcher"})), ["skip"; 2]),
            (found(json!({"found": "unreadable", "reason": "permission denied"})), ["skip"; 2]),
        ] {
            let judged = ["supply.buildinfo", "supply.provenance"].map(|id| run.verdict(id));
            assert_eq!(judged, verdicts, "{:?}", run.0.supply);
        }
    }
}
