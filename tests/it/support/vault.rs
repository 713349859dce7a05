//! A real Vault on loopback: a development server, which keeps everything in memory.

use std::{net::TcpListener, process::Command};

use super::{Daemon, Ran, Workspace, installed};

pub(crate) struct Vault {
    /// First, so that the process ends before its folder goes.
    _server: Daemon,
    home: Workspace,
    pub(crate) address: String,
}

impl Vault {
    /// The root token.
    pub(crate) const TOKEN: &str = "test-root-token";

    /// Over plain HTTP, with the transit engine at `transit`.
    pub(crate) fn start() -> Self {
        Self::serve("http", &["-dev"])
    }

    /// Over HTTPS, with an authority of its own.
    pub(crate) fn start_with_tls() -> Self {
        Self::serve("https", &["-dev-tls", "-dev-tls-cert-dir=."])
    }

    fn serve(scheme: &str, mode: &[&str]) -> Self {
        let (home, listen) = (Workspace::new(), format!("127.0.0.1:{}", two_free_ports()));
        let mut command = program(&home);
        command.arg("server").args(mode).args(["-dev-no-store-token", "-log-level=error"]);
        command.args(["-dev-root-token-id", Self::TOKEN, "-dev-listen-address", &listen]);
        let (_server, _) = Daemon::start(&mut command, "Development mode");
        let vault = Self { _server, home, address: format!("{scheme}://{listen}") };
        vault.run("secrets enable transit");
        vault
    }

    /// Gives a command the variables that lead to this server, with the root token.
    pub(crate) fn point<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let authority = Some(self.home.path("vault-ca.pem")).filter(|path| path.exists());
        command.envs(authority.map(|path| ("VAULT_CACERT", path)));
        command.env("VAULT_ADDR", &self.address).env("VAULT_TOKEN", Self::TOKEN)
    }

    /// `kind` is Vault's name for it, such as `ecdsa-p256`.
    pub(crate) fn create_key(&self, name: &str, kind: &str) {
        self.run(&format!("write transit/keys/{name} type={kind}"));
    }

    /// A token that may do only what this policy, in HCL, allows.
    pub(crate) fn token_with_policy(&self, name: &str, policy: &str) -> String {
        self.home.write("policy.hcl", policy);
        self.run(&format!("policy write {name} policy.hcl"));
        self.run(&format!("token create -field=token -no-default-policy -policy={name}"))
    }

    pub(crate) fn seal(&self) {
        self.run("operator seal");
    }

    /// What Vault's own client prints for a line of words.
    #[track_caller]
    pub(crate) fn run(&self, line: &str) -> String {
        Ran::of(self.point(program(&self.home).args(line.split_whitespace()))).exits(0).stdout
    }
}

fn program(home: &Workspace) -> Command {
    let mut command = Command::new(installed("vault/bin/vault"));
    command.env_clear().env("HOME", home.path("")).current_dir(home.path(""));
    command
}

/// Vault takes the next port too, for its cluster.
fn two_free_ports() -> u16 {
    loop {
        let first = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = first.local_addr().unwrap().port();
        if port < u16::MAX && TcpListener::bind(("127.0.0.1", port + 1)).is_ok() {
            return port;
        }
    }
}
