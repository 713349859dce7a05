use std::{
    io::{self, IsTerminal, Write},
    sync::Arc,
};

use anyhow::{anyhow, bail, ensure};
use url::Url;

use super::{
    Answer, console,
    flags::{STDIO_HEADING, connection::ConnectionFlags, credentials::Ambient},
};
use crate::{
    client::{
        Server, connector::Connector, credentials::Scheme, negotiate, oauth::settings::Flow,
        recorder::Recorder,
    },
    model::{Blocked, Label, auth::AuthRecord},
    probe::Run,
};

/// Sign in to a server in the browser, and keep the token for later runs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch login https://mcp.example/mcp
  mcpvouch login https://mcp.example/mcp --client-id my-client --scope 'files:read'")]
pub(super) struct Args {
    /// Only print the URL to open
    #[arg(long)]
    no_browser: bool,

    #[command(flatten)]
    server: SignInTarget,
}

/// The server of `login` and `logout`. A profile's settings apply, though only some are shown.
#[derive(clap::Args)]
#[command(mut_args = hide_if_idle)]
pub(super) struct SignInTarget {
    /// The server's URL
    #[arg(value_name = "URL")]
    url: Option<String>,

    /// Use this profile of the configuration file
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,

    #[command(flatten)]
    connection: ConnectionFlags,
}

fn hide_if_idle(flag: clap::Arg) -> clap::Arg {
    let idle = [
        "auth",
        "token",
        "token_env",
        "basic",
        "skip_era_check",
        "rps",
        "startup_timeout",
        "deadline",
    ];
    let is_idle =
        flag.get_help_heading() == Some(STDIO_HEADING) || idle.contains(&flag.get_id().as_str());
    if is_idle { flag.hide(true) } else { flag }
}

impl SignInTarget {
    pub(super) fn connector(&self, flow: Flow) -> anyhow::Result<Arc<Connector>> {
        let Some(url) = &self.url else { bail!("name the server: its URL, or --profile NAME") };
        let Run { mut server, plan, throttle, .. } =
            self.connection.run_with(Server::http(url)?, Ambient::ForStoredSignIn)?;
        if let Some(Scheme::OAuth(settings)) = &mut server.credentials.scheme {
            if matches!(flow, Flow::Browser(_)) {
                ensure!(
                    settings.token_url.is_some() == settings.auth_url.is_some(),
                    "a browser sign-in at --token-url also needs --auth-url"
                );
                // A store that is refused is better found before the browser opens than after.
                if let Some(store) = &settings.store {
                    store.client_id(&url.parse()?).map_err(|halt| failure(&halt.blocked))?;
                }
            }
            settings.flow = flow;
        }
        Ok(Connector::new(server, plan, Recorder::without_history(), throttle))
    }
}

pub(super) fn failure(blocked: &Blocked) -> anyhow::Error {
    anyhow!("{}. {}", blocked.reason, blocked.hint)
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let opens = !args.no_browser && io::stderr().is_terminal();
    let connector = args.server.connector(Flow::Browser(Arc::new(move |url| show(url, opens))))?;
    let record =
        super::block_on(async { sign_in(&connector).await.map_err(|blocked| failure(&blocked)) })?;
    let endpoint = connector.server.target().endpoint;
    console::print(match record.token {
        Some(_) => {
            format!("Signed in to {endpoint}. Later runs use the token, until `mcpvouch logout`.\n")
        }
        None => format!("{endpoint} asks for no sign-in, so nothing was stored.\n"),
    })?;
    Ok(Answer::Yes)
}

async fn sign_in(connector: &Arc<Connector>) -> Result<AuthRecord, Blocked> {
    let authorizer = &connector.authorizer;
    let (contact, record) = authorizer.first_token(connector).await?;
    let contact = match record.token {
        Some(_) => contact.again(connector, Label::TokenAccepted).await,
        None => contact,
    };
    match contact.exchange.status() {
        Some(200..300) => Ok(record),
        _ => Err(negotiate::diagnose(&contact.exchange, connector)),
    }
}

/// The URL is a prompt, not a log line: it is shown at any log level.
fn show(url: &Url, opens: bool) {
    _ = writeln!(io::stderr(), "Open this URL in a browser to sign in:\n\n  {url}\n");
    if opens && let Err(error) = open::that_detached(url.as_str()) {
        tracing::debug!("no browser could be started: {error}");
    }
}
