//! Named servers: the configuration file, and the commands that work on many.

mod approvals;
mod config;
mod discover;
mod doctor;
mod kubernetes;
mod reports;
mod runs;
mod site;
mod watch;

use serde_json::{Value, json};

use crate::{support::Workspace, test_server::TestServer};

/// A workspace whose `c.json` holds these profiles.
fn configured(profiles: Value) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("c.json", json!({"profiles": profiles}).to_string());
    workspace
}

fn at(server: &TestServer) -> Value {
    json!({"endpoint": server.url()})
}

fn described(description: &str) -> Value {
    let mut tool = crate::test_server::tool("lookup");
    tool["description"] = description.into();
    json!({"tools": [tool]})
}
