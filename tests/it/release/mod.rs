//! The GitHub Action, run as a runner would run it, the release workflow, and those that the manual shows.
#![cfg(unix)]

mod action;
mod job;
#[cfg(target_os = "linux")]
mod workflow;

use std::{fs, process::Command};

use crate::support::{Ran, Workspace, installed, project};

#[test]
fn the_workflows_use_no_runner_or_action_that_is_being_retired() {
    let workflows = project(".github/workflows").read_dir().unwrap().map(|it| it.unwrap().path());
    for file in workflows.chain([project("docs/ci.md")]) {
        let text = fs::read_to_string(&file).unwrap();
        for retired in ["ubuntu-20.04", "ubuntu-22.04", "setup-micromamba@v2"] {
            assert!(!text.contains(retired), "{retired} in {}", file.display());
        }
    }
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflows_of_the_manual_pass_actionlint() {
    let page = fs::read_to_string(project("docs/ci.md")).unwrap();
    let blocks = page.split("```yaml\n").filter(|block| block.starts_with("# .github/workflows/"));
    let workflows: Vec<_> = blocks.map(|block| block.split("```").next().unwrap()).collect();
    assert!(workflows.iter().any(|workflow| workflow.contains("OWNER/mcpvouch@COMMIT")));

    let repository = Workspace::new();
    fs::create_dir(repository.path(".git")).unwrap();
    repository.write("action.yml", fs::read(project("action.yml")).unwrap());
    let lint = |workflow: &str| {
        let local = workflow.replace("OWNER/mcpvouch@COMMIT", "./");
        repository.write(".github/workflows/deploy.yml", local);
        let mut command = Command::new(installed("linters/bin/actionlint"));
        Ran::of(command.arg("-shellcheck=").current_dir(repository.path("")))
    };
    for workflow in workflows {
        lint(workflow).exits(0);
        if workflow.contains("command: check") {
            lint(&workflow.replace("command: check", "comand: check")).exits(1).says("comand");
        }
    }
}
