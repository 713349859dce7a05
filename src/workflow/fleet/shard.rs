//! Splitting a fleet between machines.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Digest;

const MAX_SHARDS: u32 = 10_000;

/// The `index`th of `count` parts, from 0 as Kubernetes numbers the pods of an Indexed Job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Shard {
    pub(crate) index: u32,
    pub(crate) count: u32,
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { index: 0, count: 1 };

    /// By the first eight bytes of the name's SHA-256, so that every machine and version agrees.
    pub(crate) fn holds(self, name: &str) -> bool {
        let start = Digest::of(name).as_bytes().first_chunk().copied().unwrap_or_default();
        u64::from_be_bytes(start) % u64::from(self.count) == u64::from(self.index)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| {
            Some((index.trim().parse().ok()?, count.trim().parse().ok()?))
        });
        match numbers {
            Some((index, count)) if index < count && count <= MAX_SHARDS => {
                Ok(Self { index, count })
            }
            _ => Err(format!(
                "write I/N, where N is at most {MAX_SHARDS} and I counts from 0: four shards are 0/4 to 3/4"
            )),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_one_shard_and_keeps_it() {
        // SHA-256("abc") begins ba7816bf8f01cfea.
        let holders: Vec<u32> =
            (0..4).filter(|&index| Shard { index, count: 4 }.holds("abc")).collect();
        assert_eq!(holders, [0xea % 4]);
        assert!("4/4".parse::<Shard>().is_err() && "0/0".parse::<Shard>().is_err());
    }
}
