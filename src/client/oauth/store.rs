//! The file that keeps browser sign-ins, by issuer and resource.

#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Write},
    path::PathBuf,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    SignInError,
    token::{Grant, TokenIssuer},
};
use crate::{
    base::{digest::Digest, files, files::Access, folders, json, limits},
    client::redact::ISSUED_BYTES,
};

const VERSION: u32 = 1;
/// Longer than another run's renewal may take.
const LOCK_PATIENCE: Duration = Duration::from_secs(90);

/// `MCPVOUCH_TOKEN_STORE`, or else a file in the user's data folder.
pub(crate) fn usual_store_path() -> Option<PathBuf> {
    let named = std::env::var_os("MCPVOUCH_TOKEN_STORE").filter(|path| !path.is_empty());
    let usual = || Some(folders::local_data()?.join("mcpvouch").join("tokens.json"));
    named.map(PathBuf::from).or_else(usual)
}

#[derive(Clone, Debug)]
pub(crate) struct Store {
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Contents<E = Vec<Entry>> {
    version: u32,
    sign_ins: E,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// The servers that the user signed in to. The token goes to no other, whatever resource
    /// another claims to be.
    endpoints: Vec<Url>,
    #[serde(flatten)]
    grant: Grant,
}

impl Entry {
    fn serves(&self, endpoint: &Url) -> bool {
        self.endpoints.iter().any(|known| is_same(known, endpoint))
    }

    fn is_from(&self, issuing: &TokenIssuer) -> bool {
        self.grant.issuing.issuer == issuing.issuer
            && self.grant.issuing.resource == issuing.resource
    }
}

fn is_same(one: &Url, other: &Url) -> bool {
    let parts = |url: &Url| {
        (url.origin(), url.path().trim_end_matches('/').to_owned(), url.query().map(str::to_owned))
    };
    parts(one) == parts(other)
}

/// The right to change the store, held from reading a refresh token until its successor is saved.
pub(super) struct Locked {
    store: Store,
    entries: Vec<Entry>,
    _lock: File,
}

/// A file beside the store that holds the room for a renewed sign-in, until that is saved.
pub(super) struct Reservation {
    path: PathBuf,
    /// An earlier renewal never ended, so the stored refresh token may be spent.
    pub(super) was_left_behind: bool,
}

impl Reservation {
    pub(super) fn free_room(&self) {
        _ = fs::write(&self.path, "");
    }

    /// For a renewal that spent nothing.
    pub(super) fn cancel(self) {
        if self.was_left_behind { self.free_room() } else { _ = fs::remove_file(self.path) }
    }
}

impl Store {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self { path }
    }

    /// The client of the sign-in that is kept for this endpoint.
    #[cfg(feature = "cli")]
    pub(crate) fn client_id(&self, endpoint: &Url) -> Result<Option<String>, SignInError> {
        Ok(self.find(endpoint)?.map(|grant| grant.issuing.client.id))
    }

    /// Needs no lock, since the file is only ever replaced whole.
    pub(super) fn find(&self, endpoint: &Url) -> Result<Option<Grant>, SignInError> {
        Ok(self.read()?.into_iter().find(|entry| entry.serves(endpoint)).map(|entry| entry.grant))
    }

    pub(super) async fn lock(&self) -> Result<Locked, SignInError> {
        let lock = self.lock_file().map_err(|error| self.unusable(&error))?;
        let started = Instant::now();
        loop {
            match lock.try_lock() {
                Ok(()) => {
                    return Ok(Locked { store: self.clone(), entries: self.read()?, _lock: lock });
                }
                Err(TryLockError::WouldBlock) if started.elapsed() < LOCK_PATIENCE => {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(self.error("is locked by another run", "Wait for that run to end."));
                }
                Err(TryLockError::Error(error)) => return Err(self.unusable(&error)),
            }
        }
    }

    fn lock_file(&self) -> io::Result<File> {
        let (mut folder, mut file) = (DirBuilder::new(), File::options());
        #[cfg(unix)]
        {
            folder.mode(0o700);
            file.mode(0o600);
        }
        if let Some(parent) = self.path.parent() {
            folder.recursive(true).create(parent)?;
        }
        file.write(true).create(true).truncate(false).open(self.path.with_added_extension("lock"))
    }

    fn read(&self) -> Result<Vec<Entry>, SignInError> {
        let file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            opened => opened.map_err(|error| self.unusable(&error))?,
        };
        #[cfg(unix)]
        if file.metadata().map_or(true, |about| about.mode() & 0o077 != 0) {
            let path = self.path.display();
            let hint =
                format!("Run `chmod 600 {path}`, and sign in again if anyone may have read it.");
            return Err(self.error("can be read or changed by others", &hint));
        }
        let bytes = files::read_from(file, limits::SETTINGS_BYTES)
            .map_err(|error| self.unusable(&error))?;
        let damaged = |how: String| {
            self.error(&format!("is damaged: {how}"), "Delete it, and run `mcpvouch login` again.")
        };
        // The parser's own message may quote a token.
        let misread = |error: serde_json::Error| {
            damaged(format!("it cannot be read past line {}", error.line()))
        };
        let text = files::text(&bytes).map_err(|error| damaged(error.to_string()))?;
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        match serde_json::from_str::<Header>(&text).map_err(misread)?.version {
            VERSION => Ok(serde_json::from_str::<Contents>(&text).map_err(misread)?.sign_ins),
            other => Err(self.error(&format!("has version {other}"), "Upgrade mcpvouch.")),
        }
    }

    fn error(&self, problem: &str, hint: &str) -> SignInError {
        SignInError::local(format!("the token store {} {problem}", self.path.display()), hint)
    }

    fn unusable(&self, error: &io::Error) -> SignInError {
        let hint = "Set MCPVOUCH_TOKEN_STORE to a file of your own.";
        self.error(&format!("cannot be used: {error}"), hint)
    }
}

impl Locked {
    pub(super) fn get(&self, issuing: &TokenIssuer) -> Option<&Grant> {
        self.entries.iter().find(|entry| entry.is_from(issuing)).map(|entry| &entry.grant)
    }

    /// Fails while the old refresh token is still good, if its successor could not be saved.
    pub(super) fn reserve(&self, issuing: &TokenIssuer) -> Result<Reservation, SignInError> {
        let path = self.reservation_path(issuing);
        let reservation = Reservation { was_left_behind: path.exists(), path };
        let fill = || {
            let room = fs::metadata(&self.store.path)?.len() as usize + 2 * ISSUED_BYTES;
            let mut file = File::create(&reservation.path)?;
            file.write_all(&vec![b' '; room]).and_then(|()| file.sync_all())
        };
        let Err(error) = fill() else { return Ok(reservation) };
        reservation.cancel();
        let problem = format!("cannot be written ({error}), so the sign-in was not renewed");
        Err(self.store.error(&problem, "The sign-in is unchanged. Make room there, and run again."))
    }

    fn reservation_path(&self, issuing: &TokenIssuer) -> PathBuf {
        let sign_in = Digest::of(format!("{}\n{}", issuing.issuer, issuing.resource)).to_string();
        self.store.path.with_added_extension(format!("{sign_in:.16}.renewing"))
    }

    /// Saves the grant as the one sign-in for its issuer and resource, and for this endpoint.
    pub(super) fn put(&mut self, endpoint: &Url, mut grant: Grant) -> Result<(), SignInError> {
        let same = self.entries.extract_if(.., |entry| entry.is_from(&grant.issuing));
        let mut endpoints: Vec<Url> = same.flat_map(|entry| entry.endpoints).collect();
        endpoints.retain(|known| !is_same(known, endpoint));
        endpoints.push(endpoint.clone());
        for entry in &mut self.entries {
            entry.endpoints.retain(|known| !is_same(known, endpoint));
        }
        self.entries.retain(|entry| !entry.endpoints.is_empty());
        grant.token.facts.issued_by = None;
        let reservation = self.reservation_path(&grant.issuing);
        self.entries.push(Entry { endpoints, grant });
        self.save().inspect(|()| _ = fs::remove_file(reservation))
    }

    #[cfg(feature = "cli")]
    pub(super) fn remove(mut self, endpoint: &Url) -> Result<Option<Grant>, SignInError> {
        let Some(place) = self.entries.iter().position(|entry| entry.serves(endpoint)) else {
            return Ok(None);
        };
        let removed = self.entries.remove(place);
        self.save()?;
        _ = fs::remove_file(self.reservation_path(&removed.grant.issuing));
        Ok(Some(removed.grant))
    }

    fn save(&self) -> Result<(), SignInError> {
        let text = json::pretty(&Contents { version: VERSION, sign_ins: &self.entries });
        if text.len() > limits::SETTINGS_BYTES {
            let hint = "Run `mcpvouch logout` for servers that you no longer use.";
            return Err(self.store.error("would grow too large", hint));
        }
        files::write(&self.store.path, text.as_bytes(), Access::OwnerOnly)
            .map_err(|error| self.store.unusable(&error))
    }
}

/// The one place where a secret is serialised.
pub(super) mod exposed {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::client::Secret;

    pub(crate) fn serialize<S: Serializer>(secret: &Secret, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(secret.expose())
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Secret, D::Error> {
        String::deserialize(from).map(Secret::from)
    }

    pub(crate) mod optional {
        use super::*;

        pub(crate) fn serialize<S: Serializer>(
            secret: &Option<Secret>,
            to: S,
        ) -> Result<S::Ok, S::Error> {
            secret.as_ref().map(Secret::expose).serialize(to)
        }

        pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
            from: D,
        ) -> Result<Option<Secret>, D::Error> {
            Ok(Option::<String>::deserialize(from)?.map(Secret::from))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = include_str!("../../../testdata/formats/tokens-1.json");

    fn store_of(folder: &tempfile::TempDir, text: &str) -> Store {
        let path = folder.path().join("tokens.json");
        files::write(&path, text.as_bytes(), Access::OwnerOnly).unwrap();
        Store::at(path)
    }

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[tokio::test]
    async fn a_version_1_store_serves_only_the_endpoints_that_were_signed_in_to() {
        let folder = tempfile::tempdir().unwrap();
        let store = store_of(&folder, &format!("\u{FEFF}{}", VERSION_1.replace('\n', "\r\n")));
        let (first, second) = (url("https://mcp.example/mcp/"), url("https://mcp.example/other"));
        let mut grant = store.find(&first).unwrap().unwrap();
        assert_eq!(grant.token.refresh_token.as_ref().unwrap().expose(), "sample-refresh");
        assert!(store.find(&second).unwrap().is_none());

        store.lock().await.unwrap().put(&second, grant.clone()).unwrap();
        assert_eq!(store.read().unwrap().len(), 1);
        grant.issuing.issuer = "https://new.example".into();
        store.lock().await.unwrap().put(&second, grant).unwrap();
        let issuer = |endpoint| store.find(endpoint).unwrap().map(|grant| grant.issuing.issuer);
        assert_eq!(issuer(&second).unwrap(), "https://new.example");
        assert!(store.lock().await.unwrap().remove(&second).unwrap().is_some());
        assert_eq!(
            (issuer(&first).unwrap().as_str(), issuer(&second)),
            ("https://as.example", None)
        );
    }

    #[test]
    fn a_damaged_or_later_store_is_refused_without_quoting_it() {
        let folder = tempfile::tempdir().unwrap();
        let reason = |text: &str| store_of(&folder, text).read().err().unwrap().blocked.reason;
        assert!(reason(r#"{"version": 2, "sign_ins": 7}"#).contains("version 2"));
        let damaged = reason(r#"{"version": 1, "sign_ins": "a-token"}"#);
        assert!(damaged.contains("damaged") && !damaged.contains("a-token"), "{damaged}");
    }
}
