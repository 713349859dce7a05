//! Which folders a server may be given to write in: none from which it could change what is trusted.

use std::{
    env, io,
    path::{Path, PathBuf},
};

use super::route::Route;
use crate::{
    base::folders,
    client::{Server, oauth},
    store::Store,
};

/// A file or folder that no server may write to, with what a message calls it.
pub(crate) type Protected = (&'static str, PathBuf);

pub(super) fn protected(server: &Server, confiner: &Path) -> Vec<Protected> {
    const CONFIGURATION: &str = "mcpvouch's configuration";
    let configuration = folders::settings().map(|folder| folder.join("mcpvouch"));
    let named = env::var_os("MCPVOUCH_CONFIG").filter(|path| !path.is_empty());
    let places = [
        ("the package store", Store::usual().ok().map(|store| store.folder().to_owned())),
        ("the package store", server.package.as_ref().map(|it| it.store_folder().to_owned())),
        ("the token store", oauth::usual_store_path()),
        // The file may be a link to another place.
        (CONFIGURATION, configuration.as_ref().map(|folder| folder.join("config.toml"))),
        (CONFIGURATION, configuration),
        (CONFIGURATION, named.map(PathBuf::from)),
        ("this program", env::current_exe().ok()),
        ("the program that confines it", Some(confiner.to_owned())),
    ];
    let places = places.into_iter().filter_map(|(what, path)| Some((what, path?)));
    places.chain(server.protected.iter().cloned()).collect()
}

/// The route to a folder that may be written in.
pub(super) fn vet(folder: &Path, protected: &[Protected]) -> io::Result<Route> {
    let route = Route::of(folder)?;
    for (what, path) in protected {
        let (to_protected, shown) = (Route::of(path)?, path.display());
        let relation = if route.end.starts_with(&to_protected.end) {
            "lies in"
        } else if to_protected.passes_below(&route.end) {
            "holds"
        } else {
            continue;
        };
        let why = format!("it {relation} {what}, {shown}; give the server a folder of its own");
        return Err(io::Error::other(why));
    }
    match route.end.is_dir() {
        true => Ok(route),
        false => Err(io::Error::other("it is not a folder; make it first")),
    }
}
