//! Signs of packages that no reader here understands.

use super::{
    findings::Findings,
    layer::Content,
    tree::{Entry, Tree},
};

const JAVA: &str = "Java archives are not read";

/// How a file's name ends, in lower case.
const FILES: [(&[&str], &str); 7] = [
    (&[".jar", ".war", ".ear", ".hpi", ".jpi"], JAVA),
    (&[".gem", ".gemspec"], "Ruby gems are not read"),
    (&[".deps.json", ".nupkg"], ".NET packages are not read"),
    (&[".phar"], "PHP packages are not read"),
    (&[".pex", ".pyz"], "Python applications in one archive are not read"),
    (&[".pnp.cjs", ".pnp.js"], "Yarn's Plug'n'Play installs are not read"),
    (&[".asar"], "Electron's archives are not read"),
];

/// How the path of a file, or of a folder that is not empty, ends.
const PLACES: [(&[&str], &str); 4] = [
    (
        &[
            "/var/lib/pacman/local",
            "/var/db/pkg",
            "/var/db/xbps",
            "/lib/opkg/status",
            "/nix/store",
            "/gnu/store",
            "/conda-meta",
            "/Cellar",
        ],
        "a package manager's database is not read",
    ),
    (&["/composer/installed.json"], "PHP packages are not read"),
    (&["/ebin", "/Meta/package.rds", "/rock_manifest"], "Erlang, R and Lua packages are not read"),
    (&["/deno/remote", "/deno-dir/remote"], "Deno's remote modules are not read"),
];

pub(super) fn note(tree: &Tree, findings: &mut Findings) {
    for entry in tree.top().walk() {
        // A distribution's package answers for its own files.
        if let Some(reason) = reason(entry).filter(|_| !findings.is_from_system(entry)) {
            findings.gap(reason, &entry.path());
        }
    }
    for entry in tree.unreadable() {
        findings.gap("a file that describes packages is too large, or is no text", &entry.path());
    }
    for path in &tree.ambiguous {
        findings.gap("engines may differ on what the layers put at a path", path);
    }
}

fn reason(entry: Entry<'_>) -> Option<&'static str> {
    let (name, is_file) = (entry.name(), entry.file().is_some());
    let has_ending = |end: &&str| {
        let start = name.len().checked_sub(end.len());
        is_file
            && start.is_some_and(|at| name.as_bytes()[at..].eq_ignore_ascii_case(end.as_bytes()))
    };
    let is_place = |end: &&str| {
        end.strip_suffix(name).is_some_and(|above| above.ends_with('/'))
            && (is_file || entry.children().next().is_some())
            && entry.path().ends_with(end)
    };
    let by_name = FILES.iter().find(|(ends, _)| ends.iter().any(has_ending));
    let known = by_name.or_else(|| PLACES.iter().find(|(ends, _)| ends.iter().any(is_place)));
    known.map(|it| it.1).or(matches!(entry.content(), Some(Content::JavaArchive)).then_some(JAVA))
}
