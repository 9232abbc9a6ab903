//! Messages and descriptors between the parent, the supervisor and the command's first process.

use std::io::{IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const SPACE: usize = rustix::cmsg_space!(ScmRights(2));

/// Sends one byte, with up to two descriptors. Nobody may be left to receive them.
pub fn send_descriptors(socket: &UnixStream, descriptors: &[BorrowedFd]) {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(descriptors));
    let byte = [IoSlice::new(&[0])];
    let _ = sendmsg(socket, &byte, &mut control, SendFlags::NOSIGNAL);
}

pub fn receive_descriptor(socket: &UnixStream) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let receive = || {
        recvmsg(
            socket,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            RecvFlags::CMSG_CLOEXEC,
        )
    };
    rustix::io::retry_on_intr(receive).ok()?;
    match control.drain().next()? {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    }
}

/// Sends the last thing that this end has to say. Nobody may be left to hear it.
pub fn send_last(mut socket: &UnixStream, message: &impl Serialize) {
    let _ = socket.write_all(&postcard::to_stdvec(message).unwrap_or_default());
    let _ = socket.shutdown(std::net::Shutdown::Write);
}

pub fn receive_last<T: DeserializeOwned>(mut socket: &UnixStream) -> Option<T> {
    let mut bytes = Vec::new();
    socket.read_to_end(&mut bytes).ok()?;
    postcard::from_bytes(&bytes).ok()
}
