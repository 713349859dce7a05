//! Which of the official clients a rule is about.

use std::fmt;

/// A set of clients. One that speaks both eras has a bit for each, since it parses them apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Clients(u8);

pub(super) const TS1: Clients = Clients(1);
pub(super) const TS2_HANDSHAKE: Clients = Clients(2);
pub(super) const TS2_STATELESS: Clients = Clients(4);
pub(super) const PY1: Clients = Clients(8);
pub(super) const PY2_HANDSHAKE: Clients = Clients(16);
pub(super) const PY2_STATELESS: Clients = Clients(32);

pub(super) const NONE: Clients = Clients(0);
pub(super) const TS2: Clients = TS2_HANDSHAKE.with(TS2_STATELESS);
pub(super) const PY2: Clients = PY2_HANDSHAKE.with(PY2_STATELESS);
pub(super) const TS: Clients = TS1.with(TS2);
pub(super) const PY: Clients = PY1.with(PY2);
pub(super) const ALL: Clients = TS.with(PY);

const NAMES: [(Clients, &str); 4] =
    [(TS1, "TypeScript 1"), (TS2, "TypeScript 2"), (PY1, "Python 1"), (PY2, "Python 2")];

impl Clients {
    /// Those that speak the revisions from 2026-07-28.
    pub(crate) const STATELESS: Self = TS2_STATELESS.with(PY2_STATELESS);
    /// Those that speak the revisions up to 2025-11-25.
    pub(crate) const HANDSHAKE: Self = ALL.without(Self::STATELESS);

    pub(super) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(super) const fn among(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// These, or none where the condition is false.
    pub(super) const fn when(self, condition: bool) -> Self {
        if condition { self } else { NONE }
    }

    pub(super) fn is_empty(self) -> bool {
        self == NONE
    }

    pub(super) fn names(self) -> Vec<&'static str> {
        let named = NAMES.iter().filter(|(client, _)| !self.among(*client).is_empty());
        named.map(|(_, name)| *name).collect()
    }
}

impl fmt::Display for Clients {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.names().as_slice() {
            [] => f.write_str("no client"),
            [only] => write!(f, "the {only} client"),
            [first @ .., last] => write!(f, "the {} and {last} clients", first.join(", ")),
        }
    }
}
