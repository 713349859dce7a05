//! The library's client, as the official conformance suite drives it: the server's URL is the last
//! argument, and the scenario is in variables.

use std::{env, error::Error};

use mcpvouch::client::{Client, Credentials, OAuth, Server};
use serde_json::{Value, json};
use url::Url;

/// The id that the suite expects of a client with a metadata document.
const METADATA_DOCUMENT: &str = "https://conformance-test.local/client-metadata.json";

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = env::args().nth(1).ok_or("the suite appends the server's URL")?;
    let scenario = env::var("MCP_CONFORMANCE_SCENARIO")?;
    let context: Value =
        serde_json::from_str(&env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".into()))?;

    let mut server = Server::http(&url)?;
    if scenario.starts_with("auth/") {
        server = server.credentials(Credentials::oauth(sign_in(&scenario, &context)?));
    }
    let client = Client::connect(server).await?;
    let catalog = client.catalog().await?;
    if let Some(calls) = context["toolCalls"].as_array() {
        for call in calls {
            client
                .call_tool(call["name"].as_str().unwrap_or_default(), call["arguments"].clone())
                .await?;
        }
    } else {
        for tool in catalog.tools() {
            // The suite judges what it is sent, and lists some tools that a client must refuse.
            _ = client.call_tool(tool.name(), arguments(tool.input_schema())).await;
        }
    }
    client.close().await;
    Ok(())
}

fn sign_in(scenario: &str, context: &Value) -> Result<OAuth, Box<dyn Error>> {
    let in_browser = OAuth::browser(approve).redirect_port(0);
    Ok(match (context["client_id"].as_str(), context["client_secret"].as_str()) {
        (Some(id), Some(secret)) if scenario.contains("client-credentials") => {
            OAuth::client_credentials(id, secret)
        }
        (Some(id), Some(secret)) => in_browser.client_id(id).client_secret(secret),
        _ if scenario.ends_with("cimd") => {
            in_browser.client_metadata_url(METADATA_DOCUMENT.parse()?)
        }
        _ => in_browser,
    })
}

/// The suite's authorization servers approve at once, so a browser only follows their redirect.
fn approve(url: &Url) {
    let browser = reqwest::Client::builder().no_proxy().tls_certs_only([]).build();
    tokio::spawn(browser.expect("the settings are fixed").get(url.clone()).send());
}

/// A value for each property.
fn arguments(schema: Option<&Value>) -> Value {
    let properties = schema.and_then(|schema| schema["properties"].as_object());
    let sample = |property: &Value| match property["type"].as_str() {
        Some("number" | "integer") => json!(1),
        Some("boolean") => json!(true),
        _ => json!("sample"),
    };
    let pairs =
        properties.into_iter().flatten().map(|(name, property)| (name.clone(), sample(property)));
    Value::Object(pairs.collect())
}
