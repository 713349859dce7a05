//! Noticing that the other end of a stream has gone, without reading from it.

use std::{os::fd::AsFd, thread, time::Duration};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// On macOS the first data uses up a `poll` for a hang-up, so there it is asked again and again.
const TURN: Option<Timespec> =
    if cfg!(target_os = "linux") { None } else { Some(Timespec { tv_sec: 1, tv_nsec: 0 }) };

/// Blocks until the other end has gone. Returns false if the stream cannot be watched.
pub(super) fn wait(stream: impl AsFd) -> bool {
    loop {
        let mut watched = [PollFd::new(&stream, PollFlags::HUP)];
        let polled = rustix::io::retry_on_intr(|| poll(&mut watched, TURN.as_ref()));
        match watched[0].revents() {
            seen if polled.is_err() || seen.contains(PollFlags::NVAL) => return false,
            seen if seen.intersects(PollFlags::HUP | PollFlags::ERR) => return true,
            _ => thread::sleep(Duration::from_secs(1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn data_that_nobody_reads_is_no_hang_up() {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"unread").unwrap();
        let waiting = thread::spawn(|| wait(reader));
        thread::sleep(Duration::from_millis(100));
        assert!(!waiting.is_finished());
        drop(writer);
        assert!(waiting.join().unwrap());
    }
}
