//! Where MCP clients keep their servers. Files are only read, and nothing is started.

use std::{
    io::{
        self,
        ErrorKind::{NotADirectory, NotFound},
    },
    path::{Path, PathBuf},
};

use serde::Serialize;
use serde_json::Value;

pub(crate) use super::entry::ConfiguredServer;
use crate::base::{files, limits, toml};

/// The folders that the files are relative to.
pub(crate) struct SettingsFolders {
    pub(crate) home: Option<PathBuf>,
    /// `~/.config`, `~/Library/Application Support` or `%APPDATA%`.
    pub(crate) application_data: Option<PathBuf>,
    /// `%LOCALAPPDATA%`.
    pub(crate) local_data: Option<PathBuf>,
    pub(crate) project: PathBuf,
    /// As in `std::env::consts::OS`.
    pub(crate) os: &'static str,
}

impl SettingsFolders {
    pub(crate) fn here() -> io::Result<Self> {
        Ok(Self {
            home: dirs::home_dir(),
            application_data: dirs::config_dir(),
            local_data: dirs::data_local_dir(),
            project: std::env::current_dir()?,
            os: std::env::consts::OS,
        })
    }

    /// A folder, and how it is shown, since an absolute path would give away a user's name.
    fn root(&self, root: Root) -> (Option<&Path>, &'static str) {
        let data = self.application_data.as_deref();
        match (root, self.os) {
            (Root::Project, _) => (Some(&self.project), "."),
            (Root::Home, _) => (self.home.as_deref(), "~"),
            (Root::WindowsLocal, os) => {
                (self.local_data.as_deref().filter(|_| os == "windows"), "%LOCALAPPDATA%")
            }
            (Root::Application, "windows") => (data, "%APPDATA%"),
            (Root::Application, "macos") => (data, "~/Library/Application Support"),
            (Root::Application, _) => (data, "~/.config"),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Root {
    Home,
    Application,
    WindowsLocal,
    Project,
}

pub(super) struct Editor {
    pub(super) id: &'static str,
    /// The member that holds the servers.
    key: &'static str,
    /// Whether a `url` with no `type` means the old HTTP+SSE transport.
    pub(super) bare_url_is_sse: bool,
    /// The user's settings, in their newest place first, and then the project's.
    files: Vec<(Root, &'static str)>,
}

fn editors(os: &str) -> [Editor; 9] {
    use Root::{Application, Home, Project, WindowsLocal};
    let editor = |id, key, files: &[_]| Editor {
        id,
        key,
        bare_url_is_sse: id == "cline",
        files: files.to_vec(),
    };
    let zed = match os {
        "windows" => (Application, "Zed/settings.json"),
        "macos" => (Home, ".config/zed/settings.json"),
        _ => (Application, "zed/settings.json"),
    };
    let cline = [
        (Home, ".cline/data/settings/cline_mcp_settings.json"),
        (
            Application,
            "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        ),
    ];
    // Installed as an MSIX package, it has its own copy of %APPDATA%.
    let claude = [
        (
            WindowsLocal,
            "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
        ),
        (Application, "Claude/claude_desktop_config.json"),
    ];
    let vscode = [(Application, "Code/User/mcp.json"), (Project, ".vscode/mcp.json")];
    let in_both = |file| [(Home, file), (Project, file)];
    [
        editor("claude-desktop", "mcpServers", &claude),
        editor("claude-code", "mcpServers", &[(Home, ".claude.json"), (Project, ".mcp.json")]),
        editor("cursor", "mcpServers", &in_both(".cursor/mcp.json")),
        editor("vscode", "servers", &vscode),
        editor("windsurf", "mcpServers", &[(Home, ".codeium/windsurf/mcp_config.json")]),
        editor("zed", "context_servers", &[zed, (Project, ".zed/settings.json")]),
        editor("codex", "mcp_servers", &in_both(".codex/config.toml")),
        editor("gemini-cli", "mcpServers", &in_both(".gemini/settings.json")),
        editor("cline", "mcpServers", &cline),
    ]
}

#[derive(Default)]
pub(crate) struct FoundServers {
    pub(crate) servers: Vec<ConfiguredServer>,
    pub(crate) problems: Vec<UnreadableFile>,
}

/// A file that could not be read. The message holds none of its text.
#[derive(Serialize)]
pub(crate) struct UnreadableFile {
    pub(crate) client: &'static str,
    pub(crate) file: String,
    pub(crate) message: String,
}

/// Every server of every client, for this user and this project.
pub(crate) fn find_servers(folders: &SettingsFolders) -> FoundServers {
    let mut found = FoundServers::default();
    for client in editors(folders.os) {
        let mut seen = Vec::new();
        for &(root, relative) in &client.files {
            let (Some(folder), shown) = folders.root(root) else { continue };
            let (path, file) = (folder.join(relative), format!("{shown}/{relative}"));
            // In the home folder, the user's file and the project's are one.
            if seen.contains(&path) {
                continue;
            }
            let scope = if root == Root::Project { "project" } else { "user" };
            match read(&path)
                .and_then(|document| entries(&client, &document, scope, &file, folders))
            {
                Ok(mut entries) => {
                    // A client that moves its settings leaves the old file behind.
                    entries.retain(|new| !found.servers.iter().any(|old| new.is_copy_of(old)));
                    found.servers.extend(entries);
                }
                Err(message) => {
                    found.problems.push(UnreadableFile { client: client.id, file, message })
                }
            }
            seen.push(path);
        }
    }
    found
}

/// A missing or empty file is null.
fn read(path: &Path) -> Result<Value, String> {
    // Claude Code keeps its history in the same file, so it outgrows the limit for settings.
    let bytes = match files::read(path, limits::DOCUMENT_BYTES) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(Value::Null),
        bytes => bytes.map_err(|error| format!("it cannot be read: {}", error.kind()))?,
    };
    let text = files::text(&bytes).map_err(|error| error.to_string())?;
    if path.extension().is_some_and(|extension| extension == "toml") {
        return toml::parse(&text);
    }
    jsonc_parser::parse_to_serde_value::<Option<Value>>(&text, &Default::default())
        .map(Option::unwrap_or_default)
        .map_err(|error| format!("it is not valid JSON at line {}", error.line_display()))
}

fn entries(
    client: &Editor,
    document: &Value,
    scope: &'static str,
    file: &str,
    folders: &SettingsFolders,
) -> Result<Vec<ConfiguredServer>, String> {
    if !document.is_object() && !document.is_null() {
        return Err("it does not hold an object".to_owned());
    }
    let mut tables = vec![(scope, &document[client.key])];
    if client.id == "claude-code" {
        let projects = document["projects"].as_object().into_iter().flatten();
        let ours = projects.filter(|(folder, _)| Path::new(folder) == folders.project);
        tables.extend(ours.map(|(_, project)| ("project", &project[client.key])));
    }
    let mut entries = Vec::new();
    for (scope, table) in tables.into_iter().filter(|(_, table)| !table.is_null()) {
        let not_object = || format!("its {} is not an object keyed by name", client.key);
        for (name, definition) in table.as_object().ok_or_else(not_object)? {
            entries.push(ConfiguredServer::new(client, scope, file, name, definition));
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_has_its_own_folders() {
        let msix =
            "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json";
        for (os, file, shown) in [
            ("linux", "app/zed/settings.json", "~/.config/zed/settings.json"),
            ("macos", "home/.config/zed/settings.json", "~/.config/zed/settings.json"),
            ("windows", "app/Zed/settings.json", "%APPDATA%/Zed/settings.json"),
            ("windows", &format!("local/{msix}"), &format!("%LOCALAPPDATA%/{msix}")),
        ] {
            let root = tempfile::tempdir().unwrap();
            let folder = |name: &str| root.path().join(name);
            std::fs::create_dir_all(folder(file).parent().unwrap()).unwrap();
            let settings =
                r#"{"context_servers": {"a": {"command": "a"}}, "mcpServers": {"b": {}}}"#;
            std::fs::write(folder(file), settings).unwrap();
            let folders = SettingsFolders {
                home: Some(folder("home")),
                application_data: Some(folder("app")),
                local_data: Some(folder("local")),
                project: folder("project"),
                os,
            };
            let files: Vec<String> =
                find_servers(&folders).servers.into_iter().map(|entry| entry.file).collect();
            assert_eq!(files, [shown]);
        }
    }
}
