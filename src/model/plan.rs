use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Phase, auth::CredentialPlan};

/// How a run was made. It holds no secret value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Plan {
    /// The phases that were asked for.
    pub(crate) phases: Vec<Phase>,
    /// The one revision that was offered, where one was pinned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) protocol_version: Option<String>,
    /// Whether the run stopped at the first era that the server spoke.
    pub(crate) skip_era_check: bool,
    pub(crate) pacing: Pacing,
    pub(crate) tools: ToolPlan,
    pub(crate) permissions: Permissions,
    pub(crate) credentials: CredentialPlan,
    /// The names of the variables that the user gave a child process.
    pub(crate) environment: Vec<String>,
    pub(crate) containment: Containment,
    pub(crate) machine: Machine,
}

impl Plan {
    /// The phases that were asked for.
    pub fn phases(&self) -> &[Phase] {
        &self.phases
    }

    pub(crate) fn includes(&self, phase: Phase) -> bool {
        self.phases.contains(&phase)
    }
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            phases: Phase::ALL.to_vec(),
            protocol_version: None,
            skip_era_check: false,
            pacing: Pacing::default(),
            tools: ToolPlan::default(),
            permissions: Permissions::default(),
            credentials: CredentialPlan::default(),
            environment: Vec::new(),
            containment: Containment::default(),
            machine: Machine::default(),
        }
    }
}

/// How hard and how long the server was pressed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Pacing {
    /// Requests a second; 0 is unlimited.
    pub(crate) rps: f64,
    pub(crate) timeout_ms: u64,
    pub(crate) startup_timeout_ms: u64,
    pub(crate) deadline_ms: u64,
    pub(crate) samples: usize,
    pub(crate) concurrency: usize,
    pub(crate) max_resources: usize,
    pub(crate) max_prompts: usize,
}

impl Default for Pacing {
    fn default() -> Self {
        Self {
            rps: 0.0,
            timeout_ms: 30_000,
            startup_timeout_ms: 120_000,
            deadline_ms: 600_000,
            samples: 5,
            concurrency: 4,
            max_resources: 25,
            max_prompts: 25,
        }
    }
}

/// Which tools were to be called, and with what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ToolPlan {
    pub(crate) only: Vec<String>,
    pub(crate) deny: Vec<String>,
    /// Keyed by `tool.field`, as given.
    pub(crate) arguments: BTreeMap<String, Value>,
    pub(crate) fill_optional: bool,
    pub(crate) seed: u64,
    pub(crate) invent_args: bool,
}

impl Default for ToolPlan {
    fn default() -> Self {
        Self {
            only: Vec::new(),
            deny: Vec::new(),
            arguments: BTreeMap::new(),
            fill_optional: false,
            seed: 1,
            invent_args: true,
        }
    }
}

/// What the user allowed beyond the safe defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Permissions {
    pub(crate) allow_mutations: bool,
    pub(crate) allow_destructive: bool,
    pub(crate) allow_load: bool,
    /// Tools that change something, permitted one by one in the picker.
    pub(crate) picked_tools: Vec<String>,
    pub(crate) insecure_allow_http_auth: bool,
    pub(crate) insecure_allow_private_hosts: bool,
    pub(crate) allow_resource_mismatch: bool,
}

/// How a child process was confined and watched.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Containment {
    pub(crate) sandbox: bool,
    /// Paths that the sandbox could read.
    pub(crate) shared_paths: Vec<String>,
    pub(crate) watch_egress: bool,
    pub(crate) allow_egress: Vec<String>,
    pub(crate) fault_upstream: bool,
}

/// Where the run was made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Machine {
    pub(crate) os: String,
    pub(crate) arch: String,
    pub(crate) kernel: String,
}
