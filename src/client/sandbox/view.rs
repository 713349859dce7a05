//! What a sandboxed child sees of the file system.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use super::route::Route;

/// Everything is read-only, but for what these say. The sets put parents first.
#[derive(Default)]
pub(super) struct View {
    /// Each becomes an empty folder that only the child sees.
    hidden: BTreeSet<PathBuf>,
    made: BTreeSet<PathBuf>,
    links: BTreeMap<PathBuf, PathBuf>,
    shared: BTreeSet<PathBuf>,
    writable: BTreeSet<PathBuf>,
}

impl View {
    pub(super) fn new(hidden: BTreeSet<PathBuf>, writable: &[Route]) -> io::Result<Self> {
        let mut view = Self { hidden, ..Self::default() };
        for route in writable {
            let mut others = writable.iter().filter(|other| other.end != route.end);
            // One inside another needs no mount, and the server could swap it for a link meanwhile.
            if !others.any(|other| route.end.starts_with(&other.end)) {
                view.writable.insert(route.end.clone());
            }
            view.show_the_way(route);
        }
        let mut mounted = writable.iter().filter(|route| view.writable.contains(&route.end));
        mounted.try_for_each(|route| view.require_fixed(route)).map(|()| view)
    }

    pub(super) fn make_folder(&mut self, path: &Path) {
        if lies_in(path, &self.hidden) {
            self.made.insert(path.to_owned());
        }
    }

    /// Shows a path read-only, with the symbolic links by which it was named.
    pub(super) fn share(&mut self, path: &Path) -> io::Result<()> {
        path.metadata()?;
        let route = Route::of(path)?;
        let is_shown = [&self.shared, &self.writable].iter().any(|it| lies_in(&route.end, it));
        // Mounting what is already visible, such as the root, would uncover what is hidden below it.
        if lies_in(&route.end, &self.hidden) && !is_shown {
            self.require_fixed(&route)?;
            self.shared.insert(route.end.clone());
        }
        self.show_the_way(&route);
        Ok(())
    }

    /// Otherwise a server could leave a link that shows it any folder at its next start.
    fn require_fixed(&self, route: &Route) -> io::Result<()> {
        let Some(folder) = self.writable.iter().find(|it| route.passes_below(it)) else {
            return Ok(());
        };
        let (end, folder) = (route.end.display(), folder.display());
        Err(io::Error::other(format!(
            "the way to {end} leads through {folder}, where the server may write; if you mean that place, name it directly"
        )))
    }

    fn show_the_way(&mut self, route: &Route) {
        let hidden = route.links.iter().filter(|(place, _)| lies_in(place, &self.hidden));
        for (place, target) in hidden {
            // Where it ends up, since the folders on the way there may not be shown.
            let real = place.canonicalize().unwrap_or_else(|_| target.clone());
            self.links.insert(place.clone(), real);
        }
    }

    /// Bubblewrap's options, in the order in which they must come.
    pub(super) fn options(&self) -> Vec<OsString> {
        let mut words = Vec::new();
        let mut add = |name: &str, paths: &[&PathBuf]| {
            words.push(name.into());
            words.extend(paths.iter().map(OsString::from));
        };
        self.hidden.iter().for_each(|path| add("--tmpfs", &[path]));
        self.made.iter().for_each(|path| add("--dir", &[path]));
        self.links.iter().for_each(|(place, target)| add("--symlink", &[target, place]));
        self.shared.iter().for_each(|path| add("--ro-bind", &[path, path]));
        self.writable.iter().for_each(|path| add("--bind", &[path, path]));
        words
    }
}

fn lies_in(path: &Path, folders: &BTreeSet<PathBuf>) -> bool {
    path.ancestors().any(|folder| folders.contains(folder))
}
