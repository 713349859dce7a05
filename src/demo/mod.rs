//! `demo`: check, sign and verify a sample server, with the real commands in a temporary folder.

pub(crate) mod server;

use std::{
    env,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, ensure};

use crate::{
    render::text::{ACCENT, BOLD, DIM, paint},
    terminal::console,
    workflow::Answer,
};

const SERVER: &str = "mcpvouch demo --serve";

pub(crate) async fn run() -> anyhow::Result<()> {
    let folder = tempfile::Builder::new().prefix("mcpvouch-demo-").tempdir();
    let folder = folder.context("cannot make a temporary folder")?;
    let this = SelfRunner::new(folder.path())?;
    let sign =
        |name| format!("sign {name}/attestation.json --key ci.key --bundle {name}.sigstore.json");
    let verify =
        |name| format!("verify {name}.sigstore.json --key ci.pub --max-fail 0 -- {SERVER}");
    heading("1. Check a server")?;
    this.run(&format!("check --report-dir good -- {SERVER}"), Answer::Yes).await?;

    heading("2. Sign the result with a throwaway key")?;
    show("export MCPVOUCH_KEY_PASSWORD=demo")?;
    this.run("keygen --out ci", Answer::Yes).await?;
    this.run(&sign("good"), Answer::Yes).await?;

    heading("3. Gate a deploy on it, offline")?;
    this.run(&verify("good"), Answer::Yes).await?;

    heading("4. The next version has a poisoned description, and a result that breaks its schema")?;
    this.run(&format!("check --exit-zero --report-dir faulty -- {SERVER} --faulty"), Answer::Yes)
        .await?;
    this.run(&sign("faulty"), Answer::Yes).await?;

    heading("5. Its signature is good, and the gate refuses it")?;
    this.run(&(verify("faulty") + " --faulty"), Answer::No).await?;

    heading("That was the real code, in a temporary folder that is now removed")?;
    let install = match which::which("mcpvouch") {
        Ok(_) => "",
        Err(_) => " once mcpvouch is on your PATH (cargo install --locked --path .)",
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
    /// Also the `PATH`, on which this program is `mcpvouch`, whatever its file is called.
    folder: &'f Path,
    program: PathBuf,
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
        Ok(Self { folder, program })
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
        command.args(words.split(' ')).current_dir(self.folder);
        command.stdin(Stdio::null()).kill_on_drop(true);
        command.env("PATH", self.folder).env("MCPVOUCH_CONFIG", "config.toml");
        command.env("MCPVOUCH_KEY_PASSWORD", "demo").env("MCPVOUCH_LOG_LEVEL", "warn");
        let status = command.status().await.context("cannot run this program again")?;
        let code = expected as i32;
        ensure!(
            status.code() == Some(code),
            "the demo expected exit status {code} and got {status}"
        );
        console::print_styled(&format!("{}\n", paint(DIM, format!("exit status {code}"))))
    }
}
