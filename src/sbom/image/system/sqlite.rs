//! Just enough of SQLite's file format to read RPM's table: <https://sqlite.org/fileformat.html>.

use std::collections::{HashMap, HashSet};

use super::{big_endian, field, is_too_many};

const FILE_HEADER: usize = 100;
const INTERIOR: u8 = 5;
const LEAF: u8 = 13;
const LOG_HEADER: usize = 32;
const FRAME_HEADER: usize = 24;

struct Database<'f> {
    file: &'f [u8],
    /// The pages that the write-ahead log has newer copies of.
    logged: HashMap<usize, &'f [u8]>,
    page_size: usize,
    /// How much of a page is not reserved.
    usable: usize,
    /// A sound file uses each page once.
    visited: HashSet<usize>,
}

/// `None` when it is damaged.
pub(super) fn headers(file: &[u8], log: &[u8]) -> Option<Vec<Vec<u8>>> {
    let page_size = match file.strip_prefix(b"SQLite format 3\0").and(short(file, 16))? {
        1 => 65536,
        size => Some(size).filter(|it| *it >= 512)?,
    };
    let usable = page_size - usize::from(*file.get(20)?);
    let logged = committed(log, page_size).unwrap_or_default();
    let mut database = Database { file, logged, page_size, usable, visited: HashSet::new() };
    let schema = database.rows(1)?;
    let schema: Vec<_> = schema.iter().map(|row| columns(row, 4)).collect::<Option<_>>()?;
    let table =
        schema.iter().find(|it| it[0] == b"table" && it[1].eq_ignore_ascii_case(b"Packages"))?;
    let root = table[3].iter().fold(0, |sum, &digit| sum << 8 | usize::from(digit));
    database.rows(root)?.iter().map(|row| Some(columns(row, 2)?[1].to_vec())).collect()
}

/// The pages of a log up to its last whole transaction. SQLite ignores what is not sound.
fn committed(log: &[u8], page_size: usize) -> Option<HashMap<usize, &[u8]>> {
    let (header, frames) = log.split_at_checked(LOG_HEADER)?;
    let word = match big_endian(header, 0)? {
        0x377f_0682 => u32::from_le_bytes,
        0x377f_0683 => u32::from_be_bytes,
        _ => return None,
    };
    let add = |sums: [u32; 2], bytes: &[u8]| {
        bytes.as_chunks::<4>().0.chunks_exact(2).fold(sums, |[a, b], pair| {
            let a = a.wrapping_add(word(pair[0])).wrapping_add(b);
            [a, b.wrapping_add(word(pair[1])).wrapping_add(a)]
        })
    };
    let is_stated =
        |sums: [u32; 2], stated: &[u8]| sums.map(u32::to_be_bytes).as_flattened() == stated;
    let mut sums = add([0, 0], &header[..24]);
    if big_endian(header, 8)? != page_size || !is_stated(sums, &header[24..]) {
        return None;
    }
    let (mut pages, mut pending) = (HashMap::new(), Vec::new());
    for frame in frames.chunks_exact(FRAME_HEADER + page_size) {
        let (number, page) = (big_endian(frame, 0)?, &frame[FRAME_HEADER..]);
        sums = add(add(sums, &frame[..8]), page);
        if number == 0 || frame[8..16] != header[16..24] || !is_stated(sums, &frame[16..24]) {
            break;
        }
        pending.push((number, page));
        if big_endian(frame, 4)? != 0 {
            pages.extend(pending.drain(..));
        }
    }
    Some(pages)
}

impl<'f> Database<'f> {
    fn page(&mut self, number: usize) -> Option<&'f [u8]> {
        let stored = || self.file.chunks_exact(self.page_size).nth(number.checked_sub(1)?);
        let page = self.logged.get(&number).copied().or_else(stored)?;
        self.visited.insert(number).then_some(&page[..self.usable])
    }

    /// The record of each row of the table whose tree starts at a page.
    fn rows(&mut self, root: usize) -> Option<Vec<Vec<u8>>> {
        let (mut rows, mut pending) = (Vec::new(), vec![root]);
        while let Some(number) = pending.pop().filter(|_| !is_too_many(rows.len())) {
            let page = self.page(number)?;
            let header = &page[if number == 1 { FILE_HEADER } else { 0 }..];
            let pointers = match header[0] {
                INTERIOR => 12,
                LEAF => 8,
                _ => return None,
            };
            let mut room = page.len();
            for index in 0..short(header, 3)? {
                let cell = page.get(short(header, pointers + 2 * index)?..)?;
                match header[0] {
                    INTERIOR => pending.push(big_endian(cell, 0)?),
                    _ => rows.push(self.record(cell, &mut room)?),
                }
            }
            if header[0] == INTERIOR {
                pending.push(big_endian(header, 8)?);
            }
        }
        (!is_too_many(rows.len())).then_some(rows)
    }

    /// What does not fit in its cell goes on in a chain of pages. Sound cells do not overlap, so
    /// they fit in the `room` of their page.
    fn record(&mut self, mut cell: &[u8], room: &mut usize) -> Option<Vec<u8>> {
        let (length, _row) = (varint(&mut cell)?, varint(&mut cell)?);
        let (most, least) = (self.usable - 35, (self.usable - 12) * 32 / 255 - 23);
        let local = match length {
            _ if length <= most => length,
            _ => Some(least + (length - least) % (self.usable - 4))
                .filter(|it| *it <= most)
                .unwrap_or(least),
        };
        *room = room.checked_sub(local + 2)?;
        let (start, mut link) = cell.split_at_checked(local)?;
        let mut record = start.to_vec();
        while record.len() < length {
            link = self.page(big_endian(link, 0)?)?;
            record.extend(link[4..].iter().take(length - record.len()));
        }
        Some(record)
    }
}

/// The bytes of a record's first columns.
fn columns(record: &[u8], count: usize) -> Option<Vec<&[u8]>> {
    let mut kinds = record;
    let mut data = record.get(varint(&mut kinds)?..)?;
    let column = |_| {
        let length = match varint(&mut kinds)? {
            kind @ ..12 => [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0][kind],
            kind => (kind - 12) / 2,
        };
        data.split_off(..length)
    };
    (0..count).map(column).collect()
}

fn short(bytes: &[u8], at: usize) -> Option<usize> {
    field(bytes, at).map(|it| u16::from_be_bytes(it).into())
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut value = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        value = value << 7 | usize::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
    }
    Some(value << 8 | usize::from(*bytes.split_off_first()?))
}
