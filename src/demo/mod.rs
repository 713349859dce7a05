//! `demo`: check, sign and verify a sample server, with the real commands in a temporary folder.

pub(crate) mod server;

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, ensure};

use crate::{
    render::text::sheet::{ACCENT, BOLD, DIM, paint},
    terminal::console,
    workflow::Answer,
};

const SERVER: &str = "mcpvouch demo --serve";

pub(crate) async fn run() -> anyhow::Result<()> {
    let folder = tempfile::Builder::new().prefix("mcpvouch-demo-").tempdir();
    let folder = folder.context("cannot make a temporary folder")?;
    let this = SelfRunner::new(folder.path())?;
    heading("1. Check a server")?;
    this.run(&format!("check --report-dir good -- {SERVER}"), Answer::Yes).await?;

    heading("2. Sign the result with a throwaway key")?;
    show("export MCPVOUCH_KEY_PASSWORD=demo")?;
    this.run("keygen --out ci", Answer::Yes).await?;
    this.run("sign good/attestation.json --key ci.key --bundle good.sigstore.json", Answer::Yes)
        .await?;

    heading("3. Gate a deploy on it, offline")?;
    this.run(
        &format!("verify good.sigstore.json --key ci.pub --max-fail 0 -- {SERVER}"),
        Answer::Yes,
    )
    .await?;

    heading("4. The next version has a poisoned description, and a result that breaks its schema")?;
    this.run(&format!("check --exit-zero --report-dir faulty -- {SERVER} --faulty"), Answer::Yes)
        .await?;
    this.run(
        "sign faulty/attestation.json --key ci.key --bundle faulty.sigstore.json",
        Answer::Yes,
    )
    .await?;

    heading("5. Its signature is good, and the gate refuses it")?;
    this.run(
        &format!("verify faulty.sigstore.json --key ci.pub --max-fail 0 -- {SERVER} --faulty"),
        Answer::No,
    )
    .await?;

    heading("That was the real code, in a temporary folder that is now removed")?;
    let on_path = which::which("mcpvouch").is_ok();
    let install = if on_path {
        ""
    } else {
        " once mcpvouch is on your PATH (cargo install --locked --path .)"
    };
    console::print_styled(&format!(
        "Each command above works by hand{install}.\nNext, your own server: {}\n",
        paint(ACCENT, "mcpvouch check https://mcp.example/mcp")
    ))
}

fn heading(text: &str) -> anyhow::Result<()> {
    console::print_styled(&format!("\n{}\n", paint(BOLD, text)))
}

fn show(command: &str) -> anyhow::Result<()> {
    console::print_styled(&format!("{} {}\n", paint(DIM, "$"), paint(ACCENT, command)))
}

/// Runs this very program, away from the user's settings.
struct SelfRunner<'f> {
    folder: &'f Path,
    program: PathBuf,
    /// A `PATH` on which this program is `mcpvouch`, whatever its file is called.
    path: OsString,
}

impl<'f> SelfRunner<'f> {
    fn new(folder: &'f Path) -> anyhow::Result<Self> {
        let program = env::current_exe().context("cannot find this program's own file")?;
        let link = folder.join(format!("mcpvouch{}", env::consts::EXE_SUFFIX));
        #[cfg(unix)]
        std::os::unix::fs::symlink(&program, link)?;
        #[cfg(not(unix))]
        std::fs::copy(&program, link)?;
        std::fs::write(folder.join("config.toml"), "")?;
        Ok(Self { folder, program, path: folder.into() })
    }

    async fn run(&self, words: &str, expected: Answer) -> anyhow::Result<()> {
        show(&format!("mcpvouch {words}"))?;
        let mut command = tokio::process::Command::new(&self.program);
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("MCPVOUCH_"))
        {
            command.env_remove(name);
        }
        if anstream::ColorChoice::global() == anstream::ColorChoice::Never {
            command.env("NO_COLOR", "1");
        }
        command
            .args(words.split(' '))
            .current_dir(self.folder)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command.env("PATH", &self.path).env("MCPVOUCH_CONFIG", "config.toml");
        command.env("MCPVOUCH_KEY_PASSWORD", "demo").env("MCPVOUCH_LOG_LEVEL", "warn");
        let status = command.status().await.context("cannot run this program again")?;
        ensure!(
            status.code() == Some(expected as i32),
            "the demo expected exit status {} and got {status}",
            expected as i32
        );
        console::print_styled(&format!(
            "{}\n",
            paint(DIM, format!("exit status {}", expected as i32))
        ))
    }
}
