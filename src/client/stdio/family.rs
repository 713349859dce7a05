//! A child and everything that it started.

/// Ends the whole family when dropped, so that no way out leaves a process behind.
pub(super) struct Family {
    leader: u32,
    /// Members that were seen, by id and start time: some leave the group, and ids are reused.
    #[cfg(target_os = "linux")]
    known: std::collections::HashSet<(u32, u64)>,
    ended: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Signal {
    Terminate,
    Kill,
}

impl Family {
    pub(super) fn new(leader: u32) -> Self {
        Self {
            leader,
            #[cfg(target_os = "linux")]
            known: Default::default(),
            ended: false,
        }
    }

    pub(super) fn end(&mut self) {
        if !std::mem::replace(&mut self.ended, true) {
            self.signal(Signal::Kill);
        }
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.end();
    }
}

#[cfg(unix)]
impl Family {
    pub(super) fn signal(&mut self, signal: Signal) {
        use rustix::process;
        let signal = match signal {
            Signal::Terminate => process::Signal::TERM,
            Signal::Kill => process::Signal::KILL,
        };
        #[cfg(target_os = "linux")]
        for stray in self.living().into_iter().filter(|member| member.group != self.leader) {
            _ = pid(stray.id).map(|stray| process::kill_process(stray, signal));
        }
        _ = pid(self.leader).map(|group| process::kill_process_group(group, signal));
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn is_alive(&mut self) -> bool {
        pid(self.leader)
            .is_some_and(|group| rustix::process::test_kill_process_group(group).is_ok())
    }
}

#[cfg(unix)]
fn pid(id: u32) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(i32::try_from(id).ok()?)
}

#[cfg(target_os = "linux")]
struct Member {
    id: u32,
    parent: u32,
    group: u32,
    started: u64,
}

#[cfg(target_os = "linux")]
impl Family {
    /// Whether any member still runs. It also notes who the members are.
    pub(super) fn is_alive(&mut self) -> bool {
        !self.living().is_empty()
    }

    fn living(&mut self) -> Vec<Member> {
        let folders = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut others: Vec<Member> = folders
            .filter_map(|folder| running(folder.file_name().to_str()?.parse().ok()?))
            .collect();
        let mut members: Vec<Member> = Vec::new();
        loop {
            let belongs = |other: &mut Member| {
                other.group == self.leader
                    || self.known.contains(&(other.id, other.started))
                    || members.iter().any(|member| member.id == other.parent)
            };
            let found: Vec<Member> = others.extract_if(.., belongs).collect();
            if found.is_empty() {
                self.known.extend(members.iter().map(|member| (member.id, member.started)));
                return members;
            }
            members.extend(found);
        }
    }
}

/// Reads /proc/ID/stat. A zombie has ended, so it is not running.
#[cfg(target_os = "linux")]
fn running(id: u32) -> Option<Member> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let member = Member {
        id,
        parent: fields.get(1)?.parse().ok()?,
        group: fields.get(2)?.parse().ok()?,
        started: fields.get(19)?.parse().ok()?,
    };
    (fields[0] != "Z").then_some(member)
}

#[cfg(not(unix))]
impl Family {
    pub(super) fn signal(&mut self, _: Signal) {
        _ = std::process::Command::new("taskkill")
            .args(["/T", "/F", "/PID", &self.leader.to_string()])
            .output();
    }

    pub(super) fn is_alive(&mut self) -> bool {
        false
    }
}
