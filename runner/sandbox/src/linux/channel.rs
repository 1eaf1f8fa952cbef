//! Messages that carry descriptors, over a Unix stream.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A command's three standard streams.
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(3));

#[derive(Debug)]
pub struct Channel(UnixStream);

impl Channel {
    pub fn pair() -> io::Result<(Self, Self)> {
        UnixStream::pair().map(|(one, other)| (Self(one), Self(other)))
    }

    /// A short message is sent in one piece, so many senders can share a channel for those.
    pub fn send(&self, message: &impl Serialize, fds: &[BorrowedFd]) -> io::Result<()> {
        let body = serde_json::to_vec(message)?;
        let frame = [&body.len().to_ne_bytes()[..], &body].concat();
        let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(fds));
        let mut rest = &frame[..];
        while !rest.is_empty() {
            let data = [IoSlice::new(rest)];
            let send = || rustix::net::sendmsg(self, &data, &mut control, SendFlags::NOSIGNAL);
            rest = &rest[retry_on_intr(send)?..];
            control.clear();
        }
        Ok(())
    }

    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let mut length = [0; size_of::<usize>()];
        let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut data = [IoSliceMut::new(&mut length)];
        let flags = RecvFlags::CMSG_CLOEXEC;
        let first = retry_on_intr(|| rustix::net::recvmsg(self, &mut data, &mut control, flags))?;
        let fds = match control.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(fds)) => fds.collect(),
            _ => Vec::new(),
        };
        (&self.0).read_exact(&mut length[first.bytes..])?;
        let mut body = vec![0; usize::from_ne_bytes(length)];
        (&self.0).read_exact(&mut body)?;
        Ok((serde_json::from_slice(&body)?, fds))
    }

    /// Sends one end of another channel.
    pub fn pass(&self, other: &Channel) -> io::Result<()> {
        self.send(&(), &[other.as_fd()])
    }

    pub fn accept(&self) -> io::Result<Channel> {
        let ((), mut fds) = self.receive()?;
        fds.pop().map(Self::from).ok_or_else(|| Errno::MFILE.into())
    }

    /// Tells the other end that nothing more will come, whoever else holds this end.
    pub fn hang_up(&self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl From<OwnedFd> for Channel {
    fn from(fd: OwnedFd) -> Self {
        Self(fd.into())
    }
}

impl From<Channel> for OwnedFd {
    fn from(channel: Channel) -> Self {
        channel.0.into()
    }
}

/// Waits for an event on any of `fds`, and says which have one: none, if the time ran out.
pub fn ready(fds: &[(BorrowedFd, PollFlags)], timeout: Option<Duration>) -> io::Result<Vec<bool>> {
    let start = Instant::now();
    let mut polled: Vec<_> = fds.iter().map(|(fd, events)| PollFd::new(fd, *events)).collect();
    retry_on_intr(|| {
        let left = timeout.and_then(|limit| limit.saturating_sub(start.elapsed()).try_into().ok());
        rustix::event::poll(&mut polled, left.as_ref())
    })?;
    Ok(polled.iter().map(|fd| !fd.revents().is_empty()).collect())
}

pub fn readable(fd: impl AsFd, timeout: Option<Duration>) -> io::Result<bool> {
    Ok(ready(&[(fd.as_fd(), PollFlags::IN)], timeout)?[0])
}

pub fn hung_up(fd: impl AsFd) -> bool {
    ready(&[(fd.as_fd(), PollFlags::HUP)], Some(Duration::ZERO)).is_ok_and(|events| events[0])
}
