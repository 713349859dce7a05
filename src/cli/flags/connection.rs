//! How to reach a server: for every command that contacts one.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};

use super::credentials::{Ambient, CredentialFlags};
use crate::{
    base::{escape, files, limits, secrets},
    cli::settings::combine,
    client::Server,
    model::{
        phase::Era,
        plan::{Containment, Pacing},
    },
    probe::Run,
};

const HTTP_HEADING: &str = "Credentials";

#[derive(Clone, Default, clap::Args)]
pub(crate) struct ConnectionFlags {
    /// Offer only this protocol revision
    #[arg(long, value_name = "REV", value_parser = revision, help_heading = "Protocol")]
    protocol_version: Option<String>,
    /// Stop at the first era that the server speaks, and do not look for the other
    #[arg(long, help_heading = "Protocol")]
    skip_era_check: bool,
    /// Requests a second; 0 is unlimited [default: 2 for a remote host, else 0]
    #[arg(long, value_name = "N", value_parser = rate, help_heading = "Pacing")]
    rps: Option<f64>,
    /// How long one request may take [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = super::duration, help_heading = "Pacing")]
    timeout: Option<Duration>,
    /// How long a started server may take to give its first answer [default: 2m]
    #[arg(long, value_name = "TIME", value_parser = super::duration, help_heading = "Pacing")]
    startup_timeout: Option<Duration>,
    /// How long the whole run may take [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = super::duration, help_heading = "Pacing")]
    deadline: Option<Duration>,
    #[command(flatten, next_help_heading = HTTP_HEADING)]
    pub(crate) credentials: CredentialFlags,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE", help_heading = HTTP_HEADING)]
    ca_file: Option<PathBuf>,
    /// Allow sign-in endpoints that are plain HTTP
    #[arg(long, help_heading = "Guards off")]
    pub(crate) insecure_allow_http_auth: bool,
    /// Allow discovered endpoints on loopback and private addresses
    #[arg(long, help_heading = "Guards off")]
    insecure_allow_private_hosts: bool,
    /// Sign in even when the server's metadata is about another resource
    #[arg(long, help_heading = "Guards off")]
    allow_resource_mismatch: bool,
    #[command(flatten, next_help_heading = "A server started over stdio")]
    stdio: StdioFlags,
    /// The file that settings were read from.
    #[arg(skip)]
    pub(crate) config_file: Option<PathBuf>,
}
combine!(ConnectionFlags; protocol_version, skip_era_check, rps, timeout, startup_timeout, deadline, credentials, ca_file, insecure_allow_http_auth, insecure_allow_private_hosts, allow_resource_mismatch, stdio, config_file);

#[derive(Clone, Default, PartialEq, clap::Args)]
pub(crate) struct StdioFlags {
    /// Forward this variable to the server
    #[arg(long, value_name = "NAME")]
    stdio_env: Vec<String>,
    /// Set a variable for the server
    #[arg(long, value_name = "NAME=VALUE")]
    stdio_set: Vec<String>,
    /// Start the server in this folder
    #[arg(long, value_name = "DIR")]
    stdio_dir: Option<PathBuf>,
    /// Confine it, with bubblewrap or its engine: no network, read-only files, the home folder hidden
    #[arg(long)]
    sandbox: bool,
    /// Let the sandboxed server, or an image, read this path
    #[arg(long, value_name = "PATH")]
    sandbox_share: Vec<PathBuf>,
    /// Let the sandboxed server, or an image, write in this folder
    #[arg(long, value_name = "DIR")]
    sandbox_write: Vec<PathBuf>,
    /// Record the hosts that it asks for, through a proxy on loopback
    #[arg(long)]
    watch_egress: bool,
    /// An expected HOST, *.DOMAIN or HOST:PORT; any other fails, and --sandbox blocks it (implies --watch-egress)
    #[arg(long, value_name = "HOST")]
    allow_egress: Vec<String>,
    /// Make that proxy refuse everything, to see how the server copes (implies --watch-egress)
    #[arg(long)]
    fault_upstream: bool,
}
combine!(StdioFlags; stdio_env, stdio_set, stdio_dir, sandbox, sandbox_share, sandbox_write, watch_egress, allow_egress, fault_upstream);

impl ConnectionFlags {
    pub(crate) fn keep_transport(&mut self, is_stdio: bool) {
        match is_stdio {
            true => (self.credentials, self.ca_file) = Default::default(),
            false => self.stdio = StdioFlags::default(),
        }
    }

    /// A check only watches where a server connects. A guard must be able to stop it.
    pub(crate) fn require_enforced_egress(&self) -> anyhow::Result<()> {
        let StdioFlags { sandbox, allow_egress, watch_egress, fault_upstream, .. } = &self.stdio;
        ensure!(
            *sandbox || (allow_egress.is_empty() && !watch_egress && !fault_upstream),
            "the egress flags need --sandbox here, since a server can otherwise ignore them"
        );
        Ok(())
    }

    /// An editor passes over a variable that its entry names and that is not set.
    pub(crate) fn leave_out_unset_variables(&mut self) {
        let is_set = |name: &str| {
            let is_set = std::env::var_os(name).is_some();
            if !is_set {
                tracing::warn!("{} is not set, so the server does not get it", escape::line(name));
            }
            is_set
        };
        self.stdio.stdio_env.retain(|name| is_set(name));
        self.credentials
            .header_env
            .retain(|it| it.split_once('=').is_none_or(|(_, name)| is_set(name)));
    }

    /// A run against the one server that the user named.
    pub(crate) fn run(&self, server: Server) -> anyhow::Result<Run> {
        self.run_with_ambient(server, Ambient::Use)
    }

    pub(crate) fn run_with_ambient(
        &self,
        mut server: Server,
        ambient: Ambient,
    ) -> anyhow::Result<Run> {
        if self.credentials.declines_to_sign_in() {
            server.forget_user();
        }
        server.credentials = self.credentials.credentials(&server, ambient)?;
        ensure!(
            server.url().is_none() || self.stdio == StdioFlags::default(),
            "the --stdio-*, --sandbox and egress flags are for a server started after --; leave them out for a URL"
        );
        server
            .protected
            .extend(self.config_file.clone().map(|it| ("mcpvouch's configuration", it)));
        let server = with_ca_file(server, self.ca_file.as_deref())?;
        let mut run = Run::new(self.stdio.apply(server)?);
        let plan = &mut run.plan;
        plan.protocol_version.clone_from(&self.protocol_version);
        plan.skip_era_check = self.skip_era_check;
        let (pacing, millis) = (&mut plan.pacing, |time: Duration| time.as_millis() as u64);
        pacing.rps = self.rps.unwrap_or(pacing.rps);
        pacing.timeout_ms = self.timeout.map_or(pacing.timeout_ms, millis);
        pacing.startup_timeout_ms = self.startup_timeout.map_or(pacing.startup_timeout_ms, millis);
        pacing.deadline_ms = self.deadline.map_or(pacing.deadline_ms, millis);
        plan.permissions.insecure_allow_http_auth = self.insecure_allow_http_auth;
        plan.permissions.insecure_allow_private_hosts = self.insecure_allow_private_hosts;
        plan.permissions.allow_resource_mismatch = self.allow_resource_mismatch;
        plan.containment = self.stdio.containment();
        plan.add_implied();
        Ok(run)
    }
}

pub(crate) fn with_ca_file(server: Server, path: Option<&Path>) -> anyhow::Result<Server> {
    let Some(path) = path else { return Ok(server) };
    ensure!(
        server.url().is_some(),
        "--ca-file is for a URL; give a stdio server its roots with --stdio-set SSL_CERT_FILE=PATH"
    );
    let pem = files::read(path, limits::SETTINGS_BYTES)?;
    let unusable = || format!("cannot use --ca-file {}", path.display());
    server.trust_pem(&files::text(&pem).with_context(unusable)?).with_context(unusable)
}

impl StdioFlags {
    fn apply(&self, mut server: Server) -> anyhow::Result<Server> {
        let is_confined = self.sandbox || server.image.is_some();
        ensure!(is_confined || self.sandbox_share.is_empty(), "--sandbox-share needs --sandbox");
        ensure!(is_confined || self.sandbox_write.is_empty(), "--sandbox-write needs --sandbox");
        ensure!(
            server.image.is_none() || self.stdio_dir.is_none(),
            "an image has its own working folder, so leave --stdio-dir out; --sandbox-share gives it one of yours"
        );
        for name in &self.stdio_env {
            ensure!(
                !name.contains('='),
                "--stdio-env takes a name alone; to set a value, use --stdio-set NAME=VALUE"
            );
            let value = std::env::var(name).map_err(|_| {
                // `--stdio-env $TOKEN` puts the secret where its name belongs.
                let is_value = secrets::looks_generated(name) && *name != name.to_uppercase();
                let name = if is_value { secrets::MASK } else { name };
                anyhow!("--stdio-env {name}: that variable is not set here; export it first")
            })?;
            server = server.variable(name, value);
        }
        for pair in &self.stdio_set {
            let (name, value) = super::pair(pair).context(
                "--stdio-set takes NAME=VALUE; to forward a variable, use --stdio-env NAME",
            )?;
            server = server.variable(name, value);
        }
        if let Some(folder) = &self.stdio_dir {
            ensure!(folder.is_dir(), "--stdio-dir {} is not a folder", folder.display());
        }
        server.folder.clone_from(&self.stdio_dir);
        Ok(server)
    }

    fn containment(&self) -> Containment {
        let texts = |paths: &[PathBuf]| paths.iter().map(|it| it.display().to_string()).collect();
        Containment {
            sandbox: self.sandbox,
            shared_paths: texts(&self.sandbox_share),
            writable_paths: texts(&self.sandbox_write),
            watch_egress: self.watch_egress,
            allow_egress: self.allow_egress.clone(),
            fault_upstream: self.fault_upstream,
        }
    }
}

fn revision(text: &str) -> Result<String, String> {
    let known = [Era::Stateless.revisions(), Era::Handshake.revisions()].concat().join(", ");
    Era::from_revision(text).map(|_| text.to_owned()).ok_or(format!("the revisions are {known}"))
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let rps = text.parse().ok().filter(|rps| Pacing::is_rate(*rps));
    rps.ok_or("give 0 for no limit, or a number from 0.001")
}
