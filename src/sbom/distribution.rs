//! A Linux distribution, and what it adds to the name of one of its packages.

use super::{Ecosystem, Package, purl};

#[derive(Clone, Debug, Default)]
pub(super) struct Distribution {
    /// Empty where the image names none.
    id: String,
    version: String,
}

/// Where a distribution's package came from.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub(super) distribution: Distribution,
    pub(super) architecture: String,
    pub(super) source_name: String,
    pub(super) source_version: String,
    /// The source as scanners read it from a purl, or empty.
    pub(super) upstream: String,
}

impl Distribution {
    /// Reads an `os-release` file, in which the last value counts.
    #[cfg(feature = "client")]
    pub(super) fn parse(text: &str) -> Self {
        let value = |key: &str| {
            let mut values = text.lines().filter_map(|line| line.trim().strip_prefix(key));
            values.next_back().unwrap_or_default().trim_matches(['"', '\''])
        };
        let word = |key| crate::base::escape::clip(value(key), 64).to_lowercase();
        Self { id: word("ID="), version: word("VERSION_ID=") }
    }

    /// Whether the distribution itself built a package, and so backports fixes to it and has
    /// advisories for it. No database says where a package came from, so its maintainer tells.
    #[cfg(feature = "client")]
    pub(super) fn has_built(&self, ecosystem: Ecosystem, maintainer: &str, version: &str) -> bool {
        let maintainer = maintainer.to_lowercase();
        let is_at = |domains: [&str; 2]| {
            let address = maintainer.rsplit_once('@').unwrap_or_default().1;
            let host = format!(".{}", address.trim_end_matches('>'));
            domains.iter().any(|domain| host.ends_with(domain))
        };
        let is_by = |vendors: &[&str]| vendors.iter().any(|it| maintainer.contains(it));
        match (ecosystem, self.id.as_str()) {
            (_, "") => false,
            // A PPA or the backports archive rebuilds a package, and keeps its maintainer.
            (Ecosystem::Deb, _) if version.contains("ppa") || version.contains("~bpo") => false,
            (Ecosystem::Deb, "ubuntu") => is_at([".ubuntu.com", ".canonical.com"]),
            // Some of Debian's maintainers have an address of their own, but each update is marked.
            (Ecosystem::Deb, _) => {
                is_at([".debian.org", ".debian.net"])
                    || regex::regex!(r"[+~]deb[0-9]+u[0-9]").is_match(version)
            }
            (Ecosystem::Rpm, "almalinux") => is_by(&["almalinux", "cloudlinux"]),
            (Ecosystem::Rpm, "rhel") => is_by(&["red hat"]),
            (Ecosystem::Rpm, "amzn") => is_by(&["amazon"]),
            (Ecosystem::Rpm, "ol") => is_by(&["oracle"]),
            (Ecosystem::Rpm, "azurelinux" | "mariner") => is_by(&["microsoft"]),
            (Ecosystem::Rpm, "photon") => is_by(&["vmware"]),
            (Ecosystem::Rpm, id) if id.contains("suse") || id == "sles" => is_by(&["suse"]),
            (Ecosystem::Rpm, id) => is_by(&[id]),
            _ => false,
        }
    }

    /// OSV's name for this release's packages. `None` where it has none that an image shows:
    /// Red Hat's and SUSE's are by product and repository.
    fn osv_name(&self, ecosystem: Ecosystem) -> Option<String> {
        let Self { id, version } = self;
        let is_number =
            |part: &&str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
        let numbers: Vec<&str> = version.split('.').collect();
        let numbers = if numbers.iter().all(is_number) { &numbers[..] } else { &[] };
        Some(match (ecosystem, id.as_str(), numbers) {
            (Ecosystem::Deb, "debian", [major, ..]) => format!("Debian:{major}"),
            // By this name, OSV's service finds both `:LTS` and `:Pro:` records.
            (Ecosystem::Deb, "ubuntu", [_, _]) => format!("Ubuntu:{version}"),
            (Ecosystem::Apk, "alpine", [major, minor, ..]) => format!("Alpine:v{major}.{minor}"),
            (Ecosystem::Apk, "wolfi", _) => "Wolfi".to_owned(),
            (Ecosystem::Apk, "chainguard", _) => "Chainguard".to_owned(),
            (Ecosystem::Rpm, "almalinux", [major, ..]) => format!("AlmaLinux:{major}"),
            (Ecosystem::Rpm, "rocky", [major, ..]) => format!("Rocky Linux:{major}"),
            _ => return None,
        })
    }
}

impl Origin {
    pub(super) fn purl(&self, package: &Package) -> String {
        let Distribution { id, version: release, .. } = &self.distribution;
        let vendor = match id.as_str() {
            "rhel" => "redhat",
            "" => "unknown",
            id if id.starts_with("opensuse") => "opensuse",
            id => id,
        };
        let (epoch, version) = match package.version.split_once(':') {
            Some(parts) if package.ecosystem == Ecosystem::Rpm => parts,
            _ => ("", package.version.as_str()),
        };
        let name = format!("{vendor}/{}", package.name);
        let distro = if release.is_empty() { id.clone() } else { format!("{id}-{release}") };
        purl::qualify(
            purl::write(package.ecosystem.purl_type(), &name, version, None),
            &[
                ("arch", &self.architecture),
                ("distro", &distro),
                ("epoch", epoch),
                ("upstream", &self.upstream),
            ],
        )
    }

    pub(super) fn osv_name(&self, package: &Package) -> Option<String> {
        self.distribution.osv_name(package.ecosystem)
    }

    /// Each name and version that an advisory may know the package by. Most name only its source.
    pub(super) fn releases<'o>(&'o self, package: &'o Package) -> Vec<(&'o str, &'o str)> {
        let mut releases = vec![(self.source_name.as_str(), self.source_version.as_str())];
        let names_binaries = package.ecosystem == Ecosystem::Rpm
            || matches!(self.distribution.id.as_str(), "wolfi" | "chainguard");
        if names_binaries && package.name != self.source_name {
            releases.push((&package.name, &package.version));
        }
        releases
    }
}
