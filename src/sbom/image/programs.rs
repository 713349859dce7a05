//! The programs and libraries in an image, by what their compilers recorded in them.

use std::{collections::HashSet, sync::LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};

use super::{
    findings::Findings,
    layer::Content,
    tree::{Entry, Tree},
};
use crate::sbom::{Ecosystem, Graph, Package, ROOT, Source, binary, graph::link_unreachable};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    Go,
    Auditable,
    Rust,
    /// An interpreter with an application and its packages inside.
    Bundle,
    /// Node with no application inside.
    Node,
    Upx,
}

const SIGNS: [(&[u8], Sign); 8] = [
    (b"\xff Go buildinf:", Sign::Go),
    (b".dep-v0\0", Sign::Auditable),
    (b"/rustc/", Sign::Rust),
    (b"library/core/src/", Sign::Rust),
    // PyInstaller's, and the fuse that is set in a single executable of Node's.
    (b"_MEIPASS", Sign::Bundle),
    (b"fce680ab2cc467b6e072b8b5df1996b2:1", Sign::Bundle),
    (b"fce680ab2cc467b6e072b8b5df1996b2:0", Sign::Node),
    (b"This file is packed with the UPX", Sign::Upx),
];

static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let signs = SIGNS.map(|(bytes, _)| bytes);
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(signs)
        .expect("a few short patterns")
});

pub(super) enum Program {
    /// It records what it was built from.
    Listed(Box<Graph>),
    /// It is built from packages that it does not list.
    Unlisted(&'static str),
    /// It has the marks of Node, and so has the Rust that is part of Node.
    NodeWithRust,
    TooLarge,
    /// Such as a program in C, which records nothing.
    Plain,
}

const UNLISTED_RUST: &str =
    "a Rust binary lists no dependencies, as cargo-auditable would have it do";

impl Program {
    /// An ELF executable or shared library, in either byte order.
    pub(super) fn starts(start: &[u8]) -> bool {
        start.starts_with(b"\x7fELF") && matches!(start.get(16..18), Some([2 | 3, 0] | [0, 2 | 3]))
    }

    pub(super) fn read(bytes: &[u8]) -> Self {
        let mut seen = [false; SIGNS.len()];
        FINDER.find_iter(bytes).for_each(|found| seen[found.pattern().as_usize()] = true);
        let has = |sign| SIGNS.iter().zip(seen).any(|(known, is_seen)| is_seen && known.1 == sign);
        match (has(Sign::Go) || has(Sign::Auditable)).then(|| binary::graph(bytes)) {
            Some(Ok(Some(graph))) => Self::Listed(Box::new(graph)),
            Some(Err(_)) => Self::Unlisted("a binary's list of dependencies is damaged"),
            _ if has(Sign::Bundle) => Self::Unlisted("an application is bundled into one program"),
            _ if has(Sign::Rust) && has(Sign::Node) => Self::NodeWithRust,
            _ if has(Sign::Rust) => Self::Unlisted(UNLISTED_RUST),
            _ if has(Sign::Go) => Self::Unlisted("a Go binary has no build info of 1.18 or later"),
            _ if has(Sign::Upx) => Self::Unlisted("a program is compressed with UPX"),
            _ => Self::Plain,
        }
    }

    pub(super) fn package_count(&self) -> usize {
        if let Self::Listed(graph) = self { graph.packages.len() } else { 0 }
    }
}

pub(super) fn read(tree: &Tree, findings: &mut Findings) {
    let mut unmanaged = Graph::new(Ecosystem::Generic, "", "");
    let mut seen = HashSet::new();
    let mut parts_of_python = Vec::new();
    for entry in tree.top().walk() {
        let (Some(Content::Program(program)), Some(file)) = (entry.content(), entry.file()) else {
            continue;
        };
        if !seen.insert(file.id) {
            continue;
        }
        // A package answers for its own files, here as in a lockfile.
        let is_owned = findings.owner(entry).is_some();
        let runtime = if is_owned { None } else { runtime(entry) };
        match program {
            Program::Listed(graph) => {
                if !graph.gaps.is_empty() && !is_owned {
                    findings.gap("a Go binary was built outside a module", &entry.path());
                }
                let graph = below_the_image(graph, entry, findings);
                findings.graphs.push(graph);
                continue;
            }
            Program::TooLarge if !(is_owned && is_library(entry.name())) => {
                findings.gap("a program is over 512 MiB, and is not read", &entry.path());
            }
            // A Node without its marks is known by its headers.
            Program::Unlisted(reason)
                if !is_owned && (*reason != UNLISTED_RUST || runtime.is_none()) =>
            {
                findings.gap(reason, &entry.path());
            }
            // Under another name, it may be an application that has Node built in.
            Program::NodeWithRust if !is_owned && !is_named_as_node(entry.name()) => {
                findings.gap(UNLISTED_RUST, &entry.path());
            }
            Program::Unlisted(_) | Program::NodeWithRust | Program::TooLarge => {
                findings.unknowns.insert("what some packages' binaries were built from");
            }
            Program::Plain => {}
        }
        // Its name and its mode do not matter: the loader runs it all the same.
        if !is_owned && is_part_of_python(entry) {
            parts_of_python.push(entry);
        } else if !is_owned {
            let (name, version) = runtime.unwrap_or((entry.name(), String::new()));
            unmanaged.add(by_name(name, &version, entry, findings));
        }
    }
    if !unmanaged.packages.iter().any(|it| it.name == "python" || it.name.starts_with("python3")) {
        for entry in parts_of_python {
            unmanaged.add(by_name(entry.name(), "", entry, findings));
        }
    }
    findings.graphs.push(unmanaged);
}

fn by_name(name: &str, version: &str, entry: Entry<'_>, findings: &Findings) -> Package {
    let mut package = Package::new(Ecosystem::Generic, name, version, Source::Other);
    findings.place(&mut package, entry, entry);
    package
}

/// Such as `libz.so.1.3`, and not `my.socket`.
fn is_library(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
    stem.ends_with(".so") || name.ends_with(".node")
}

fn is_named_as_node(name: &str) -> bool {
    matches!(name, "node" | "nodejs") || (name.starts_with("libnode.") && is_library(name))
}

/// The interpreter's own library, or a module of its standard library.
fn is_part_of_python(entry: Entry<'_>) -> bool {
    let (name, folder) = (entry.name(), entry.parent());
    let is_module = folder.name() == "lib-dynload" && folder.parent().name().starts_with("python3");
    is_library(name) && (is_module || name.starts_with("libpython3"))
}

/// The program's graph, in which its own module or crate is now one of the packages.
fn below_the_image(program: &Graph, entry: Entry<'_>, findings: &Findings) -> Graph {
    let mut graph = Graph::new(program.ecosystem(), "", "");
    for package in &program.packages {
        let at = graph.add(package.clone());
        findings.place(&mut graph.packages[at], entry, entry);
    }
    let mut needs = program.all_needs();
    link_unreachable(&mut needs);
    for (from, targets) in needs.into_iter().enumerate() {
        targets.into_iter().for_each(|to| graph.link(from + 1, to + 1, false));
    }
    graph.link(ROOT, ROOT + 1, false);
    graph.packages[ROOT + 1].properties.extend(program.properties.iter().cloned());
    graph
}

/// The official images of Node and Python have no package for either, but have their C headers.
fn runtime(program: Entry<'_>) -> Option<(&'static str, String)> {
    let (name, header, macros): (_, _, &[&str]) = match program.name() {
        "node" => (
            "node",
            "node/node_version.h".to_owned(),
            &["NODE_MAJOR_VERSION", "NODE_MINOR_VERSION", "NODE_PATCH_VERSION"],
        ),
        file if file.starts_with("python3.") => {
            ("python", format!("{file}/patchlevel.h"), &["PY_VERSION"])
        }
        _ => return None,
    };
    let text = program.parent().get(&format!("../include/{header}"))?.text()?;
    let value = |wanted: &&str| {
        text.lines().find_map(
            |line| match line.split_whitespace().take(3).collect::<Vec<_>>()[..] {
                ["#define", name, value] if name == *wanted => Some(value.trim_matches('"')),
                _ => None,
            },
        )
    };
    Some((name, macros.iter().map(value).collect::<Option<Vec<_>>>()?.join(".")))
}
