//! The values of a Berkeley DB hash table, in which RPM kept its headers before 4.16.

use super::{field, is_too_many};

const MAGIC: u32 = 0x0006_1561;
const PAGE_HEADER: usize = 26;
const HASH_PAGES: [u8; 2] = [2, 13];
const OVERFLOW_PAGE: u8 = 7;
const INLINE: u8 = 1;
const OFF_PAGE: u8 = 3;

struct Database<'f> {
    file: &'f [u8],
    /// It has the byte order of the machine that wrote it.
    is_big_endian: bool,
    page_size: usize,
    /// A sound file uses each page once.
    pages_left: usize,
}

/// `None` when it is damaged.
pub(super) fn headers(file: &[u8]) -> Option<Vec<Vec<u8>>> {
    let magic =
        field(file, 12).filter(|it| [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()].contains(it))?;
    let is_big_endian = magic == MAGIC.to_be_bytes();
    let mut database = Database { file, is_big_endian, page_size: 0, pages_left: 0 };
    database.page_size = database.number::<4>(file, 20).filter(|it| (512..=65536).contains(it))?;
    database.pages_left = file.len() / database.page_size;
    let last_page = database.number::<4>(file, 32)?;
    // Encryption and checksums lengthen each page's header.
    if last_page >= database.pages_left || file[24] != 0 || file[26] & 1 != 0 {
        return None;
    }
    let mut headers = Vec::new();
    for page in file.chunks_exact(database.page_size).filter(|it| HASH_PAGES.contains(&it[25])) {
        if is_too_many(headers.len()) {
            return None;
        }
        // Keys and values take turns, from the end of the page towards its start.
        let mut end = page.len();
        for pair in 0..database.number::<2>(page, 20)? / 2 {
            let start = |item: usize| database.number::<2>(page, PAGE_HEADER + 4 * pair + 2 * item);
            let (key_start, value_start) = (start(0)?, start(1)?);
            let (key, value) = (page.get(key_start..end)?, page.get(value_start..key_start)?);
            end = value_start;
            // The key 0 holds the next package's number.
            if key != [INLINE, 0, 0, 0, 0] {
                headers.push(database.value(value)?);
            }
        }
    }
    Some(headers)
}

impl Database<'_> {
    fn number<const N: usize>(&self, bytes: &[u8], at: usize) -> Option<usize> {
        let mut digits = field::<N>(bytes, at)?;
        if !self.is_big_endian {
            digits.reverse();
        }
        Some(digits.into_iter().fold(0, |sum, digit| sum << 8 | usize::from(digit)))
    }

    fn value(&mut self, item: &[u8]) -> Option<Vec<u8>> {
        match *item.first()? {
            INLINE => return Some(item[1..].to_vec()),
            OFF_PAGE => {}
            _ => return None,
        }
        let (mut next, length) = (self.number::<4>(item, 4)?, self.number::<4>(item, 8)?);
        let mut value = Vec::new();
        while value.len() < length {
            self.pages_left = self.pages_left.checked_sub(1)?;
            let page = self.file.chunks_exact(self.page_size).nth(next)?;
            let data = Some(&page[PAGE_HEADER..]).filter(|_| page[25] == OVERFLOW_PAGE)?;
            value.extend(&data[..data.len().min(length - value.len())]);
            next = self.number::<4>(page, 16)?;
        }
        Some(value)
    }
}
