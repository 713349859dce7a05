//! The folder of installed packages: resolving a name into a lock, installing a lock, and holding
//! its files to what was installed.
//!
//! ```text
//! v1/KEY/tree/        the packages
//! v1/KEY/entry.json   the lock, how to start it, and the digest of each file
//! v1/KEY.lock         shared while it is installed or in use; its time is that of the last use
//! v1/.scratch-*/      a resolution or an install that is under way
//! v1/store.lock       exclusive to list or remove
//! ```

mod error;
mod files;
mod locks;
mod npm;
mod pypi;
mod upkeep;

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
};

pub use error::StoreError;
use jiff::Timestamp;
use locks::{GUARD, Held, Scratch};
use serde::{Deserialize, Serialize};
pub use upkeep::Stored;
use url::Url;

use crate::{
    base::{digest::Digest, folders},
    package::{Lock, PackageSpec, Registry},
};

const LAYOUT: &str = "v1";
const ENTRY: &str = "entry.json";
const KEY_DIGITS: usize = 32;

/// What to resolve.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wanted {
    /// The server's package.
    pub spec: PackageSpec,
    /// Which of its entry points to start, where it has several.
    pub bin: Option<String>,
    /// The packages whose install script or source build may run.
    pub allow_scripts: Vec<String>,
}

impl From<PackageSpec> for Wanted {
    fn from(spec: PackageSpec) -> Self {
        Self { spec, bin: None, allow_scripts: Vec::new() }
    }
}

/// A fresh resolution.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Resolved {
    /// What fixes the code.
    pub lock: Lock,
    /// When the registry says that this release was published.
    pub published_at: Option<Timestamp>,
    /// The registry or index that served the server's package. It may hold a password.
    pub registry: Option<Url>,
}

/// One ecosystem's own program, as the store uses it.
trait Installer {
    /// Resolves in an empty scratch folder, and runs no code but a source build that is allowed.
    fn resolve(&self, wanted: &Wanted, scratch: &Path) -> Result<Resolved, StoreError>;

    /// What, besides the lock, decides which files are installed, such as Python's version.
    fn platform(&self, lock: &Lock) -> Result<String, StoreError>;

    /// Installs exactly the lock into `tree`, which is moved afterwards.
    fn install(&self, lock: &Lock, tree: &Path, scratch: &Path) -> Result<Layout, StoreError>;

    /// The words that start the entry point directly, and the variables that they need.
    fn start(&self, lock: &Lock, tree: &Path, layout: &Layout) -> Result<Start, StoreError>;
}

/// The variables that the user has named as holding a key or a token.
static WITHHELD: Mutex<Vec<String>> = Mutex::new(Vec::new());

#[cfg(feature = "cli")]
pub(crate) fn withhold_from_installers(variable: &str) {
    crate::base::sync::lock(&WITHHELD).push(variable.to_owned());
}

/// An installer needs the user's environment, but the scripts that it runs must not be handed what signs.
fn installer_command(program: &Path) -> Command {
    const SIGNING: [&str; 6] = [
        "MCPVOUCH_KEY_PASSWORD",
        "COSIGN_PASSWORD",
        "VAULT_TOKEN",
        "BAO_TOKEN",
        "SIGSTORE_ID_TOKEN",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    ];
    let mut command = Command::new(program);
    for name in crate::base::sync::lock(&WITHHELD).iter().map(String::as_str).chain(SIGNING) {
        command.env_remove(name);
    }
    command
}

fn installer(registry: Registry) -> &'static dyn Installer {
    match registry {
        Registry::Npm => &npm::Npm,
        Registry::Pypi => &pypi::Uv,
    }
}

/// What an installer learned of the tree that it made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Layout {
    /// The entry point, in the installer's own terms, with no absolute path.
    entry_point: String,
    /// The installed packages whose script was not run.
    withheld_scripts: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Start {
    pub(crate) words: Vec<String>,
    pub(crate) variables: Vec<(String, String)>,
    /// As under npx and uvx, a server finds its dependencies' programs by name, in this folder.
    pub(crate) programs: PathBuf,
    /// What a sandbox must let it read besides the tree, such as the interpreter.
    pub(crate) shared_paths: Vec<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    lock: Lock,
    layout: Layout,
    files: files::Manifest,
}

impl Entry {
    fn read(folder: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(folder.join(ENTRY))?)?)
    }
}

/// The folder of installed packages. Its methods block.
#[derive(Clone, Debug)]
pub struct Store(PathBuf);

impl Store {
    /// `MCPVOUCH_STORE`, or else a folder in the user's cache.
    pub fn usual() -> Result<Self, StoreError> {
        let named = env::var_os("MCPVOUCH_STORE").filter(|path| !path.is_empty());
        let cache = || Some(folders::cache()?.join("mcpvouch").join("store"));
        named.map(PathBuf::from).or_else(cache).map(Self::at).ok_or(StoreError::NoFolder)
    }

    /// The store in this folder, which is made when it is first needed.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }

    /// Asks the registry what the name means now.
    pub fn resolve(&self, wanted: &Wanted) -> Result<Resolved, StoreError> {
        tracing::info!("Resolving {}", wanted.spec);
        let scratch = self.scratch()?;
        let resolved = installer(wanted.spec.registry).resolve(wanted, &scratch.folder("work")?)?;
        resolved.lock.validate().map_err(StoreError::InvalidLock)?;
        Ok(resolved)
    }

    /// Installs exactly this lock, unless it is there already.
    pub fn install(&self, lock: &Lock) -> Result<Installed, StoreError> {
        lock.validate().map_err(StoreError::InvalidLock)?;
        let installer = installer(lock.registry);
        let key = Digest::of(format!("{}\n{}", lock.digest(), installer.platform(lock)?));
        let entries = self.entries()?;
        let folder = entries.join(&key.to_string()[..KEY_DIGITS]);
        fs::create_dir_all(&entries)?;
        let in_use = {
            let _guard = Held::shared(&entries.join(GUARD))?;
            Held::shared(&folder.with_extension("lock"))?
        };
        in_use.touch();
        if !folder.exists() {
            self.fill(&folder, lock)?;
        }
        let entry = Entry::read(&folder).ok().filter(|entry| entry.lock == *lock);
        let entry = entry.ok_or_else(|| StoreError::Altered(ENTRY.to_owned()))?;
        let tree = folder.join("tree");
        let start = installer.start(lock, &tree, &entry.layout)?;
        Ok(Installed { tree, start, entry, _in_use: in_use })
    }

    /// The folder takes its name only when it is whole, so a killed install is never used. Of two
    /// that install at once, the first to finish wins, and neither waits for the other.
    fn fill(&self, folder: &Path, lock: &Lock) -> Result<(), StoreError> {
        tracing::info!("Installing {}", lock.spec());
        let scratch = self.scratch()?;
        let draft = scratch.folder("draft")?;
        let tree = draft.join("tree");
        let layout = installer(lock.registry).install(lock, &tree, &scratch.folder("work")?)?;
        let entry = Entry { lock: lock.clone(), layout, files: files::Manifest::of(&tree)? };
        fs::write(draft.join(ENTRY), serde_json::to_vec(&entry).map_err(io::Error::from)?)?;
        match crate::base::files::rename(&draft, folder) {
            Err(error) if !folder.exists() => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn entries(&self) -> io::Result<PathBuf> {
        std::path::absolute(self.0.join(LAYOUT))
    }

    fn scratch(&self) -> io::Result<Scratch> {
        let entries = self.entries()?;
        fs::create_dir_all(&entries)?;
        if let Some(_guard) = Held::if_free(&entries.join(GUARD))? {
            upkeep::sweep(&entries)?;
        }
        Scratch::new(&entries)
    }
}

/// A package in the store. It is not pruned while this lives.
#[derive(Debug)]
pub struct Installed {
    pub(crate) tree: PathBuf,
    pub(crate) start: Start,
    entry: Entry,
    _in_use: Held,
}

impl Installed {
    /// What it was installed from.
    pub fn lock(&self) -> &Lock {
        &self.entry.lock
    }

    /// The folder of the store that it is in.
    pub(crate) fn store_folder(&self) -> &Path {
        self.tree.ancestors().nth(3).unwrap_or(&self.tree)
    }

    /// Hashes its files again, and requires them to be those that were installed. Only data
    /// files may have been added.
    pub fn verify(&self) -> Result<(), StoreError> {
        // Node looks for a package in every folder above the tree too.
        let mut above = self.tree.ancestors().skip(1).take(2).map(|it| it.join("node_modules"));
        if let Some(planted) = above.find(|it| it.exists()) {
            return Err(StoreError::Altered(planted.display().to_string()));
        }
        self.entry.files.verify(&self.tree)
    }

    /// The packages whose install script was not run, for want of which a server may fail.
    pub fn withheld_scripts(&self) -> &[String] {
        &self.entry.layout.withheld_scripts
    }
}
