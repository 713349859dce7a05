//! How many different signers have signed. Where two could be one, they count as one.

use sigstore_crypto::{KeyAlgorithm, VerificationKey};
use sigstore_types::DerPublicKey;

use super::{InvalidTrust, SignedBy, Trust, TrustedSigner, trust::SignerId};
use crate::base::words::count;

/// What two signatures by one signer have in common.
#[derive(PartialEq)]
enum Holder {
    /// The key itself, since DER has two ways to wrap an RSA key.
    Key(Vec<u8>),
    Identity(String),
}

impl Holder {
    /// `None` for a compressed point: nothing verifies with it, and it may repeat another key.
    fn of_key(key: &DerPublicKey) -> Option<Self> {
        use KeyAlgorithm::{EcdsaP256, EcdsaP384, EcdsaP521};
        let is_point =
            matches!(KeyAlgorithm::from_spki(key), Ok(EcdsaP256 | EcdsaP384 | EcdsaP521));
        let bytes = VerificationKey::from_spki(key).ok()?.as_bytes().to_vec();
        (!is_point || bytes.first() == Some(&4)).then_some(Self::Key(bytes))
    }

    /// One person can sign in through several issuers, and one workflow runs on many branches.
    fn of_identity(identity: &str) -> Self {
        let workflow = identity.rsplit_once('@').filter(|_| identity.contains("://"));
        let workflow = identity.split_once("@refs/").or(workflow);
        Self::Identity(workflow.map_or(identity, |(path, _)| path).to_lowercase())
    }
}

impl Trust {
    /// Requires this many different signers, which the list must have room for.
    pub(crate) fn requiring(self, needed: usize) -> Result<Self, InvalidTrust> {
        let (mut exact, mut patterns) = (Vec::new(), 0);
        for TrustedSigner(signer) in &self.signers {
            let holder = match signer {
                SignerId::Key { key, .. } => Holder::of_key(key),
                SignerId::Identity { identity, whole_match: None, .. } => {
                    Some(Holder::of_identity(identity))
                }
                SignerId::Identity { .. } => {
                    patterns += 1;
                    None
                }
            };
            let new = holder.filter(|holder| !exact.contains(holder));
            exact.extend(new);
        }
        match exact.len() + patterns {
            most if most < needed => Err(InvalidTrust::new(format!(
                "{needed} can never be reached by {}; a key or an identity that is listed twice counts once",
                count(most, "different signer")
            ))),
            _ => Ok(Self { needed, ..self }),
        }
    }

    /// The same signers, of whom one is enough.
    #[cfg(feature = "cli")]
    pub(crate) fn any_one(&self) -> Self {
        Self { needed: 1, ..self.clone() }
    }

    pub(crate) fn needed(&self) -> usize {
        self.needed
    }

    /// The first signature of each signer that this list names.
    pub(super) fn different<'s>(
        &self,
        signers: impl IntoIterator<Item = &'s SignedBy>,
    ) -> Vec<&'s SignedBy> {
        let (mut holders, mut different) = (Vec::new(), Vec::new());
        for signer in signers {
            if let Some(holder) = self.holder(signer).filter(|holder| !holders.contains(holder)) {
                holders.push(holder);
                different.push(signer);
            }
        }
        different
    }

    fn holder(&self, signer: &SignedBy) -> Option<Holder> {
        match (&self.signers.iter().find(|trusted| trusted.is(signer))?.0, signer) {
            (SignerId::Key { key, .. }, _) => Holder::of_key(key),
            (_, SignedBy::Identity { identity, .. }) => Some(Holder::of_identity(identity)),
            _ => None,
        }
    }

    /// How many of these signers count. Each needs an entry of its own, so that two jobs that
    /// match the pattern for CI cannot stand in for the reviewer.
    pub(crate) fn count<'s>(&self, signers: impl IntoIterator<Item = &'s SignedBy>) -> usize {
        let (mut taken, entries) = (vec![None; self.signers.len()], self.signers.len());
        let signers = self.different(signers).into_iter();
        signers.filter(|signer| self.assign(signer, &mut taken, &mut vec![false; entries])).count()
    }

    /// Finds the signer an entry, and moves an earlier signer to another if that makes room.
    fn assign<'s>(
        &self,
        signer: &'s SignedBy,
        taken: &mut [Option<&'s SignedBy>],
        tried: &mut [bool],
    ) -> bool {
        for (at, trusted) in self.signers.iter().enumerate() {
            if trusted.is(signer) && !std::mem::replace(&mut tried[at], true) {
                let earlier = taken[at];
                if earlier.is_none_or(|earlier| self.assign(earlier, taken, tried)) {
                    taken[at] = Some(signer);
                    return true;
                }
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ISSUER: &str = "https://id.example";

    fn signed(identity: &str, issuer: &str) -> SignedBy {
        SignedBy::Identity { identity: identity.into(), issuer: issuer.into(), unlogged: false }
    }

    fn counted(patterns: &[&str], identities: &[&str]) -> usize {
        let listed = patterns.iter().map(|it| TrustedSigner::identity_pattern(it, ISSUER).unwrap());
        let signers = Vec::from_iter(identities.iter().map(|it| signed(it, ISSUER)));
        Trust::any_of(listed).unwrap().count(&signers)
    }

    #[test]
    fn each_signer_and_each_entry_counts_once_in_any_order() {
        let (ann, bo, anyone) = ("ann@corp.example", "bo@corp.example", ".+@corp.example");
        assert_eq!(counted(&[anyone, "ann@.+"], &[ann, ann]), 1);
        assert_eq!(counted(&[anyone, "ci@.+"], &[ann, bo]), 1);
        assert_eq!(counted(&[anyone, anyone], &[ann, bo, "cy@other.example"]), 2);
        assert_eq!(counted(&[anyone, "ann@.+"], &[ann, bo]), 2);
        assert_eq!(counted(&[anyone, "ann@.+"], &[bo, ann]), 2);
        assert_eq!(counted(&[anyone, anyone], &[ann, "Ann@corp.example"]), 1);
    }

    #[test]
    fn a_workflow_is_one_signer_on_any_ref() {
        let job = |rest: &str| format!("https://ci.example/team/{rest}");
        let main = job("a.yml@refs/heads/main");
        for (other, count) in
            [("a.yml@refs/heads/x@y", 1), ("a.yml@0123abc", 1), ("b.yml@refs/heads/main", 2)]
        {
            assert_eq!(counted(&[".+", ".+"], &[&main, &job(other)]), count, "{other}");
        }
    }

    #[test]
    fn an_identity_is_one_signer_under_any_issuer() {
        let issuers = [ISSUER, "https://other.example"];
        let trust = Trust::any_of(issuers.map(|it| TrustedSigner::identity("a@b", it).unwrap()));
        let trust = trust.unwrap();
        assert_eq!(trust.count(&issuers.map(|it| signed("a@b", it))), 1);
        assert!(trust.requiring(2).is_err());
    }

    #[test]
    fn a_key_is_one_signer_in_any_encoding() {
        let rsa = |header: &str| {
            format!("{header}0382010f003082010a0282010100{}0203010001", "c1".repeat(256))
        };
        let (curve, x) = ("301306072a8648ce3d020106082a8648ce3d030107", "6b".repeat(32));
        let room_for_two = |ders: [String; 2]| {
            let keys = ders.map(|der| {
                let pem = pem::encode(&pem::Pem::new("PUBLIC KEY", hex::decode(der).unwrap()));
                TrustedSigner::key("a.pub", pem.as_bytes()).unwrap()
            });
            Trust::any_of(keys).unwrap().requiring(2).is_ok()
        };
        let with_null = rsa("30820122300d06092a864886f70d0101010500");
        let point = format!("3059{curve}03420004{x}{x}");
        assert!(room_for_two([with_null.clone(), point.clone()]));
        assert!(!room_for_two([with_null, rsa("30820120300b06092a864886f70d010101")]));
        assert!(!room_for_two([point, format!("3039{curve}03220003{x}")]));
    }
}
