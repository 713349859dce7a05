//! What a statement records of the policy that its run was held to before it was signed.

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;

/// The policy that the run met before it was signed. It is the signer's word, and no gate reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AppliedPolicy {
    /// When ages and exemptions were judged, in RFC 3339 form.
    #[cfg_attr(test, schemars(with = "String"))]
    pub judged_at: Timestamp,
    /// Absent where no policy file was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<PolicyInput>,
    /// What that file calls itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Each rule, whether it was stated or implied.
    pub rules: Vec<AppliedRule>,
    /// The other tools whose bills of materials the rules accepted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accept_from: Vec<String>,
    /// Each exemption of the policy, then each VEX statement that excused an advisory.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exemptions: Vec<RecordedExemption>,
    /// The OpenVEX files that were given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vex: Vec<PolicyInput>,
}

/// A file that the decision rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PolicyInput {
    /// Its name, without its folder.
    pub name: String,
    /// The SHA-256 of its bytes.
    pub digest: Digest,
}

/// One rule that held.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AppliedRule {
    /// Its policy key, or `complete`, `determined` or `sbom`.
    pub gate: String,
    /// What it asks, in words.
    pub asked: String,
    /// Every entry of a rule that is a list, of which `asked` may name only the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<String>,
    /// What the run has, in words. Absent for a rule about the signature, which came later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
}

/// Something that was to be excused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RecordedExemption {
    /// `check`, `vulnerability` or `vex`.
    pub kind: String,
    /// The id of the check or of the advisory.
    pub id: String,
    /// The only tools, or a VEX statement's products, that it is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
    /// Why that is acceptable.
    pub reason: String,
    /// The last day on which it applies, in UTC. A VEX statement has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub expires: Option<Date>,
    /// Where it is tracked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
    /// Whether it excused anything in this run. Otherwise it was unused, or had expired.
    pub applied: bool,
}

impl AppliedPolicy {
    /// Each way in which this asks less than an earlier one, as a sentence that is not escaped.
    /// A new rule, a comment and an exemption that excuses nothing are none. Where the earlier
    /// statement records no policy, only what is excused or accepted counts.
    pub fn concessions_since(&self, earlier: Option<&Self>) -> Vec<String> {
        let (rules, accept_from, exemptions) = Default::default();
        let unrecorded = Self { rules, accept_from, exemptions, ..self.clone() };
        let earlier = earlier.unwrap_or(&unrecorded);
        // Whether that gate is there follows from the verdicts, and not from the policy.
        let stated = earlier.rules.iter().filter(|rule| rule.gate != "determined");
        let dropped = stated.filter(|old| !self.rules.iter().any(|new| new.asks_the_same(old)));
        let dropped = dropped.map(|old| {
            let successors = self.rules.iter().filter(|new| {
                new.gate == old.gate && !earlier.rules.iter().any(|it| it.asks_the_same(new))
            });
            let (gate, asked) = (&old.gate, old.in_full());
            match &Vec::from_iter(successors)[..] {
                [new] => format!("{gate} asked for {asked}, and now asks for {}", new.in_full()),
                _ => format!("{gate} no longer asks for {asked}"),
            }
        });
        let accepted = self.accept_from.iter().filter(|tool| !earlier.accept_from.contains(tool));
        let accepted = accepted.map(|tool| format!("a BOM by {tool} is now accepted"));
        let excused = self.exemptions.iter().filter(|new| new.applied);
        let excused = excused.filter(|new| !earlier.exemptions.iter().any(|old| old.covers(new)));
        let excused = excused.map(|new| format!("a new or wider {new}"));
        dropped.chain(accepted).chain(excused).collect()
    }
}

impl AppliedRule {
    /// What it asks, with the entries that its words leave out.
    pub(crate) fn in_full(&self) -> String {
        match self.entries.iter().all(|entry| self.asked.contains(entry)) {
            true => self.asked.clone(),
            false => format!("{} ({})", self.asked, self.entries.join(", ")),
        }
    }

    fn asks_the_same(&self, other: &Self) -> bool {
        let entries = |rule: &Self| std::collections::BTreeSet::from_iter(rule.entries.clone());
        self.gate == other.gate
            && entries(self) == entries(other)
            && (!self.entries.is_empty() || self.asked == other.asked)
    }
}

impl RecordedExemption {
    fn covers(&self, new: &Self) -> bool {
        let is_within = !new.items.is_empty() && new.items.iter().all(|it| self.items.contains(it));
        self.applied
            && (&self.kind, &self.id) == (&new.kind, &new.id)
            && (self.items.is_empty() || is_within)
            && new.expires <= self.expires
    }
}

impl std::fmt::Display for RecordedExemption {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let noun = if self.kind == "vex" { "VEX statement about" } else { "exemption of" };
        write!(f, "{noun} {}", self.id)?;
        if !self.items.is_empty() {
            write!(f, " for {}", self.items.join(", "))?;
        }
        self.expires.iter().try_for_each(|day| write!(f, ", through {day}"))?;
        write!(f, ": {}", self.reason)?;
        self.ticket.iter().try_for_each(|ticket| write!(f, " ({ticket})"))
    }
}
