//! RPM's own database format, as SUSE uses it: slots that point to blobs, in blocks of 16 bytes.

use super::{field, is_too_many};

const BLOCK: usize = 16;
const PAGE: usize = 4096;
const HEADER: usize = 32;

/// `None` when it is damaged.
pub(super) fn headers(file: &[u8]) -> Option<Vec<Vec<u8>>> {
    let number = |bytes: &[u8], at| field(bytes, at).map(|it| u32::from_le_bytes(it) as usize);
    let slots = file.strip_prefix(b"RpmP\0\0\0\0").and(number(file, 12))?.checked_mul(PAGE)?;
    // Sound blobs do not overlap, so they are no larger than the file.
    let mut room = file.len();
    let mut headers = Vec::new();
    for slot in file.get(HEADER..slots)?.chunks(BLOCK) {
        let block = slot.strip_prefix(b"Slot").and(number(slot, 8))?;
        if block != 0 {
            let blob =
                file.get(block.checked_mul(BLOCK)?..).filter(|it| it.starts_with(b"BlbS"))?;
            let header = blob.get(BLOCK..)?.get(..number(blob, 12)?)?;
            room = room.checked_sub(header.len()).filter(|_| !is_too_many(headers.len()))?;
            headers.push(header.to_vec());
        }
    }
    Some(headers)
}
