//! Carrying out a scripted behaviour.

use std::{error::Error, future::pending, net::Ipv4Addr};

use crate::{
    methods::{Answer, Reply, tool_text},
    script::Behaviour,
};

/// What takes the place of any JSON-RPC response.
pub(crate) async fn interrupt(behaviour: &Behaviour) -> Option<Reply> {
    if let Some(status) = behaviour.exit {
        eprintln!("exiting as scripted");
        std::process::exit(status);
    }
    if behaviour.hang {
        return pending().await;
    }
    let status =
        behaviour.status.map(|status| Reply::Status { status, retry_after: behaviour.retry_after });
    status.or(behaviour.wire.map(Reply::Hostile))
}

/// What takes the place of the usual answer.
pub(crate) async fn answer(behaviour: &Behaviour) -> Option<Answer> {
    if let Some(canned) = behaviour.result.clone().map(Ok).or(behaviour.error.clone().map(Err)) {
        return Some(canned);
    }
    Some(Ok(match text(behaviour).await {
        Ok(text) => tool_text(&text?, false),
        Err(_) if behaviour.hang_on_error => pending().await,
        Err(_) if behaviour.exit_on_error => std::process::exit(1),
        Err(error) => tool_text(&error.to_string(), true),
    }))
}

async fn text(behaviour: &Behaviour) -> Result<Option<String>, Box<dyn Error + Send + Sync>> {
    Ok(match behaviour {
        Behaviour { tool_error: Some(text), .. } => return Err(text.as_str().into()),
        Behaviour { env: Some(name), .. } => Some(std::env::var(name)?),
        Behaviour { read_file: Some(path), .. } => Some(std::fs::read_to_string(path)?),
        Behaviour { connect: Some(port), .. } => {
            tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).await?;
            Some("connected".to_owned())
        }
        Behaviour { fetch: Some(url), .. } => {
            let variable = if url.starts_with("https:") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
            let proxy = std::env::var(variable).or(std::env::var(variable.to_lowercase()))?;
            let client = reqwest::Client::builder().proxy(reqwest::Proxy::all(proxy)?).build()?;
            Some(client.get(url).send().await?.error_for_status()?.text().await?)
        }
        _ => behaviour.text.clone(),
    })
}
