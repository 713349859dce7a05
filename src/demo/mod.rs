//! `demo`: approve, guard and gate a sample server, with the real commands in a temporary folder.

mod editor;
pub(crate) mod server;
mod stage;

use stage::{Stage, heading, say, show};

use crate::{base::json, workflow::Answer};

const SERVER: &str = "mcpvouch demo --serve --definitions installed.json";
const TRUST: &str = "birds.json --key team.pub --max-fail 0";
const APPROVED: &str = "release-1.json";
const UPDATE: &str = "release-2.json";

pub(crate) async fn run() -> anyhow::Result<()> {
    let stage = Stage::new()?;
    for (release, is_poisoned) in [(APPROVED, false), (UPDATE, true)] {
        std::fs::write(stage.path(release), json::pretty(&server::tools(is_poisoned)))?;
    }
    let install = |release| std::fs::copy(stage.path(release), stage.path("installed.json"));
    let approve = |release| {
        format!("approve --key team.key --bundle birds.json --artifact {release} -- {SERVER}")
    };

    heading("1. Approve a server")?;
    say(&format!(
        "The sample server's tools are in a file, and {APPROVED} is installed. `approve` checks the \
         server, and signs what it saw with a throwaway key."
    ))?;
    install(APPROVED)?;
    stage.run("keygen --out team", Answer::Yes).await?;
    stage.run(&approve(APPROVED), Answer::Yes).await?;

    heading("2. Guard an editor")?;
    say("The demo plays the editor: it starts the guard, lists the tools and calls one.")?;
    let guard = format!("run {TRUST} -- {SERVER}");
    editor::session(&stage, &guard, Answer::Yes).await?;
    say(&format!(
        "Then {UPDATE} is installed behind the same command. It adds to a description: \"{}\"",
        server::POISON.trim()
    ))?;
    install(UPDATE)?;
    editor::session(&stage, &guard, Answer::No).await?;

    heading("3. Gate a deploy")?;
    say("An image is gated by its digest. Starting one takes podman or docker, so here the gate \
         is given the digest of each release's file.")?;
    for (release, answer) in [(APPROVED, Answer::Yes), (UPDATE, Answer::No)] {
        stage.run(&format!("verify {TRUST} --artifact {release}"), answer).await?;
    }

    heading("4. Review the update")?;
    say("Only a new approval would let it through, and it does not earn one.")?;
    stage.run(&approve(UPDATE), Answer::No).await?;

    heading("Next, your own servers")?;
    say("All of that was real, in a temporary folder that is now removed. These were not run, \
         since they need a registry, your editors' settings or a container engine:")?;
    [
        "approve --package npm:NAME --key team.key --bundle approvals/NAME.json",
        "wrap --approvals approvals --key team.pub",
        "approve --image registry.example/team/notes:1.2 --key team.key --attach",
        "verify oci://registry.example/team/notes:1.2 --key team.pub --max-fail 0 --max-age 7d",
    ]
    .into_iter()
    .try_for_each(|words| show(" ", words))
}
