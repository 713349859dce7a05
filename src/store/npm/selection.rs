//! Which of a lock's packages one platform installs.

use super::{StoreError, node::Platform, path_of, release};
use crate::package::Locked;

/// All that the server needs, but for optional packages that cannot work here. Each comes before
/// those that lie in it.
pub(super) fn select<'l>(
    packages: &'l [Locked],
    platform: &Platform,
) -> Result<Vec<&'l Locked>, StoreError> {
    // For each package, the one for another platform that it cannot do without.
    let mut obstacle: Vec<Option<&Locked>> =
        packages.iter().map(|it| (!fits(it, platform)).then_some(it)).collect();
    let mut is_spreading = true;
    while std::mem::take(&mut is_spreading) {
        for (at, package) in packages.iter().enumerate() {
            let is_optional = |at| package.npm.iter().any(|it| it.optional_needs.contains(at));
            if obstacle[at].is_none() {
                let mut required = package.needs.iter().filter(|at| !is_optional(at));
                obstacle[at] = required.find_map(|at| obstacle[*at]);
                is_spreading |= obstacle[at].is_some();
            }
        }
    }
    if let Some(Some(package)) = obstacle.first() {
        let (package, platform) = (release(package), platform.to_string());
        return Err(StoreError::OtherPlatform { package, platform });
    }
    let (mut is_selected, mut pending) = (vec![false; packages.len()], vec![0]);
    while let Some(at) = pending.pop() {
        if obstacle[at].is_none() && !std::mem::replace(&mut is_selected[at], true) {
            pending.extend(&packages[at].needs);
        }
    }
    let mut selected: Vec<_> =
        packages.iter().zip(is_selected).filter_map(|(it, is)| is.then_some(it)).collect();
    selected.sort_by_key(|it| path_of(it));
    Ok(selected)
}

fn fits(package: &Locked, platform: &Platform) -> bool {
    // A bundled package arrives with its carrier, on any platform.
    package.archives.is_empty()
        || package.npm.iter().all(|it| {
            admits(&it.os, &platform.os)
                && admits(&it.cpu, &platform.cpu)
                && admits(&it.libc, &platform.libc)
        })
}

fn admits(list: &[String], value: &str) -> bool {
    let mut named = list.iter().filter(|it| !it.starts_with('!')).peekable();
    !list.iter().any(|it| it.strip_prefix('!') == Some(value))
        && (named.peek().is_none() || named.any(|it| it == value || it == "any"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_optional_package_is_left_out_with_all_that_only_it_needs() {
        let package = |name: &str, needs: &[usize], mut npm: serde_json::Value| {
            npm["path"] = format!("node_modules/{name}").into();
            let locked = json!({"name": name, "version": "1.0.0", "archives": [{}], "needs": needs, "npm": npm});
            serde_json::from_value::<Locked>(locked).unwrap()
        };
        let packages = [
            package("server", &[1, 4], json!({"optionalNeeds": [1, 4], "os": ["!win32"]})),
            package("watcher", &[2, 3], json!({})),
            package("events", &[], json!({"os": ["darwin"]})),
            package("helper", &[1], json!({})),
            package("musl", &[], json!({"cpu": ["any"], "libc": ["musl"]})),
        ];
        let on = |os: &str, libc: &str| {
            let platform = Platform { os: os.into(), cpu: "x64".into(), libc: libc.into() };
            let selected = select(&packages, &platform).map_err(|error| error.to_string())?;
            Ok::<_, String>(
                selected.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(" "),
            )
        };
        assert_eq!(on("darwin", "").unwrap(), "events helper server watcher");
        assert_eq!(on("linux", "musl").unwrap(), "musl server");
        assert_eq!(on("linux", "glibc").unwrap(), "server");
        assert!(on("win32", "").unwrap_err().contains("server@1.0.0"));
    }
}
