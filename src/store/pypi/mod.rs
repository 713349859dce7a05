//! PyPI's packages, through the user's own uv. The tree is a virtual environment.

mod environment;
mod failure;
mod metadata;
mod python;
mod resolve;
mod settings;
mod uv;
mod uv_lock;

use std::path::Path;

use self::{environment::Environment, python::Python, uv::Session};
use super::{Installer, Layout, Resolved, Start, StoreError, Wanted};
use crate::package::Lock;

pub(super) struct Uv;

/// Python's `-I` would also discard the hash seed, so what would load other code is emptied, which
/// Python takes for unset. Variables, unlike flags, also reach the server's own children.
const ISOLATION: &[(&str, &str)] = &[
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONNOUSERSITE", "1"),
    ("PYTHONBREAKPOINT", ""),
    ("PYTHONEXECUTABLE", ""),
    ("PYTHONHOME", ""),
    ("PYTHONINSPECT", ""),
    ("PYTHONOPTIMIZE", ""),
    ("PYTHONPATH", ""),
    ("PYTHONPLATLIBDIR", ""),
    ("PYTHONPYCACHEPREFIX", ""),
    ("PYTHONWARNINGS", ""),
];

impl Installer for Uv {
    fn resolve(&self, wanted: &Wanted, scratch: &Path) -> Result<Resolved, StoreError> {
        resolve::resolve(&Session::new(Some(scratch))?, wanted, scratch)
    }

    fn platform(&self, lock: &Lock) -> Result<String, StoreError> {
        Python::find(&Session::new(None)?, pythons_of(lock))?.platform()
    }

    fn install(&self, lock: &Lock, tree: &Path, scratch: &Path) -> Result<Layout, StoreError> {
        let uv = Session::new(Some(scratch))?;
        let python = Python::find(&uv, pythons_of(lock))?;
        let environment = Environment::create(&uv, &python, tree)?;
        environment.install(&uv, &lock.packages, &lock.allow_scripts)?;
        let scripts = environment.distribution(&lock.root().name)?.scripts;
        let Some(script) = scripts.get(&lock.bin) else {
            return Err(StoreError::WhichEntryPoint(scripts.into_keys().collect()));
        };
        python.compile(&environment.site_packages()?)?;
        Ok(Layout { entry_point: script.clone(), withheld_scripts: Vec::new() })
    }

    fn start(&self, _: &Lock, tree: &Path, layout: &Layout) -> Result<Start, StoreError> {
        let environment = Environment::at(tree);
        // The store's record of the layout is not hashed, so it may name only what is.
        if Path::new(&layout.entry_point).file_name() != Some(layout.entry_point.as_ref()) {
            return Err(StoreError::Altered(layout.entry_point.clone()));
        }
        let isolation = ISOLATION.iter().map(|&(name, value)| (name.into(), value.into()));
        Ok(Start {
            words: environment.command(&layout.entry_point),
            variables: isolation.collect(),
            programs: tree.join(environment::SCRIPTS),
            shared_paths: environment.base_folders(),
        })
    }
}

fn pythons_of(lock: &Lock) -> &str {
    lock.root().requires_python().unwrap_or(">=3")
}
