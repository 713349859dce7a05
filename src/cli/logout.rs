use super::{
    Answer, console,
    login::{SignInTarget, failure},
};
use crate::client::oauth::settings::Flow;

/// Forget a server's stored sign-in, and ask its issuer to revoke it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  mcpvouch logout https://mcp.example/mcp")]
pub(super) struct Args {
    #[command(flatten)]
    server: SignInTarget,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let connector = args.server.connector(Flow::Stored)?;
    let revoked = match &connector.authorizer.tokens {
        Some(tokens) => {
            super::block_on(async { tokens.forget().await.map_err(|halt| failure(&halt.blocked)) })?
        }
        None => None,
    };
    let endpoint = connector.server.target().endpoint;
    console::print(match revoked {
        Some(true) => format!("Signed out of {endpoint}. The token is revoked.\n"),
        Some(false) => format!(
            "Signed out of {endpoint}. The issuer did not revoke the token, so a copy of it works until it expires.\n"
        ),
        None => format!("No sign-in is stored for {endpoint}.\n"),
    })?;
    Ok(Answer::Yes)
}
