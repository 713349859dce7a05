//! As much of a GitHub runner as action.yml needs.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use crate::support::{BINARY, Ran, Workspace, project};

/// One job. Jobs that share a workspace stand for jobs that pass artifacts on.
pub(super) struct Job<'w> {
    workspace: &'w Workspace,
    pub(super) temp: Workspace,
    pub(super) env: BTreeMap<&'static str, String>,
}

impl<'w> Job<'w> {
    pub(super) fn new(workspace: &'w Workspace) -> Self {
        let ours = Path::new(BINARY).parent().unwrap().display();
        let env = [("PATH", format!("{ours}:{}", env::var("PATH").unwrap()))].into();
        Self { workspace, temp: Workspace::new(), env }
    }

    /// Runs the step of action.yml with these inputs, and the declared defaults for the rest.
    pub(super) fn uses(&self, with: &[(&str, &str)]) -> Ran {
        let text = fs::read_to_string(project("action.yml")).unwrap();
        let action: Value = serde_saphyr::from_str(&text).unwrap();
        let [step] = &action["runs"]["steps"].as_array().unwrap()[..] else {
            panic!("this runner knows only one step");
        };
        let script = step["run"].as_str().unwrap();
        assert!(!script.contains("${{"), "an expression in `run` becomes shell text");

        let mut command = Command::new("bash");
        command.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script]);
        command.current_dir(self.workspace.path("")).env_clear().envs(&self.env);
        let mut unused: BTreeMap<_, _> = with.iter().copied().collect();
        for (variable, expression) in step["env"].as_object().unwrap() {
            let name = expression.as_str().unwrap().strip_prefix("${{ inputs.").unwrap();
            let name = name.strip_suffix(" }}").unwrap();
            let value = unused.remove(name).or(action["inputs"][name]["default"].as_str());
            command.env(variable, value.unwrap());
        }
        assert!(unused.is_empty(), "the action passes on no {unused:?}");
        command.envs(self.runner_paths());
        Ran::of(&mut command)
    }

    fn runner_paths(&self) -> [(&'static str, PathBuf); 6] {
        [
            ("HOME", self.temp.path("")),
            ("RUNNER_TEMP", self.temp.path("")),
            ("GITHUB_ACTION_PATH", project("")),
            ("GITHUB_STEP_SUMMARY", self.temp.write("summary", "")),
            ("GITHUB_OUTPUT", self.temp.write("output", "")),
            ("GITHUB_PATH", self.temp.write("path", "")),
        ]
    }

    /// The last step's summary.
    pub(super) fn summary(&self) -> String {
        self.temp.read("summary")
    }
}
