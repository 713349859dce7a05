//! The interpreter that an environment is made from.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{
    StoreError,
    uv::{self, Session},
};

/// What decides which wheels fit, which markers hold and which bytecode is read.
const DESCRIBE: &str = "import os, sys
print(sys.version, sys.platform, sys.maxsize, sys.implementation.cache_tag)
if hasattr(os, 'uname'): print(os.uname().machine)
try: print(os.confstr('CS_GNU_LIBC_VERSION'))
except Exception: pass";

pub(super) struct Python(pub(super) PathBuf);

impl Python {
    /// One in this range of versions. uv fetches one if there is none and its settings allow that.
    pub(super) fn find(uv: &Session, range: &str) -> Result<Self, StoreError> {
        let find = || {
            let mut command = uv.command("python find --system --no-project");
            command.arg(range);
            command
        };
        // A version manager's shim is slow to ask, and answers by the working folder.
        let path = env::var_os("PATH").unwrap_or_default();
        let direct =
            env::split_paths(&path).filter(|it| it.is_absolute() && !it.ends_with("shims"));
        let direct = env::join_paths(direct).unwrap_or_default();
        let found = match uv::run(find().env("PATH", direct)).or_else(|_| uv::run(&mut find())) {
            Ok(found) => found,
            Err(_) => {
                let unused = tempfile::tempdir()?;
                let mut fetch = uv.command("venv --no-project --python");
                uv::run(fetch.arg(range).arg(unused.path().join("venv"))).map_err(|failure| {
                    let advice = format!("install a Python {range}, as with `uv python install`");
                    StoreError::Installer {
                        program: "uv",
                        said: format!("{}; {advice}", failure.0),
                    }
                })?;
                uv::run(&mut find())?
            }
        };
        Ok(Self(found.trim_end_matches(['\r', '\n']).into()))
    }

    pub(super) fn platform(&self) -> Result<String, StoreError> {
        let described = uv::run(self.isolated().args(["-c", DESCRIBE]))
            .map_err(|failure| StoreError::Installer { program: "python", said: failure.0 })?;
        Ok(format!("{}\n{described}", self.0.display()))
    }

    /// uv would compile with the environment's own interpreter, which runs the packages' `.pth`
    /// files. The store's digests cover the result, so Python need not compare it with the source.
    pub(super) fn compile(&self, folder: &Path) -> Result<(), StoreError> {
        let mut command = self.isolated();
        command.args("-m compileall -qq -f -j 0 --invalidation-mode unchecked-hash".split(' '));
        // Wheels hold templates and files for other Pythons, so a failure is no fault.
        command.arg(folder).stdin(Stdio::null()).output()?;
        Ok(())
    }

    fn isolated(&self) -> Command {
        let mut command = Command::new(&self.0);
        command.args(["-I", "-S"]);
        command
    }
}
