use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Phase, auth::CredentialPlan};
use crate::catalog::Variance;

/// How a run was made. It holds no secret value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Plan {
    /// The phases that were asked for.
    pub(crate) phases: Vec<Phase>,
    /// The one revision that was offered, where one was pinned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol_version: Option<String>,
    /// Whether the run stopped at the first era that the server spoke.
    pub skip_era_check: bool,
    /// Rates, time limits and sample sizes.
    pub pacing: Pacing,
    /// Which tools are called, and with what.
    pub tools: ToolPlan,
    /// What is allowed beyond the safe defaults.
    pub permissions: Permissions,
    pub(crate) credentials: CredentialPlan,
    /// The names of the variables that the user gave a child process.
    pub(crate) environment: Vec<String>,
    /// How a stdio server is confined and watched.
    pub containment: Containment,
    pub(crate) machine: Machine,
    /// What may differ from this run's definitions once it is approved, and between its listings.
    #[serde(default, skip_serializing_if = "Variance::is_empty")]
    pub varying: Variance,
}

impl Plan {
    /// The phases that were asked for.
    pub fn phases(&self) -> &[Phase] {
        &self.phases
    }

    pub(crate) fn includes(&self, phase: Phase) -> bool {
        self.phases.contains(&phase)
    }

    /// Turns on what other settings cannot work without.
    #[cfg(feature = "client")]
    pub(crate) fn add_implied(&mut self) {
        let Self { permissions, containment, .. } = self;
        permissions.allow_mutations |= permissions.allow_destructive;
        containment.watch_egress |=
            containment.fault_upstream || !containment.allow_egress.is_empty();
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
            varying: Variance::default(),
        }
    }
}

/// How hard and how long the server was pressed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pacing {
    /// Requests a second; 0 is unlimited.
    pub rps: f64,
    /// For one request.
    pub timeout_ms: u64,
    /// For a started server's first answer.
    pub startup_timeout_ms: u64,
    /// For the whole run.
    pub deadline_ms: u64,
    /// How many times each read-only tool is timed.
    pub samples: usize,
    /// How many requests a burst has in flight; 0 is no burst.
    pub concurrency: usize,
    /// How many resources are read.
    pub max_resources: usize,
    /// How many prompts are rendered.
    pub max_prompts: usize,
}

#[cfg(feature = "client")]
impl Pacing {
    pub(crate) fn is_rate(rps: f64) -> bool {
        rps == 0.0 || (0.001..=1e9).contains(&rps)
    }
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
#[non_exhaustive]
pub struct ToolPlan {
    /// If any are named, only these are called. `*` matches any text.
    pub only: Vec<String>,
    /// These are never called. `*` matches any text.
    pub deny: Vec<String>,
    /// Keyed by `tool.field`, as given.
    pub arguments: BTreeMap<String, Value>,
    /// Whether optional arguments are invented too.
    pub fill_optional: bool,
    /// The seed of invented arguments.
    pub seed: u64,
    /// When false, a tool that needs an argument that was not given is not called.
    pub invent_args: bool,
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
pub struct Permissions {
    /// Call tools that change something but say `destructiveHint: false`.
    pub allow_mutations: bool,
    /// Call every tool, destructive and unannotated ones included.
    pub allow_destructive: bool,
    /// Let the burst go faster than `rps`.
    pub allow_load: bool,
    /// Tools that change something, permitted one by one in the picker.
    pub(crate) picked_tools: Vec<String>,
    /// Sign in at endpoints that are plain HTTP.
    pub insecure_allow_http_auth: bool,
    /// Follow discovered endpoints to loopback and private addresses.
    pub insecure_allow_private_hosts: bool,
    /// Sign in even when the server's metadata is about another resource.
    pub allow_resource_mismatch: bool,
}

/// How a child process was confined and watched.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Containment {
    /// Run it under bubblewrap, with no network but for the allowed hosts.
    pub sandbox: bool,
    /// Paths that the sandbox could read.
    pub shared_paths: Vec<String>,
    /// Folders that the sandbox could write in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writable_paths: Vec<String>,
    /// Record the hosts that it asks for, through a proxy on loopback.
    pub watch_egress: bool,
    /// The expected hosts, each as `HOST`, `*.DOMAIN` or `HOST:PORT`. Any other fails, and in a
    /// sandbox is refused.
    pub allow_egress: Vec<String>,
    /// Make that proxy refuse everything.
    pub fault_upstream: bool,
}

/// Where the run was made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Machine {
    pub(crate) os: String,
    pub(crate) arch: String,
    pub(crate) kernel: String,
}
