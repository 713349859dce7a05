//! `doctor`: the servers set up on this machine, or the layers on the way to one.

use serde_json::json;

use super::{
    Answer,
    doctor_check::Checking,
    flags::{ConnectionFlags, PlanFlags, TextOrJson},
    runtime,
};
use crate::{
    base::{escape, words},
    client::Server,
    model::Phase,
    profiles::editors::{self, FoundServers, SettingsFolders, UnreadableFile},
    render::{
        self, summary,
        text::{BOLD, DIM, PLAIN, colour, table},
    },
    workflow::diagnose::{Diagnosis, diagnose},
};

const NO_SERVER: &str =
    "No MCP server is set up in a client that mcpvouch knows, for this user or this folder.\n";

/// List or check the servers that your editors name, or find why a URL fails
#[derive(clap::Args)]
#[command(
    after_help = "Without --url or --check it only reads files, and shows no value, command or absolute path.
Of a server that a runner such as npx or uvx fetches, it shows the package.
With --check it exits 2 if any server fails, is refused or has drifted, else 1 if any gave no
answer or was not started, else 0.

Examples:
  mcpvouch doctor
  mcpvouch doctor --check
  mcpvouch doctor --output json
  mcpvouch doctor --url https://mcp.example/mcp --token-env MCP_TOKEN"
)]
pub(super) struct Args {
    /// Walk the layers from DNS to readiness, and stop at the first that fails
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// Start every enabled server: hold a guarded one to its approval, and `check` any other
    #[arg(long, conflicts_with = "url")]
    check: bool,
    /// Trust this folder: also start what its own files name, such as .mcp.json
    #[arg(long, requires = "check")]
    project: bool,
    /// The format
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    plan: PlanFlags,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    anyhow::ensure!(
        args.check || args.plan == PlanFlags::default(),
        "the flags that say what is run and called are for --check; add it, or leave them out"
    );
    if let Some(url) = &args.url {
        let mut run =
            args.connection.run(Server::http(url)?)?.phases(&[Phase::Net, Phase::Catalog]);
        run.only_shows_lists = true;
        let diagnosis = diagnose(&runtime::with_run(run, async |run| Ok(run.observe().await))?);
        args.output.print(|| layers(&diagnosis), &diagnosis)?;
        return Ok(if diagnosis.hint.is_some() { Answer::Unknown } else { Answer::Yes });
    }
    let folders = &SettingsFolders::here()?;
    let survey = editors::find_servers(folders);
    if args.check {
        let Args { connection, plan, project, .. } = &args;
        let vetting =
            Checking { folders, connection, plan, trusts_project: *project }.run(survey)?;
        let text = || match vetting.servers.is_empty() {
            true => NO_SERVER.to_owned(),
            false => render::editors::vetting(&vetting),
        };
        args.output.print(text, &vetting)?;
        warn_of_problems(&vetting.problems);
        warn_of_other_projects(folders);
        return Ok(vetting.answer());
    }
    let json = json!({"schema_version": 1, "servers": survey.servers, "problems": survey.problems});
    args.output.print(|| listing(&survey), &json)?;
    warn_of_problems(&survey.problems);
    Ok(Answer::Yes)
}

pub(super) fn warn_of_other_projects(folders: &SettingsFolders) {
    let names = editors::other_projects(folders);
    if !names.is_empty() {
        let names = words::first_of(names.iter().map(|name| escape::quote(name)), 10);
        tracing::warn!(
            "Claude Code also has servers for the folders {names}; run this in each of them too"
        );
    }
}

pub(super) fn warn_of_problems(problems: &[UnreadableFile]) {
    for problem in problems {
        tracing::warn!("{} ({}) was skipped: {}", problem.file, problem.client, problem.message);
    }
}

fn layers(diagnosis: &Diagnosis) -> String {
    let rows = diagnosis.layers.iter().map(|result| {
        let mark = (colour(result.status), summary::mark(result.status).to_owned());
        [mark, (BOLD, result.layer.to_string()), (PLAIN, result.detail.clone())]
    });
    let next = diagnosis.hint.as_deref().unwrap_or("Every layer works. Next: mcpvouch check URL");
    format!("{}\n{}\n", table(["", "LAYER", "FOUND"], rows), escape::line(next))
}

fn unpinned(survey: &FoundServers) -> String {
    let servers = Vec::from_iter(survey.servers.iter().filter(|server| server.unpinned));
    if servers.is_empty() {
        return String::new();
    }
    let rows = servers.iter().map(|server| {
        let flags = match &server.pin_with {
            Some(flags) => (PLAIN, format!("{flags} -- ARGS")),
            None => (DIM, "its command says more than --package can".to_owned()),
        };
        [
            (BOLD, escape::clip(&server.name, 60).into_owned()),
            (PLAIN, server.client.to_owned()),
            flags,
        ]
    });
    format!(
        "\nThese are unpinned, even at an exact version: a runner fetches them, and their \
         dependencies can change.\n{}",
        table(["NAME", "CLIENT", "PIN IT WITH"], rows)
    )
}

fn listing(survey: &FoundServers) -> String {
    if survey.servers.is_empty() {
        return NO_SERVER.to_owned();
    }
    let rows = survey.servers.iter().map(|server| {
        [
            (BOLD, escape::clip(&server.name, 60).into_owned()),
            (PLAIN, server.client.to_owned()),
            (PLAIN, server.scope.to_owned()),
            (PLAIN, server.transport.to_string()),
            (PLAIN, if server.credentials { "yes" } else { "no" }.to_owned()),
            (PLAIN, if server.guarded { "yes" } else { "no" }.to_owned()),
            (DIM, if server.enabled { "" } else { "disabled" }.to_owned()),
        ]
    });
    let found = words::count(survey.servers.len(), "server");
    let listing =
        table(["NAME", "CLIENT", "SCOPE", "TRANSPORT", "CREDENTIALS", "GUARDED", ""], rows);
    let unpinned = unpinned(survey);
    format!(
        "{listing}{unpinned}\n{found}. To make profiles of them: mcpvouch init --all, or --from-discovered NAME\n"
    )
}
