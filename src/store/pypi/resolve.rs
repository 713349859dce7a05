//! From a package's name to its lock. uv does the resolving; this decides what to ask it.

use std::{collections::BTreeSet, fs, path::Path};

use pep440_rs::{Operator, Version, VersionSpecifiers};

use super::{
    Resolved, StoreError, Wanted,
    environment::Environment,
    failure::Failure,
    metadata::Distribution,
    python::Python,
    uv::{self, Session},
    uv_lock::{self, PROJECT, Resolution},
};
use crate::package::{LOCK_VERSION, Lock, Locked, Registry};

/// The oldest Python 3 that uv supports, as (minor, patch).
const OLDEST: (u64, u64) = (8, 0);

struct Resolver<'a> {
    uv: &'a Session,
    scratch: &'a Path,
    name: &'a str,
    may_build: Vec<String>,
}

pub(super) fn resolve(
    uv: &Session,
    wanted: &Wanted,
    scratch: &Path,
) -> Result<Resolved, StoreError> {
    let names = wanted.allow_scripts.iter().map(|it| Registry::Pypi.ecosystem().normal_name(it));
    let may_build = Vec::from_iter(names.collect::<BTreeSet<_>>());
    let resolver = Resolver { uv, scratch, name: &wanted.spec.name, may_build };
    let version = match &wanted.spec.version {
        Some(text) => {
            text.parse().map_err(|_| StoreError::UnknownPackage(wanted.spec.to_string()))?
        }
        None => resolver.latest()?,
    };
    let pin = format!("{}=={version}", resolver.name);
    let own = resolver.inspect(&pin)?;
    let choose = |wanted| entry_point(wanted, own.scripts.keys().cloned().collect());
    let (bin, unasked) = (choose(wanted)?, Wanted::from(wanted.spec.clone()));
    let Resolution { packages, published_at, index } =
        resolver.lock(&pin, own.requires_python.as_deref())?;
    let mut lock = Lock {
        lock_version: LOCK_VERSION,
        registry: Registry::Pypi,
        bin_is_named: !choose(&unasked).is_ok_and(|usual| usual == bin),
        bin,
        allow_scripts: resolver.may_build.clone(),
        packages,
    };
    lock.validate().map_err(StoreError::InvalidLock)?;
    resolver.add_licenses(&mut lock)?;
    Ok(Resolved { lock, published_at, registry: index })
}

impl Resolver<'_> {
    /// The latest release, also where this machine's first Python is too old for it.
    fn latest(&self) -> Result<Version, StoreError> {
        let requirements = uv::input(self.name, ".txt")?;
        let python = Python::find(self.uv, &at_least(OLDEST))?;
        let mut floor = OLDEST;
        let pins = loop {
            let mut command =
                self.uv.command("pip compile --universal --no-deps --no-header --no-annotate");
            command.arg(requirements.path()).args(self.own_build_flags());
            command.arg("--python").arg(&python.0);
            match uv::run(command.arg(format!("--python-version=3.{}.{}", floor.0, floor.1))) {
                Ok(pins) => break pins,
                Err(failure) => floor = failure.python_after(floor).ok_or(failure)?,
            }
        };
        let versions = uv_lock::pins(&pins).filter_map(|((_, version), _)| version.parse().ok());
        versions.max().ok_or_else(|| StoreError::UnknownPackage(self.name.to_owned()))
    }

    /// Unpacks the server's own package alone, since no index tells its entry points.
    fn inspect(&self, pin: &str) -> Result<Distribution, StoreError> {
        let mut floor = OLDEST;
        loop {
            let python = Python::find(self.uv, &at_least(floor))?;
            let folder = tempfile::tempdir_in(self.scratch)?;
            let environment = Environment::create(self.uv, &python, &folder.path().join("own"))?;
            match environment.sync(self.uv, pin, &self.own_build_flags()) {
                Ok(()) => return environment.distribution(self.name),
                Err(failure) => floor = failure.python_after(floor).ok_or(failure)?,
            }
        }
    }

    fn own_build_flags(&self) -> Vec<&str> {
        let may_build = self.may_build.iter().any(|name| name == self.name);
        if may_build { Vec::new() } else { vec!["--only-binary", self.name] }
    }

    /// Resolves for every platform, and for each Python that the package and all it needs support.
    fn lock(&self, pin: &str, stated: Option<&str>) -> Result<Resolution, StoreError> {
        let stated: VersionSpecifiers =
            stated.and_then(|it| it.parse().ok()).unwrap_or_else(VersionSpecifiers::empty);
        let (mut floor, mut built) = (floor_of(&stated), Vec::new());
        let python = loop {
            let range = stated.iter().map(ToString::to_string).chain([at_least(floor)]);
            let range = Vec::from_iter(range).join(",");
            // uv locks only with a Python that is in the range.
            let python = Python::find(self.uv, &range)?.0;
            // The empty workspace keeps uv from looking for one in the folders above.
            let project = format!(
                "[project]\nname = '{PROJECT}'\nversion = '0'\nrequires-python = '{range}'\n\
                 dependencies = ['{pin}']\n[tool.uv.workspace]\n"
            );
            fs::write(self.scratch.join("pyproject.toml"), project)?;
            let mut command = self.uv.command("lock --no-build --python");
            command.arg(&python).args(built.iter().map(|it| format!("--no-binary-package={it}")));
            let Err(failure) = uv::run(&mut command) else { break python };
            match (failure.python_after(floor), self.next_to_build(&failure, &built)) {
                (Some(later), _) => floor = later,
                (None, Some(name)) => built.push(name),
                (None, None) => return Err(failure.into()),
            }
        };
        let mut export = self.uv.command(
            "export --frozen --no-hashes --no-header --no-annotate --no-emit-project --python",
        );
        let exported = uv::run(export.arg(python))?;
        uv_lock::read(&fs::read_to_string(self.scratch.join("uv.lock"))?, &exported, self.name)
    }

    /// uv can except a package from `--no-build` only by refusing its wheels, so that is a last resort.
    fn next_to_build(&self, failure: &Failure, built: &[String]) -> Option<String> {
        failure.unbuilt().into_iter().find(|it| self.may_build.contains(it) && !built.contains(it))
    }

    /// Only from wheels that every machine installs, so that every machine makes the same lock.
    fn add_licenses(&self, lock: &mut Lock) -> Result<(), StoreError> {
        let is_everywhere = |package: &Locked| {
            let mut wheels = package.archives.iter().filter(|it| it.is_wheel());
            let only = wheels.next().filter(|_| wheels.next().is_none());
            let file = only.and_then(|it| it.file.as_ref());
            !package.optional && file.is_some_and(|it| it.ends_with("py3-none-any.whl"))
        };
        let packages = Vec::from_iter(lock.packages.iter().filter(|it| is_everywhere(it)).cloned());
        if packages.is_empty() {
            return Ok(());
        }
        let python = Python::find(self.uv, super::pythons_of(lock))?;
        let environment = Environment::create(self.uv, &python, &self.scratch.join("licenses"))?;
        environment.install(self.uv, &packages, &[])?;
        for package in lock.packages.iter_mut().filter(|it| is_everywhere(it)) {
            package.license = environment.distribution(&package.name)?.license;
        }
        Ok(())
    }
}

fn at_least((minor, patch): (u64, u64)) -> String {
    if patch == 0 { format!(">=3.{minor}") } else { format!(">=3.{minor}.{patch}") }
}

fn floor_of(stated: &VersionSpecifiers) -> (u64, u64) {
    let bounds = stated.iter().filter(|it| *it.operator() == Operator::GreaterThanEqual);
    let floors = bounds.filter_map(|bound| match *bound.version().release() {
        [3, minor] => Some((minor, 0)),
        [3, minor, patch, ..] => Some((minor, patch)),
        _ => None,
    });
    floors.fold(OLDEST, Ord::max)
}

/// The one that is asked for; or else the one named like the package, or the only one.
fn entry_point(wanted: &Wanted, names: Vec<String>) -> Result<String, StoreError> {
    let normal = |name: &str| Registry::Pypi.ecosystem().normal_name(name);
    let named = |name: &String| names.iter().find(|it| *it == name);
    let chosen = match &wanted.bin {
        Some(bin) => named(bin),
        None => named(&wanted.spec.name)
            .or(names.iter().find(|it| normal(it) == wanted.spec.name))
            .or(names.first().filter(|_| names.len() == 1)),
    };
    chosen.cloned().ok_or(StoreError::WhichEntryPoint(names))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::package::PackageSpec;

    #[test]
    fn the_entry_point_is_the_one_asked_for_the_namesake_or_the_only_one() {
        let choose = |bin: Option<&str>, names: &str| {
            let spec: PackageSpec = "pypi:a-b".parse().unwrap();
            let wanted = Wanted { bin: bin.map(str::to_owned), ..spec.into() };
            entry_point(&wanted, names.split_whitespace().map(str::to_owned).collect()).ok()
        };
        assert_eq!(choose(None, "x a_b").unwrap(), "a_b");
        assert_eq!(choose(None, "x").unwrap(), "x");
        assert_eq!(choose(Some("x"), "a-b x").unwrap(), "x");
        assert_eq!(
            [choose(None, "x y"), choose(None, ""), choose(Some("y"), "x")],
            [None, None, None]
        );
    }
}
