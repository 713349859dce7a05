//! Where MCP clients keep their servers. Files are only read, and nothing is started.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, io,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::document::Document;
pub(crate) use super::entry::ConfiguredServer;
use crate::base::{folders, windows};

/// The folders that the files are relative to.
pub(crate) struct SettingsFolders {
    pub(crate) home: Option<PathBuf>,
    /// `~/.config`, `~/Library/Application Support` or `%APPDATA%`.
    pub(crate) application_data: Option<PathBuf>,
    /// `%LOCALAPPDATA%`.
    pub(crate) local_data: Option<PathBuf>,
    /// By the variable that moves a client's settings there, such as `CODEX_HOME`.
    pub(crate) moved: BTreeMap<&'static str, PathBuf>,
    pub(crate) project: PathBuf,
    /// As in `std::env::consts::OS`.
    pub(crate) os: &'static str,
}

impl SettingsFolders {
    pub(crate) fn here() -> io::Result<Self> {
        let moved = editors(env::consts::OS).into_iter().flat_map(|it| it.files);
        let moved = moved.filter_map(|(root, _)| match root {
            Root::Moved(name) => Some((name, std::path::absolute(env::var_os(name)?).ok()?)),
            _ => None,
        });
        Ok(Self {
            home: folders::home(),
            application_data: folders::settings(),
            local_data: folders::local_data(),
            moved: moved.collect(),
            project: env::current_dir()?,
            os: env::consts::OS,
        })
    }

    /// Whether the project's folder is the user's home, and so no stranger's.
    pub(crate) fn is_at_home(&self) -> bool {
        self.home.as_deref().map(real) == Some(real(&self.project))
    }

    /// Claude Code writes one Windows folder in several ways, by where it was started from.
    fn is_project(&self, folder: &Path) -> bool {
        windows::is_same_folder(self.os, folder, &self.project)
    }

    /// A folder, and how it is shown, since an absolute path would give away a user's name.
    fn root(&self, root: Root) -> (Option<&Path>, String) {
        let data = self.application_data.as_deref();
        let (folder, shown) = match (root, self.os) {
            (Root::Moved(name), _) => {
                return (self.moved.get(name).map(PathBuf::as_path), format!("${name}"));
            }
            (Root::Project, _) => (Some(&*self.project), "."),
            (Root::Home, _) => (self.home.as_deref(), "~"),
            (Root::WindowsLocal, os) => {
                (self.local_data.as_deref().filter(|_| os == "windows"), "%LOCALAPPDATA%")
            }
            (Root::Application, "windows") => (data, "%APPDATA%"),
            (Root::Application, "macos") => (data, "~/Library/Application Support"),
            (Root::Application, _) => (data, "~/.config"),
        };
        (folder, shown.to_owned())
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

#[derive(Clone, Copy, PartialEq)]
enum Root {
    Home,
    Application,
    WindowsLocal,
    /// What a variable names. The usual place is read too, since an editor that is started from
    /// the desktop may not have the variable.
    Moved(&'static str),
    Project,
}

struct Editor {
    id: &'static str,
    /// The member that holds the servers.
    key: &'static str,
    /// The user's settings, in their newest place first, and then the project's.
    files: Vec<(Root, &'static str)>,
}

fn editors(os: &str) -> [Editor; 9] {
    use Root::{Application, Home, Moved, Project, WindowsLocal};
    let editor = |id, key, files: &[_]| Editor { id, key, files: files.to_vec() };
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
    let movable =
        |variable, moved, [user, project]: [_; 2]| [(Moved(variable), moved), user, project];
    let claude_code = [(Home, ".claude.json"), (Project, ".mcp.json")];
    let claude_code = movable("CLAUDE_CONFIG_DIR", ".claude.json", claude_code);
    let codex = movable("CODEX_HOME", "config.toml", in_both(".codex/config.toml"));
    let gemini = ".gemini/settings.json";
    let gemini = movable("GEMINI_CLI_HOME", gemini, in_both(gemini));
    [
        editor("claude-desktop", "mcpServers", &claude),
        editor("claude-code", "mcpServers", &claude_code),
        editor("cursor", "mcpServers", &in_both(".cursor/mcp.json")),
        editor("vscode", "servers", &vscode),
        editor("windsurf", "mcpServers", &[(Home, ".codeium/windsurf/mcp_config.json")]),
        editor("zed", "context_servers", &[zed, (Project, ".zed/settings.json")]),
        editor("codex", "mcp_servers", &codex),
        editor("gemini-cli", "mcpServers", &gemini),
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

/// Where one client may keep servers.
pub(crate) struct SettingsFile {
    pub(crate) client: &'static str,
    key: &'static str,
    root: Root,
    pub(crate) path: PathBuf,
    pub(super) shown: String,
    /// It lies in the project's folder, so someone else may have written it, and others may use it.
    pub(crate) came_with_project: bool,
}

/// Which of Claude Code's settings for single projects are read from the user's file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Projects {
    Current,
    All,
}

pub(crate) fn settings_files(folders: &SettingsFolders) -> Vec<SettingsFile> {
    let is_at_home = folders.is_at_home();
    let mut found: Vec<SettingsFile> = Vec::new();
    for Editor { id, key, files } in editors(folders.os) {
        for (root, relative) in files {
            let (Some(folder), shown) = folders.root(root) else { continue };
            let (path, shown) = (folder.join(relative), format!("{shown}/{relative}"));
            // In the home folder, the user's file and the project's are one. A moved file is often
            // linked from its usual place.
            let is_this = |file: &SettingsFile| {
                file.path == path || (file.client == id && real(&file.path) == real(&path))
            };
            if !found.iter().any(is_this) {
                let is_in_project = match root {
                    Root::Moved(_) => real(&path).starts_with(real(&folders.project)),
                    _ => root == Root::Project,
                };
                let came_with_project = is_in_project && !is_at_home;
                found.push(SettingsFile { client: id, key, root, path, shown, came_with_project });
            }
        }
    }
    found
}

/// Every server of every client, for this user and this project.
pub(crate) fn find_servers(folders: &SettingsFolders) -> FoundServers {
    let mut found = FoundServers::default();
    for file in settings_files(folders) {
        match file.open(folders, Projects::Current) {
            Ok((_, mut entries)) => {
                // A client that moves its settings leaves the old file behind.
                entries.retain(|new| !found.servers.iter().any(|old| new.is_copy_of(old)));
                found.servers.extend(entries);
            }
            Err(message) => found.problems.push(file.problem(message)),
        }
    }
    found
}

/// The names of the folders, other than this one, for which the user's files hold servers.
pub(crate) fn other_projects(folders: &SettingsFolders) -> BTreeSet<String> {
    let files =
        settings_files(folders).into_iter().filter_map(|it| it.open(folders, Projects::All).ok());
    let servers = files.flat_map(|(_, servers)| servers).filter(|it| it.place[0] == "projects");
    let others = servers.map(|it| PathBuf::from(&it.place[1])).filter(|it| !folders.is_project(it));
    others.filter_map(|it| Some(it.file_name()?.to_string_lossy().into_owned())).collect()
}

impl SettingsFile {
    pub(crate) fn problem(&self, message: String) -> UnreadableFile {
        UnreadableFile { client: self.client, file: self.shown.clone(), message }
    }

    pub(crate) fn open(
        &self,
        folders: &SettingsFolders,
        wanted: Projects,
    ) -> Result<(Document, Vec<ConfiguredServer>), String> {
        let document = Document::open(&self.path)?;
        let value = document.value()?;
        if !value.is_object() && !value.is_null() {
            return Err("it does not hold an object".to_owned());
        }
        let scope = if self.root == Root::Project { "project" } else { "user" };
        let mut tables = vec![(scope, vec![self.key])];
        if self.client == "claude-code" {
            let projects = value["projects"].as_object().into_iter().flat_map(|it| it.keys());
            let ours =
                projects.filter(|it| wanted == Projects::All || folders.is_project(it.as_ref()));
            tables.extend(
                ours.map(|folder| ("project", vec!["projects", folder.as_str(), self.key])),
            );
        }
        let mut entries = Vec::new();
        for (scope, place) in tables {
            let table = place.iter().fold(&value, |value, name| &value[name]);
            if !table.is_null() && !table.is_object() {
                return Err(format!("its {} is not an object keyed by name", self.key));
            }
            for (name, definition) in table.as_object().into_iter().flatten() {
                let place = place.iter().map(|it| (*it).to_owned()).chain([name.clone()]);
                entries.push(ConfiguredServer::new(self, scope, place.collect(), definition));
            }
        }
        Ok((document, entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_windows_claude_code_has_several_spellings_of_a_project() {
        let home = tempfile::tempdir().unwrap();
        let project = |name: &str| serde_json::json!({"mcpServers": {name: {"command": name}}});
        let projects = serde_json::json!({"projects": {
            "c:/work/shop": project("a"), r"C:\Work\Shop": project("b"), "C:/Work/Other": project("c"),
        }});
        std::fs::write(home.path().join(".claude.json"), projects.to_string()).unwrap();
        let folders = SettingsFolders {
            home: Some(home.path().to_owned()),
            application_data: None,
            local_data: None,
            moved: BTreeMap::new(),
            project: r"C:\Work\Shop".into(),
            os: "windows",
        };
        let names = Vec::from_iter(find_servers(&folders).servers.into_iter().map(|it| it.name));
        assert_eq!(names, ["a", "b"]);
        assert_eq!(Vec::from_iter(other_projects(&folders)), ["Other"]);
    }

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
                moved: BTreeMap::new(),
                project: folder("project"),
                os,
            };
            let files: Vec<String> =
                find_servers(&folders).servers.into_iter().map(|entry| entry.file).collect();
            assert_eq!(files, [shown]);
        }
    }
}
