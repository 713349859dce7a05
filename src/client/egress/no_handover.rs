//! In place of `handover.rs`, on a system that has no sandbox.

use std::{ffi::OsString, io, path::PathBuf};

use super::Proxy;

pub(crate) struct Handover;

impl Handover {
    pub(super) fn new(_: &Proxy) -> Result<Self, &'static str> {
        Err("it needs Linux")
    }

    pub(crate) fn prepare(&self) -> io::Result<(Vec<OsString>, Vec<PathBuf>)> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
