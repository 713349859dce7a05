//! Running the real binary in a folder and a home of its own.

mod background;
pub(crate) mod npm_registry;
#[cfg(unix)]
pub(crate) mod oci_registry;
pub(crate) mod python_index;
pub(crate) mod vault;

use std::{
    ffi::OsStr,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

pub(crate) use background::{Daemon, Loopback};
use serde_json::Value;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_mcpvouch");

/// A scratch folder that is also the working folder and the home of what runs in it.
pub(crate) struct Workspace(tempfile::TempDir);

impl Workspace {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// `mcpvouch` with these arguments, and none of the developer's settings.
    pub(crate) fn command<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).current_dir(self.0.path()).env_clear();
        for name in ["PATH", "SYSTEMROOT", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        if cfg!(windows) {
            command.env("USERPROFILE", self.0.path()).env("APPDATA", self.path(".config"));
            command.env("LOCALAPPDATA", self.path(".local/share"));
            command.env("TEMP", std::env::temp_dir());
        }
        command.env("HOME", self.0.path()).env("MCPVOUCH_KEY_PASSWORD", "test password");
        command
    }

    pub(crate) fn run<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Ran {
        Ran::of(&mut self.command(args))
    }
}

/// A finished process.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        Self::fed(command, "")
    }

    pub(crate) fn fed(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "\nstdout: {:.4000}\nstderr: {:.4000}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts that either stream holds this text.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(
            found,
            "no {text:?} in\nstdout: {:.4000}\nstderr: {:.4000}",
            self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| {
            panic!("{error}\nstdout: {:.2000}\nstderr: {:.4000}", self.stdout, self.stderr)
        })
    }
}

/// One finding of a JSON report.
#[track_caller]
pub(crate) fn finding<'r>(report: &'r Value, id: &str) -> &'r Value {
    let findings = report["findings"].as_array().unwrap();
    findings.iter().find(|finding| finding["id"] == id).unwrap_or_else(|| panic!("no finding {id}"))
}

/// The ids of the checks that have this status.
pub(crate) fn with_status<'r>(report: &'r Value, status: &str) -> Vec<&'r str> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .filter(|finding| finding["status"] == status)
        .map(|finding| finding["id"].as_str().unwrap())
        .collect()
}

/// A file of the checkout.
pub(crate) fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Something that `scripts/interop` installed.
pub(crate) fn installed(path: &str) -> PathBuf {
    existing_under("MCPVOUCH_INTEROP", path)
}

/// Something in the folder given to `scripts/interop --data`.
pub(crate) fn corpus(path: &str) -> PathBuf {
    existing_under("MCPVOUCH_DATA", path)
}

fn existing_under(variable: &str, path: &str) -> PathBuf {
    let root = std::env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is not set; run scripts/interop"));
    let path = Path::new(&root).join(path);
    assert!(path.exists(), "{} is missing; run scripts/interop", path.display());
    path
}
