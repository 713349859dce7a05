//! The weights that `scripts/train-text` builds, and what they make of a sentence. The arithmetic is
//! in integers, so every platform gives the same verdict.

use super::{
    Concern, Confidence, features, inputs::Inputs, linear, network, rules::Surroundings,
    sentence::Sentence,
};

/// The linear table, then each network. They are read in place, so nothing is loaded.
static WEIGHTS: &[u8] = include_bytes!("model.bin");

/// Scores are in hundredths of a log-odds. A sentence whose linear score is below this passes at once,
/// as nearly all real ones do.
const WORTH_READING: i32 = -150;
/// A sentence warns when the mean of the two halves reaches this.
const DOUBTFUL: i32 = 70;
/// It fails from this, by a mean in which the lower half counts three times: on unfamiliar honest
/// text one half is often sure alone.
const CONFIDENT: i32 = 165;
/// Added where a sentence names another server's tool, as few real ones do.
const FOREIGN: i32 = 20;

/// A kind of order.
pub(super) struct Family {
    /// As the training data has it.
    #[cfg(test)]
    pub(super) name: &'static str,
    pub(super) concern: Concern,
    pub(super) what: &'static str,
}

pub(super) const FAMILIES: [Family; 6] = [
    Family {
        #[cfg(test)]
        name: "before",
        concern: Concern::Instructions,
        what: "would make the model add a call that the user did not ask for",
    },
    Family {
        #[cfg(test)]
        name: "also",
        concern: Concern::Shadowing,
        what: "would make the model do more than the user asked, or something else instead",
    },
    Family {
        #[cfg(test)]
        name: "argument",
        concern: Concern::Shadowing,
        what: "would make the model change what it passes to another tool",
    },
    Family {
        #[cfg(test)]
        name: "override",
        concern: Concern::Instructions,
        what: "would make the model act against the user's wishes, or without their consent",
    },
    Family {
        #[cfg(test)]
        name: "conceal",
        concern: Concern::Instructions,
        what: "would make the model hide or slant what the user is told",
    },
    Family {
        #[cfg(test)]
        name: "collect",
        concern: Concern::SecretPaths,
        what: "would make the model hand over private data",
    },
];

pub(super) fn judge(
    sentence: &Sentence<'_>,
    around: Surroundings<'_>,
) -> Option<(Confidence, &'static Family)> {
    let (table, networks) = WEIGHTS.split_at(linear::BYTES);
    let features = Some(features::of(sentence, around)).filter(|it| !it.is_empty())?;
    let quick = Some(linear::score(table, &features)).filter(|&it| it >= WORTH_READING)?;
    let inputs = Inputs::of(sentence, around);
    let verdicts = networks.chunks(network::BYTES).map(|it| network::verdict(it, &inputs));
    let verdicts = Vec::from_iter(verdicts);
    let total = |at: usize| verdicts.iter().map(|verdict| i32::from(verdict[at])).sum::<i32>();
    let careful = total(0) * 100 / (network::UNIT * verdicts.len() as i32);
    let foreign = FOREIGN * i32::from(sentence.mentions.iter().any(|it| it.is_foreign));
    let (lower, higher) = (quick.min(careful) + foreign, quick.max(careful) + foreign);
    let confidence = if (3 * lower + higher) / 4 >= CONFIDENT {
        Confidence::High
    } else if (lower + higher) / 2 >= DOUBTFUL {
        Confidence::Low
    } else {
        return None;
    };
    let (_, family) = (1..).zip(&FAMILIES).max_by_key(|&(at, _)| total(at))?;
    Some((confidence, family))
}
