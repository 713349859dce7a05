//! The RFC 8785 form of a large value. `serde_json_canonicalizer` copies each member once for every
//! object around it, and is several times slower.

use serde::{Serialize, Serializer, ser::Error};
use serde_json::{Value, value::RawValue};

/// A value that serde_json's compact writer puts in that form.
pub(crate) struct Canonical<'v>(pub(crate) &'v Value);

impl Serialize for Canonical<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(members) => {
                let mut members = Vec::from_iter(members.iter().map(|(key, it)| (key, Self(it))));
                members.sort_unstable_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
                serializer.collect_map(members)
            }
            Value::Array(items) => serializer.collect_seq(items.iter().map(Self)),
            Value::Number(number) => serde_json_canonicalizer::to_string(number)
                .and_then(RawValue::from_string)
                .map_err(Error::custom)?
                .serialize(serializer),
            other => other.serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::json;

    fn values() -> impl Strategy<Value = Value> {
        // The last two sort one way in UTF-8 and the other way in UTF-16.
        let text = "[ab\"\\\\/\0-\x1f\x7fé\u{2028}\u{fb33}\u{1f600}]{0,3}|\u{fb33}|\u{1f600}";
        let leaf = prop_oneof![
            any::<Option<bool>>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<u64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            text.prop_map(Value::from),
        ];
        leaf.prop_recursive(3, 32, 6, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text, inner), 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn it_is_what_the_canonicalizer_writes(value in values()) {
            prop_assert_eq!(serde_json::to_vec(&Canonical(&value)).unwrap(), json::canonical(&value));
        }
    }
}
