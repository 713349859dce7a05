//! Several named servers behind one list of tools.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use serde_json::Value;

use super::{Client, Error};
use crate::{
    base::escape,
    catalog::{Catalog, name_of},
};

/// Named connections, whose tools are called `SERVER:TOOL`.
///
/// ```no_run
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// use mcpvouch::client::{Client, Connections, Server};
///
/// let mut servers = Connections::default();
/// servers.insert("docs", Client::connect(Server::http("https://docs.example/mcp")?).await?)?;
/// servers.insert("files", Client::connect(Server::stdio(["files-server"])).await?)?;
/// println!("{:?}", servers.tool_names().await?);
/// servers.call_tool("docs:search", serde_json::json!({"query": "rust"})).await?;
/// # Ok(()) }
/// ```
#[derive(Default)]
pub struct Connections(BTreeMap<String, Client>);

impl Connections {
    /// Adds a connection under a new name that holds no colon.
    pub fn insert(&mut self, name: impl Into<String>, client: Client) -> Result<(), Error> {
        let name = name.into();
        if name.is_empty() || name.contains(':') || self.0.contains_key(&name) {
            return Err(misnamed(&name, "is taken, empty or holds a colon; choose another name"));
        }
        self.0.insert(name, client);
        Ok(())
    }

    /// Each server's catalog, by name. One server's trouble does not hide the others.
    pub async fn catalogs(&self) -> BTreeMap<&str, Result<Catalog, Error>> {
        let catalogs = join_all(self.0.values().map(Client::catalog)).await;
        self.0.keys().map(String::as_str).zip(catalogs).collect()
    }

    /// Every tool of every server, as `SERVER:TOOL`.
    pub async fn tool_names(&self) -> Result<Vec<String>, Error> {
        let tools = self.owned_tools().await?;
        Ok(tools.iter().map(|(server, tool)| format!("{server}:{tool}")).collect())
    }

    /// Calls `SERVER:TOOL`, or a bare name that exactly one server has.
    pub async fn call_tool(&self, name: &str, arguments: Value) -> Result<Value, Error> {
        if let Some((client, tool)) =
            name.split_once(':').and_then(|(server, tool)| Some((self.0.get(server)?, tool)))
        {
            return client.call_tool(tool, arguments).await;
        }
        let tools = self.owned_tools().await?;
        let named = tools.iter().filter(|(_, tool)| tool == name);
        let mut owners: Vec<&str> = named.map(|(server, _)| *server).collect();
        owners.dedup();
        match owners[..] {
            [server] => self.0[server].call_tool(name, arguments).await,
            [] => Err(Error::Name(format!("no server has a tool {}", escape::quote(name)))),
            _ => {
                let qualified = |server| format!("{server}:{}", escape::line(name));
                let choices = Vec::from_iter(owners.iter().map(qualified)).join(", ");
                Err(misnamed(name, &format!("is ambiguous; call one of {choices}")))
            }
        }
    }

    /// Closes every connection.
    pub async fn close(self) {
        join_all(self.0.into_values().map(Client::close)).await;
    }

    async fn owned_tools(&self) -> Result<Vec<(&str, String)>, Error> {
        let lists = join_all(self.0.values().map(|client| client.tools(true))).await;
        let mut owned = Vec::new();
        for (server, tools) in self.0.keys().zip(lists) {
            owned.extend(tools?.iter().map(|tool| (server.as_str(), name_of(tool).to_owned())));
        }
        Ok(owned)
    }
}

fn misnamed(name: &str, problem: &str) -> Error {
    Error::Name(format!("{} {problem}", escape::quote(name)))
}
