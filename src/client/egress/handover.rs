//! The one way out of a sandbox's network.
//!
//! Our own program starts first in the sandbox. It listens on the loopback there, hands that socket
//! out over a Unix one, and becomes the server. The proxy accepts from it, and connects from outside.

use std::{
    ffi::OsString,
    io::{self, IoSliceMut},
    mem::MaybeUninit,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use rustix::{
    io::Errno,
    net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags},
    process::{self, Pid},
};
use tempfile::TempDir;
use tokio::{
    io::{AsyncWriteExt, Interest},
    net::{TcpListener, UnixListener, UnixStream},
};

use super::proxy::{Proxy, Shared};

/// The first argument that makes the command do the sandbox's half.
const MODE: &str = "__enter-sandbox";

/// Set by a program that does that half when asked.
static OWN_PROGRAM: OnceLock<PathBuf> = OnceLock::new();

pub(crate) struct Handover {
    program: &'static Path,
    proxy: Arc<Shared>,
}

impl Handover {
    pub(super) fn new(proxy: &Proxy) -> Result<Self, &'static str> {
        let why = "the mcpvouch command must start inside it, and this program is not that command";
        Ok(Self { program: OWN_PROGRAM.get().ok_or(why)?, proxy: proxy.shared.clone() })
    }

    /// Awaits one sandbox. Returns the words that go before its server's, and the files that they name.
    pub(crate) fn prepare(&self) -> io::Result<(Vec<OsString>, Vec<PathBuf>)> {
        // No sandbox sees the first two, so no other server can come for it first.
        let bound = socket_in(&dirs::runtime_dir().unwrap_or_default())
            .or_else(|_| socket_in("/tmp".as_ref()))
            .or_else(|_| socket_in(&std::env::temp_dir()));
        let (folder, path, socket) = bound.map_err(|error| {
            io::Error::other(format!("cannot make a socket in the temporary folder: {error}"))
        })?;
        let proxy = self.proxy.clone();
        self.proxy.spawn(async move {
            let (listener, server) = take_over(folder, socket).await?;
            tokio::select! {
                () = proxy.serve(listener) => {}
                () = end_of(server) => {}
            }
            io::Result::Ok(())
        });
        let words = vec![self.program.into(), MODE.into(), path.clone().into()];
        Ok((words, vec![self.program.into(), path]))
    }
}

fn socket_in(parent: &Path) -> io::Result<(TempDir, PathBuf, std::os::unix::net::UnixListener)> {
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let folder =
        tempfile::Builder::new().permissions(private).tempdir_in(parent.canonicalize()?)?;
    let path = folder.path().join("egress");
    let socket = std::os::unix::net::UnixListener::bind(&path)?;
    socket.set_nonblocking(true).map(|()| (folder, path, socket))
}

/// The Unix socket is used once, and is gone before the server starts.
async fn take_over(
    folder: TempDir,
    socket: std::os::unix::net::UnixListener,
) -> io::Result<(TcpListener, Option<Pid>)> {
    let (mut inside, _) = UnixListener::from_std(socket)?.accept().await?;
    drop(folder);
    let listener = inside.async_io(Interest::READABLE, || receive(&inside)).await?;
    let listener = std::net::TcpListener::from(listener);
    listener.set_nonblocking(true)?;
    let (listener, server) = (TcpListener::from_std(listener)?, inside.peer_cred()?.pid());
    inside.write_all(&[0]).await?;
    Ok((listener, server.and_then(Pid::from_raw)))
}

fn receive(inside: &UnixStream) -> io::Result<OwnedFd> {
    let (mut byte, mut space) = ([0], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC;
    rustix::net::recvmsg(inside, &mut [IoSliceMut::new(&mut byte)], &mut control, flags)?;
    let sent = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
        _ => None,
    });
    sent.ok_or_else(|| io::Error::other("no socket was handed over"))
}

/// A listener keeps its network in being, so it is let go when its server has ended.
async fn end_of(server: Option<Pid>) {
    while server.is_none_or(|id| process::test_kill_process(id) != Err(Errno::SRCH)) {
        tokio::time::sleep(Duration::from_secs(5)).await;
    }
}

/// For `main` to call first. Where these words ask for the sandbox's half, it becomes the server,
/// and returns only the reason why it could not.
#[cfg(feature = "cli")]
pub(crate) fn enter_if_asked(words: &[OsString]) -> io::Result<()> {
    use std::os::unix::process::CommandExt;

    match words {
        [_, mode, socket, program, arguments @ ..] if mode == MODE => {
            hand_over(socket.as_ref()).map_err(|error| {
                io::Error::other(format!("the sandbox could not reach the proxy: {error}"))
            })?;
            let error = std::process::Command::new(program).args(arguments).exec();
            Err(io::Error::other(format!("cannot start {}: {error}", program.display())))
        }
        _ => {
            _ = std::env::current_exe().map(|program| OWN_PROGRAM.set(program));
            Ok(())
        }
    }
}

#[cfg(feature = "cli")]
fn hand_over(socket: &Path) -> io::Result<()> {
    use std::{io::Read, net::Ipv4Addr, os::fd::AsFd};

    use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, super::SANDBOX_PORT))?;
    let mut outside = std::os::unix::net::UnixStream::connect(socket)?;
    let sockets = [listener.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&sockets));
    rustix::net::sendmsg(&outside, &[io::IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    // With no proxy behind it, the server would seem to have asked for nothing.
    outside.read_exact(&mut [0])
}
