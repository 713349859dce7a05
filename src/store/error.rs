use std::io;

use crate::base::escape;

/// Why a package cannot be resolved, installed or started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum StoreError {
    #[error("there is no cache folder for the store; name one in MCPVOUCH_STORE")]
    NoFolder,
    #[error("{program} is not on PATH; {how_to_get}")]
    MissingProgram { program: &'static str, how_to_get: &'static str },
    #[error("the registry has no {}; check the spelling, and the registry's settings", escape::quote(.0))]
    UnknownPackage(String),
    #[error("the package has no entry point of that name, or several; it has {}", escape::excerpt(&.0.join(", "), 300))]
    WhichEntryPoint(Vec<String>),
    #[error("{} has no program to start; check that it is the server's package, and no library", escape::quote(.0))]
    NoEntryPoint(String),
    #[error(
        "{} {why}, so it cannot be locked; try another version, or ask its author to use registry releases only",
        escape::quote(package)
    )]
    Unpinnable { package: String, why: String },
    #[error(
        "{} is not made for this platform, {platform}; run the server on another",
        escape::quote(package)
    )]
    OtherPlatform { package: String, platform: String },
    #[error("{} {}, so nothing was installed", escape::quote(package), escape::excerpt(why, 300))]
    BadArchive { package: String, why: String },
    #[error("{} has no entry point until its install script has run", escape::quote(.0))]
    NeedsScript(String),
    #[error("{} has no wheel for this platform, and building it would run its code", escape::quote(.0))]
    NeedsBuild(String),
    #[error("the archive of {} is not the locked one, so nothing was installed; try another mirror, and tell its owner", escape::quote(.0))]
    HashMismatch(String),
    #[error("the file {} is not as it was installed, so nothing was started; prune the store to have it installed again", escape::quote(.0))]
    Altered(String),
    #[error("the lock cannot be used: {0}")]
    InvalidLock(String),
    #[error("{program} failed: {}", escape::excerpt(said, 2000))]
    Installer { program: &'static str, said: String },
    #[error("cannot use the store")]
    Io(#[from] io::Error),
}
