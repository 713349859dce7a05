//! The database of Alpine's and Wolfi's apk: a line for each field, known by one letter.

use std::mem;

use super::{DAMAGED, Installed, Reader, is_too_many, lines};
use crate::sbom::image::{findings::Owner, limits::PATH_BYTES};

pub(super) fn read(reader: &mut Reader<'_>) -> Vec<Installed> {
    let mut all = Vec::new();
    for path in ["lib/apk/db/installed", "usr/lib/apk/db/installed"] {
        let Some(text) = reader.open(path).and_then(|file| file.text()) else { continue };
        let (mut package, mut folder) = (None::<Installed>, "");
        let mut is_sound = true;
        for line in text.lines().chain([""]) {
            if line.len() < 2 {
                is_sound &= package.as_ref().is_none_or(|it| !it.name.is_empty());
                all.extend(package.take().filter(|it| !it.name.is_empty()));
                continue;
            }
            if is_too_many(all.len()) {
                return all;
            }
            let package = package.get_or_insert_default();
            match line.split_once(':') {
                Some(("P", name)) => {
                    is_sound &= mem::replace(&mut package.name, name.into()).is_empty()
                }
                Some(("V", version)) => package.version = version.into(),
                Some(("A", architecture)) => package.architecture = architecture.into(),
                Some(("L", license)) => package.license = license.into(),
                Some(("m", maintainer)) => package.maintainer = maintainer.into(),
                Some(("o", origin)) => package.source.0 = origin.into(),
                Some(("D", needs)) => package.needs = names(needs),
                Some(("p", provides)) => package.provides = names(provides),
                Some(("F", path)) => folder = path,
                Some(("R", name)) if folder.len() <= PATH_BYTES => {
                    reader.own(Owner::System, &format!("{folder}/{name}"));
                }
                Some((letter, _)) if letter.len() == 1 => {}
                _ => is_sound = false,
            }
        }
        if !is_sound {
            reader.findings.gap(DAMAGED, &format!("/{path}"));
        }
    }
    for package in all.iter_mut().filter(|it| it.source.0 != it.name) {
        package.upstream.clone_from(&package.source.0);
    }
    all
}

/// Such as `musl>=1.2 so:libz.so.1`.
fn names(list: &str) -> String {
    let names = list.split_whitespace().filter_map(|it| it.split(['<', '>', '=', '~']).next());
    lines(names)
}
