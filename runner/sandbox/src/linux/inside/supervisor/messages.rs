//! Sends for a caller, since a message can name a destination of its own.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::io::{Errno, Result};

use super::addresses::{field, read_address};
use super::caller::Call;
use super::sockets::{Destination, Socket};
use super::{Supervisor, Verdict};
use crate::linux::sys;

/// A stream takes more as a short write. No datagram is as long.
const LONGEST: usize = 8 << 20;
const LONGEST_CONTROL: u64 = 64 << 10;
/// The sizes of `struct mmsghdr`, of the `struct msghdr` at its start, and of `struct cmsghdr`.
const BATCH_ENTRY_BYTES: u64 = 64;
const HEADER_BYTES: u64 = 56;
const CONTROL_HEADER_BYTES: usize = 16;

impl Supervisor {
    pub(super) fn send_to(&self, call: &Call) -> Result<Verdict> {
        let [_, start, length, _, address, _] = call.arguments;
        let address =
            if address == 0 { Vec::new() } else { read_address(call, address, call.int(5))? };
        let data = gather(call, &[start, length])?;
        self.send(call, &self.socket(call)?, address, &data, &[], call.int(3)).map(Verdict::Done)
    }

    pub(super) fn send_message(&self, call: &Call) -> Result<Verdict> {
        self.send_header(call, &self.socket(call)?, call.arguments[1], call.int(2))
            .map(Verdict::Done)
    }

    pub(super) fn send_messages(&self, call: &Call) -> Result<Verdict> {
        let (socket, count) =
            (self.socket(call)?, (call.int(2) as u32).min(libc::UIO_MAXIOV as u32));
        for done in 0..count {
            let header = call.arguments[1].wrapping_add(BATCH_ENTRY_BYTES * u64::from(done));
            match self.send_header(call, &socket, header, call.int(3)) {
                Ok(sent) => {
                    let length = header.wrapping_add(HEADER_BYTES);
                    sys::write_memory(call.caller, length, &(sent as u32).to_ne_bytes())?;
                }
                Err(errno) if done == 0 => return Err(errno),
                Err(_) => return Ok(Verdict::Done(done.into())),
            }
        }
        Ok(Verdict::Done(count.into()))
    }

    fn send_header(&self, call: &Call, socket: &Socket, header: u64, flags: i32) -> Result<i64> {
        let [name, name_length, parts, part_count, control, control_length] =
            call.words(header, 6)?[..]
        else {
            unreachable!("six words were read")
        };
        if part_count > libc::UIO_MAXIOV as u64 || control_length > LONGEST_CONTROL {
            return Err(Errno::MSGSIZE);
        }
        let address =
            if name == 0 { Vec::new() } else { read_address(call, name, name_length as i32)? };
        let data = gather(call, &call.words(parts, 2 * part_count as usize)?)?;
        let (control, _files) = translate(call, &call.bytes(control, control_length as usize)?)?;
        self.send(call, socket, address, &data, &control, flags)
    }

    fn send(
        &self,
        call: &Call,
        socket: &Socket,
        address: Vec<u8>,
        data: &[u8],
        control: &[u8],
        flags: i32,
    ) -> Result<i64> {
        let to = if address.is_empty() {
            Destination::default()
        } else {
            self.destination(call, socket, address)?
        };
        let sent =
            sys::send(socket.fd.as_fd(), &to.address, data, control, flags | libc::MSG_NOSIGNAL)?;
        Ok(sent as i64)
    }
}

/// Joins the spans that `parts` lists by start and length.
fn gather(call: &Call, parts: &[u64]) -> Result<Vec<u8>> {
    let mut data = Vec::new();
    for &[start, length] in parts.as_chunks().0 {
        data.extend(call.bytes(start, (length as usize).min(LONGEST - data.len()))?);
    }
    Ok(data)
}

/// Rewrites control messages for the supervisor to send: the caller's descriptors become copies,
/// which have to stay open until then.
fn translate(call: &Call, mut rest: &[u8]) -> Result<(Vec<u8>, Vec<OwnedFd>)> {
    let (mut control, mut files) = (Vec::new(), Vec::new());
    while rest.len() >= CONTROL_HEADER_BYTES {
        let length = usize::from_ne_bytes(field(rest, 0)?);
        let mut body = rest.get(CONTROL_HEADER_BYTES..length).ok_or(Errno::INVAL)?.to_vec();
        match (i32::from_ne_bytes(field(rest, 8)?), i32::from_ne_bytes(field(rest, 12)?)) {
            (libc::SOL_SOCKET, libc::SCM_RIGHTS) => {
                for fd in body.as_chunks_mut().0 {
                    let file = files.push_mut(call.descriptor(i32::from_ne_bytes(*fd))?);
                    *fd = file.as_raw_fd().to_ne_bytes();
                }
            }
            // The kernel accepts no process id but the sender's.
            (libc::SOL_SOCKET, libc::SCM_CREDENTIALS) => {
                *body.first_chunk_mut().ok_or(Errno::INVAL)? = std::process::id().to_ne_bytes();
            }
            _ => {}
        }
        control.extend(&rest[..CONTROL_HEADER_BYTES]);
        control.extend(body);
        control.resize(control.len().next_multiple_of(8), 0);
        rest = rest.get(length.next_multiple_of(8)..).unwrap_or_default();
    }
    Ok((control, files))
}
