//! Where a path leads, and what it passes on the way.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The path need not exist.
#[derive(Default)]
pub(in crate::client) struct Route {
    /// With no symbolic link in it.
    pub(super) end: PathBuf,
    /// Each place that was looked up, the end among them.
    steps: Vec<PathBuf>,
    /// Each symbolic link that was followed, with what it holds.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
}

impl Route {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        let mut route = Self::default();
        route.follow(&std::path::absolute(path)?).map(|()| route)
    }

    fn follow(&mut self, path: &Path) -> io::Result<()> {
        for step in path.components() {
            match step {
                Component::CurDir => {}
                Component::ParentDir => _ = self.end.pop(),
                _ => {
                    self.end.push(step);
                    self.steps.push(self.end.clone());
                    let Ok(target) = fs::read_link(&self.end) else { continue };
                    if self.links.len() == MAX_LINKS {
                        return Err(io::Error::other("it has too many symbolic links"));
                    }
                    self.links.push((self.end.clone(), target.clone()));
                    self.end.pop();
                    self.follow(&target)?;
                }
            }
        }
        Ok(())
    }

    /// Whether one who writes in this folder could make the path lead elsewhere.
    pub(super) fn passes_below(&self, folder: &Path) -> bool {
        self.steps.iter().any(|step| step != folder && step.starts_with(folder))
    }
}
