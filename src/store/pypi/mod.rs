use std::path::Path;

use super::{Installer, Layout, Resolved, Start, StoreError, Wanted};
use crate::package::Lock;

pub(super) struct Uv;

const MISSING: StoreError = StoreError::MissingProgram { program: "uv", how_to_get: "install it" };

impl Installer for Uv {
    fn resolve(&self, _: &Wanted, _: &Path) -> Result<Resolved, StoreError> {
        Err(MISSING)
    }
    fn platform(&self, _: &Lock) -> Result<String, StoreError> {
        Err(MISSING)
    }
    fn install(&self, _: &Lock, _: &Path, _: &Path) -> Result<Layout, StoreError> {
        Err(MISSING)
    }
    fn start(&self, _: &Lock, _: &Path, _: &Layout) -> Result<Start, StoreError> {
        Err(MISSING)
    }
}
