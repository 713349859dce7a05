//! How the code of a package, or the start of an image, changed between two statements.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::UNIX_EPOCH,
};

use serde::Serialize;

use super::{Options, PackageChange, compare_boms};
use crate::{
    attest::Statement,
    base::{digest::Digest, escape},
    image::PinnedImage,
    model::Severity,
    package::{Archive, AttestedPackage, Lock, Provenance},
};

/// What changed in a package's code and in where it came from.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct CodeDrift {
    /// Provenance, install scripts and the entry point, worst first.
    pub changes: Vec<CodeChange>,
    /// The packages that were added, removed or moved, the server's own among them.
    pub packages: Vec<PackageChange>,
}

/// One change to how a package was built or is started.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CodeChange {
    /// How much it matters.
    pub severity: Severity,
    /// The change in one escaped sentence.
    pub summary: String,
    /// Whether it counts as drift.
    pub fails: bool,
}

impl CodeDrift {
    /// Whether the two are the same code, from the same place.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.packages.is_empty()
    }

    pub(super) fn fails(&self) -> bool {
        self.changes.iter().any(|it| it.fails) || self.packages.iter().any(|it| it.fails)
    }
}

pub(super) fn compare(old: &Statement, new: &Statement, options: Options) -> CodeDrift {
    let mut packages = Vec::new();
    let mut changes = match (old.package(), new.package()) {
        (None, None) => Vec::new(),
        (None, Some(new)) => {
            vec![(Severity::Minor, format!("The code is now locked, as {}.", new.lock.spec()))]
        }
        (Some(_), None) => vec![(Severity::Critical, "The code is no longer locked.".to_owned())],
        (Some(old), Some(new)) => {
            // From the locks, since those are what is installed.
            let bom = |it: &AttestedPackage| {
                AttestedPackage::new(it.lock.clone(), UNIX_EPOCH).saved_bom()
            };
            if let (Ok(before), Ok(after)) = (bom(old), bom(new)) {
                packages = compare_boms(&before, &after, options).packages;
            }
            let mut changes = of_the_lock(&old.lock, &new.lock);
            if changes.is_empty() && packages.is_empty() && !old.lock.installs_as(&new.lock) {
                changes.push((
                    Severity::Minor,
                    "The same packages are installed in another way.".to_owned(),
                ));
            }
            changes.extend(of_the_variables(&old.variables, &new.variables));
            changes.extend(of_the_origin(&old.provenance, &new.provenance));
            changes
        }
    };
    changes.extend(of_the_image(old.image(), new.image()));
    changes.sort_by_key(|(severity, _)| std::cmp::Reverse(*severity));
    let change = |(severity, summary)| CodeChange {
        severity,
        summary,
        fails: options.strict || severity > Severity::Minor,
    };
    CodeDrift { changes: changes.into_iter().map(change).collect(), packages }
}

fn of_the_variables(
    old: &BTreeMap<String, Digest>,
    new: &BTreeMap<String, Digest>,
) -> Vec<(Severity, String)> {
    let changed = new.iter().filter(|(name, it)| old.get(*name) != Some(it));
    let said = |name| format!("{name}, which can load code that is not locked, has a new value.");
    changed.map(|(name, _)| (Severity::Major, said(escape::quote(name)))).collect()
}

/// Its digest is a subject, and changes with every release.
fn of_the_image(old: Option<&PinnedImage>, new: Option<&PinnedImage>) -> Vec<(Severity, String)> {
    let (old, new) = match (old, new) {
        (Some(old), Some(new)) => (old, new),
        (Some(_), None) => {
            return vec![(Severity::Critical, "The image is no longer observed.".to_owned())];
        }
        (None, _) => return Vec::new(),
    };
    let mut changes = of_the_variables(&old.variables, &new.variables);
    if old.arguments != new.arguments {
        let [before, after] = [old, new].map(|it| escape::quote(&it.arguments.join(" ")));
        changes.push((Severity::Minor, format!("The arguments went from {before} to {after}.")));
    }
    changes
}

fn of_the_lock(old: &Lock, new: &Lock) -> Vec<(Severity, String)> {
    let withheld = |lock: &'_ Lock| -> BTreeSet<String> {
        let scripted = lock.packages.iter().filter(|it| it.has_install_script);
        scripted.map(|it| it.name.clone()).filter(|it| !lock.allow_scripts.contains(it)).collect()
    };
    let mut changes = Vec::new();
    for name in new.allow_scripts.iter().filter(|it| !old.allow_scripts.contains(it)) {
        changes.push((Severity::Major, format!("The install script of {name} now runs.")));
    }
    for name in withheld(new).difference(&withheld(old)) {
        changes
            .push((Severity::Minor, format!("{name} has a new install script, which is not run.")));
    }
    if old.bin != new.bin {
        let [before, after] = [old, new].map(|lock| escape::quote(&lock.bin));
        changes.push((Severity::Major, format!("The entry point went from {before} to {after}.")));
    }
    let (before, after) = (old.root(), new.root());
    let was_replaced = |archive: &Archive| {
        after.archives.iter().any(|it| it.file == archive.file && it.sha256 != archive.sha256)
    };
    if old.spec() == new.spec() && before.archives.iter().any(was_replaced) {
        changes
            .push((Severity::Critical, format!("{} has other contents than before.", new.spec())));
    }
    changes
}

fn of_the_origin(old: &Provenance, new: &Provenance) -> Option<(Severity, String)> {
    use Provenance::{Absent, Attested, Unknown};
    let quote = escape::quote;
    Some(match (old, new) {
        (Attested { .. }, Absent) => {
            (Severity::Critical, "The release has no provenance, and the last one had.".to_owned())
        }
        (Attested { .. }, Unknown) => {
            (Severity::Critical, "The provenance is unknown, and was verified before.".to_owned())
        }
        (Attested { repository: before, .. }, Attested { repository: after, .. })
            if !before.eq_ignore_ascii_case(after) =>
        {
            (
                Severity::Critical,
                format!("The repository went from {} to {}.", quote(before), quote(after)),
            )
        }
        (Attested { workflow: before, .. }, Attested { workflow: after, .. })
            if before != after =>
        {
            (
                Severity::Major,
                format!("The workflow went from {} to {}.", quote(before), quote(after)),
            )
        }
        (Attested { commit: before, .. }, Attested { commit: after, .. }) if before != after => (
            Severity::Minor,
            format!("The commit went from {} to {}.", quote(before), quote(after)),
        ),
        (Absent | Unknown, Attested { repository, .. }) => {
            (Severity::Minor, format!("It now has provenance, from {}.", quote(repository)))
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::{
        drift::{Drift, Options, Renewal, Snapshot, compare, renewal},
        model::Severity::{self, Critical, Major, Minor},
        package::{
            AttestedPackage, Provenance,
            fixture::{believed, claimed, locked, package},
        },
    };

    /// Also requires that an approval is not renewed unasked across the change.
    fn between(old: AttestedPackage, new: AttestedPackage) -> Drift {
        let [old, new] = [old, new].map(|it| Snapshot::from(believed(it)));
        assert!(matches!(renewal(&old, &new), Renewal::Changed(_)));
        compare(&old, &new, Options::default()).unwrap()
    }

    fn severities(drift: &Drift) -> Vec<Severity> {
        drift.code().changes.iter().map(|change| change.severity).collect()
    }

    #[test]
    fn the_same_lock_renews_whatever_licences_a_mirror_states() {
        let licensed = package(|lock| lock["packages"][1]["license"] = "MIT".into());
        let [old, new] = [package(|_| ()), licensed].map(|it| Snapshot::from(believed(it)));
        assert!(matches!(renewal(&old, &new), Renewal::Unchanged));
    }

    #[test]
    fn an_upgrade_is_the_same_server_and_lists_the_packages_that_moved() {
        let upgraded = package(|lock| {
            lock["packages"] = json!([locked("notes", "1.1.0"), locked("trim", "1.0.0")])
        });
        let drift = between(package(|_| ()), upgraded);
        let mut names: Vec<&str> =
            drift.code().packages.iter().map(|it| it.name.as_str()).collect();
        names.sort_unstable();
        assert_eq!(names, ["notes", "pad", "trim"]);
    }

    #[test]
    fn other_bytes_under_one_version_are_drift() {
        for at in 0..2 {
            let swapped = package(|lock| {
                lock["packages"][at]["archives"] = locked("x", "1")["archives"].take()
            });
            assert!(between(package(|_| ()), swapped).drifted(), "{at}");
        }
    }

    #[test]
    fn a_script_that_runs_and_another_entry_point_are_drift() {
        let after = |change: &dyn Fn(&mut Value)| between(package(|_| ()), package(change));
        let scripted = |lock: &mut Value| lock["packages"][1]["hasInstallScript"] = true.into();
        assert_eq!(severities(&after(&scripted)), [Minor]);
        let running = after(&|lock| {
            scripted(lock);
            lock["allowScripts"] = json!(["pad"]);
        });
        assert_eq!((severities(&running), running.drifted()), (vec![Major], true));
        assert_eq!(severities(&after(&|lock| lock["bin"] = "admin".into())), [Major]);
    }

    #[test]
    fn losing_provenance_or_changing_repository_is_critical() {
        let built = |provenance| AttestedPackage { provenance, ..package(|_| ()) };
        let first = || built(claimed("https://forge.example/a/b", "release.yml", "c0"));
        for (provenance, severity) in [
            (Provenance::Absent, Critical),
            (Provenance::Unknown, Critical),
            (claimed("https://forge.example/c/b", "release.yml", "c0"), Critical),
            (claimed("https://forge.example/a/b", "other.yml", "c0"), Major),
            (claimed("https://forge.example/a/b", "release.yml", "c1"), Minor),
        ] {
            let drift = between(first(), built(provenance));
            assert_eq!((severities(&drift), drift.drifted()), (vec![severity], severity > Minor));
        }
        assert!(!between(built(Provenance::Absent), first()).drifted());
    }
}
