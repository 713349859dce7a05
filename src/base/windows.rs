//! How Windows reads names. These are pure functions, so that they are tested on every system.

use std::path::Path;

/// Whether two names are one variable on `os`, which is as in `std::env::consts::OS`.
pub(crate) fn is_same_variable(os: &str, one: &str, other: &str) -> bool {
    one == other || (os == "windows" && one.eq_ignore_ascii_case(other))
}

/// Whether two paths are spellings of one folder on `os`. No file is looked at.
#[cfg(feature = "cli")]
pub(crate) fn is_same_folder(os: &str, one: &Path, other: &Path) -> bool {
    let steps = |path: &Path| {
        let text = path.to_string_lossy().to_lowercase().replace('/', r"\");
        text.trim_start_matches(r"\\?\").trim_end_matches('\\').to_owned()
    };
    one == other || (os == "windows" && steps(one) == steps(other))
}

/// Whether a file's name stands for a device, as `nul` and `aux.js` do in every folder.
pub(crate) fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    ["con", "prn", "aux", "nul", "conin$", "conout$"].contains(&stem.as_str())
        || port.is_some_and(|it| it.chars().count() == 1 && it.chars().all(char::is_numeric))
}

/// The relative path under which Windows can keep a file of an archive. `None` where the name would
/// lead to a device or to another file.
pub(crate) fn storable(path: &Path) -> Option<String> {
    // As npm does. After a colon would come a hidden stream of another file, which nothing hashes.
    let stand_in = |c: char| match "<>:\"|?*".contains(c) {
        true => char::from_u32(0xF000 + u32::from(c)).unwrap_or(c),
        false => c,
    };
    let steps = path.to_str()?.split(['/', '\\']).filter(|step| !["", "."].contains(step));
    let steps = steps.map(|step| {
        // Windows drops a final dot or space.
        let is_kept = !step.ends_with(['.', ' ']) && !is_device(step);
        is_kept.then(|| step.chars().map(stand_in).collect::<String>())
    });
    Some(steps.collect::<Option<Vec<_>>>()?.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_windows_ignores_case_and_the_kind_of_slash() {
        assert!(is_same_variable("windows", "Path", "PATH"));
        assert!(!is_same_variable("linux", "Path", "PATH"));
        let is_same = |os, other| is_same_folder(os, r"C:\Work\Ärger".as_ref(), Path::new(other));
        assert!(is_same("windows", "c:/work/ärger/") && is_same("windows", r"\\?\C:\Work\Ärger"));
        assert!(!is_same("windows", r"D:\Work\Ärger") && !is_same("linux", r"C:\work\Ärger"));
    }

    #[test]
    fn an_archives_file_is_kept_as_a_plain_file_or_not_at_all() {
        let kept = |name| storable(Path::new(name));
        assert_eq!(kept(r"./lib\console.js").unwrap(), "lib/console.js");
        assert_eq!(kept("com10/.aux").unwrap(), "com10/.aux");
        assert_eq!(kept("index.js:hidden?").unwrap(), "index.js\u{f03a}hidden\u{f03f}");
        for name in ["index.js.", "a /b", r"a\..\..\b", ".. /b", "NUL", "a/aux.min.js", "COM1 .x"] {
            assert_eq!(kept(name), None, "{name}");
        }
    }
}
