//! The commands and links of the documentation.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use regex::Regex;

use crate::support::{BINARY, Ran, Workspace, project};

/// The shell blocks of a page.
pub(super) fn blocks(page: &str) -> Vec<String> {
    let text = fs::read_to_string(project(page)).unwrap();
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.map(str::to_owned).collect()
}

fn pages() -> Vec<PathBuf> {
    let listed = ["docs", "spec"]
        .iter()
        .flat_map(|folder| fs::read_dir(project(folder)).unwrap())
        .map(|file| file.unwrap().path());
    let pages = listed.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.chain(["README.md", "SECURITY.md"].map(project)).collect()
}

#[test]
fn getting_started_runs() {
    let workspace = Workspace::new();
    workspace.write("requirements.txt", "six==1.16.0\n");
    let path = format!("{}:/usr/bin:/bin", Path::new(BINARY).parent().unwrap().display());
    let mut shell = Command::new("bash");
    shell.args(["-euo", "pipefail", "-c", &blocks("docs/getting-started.md").concat()]);
    shell.current_dir(workspace.path("")).env_clear();
    Ran::of(shell.env("PATH", path).env("HOME", workspace.path(""))).exits(0).says("gates met");
    assert!(workspace.read("bom.cdx.json").contains("pkg:pypi/six@1.16.0"));
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = fs::read_to_string(project("README.md")).unwrap();
    for page in pages().iter().filter(|page| page.starts_with(project("docs"))) {
        let link = format!("](docs/{})", page.file_name().unwrap().display());
        assert!(readme.contains(&link), "{link}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
            .replace(' ', "-")
    };
    let mut broken = Vec::new();
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let file =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: &str| {
                fs::read_to_string(&file)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            if !file.exists() || found.get(2).is_some_and(|wanted| !has_heading(wanted.as_str())) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
