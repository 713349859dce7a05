//! Finding terms of one or more words in a sentence. It is built at every start, and a map of words is
//! several times as quick to build and to search as an automaton of bytes.

use foldhash::HashMap;

use super::{normal::is_unspaced, vocabulary::Classes};

/// How many bytes of a word tell which stems it may have. No stem is shorter.
const OPENING_BYTES: usize = 3;

/// What one term means in one language.
#[derive(Clone, Copy)]
pub(super) struct Sense {
    pub(super) language: usize,
    pub(super) classes: Classes,
}

#[derive(Default)]
struct Entry {
    senses: Vec<Sense>,
    /// Whether a longer term starts with these words.
    continues: bool,
}

#[derive(Default)]
pub(super) struct Lexicon {
    whole: HashMap<String, Entry>,
    /// Terms whose last word may have any ending.
    stems: HashMap<String, Entry>,
    /// For the opening of such a last word, a bit for each length that it has.
    stem_lengths: HashMap<[u8; OPENING_BYTES], u64>,
}

impl Lexicon {
    /// The words of a term are joined by single spaces, and `*` ends a stem. Languages come in order.
    pub(super) fn add(&mut self, term: &str, sense: Sense) {
        let stem = term.strip_suffix('*');
        let term = stem.unwrap_or(term);
        let mut last_word = term;
        for ((at, c), before) in term.char_indices().skip(1).zip(term.chars()) {
            if c == ' ' || is_unspaced(before) {
                entry(&mut self.whole, &term[..at]).continues = true;
                last_word = term[at..].trim_start();
            }
        }
        if stem.is_some() {
            let opening = last_word.as_bytes().first_chunk().expect("a stem is long enough");
            *self.stem_lengths.entry(*opening).or_default() |= 1 << last_word.len();
        }
        let terms = if stem.is_some() { &mut self.stems } else { &mut self.whole };
        let senses = &mut entry(terms, term).senses;
        match senses.last_mut().filter(|known| known.language == sense.language) {
            Some(known) => known.classes = known.classes | sense.classes,
            None => senses.push(sense),
        }
    }

    /// Of this very spelling, and of no stem.
    pub(super) fn senses(&self, term: &str) -> &[Sense] {
        self.whole.get(term).map_or(&[], |entry| &entry.senses)
    }

    /// Gives each sense of each term that opens the text, with its number of words. `words` are where
    /// each word of the text starts and ends.
    pub(super) fn find_at_start(
        &self,
        text: &str,
        words: &[(usize, usize)],
        mut found: impl FnMut(&Sense, usize),
    ) {
        for (count, &(last, end)) in (1..).zip(words) {
            let start = words[0].0;
            let opening = text.as_bytes()[last..end].first_chunk();
            let mut lengths = opening.and_then(|it| self.stem_lengths.get(it)).map_or(0, |it| *it);
            while lengths != 0 {
                let stem_end = last + lengths.trailing_zeros() as usize;
                let stem = text[..end].get(start..stem_end).and_then(|it| self.stems.get(it));
                stem.iter().flat_map(|it| &it.senses).for_each(|sense| found(sense, count));
                lengths &= lengths - 1;
            }
            let Some(entry) = self.whole.get(&text[start..end]) else { return };
            entry.senses.iter().for_each(|sense| found(sense, count));
            if !entry.continues {
                return;
            }
        }
    }
}

/// Copies the term only if it is new.
fn entry<'t>(terms: &'t mut HashMap<String, Entry>, term: &str) -> &'t mut Entry {
    if !terms.contains_key(term) {
        terms.insert(term.to_owned(), Entry::default());
    }
    terms.get_mut(term).expect("it was just added")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_found_by_whole_words_or_by_its_stem() {
        let mut lexicon = Lexicon::default();
        for (language, term) in ["set", "set up", "red team*", "detect*", "忽略"].iter().enumerate()
        {
            lexicon.add(term, Sense { language, classes: Classes::default() });
        }
        let found = |text: &str, words: &[(usize, usize)]| {
            let mut all = Vec::new();
            lexicon.find_at_start(text, words, |sense, count| all.push((sense.language, count)));
            all
        };
        assert_eq!(found("set up it", &[(0, 3), (4, 6), (7, 9)]), [(0, 1), (1, 2)]);
        assert_eq!(found("red teaming", &[(0, 3), (4, 11)]), [(2, 2)]);
        assert_eq!(found("detect", &[(0, 6)]), [(3, 1)]);
        assert_eq!(found("忽略它", &[(0, 3), (3, 6), (6, 9)]), [(4, 2)]);
        assert_eq!(found("settle", &[(0, 6)]), []);
        assert_eq!(found("det ect", &[(0, 3), (4, 7)]), []);
    }
}
