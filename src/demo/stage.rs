//! Where the demo runs this very program, away from the user's settings, and how it narrates.

use std::{
    env,
    path::PathBuf,
    process::{ExitStatus, Stdio},
};

use anyhow::{Context, ensure};
use tokio::process::Command;

use crate::{
    render::text::{ACCENT, BOLD, DIM, paint},
    terminal::{self, console},
    workflow::Answer,
};

pub(super) struct Stage {
    /// Also the `PATH`, on which this program is `mcpvouch`, whatever its file is called.
    folder: tempfile::TempDir,
    program: PathBuf,
}

impl Stage {
    pub(super) fn new() -> anyhow::Result<Self> {
        let folder = tempfile::Builder::new().prefix("mcpvouch-demo-").tempdir();
        let stage = Self {
            folder: folder.context("cannot make a temporary folder")?,
            program: env::current_exe().context("cannot find this program's own file")?,
        };
        let link = stage.path(&format!("mcpvouch{}", env::consts::EXE_SUFFIX));
        #[cfg(unix)]
        std::os::unix::fs::symlink(&stage.program, link)?;
        #[cfg(not(unix))]
        std::fs::copy(&stage.program, link)?;
        std::fs::write(stage.path("config.toml"), "")?;
        Ok(stage)
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Prints the command that it returns.
    pub(super) fn command(&self, words: &str) -> anyhow::Result<Command> {
        show("$", words)?;
        let mut command = Command::new(&self.program);
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("MCPVOUCH_"))
        {
            command.env_remove(name);
        }
        if anstream::ColorChoice::global() == anstream::ColorChoice::Never {
            command.env("NO_COLOR", "1");
        }
        command.args(words.split(' ')).current_dir(&self.folder).kill_on_drop(true);
        command.env("PATH", self.folder.path()).env("MCPVOUCH_CONFIG", "config.toml");
        command.env("MCPVOUCH_KEY_PASSWORD", "demo").env("MCPVOUCH_LOG_LEVEL", "warn");
        Ok(command)
    }

    pub(super) async fn run(&self, words: &str, expected: Answer) -> anyhow::Result<()> {
        let status = self.command(words)?.stdin(Stdio::null()).status().await;
        exited(status.context("cannot run this program again")?, expected)
    }
}

pub(super) fn exited(status: ExitStatus, expected: Answer) -> anyhow::Result<()> {
    let code = expected as i32;
    ensure!(status.code() == Some(code), "the demo expected exit status {code} and got {status}");
    console::print_styled(&format!("{}\n\n", paint(DIM, format!("exit status {code}"))))
}

pub(super) fn heading(text: &str) -> anyhow::Result<()> {
    console::print_styled(&format!("{}\n", paint(BOLD, text)))
}

pub(super) fn say(text: &str) -> anyhow::Result<()> {
    console::print(format!("{}\n\n", textwrap::fill(text, terminal::width())))
}

pub(super) fn show(prompt: &str, words: &str) -> anyhow::Result<()> {
    let command = paint(ACCENT, format!("mcpvouch {words}"));
    console::print_styled(&format!("{} {command}\n", paint(DIM, prompt)))
}
