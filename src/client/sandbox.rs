//! Confining a child process.

use std::io;

use super::stdio::Launch;
use crate::model::plan::Containment;

pub(super) fn confine(launch: Launch, containment: &Containment) -> io::Result<Launch> {
    if containment.sandbox { Err(io::Error::other("UNWRITTEN")) } else { Ok(launch) }
}
