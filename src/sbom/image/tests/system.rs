use std::io::Read;

use super::*;

const STATUS: &str = "var/lib/dpkg/status";

fn debian(status: &str) -> Tar {
    tar()
        .symlink("lib", "usr/lib")
        .symlink("etc/os-release", "../lib/os-release")
        .file("usr/lib/os-release", "ID=debian\nVERSION_ID=\"12\"\n")
        .file(STATUS, status)
}

fn stanza(name: &str, state: &str) -> String {
    format!("Package: {name}\nStatus: install ok {state}\nVersion: 1\n\n")
}

fn names<const N: usize>(layers: [Tar; N]) -> Vec<String> {
    let bom = read(layers);
    assert_eq!(bom.gaps, [""; 0]);
    bom.entries[1..].iter().map(|it| it.package.name.clone()).collect()
}

/// Databases that rpm 4.20 and db_load wrote, of `tool` and `tool-own`. The log adds `tool-late`.
fn rpm_file(name: &str) -> Vec<u8> {
    let path = format!("{}/testdata/rpm/{name}.gz", env!("CARGO_MANIFEST_DIR"));
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap())
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

fn rocky(name: &str, database: &[u8]) -> Tar {
    tar()
        .file("etc/os-release", "ID=\"rocky\"\nVERSION_ID=\"9.4\"\n")
        .symlink("var/lib/rpm", "../../usr/lib/sysimage/rpm")
        .file(&format!("usr/lib/sysimage/rpm/{name}"), database)
}

#[test]
fn a_debian_purl_has_the_distribution_and_the_source() {
    let status = "Package: libssl3\nStatus: install ok installed\nArchitecture: amd64\nSource: openssl (3.0-1)\n\
        Version: 1:3.0-1+b1\nDescription: x\n Package: none\nDepends: gone | awk (>= 1)\n\n\
        package: mawk\nVERSION: 2\nProvides: awk\n";
    let expected = [
        "pkg:deb/debian/libssl3@1:3.0-1%2Bb1?arch=amd64&distro=debian-12&upstream=openssl%403.0-1",
        "pkg:deb/debian/mawk@2?distro=debian-12",
    ];
    assert_eq!(purls([debian(status)]), expected);
    assert_eq!(purls([debian(&format!("\u{feff}\n{status}\n\n").replace('\n', "\r\n"))]), expected);
    assert_eq!(needs(&read([debian(status)]), "libssl3"), ["mawk"]);
}

#[test]
fn a_debian_package_is_listed_while_any_of_its_files_may_be_there() {
    let states = ["installed", "unpacked", "half-installed", "config-files", "not-installed"];
    let layer = debian(&states.map(|state| stanza(state, state)).concat())
        .file("var/lib/dpkg/updates/0001", stanza("journalled", "installed"))
        .file("var/lib/dpkg/status.d/base", "Package: distroless\nVersion: 1\n");
    assert_eq!(
        names([layer]),
        ["distroless", "half-installed", "installed", "journalled", "unpacked"]
    );
}

#[test]
fn a_database_that_was_removed_or_edited_leaves_a_gap() {
    let base = || debian(&stanza("a", "installed"));
    assert_gap([base(), tar().file("var/lib/.wh.dpkg", "")], "no database lists its packages");
    assert_gap([base().file("var/lib/dpkg/info/evil:amd64.list", "/.\n")], "does not list");
    assert_gap([base(), tar().file(STATUS, vec![b'\n'; (32 << 20) + 1])], "too large");
    assert_gap([debian("Package: a\rVersion: 1\r\rPackage: b\r")], "damaged");
    assert_gap([debian("Package: kind\nPackage: evil\n")], "damaged");
    assert_gap([tar().file("lib/apk/db/installed", "P:evil\nP:kind\nV:1\n")], "damaged");
    assert_gap(
        [base(), tar().file(STATUS, [&b"\x7fELF"[..], &[0; 12], &[2, 0]].concat())],
        "is no text",
    );
}

#[test]
fn a_distribution_answers_for_the_files_that_it_ships() {
    let layer = debian(&stanza("a", "installed"))
        .file("var/lib/dpkg/info/a.list", "/lib/a.jar\n/lib/six-1.egg-info\n")
        .file("usr/lib/a.jar", "")
        .file("usr/lib/six-1.egg-info", "Name: six\nVersion: 1\n");
    assert_eq!(names([layer.clone()]), ["a", "six"]);
    assert_gap([layer.file("usr/lib/b.jar", "")], "not read: /usr/lib/b.jar");
}

#[test]
fn only_what_the_distribution_built_is_left_to_its_advisories() {
    let is_looked_up = |id: &str, maintainer: &str, version: &str| {
        let layer = tar()
            .file("etc/os-release", format!("ID={id}"))
            .file(STATUS, format!("Package: a\nVersion: {version}\nMaintainer: A <{maintainer}>"))
            .file("var/lib/dpkg/info/a:all.list", "/dist-packages/six-1.egg-info\n")
            .file("dist-packages/six-1.egg-info", "Name: six\nVersion: 1\n");
        read([layer]).select_for_lookup(&[]).skipped.is_empty()
    };
    assert!(!is_looked_up("debian", "team@tracker.debian.org", "1-1"));
    assert!(!is_looked_up("debian", "a@home.example", "1-1+deb12u1"));
    assert!(!is_looked_up("ubuntu", "team@lists.ubuntu.com", "1-1ubuntu0.1"));
    assert!(is_looked_up("debian", "a@vendor.example", "1-1~debian.12"));
    assert!(is_looked_up("debian", "a@notdebian.org", "1-1"));
    assert!(is_looked_up("debian", "team@tracker.debian.org", "1-1~bpo12+1"));
    assert!(is_looked_up("ubuntu", "team@lists.ubuntu.com", "1-1ubuntu1~ppa1"));
    assert!(is_looked_up("ubuntu", "team@tracker.debian.org", "1-1+noble1"));

    let rocky = crate::sbom::distribution::Distribution::parse("ID=rocky");
    let has_built = |vendor| rocky.has_built(crate::sbom::Ecosystem::Rpm, vendor, "1-1.el9");
    assert!(has_built("Rocky Enterprise Software Foundation"));
    assert!(!has_built("Fedora Project") && !has_built(""));
}

#[test]
fn an_apk_purl_has_the_distribution_and_the_origin() {
    let database = "C:Q1x\nP:libssl3\nV:3.3.2-r0\nA:x86_64\no:openssl\nD:so:libc.so.1\nF:usr/lib\nR:a.jar\n\n\
        P:musl\nV:1.2.5-r0\no:musl\np:so:libc.so.1=1";
    let layer = tar()
        .file("etc/os-release", "ID=wolfi\nVERSION_ID=20230201\n")
        .symlink("lib", "usr/lib")
        .file("usr/lib/a.jar", "")
        .file("usr/lib/apk/db/installed", database);
    let expected = [
        "pkg:apk/wolfi/libssl3@3.3.2-r0?arch=x86_64&distro=wolfi-20230201&upstream=openssl",
        "pkg:apk/wolfi/musl@1.2.5-r0?distro=wolfi-20230201",
    ];
    assert_eq!(purls([layer.clone()]), expected);
    assert_eq!(needs(&read([layer]), "libssl3"), ["musl"]);
}

#[test]
fn each_rpm_database_gives_the_same_packages() {
    for name in ["rpmdb.sqlite", "Packages.db", "Packages"] {
        let layer = rocky(name, &rpm_file(name)).file("data/100.jar", "");
        let expected = [
            "pkg:rpm/rocky/tool-own@0.5-3.el9?arch=noarch&distro=rocky-9.4&epoch=0&upstream=tool-1.0-3.el9.src.rpm",
            "pkg:rpm/rocky/tool@1.0-3.el9?arch=noarch&distro=rocky-9.4&epoch=2&upstream=tool-1.0-3.el9.src.rpm",
        ];
        assert_eq!(purls([layer.clone()]), expected, "{name}");
        let bom = read([layer]);
        assert_eq!(needs(&bom, "tool-own"), ["tool"]);
        let own = &bom.entries[1].package;
        assert_eq!(
            own.origin.as_ref().unwrap().releases(own),
            [("tool", "2:1.0-3.el9"), ("tool-own", "0:0.5-3.el9")]
        );
        assert_eq!(crate::sbom::Purl(expected[1]).unversioned("2:1.0-3.el9"), "pkg:rpm/rocky/tool");
    }
}

#[test]
fn a_package_in_the_write_ahead_log_counts_once_it_is_committed() {
    let with = |end: &str, log: &[u8]| {
        rocky("rpmdb.sqlite", &rpm_file("rpmdb.sqlite"))
            .file(&format!("usr/lib/sysimage/rpm/rpmdb.sqlite{end}"), log)
    };
    let log = rpm_file("rpmdb.sqlite-wal");
    assert_eq!(names([with("-wal", &log)]), ["tool-late", "tool-own", "tool"]);
    assert_eq!(names([with("-wal", &log[..log.len() - 1])]), ["tool-own", "tool"]);
    assert_gap([with("-journal", b"unfinished")], "damaged");
}

#[test]
fn a_damaged_rpm_database_is_a_gap_and_never_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["rpmdb.sqlite", "Packages.db", "Packages"] {
        let sound = rpm_file(name);
        assert_gap([rocky(name, &sound[..5000])], "damaged");
        let used: Vec<usize> = (0..sound.len()).filter(|&at| sound[at] != 0).collect();
        for _ in 0..100 {
            let mut bytes = sound.clone();
            (0..20).for_each(|_| bytes[used[random.usize(..used.len())]] = random.u8(..));
            let bom = read([rocky(name, &bytes)]);
            assert!(bom.purls().len() > 0 || !bom.is_complete());
        }
    }
}
