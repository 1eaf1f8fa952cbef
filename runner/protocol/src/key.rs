//! The model API key: cannot be printed, serialised or cloned, and is wiped when dropped.

use std::{fmt, io, os::fd::AsFd};

use rustix::process::{
    DumpableBehavior, Signal, set_dumpable_behavior, set_parent_process_death_signal,
};
use zeroize::Zeroizing;

pub struct ApiKey(Zeroizing<String>);

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("the key is longer than {} bytes; pass the key alone", ApiKey::MAX_BYTES)]
    TooLong,
    #[error("the key holds a space or a character outside printable ASCII; copy it again")]
    NotPrintable,
    #[error("cannot read the key: {0}")]
    Unreadable(#[from] io::Error),
}

impl ApiKey {
    pub const MAX_BYTES: usize = 4096;

    /// Drops the white space and byte order mark that pasting adds. `None` if nothing is left.
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>, KeyError> {
        let text = std::str::from_utf8(bytes).map_err(|_| KeyError::NotPrintable)?;
        match text.trim_start_matches('\u{feff}').trim() {
            "" => Ok(None),
            key if key.len() > Self::MAX_BYTES => Err(KeyError::TooLong),
            key if !key.bytes().all(|byte| byte.is_ascii_graphic()) => Err(KeyError::NotPrintable),
            key => Ok(Some(Self(Zeroizing::new(key.to_owned())))),
        }
    }

    /// Reads one line, a byte at a time: no buffer keeps a copy, and what follows stays unread.
    pub fn read_line(source: impl AsFd) -> Result<Option<Self>, KeyError> {
        // Room for a byte order mark, stray spaces and a carriage return.
        let mut line = Zeroizing::new([0; Self::MAX_BYTES + 16]);
        for length in 0..line.len() {
            let byte = &mut line[length..=length];
            let read = rustix::io::retry_on_intr(|| rustix::io::read(&source, &mut *byte));
            if read.map_err(io::Error::from)? == 0 || byte[0] == b'\n' {
                return Self::parse(&line[..length]);
            }
        }
        Err(KeyError::TooLong)
    }

    /// The first act of the launcher's two children: hide this process's memory, tie its life to
    /// the launcher's, and only then take the key from standard input.
    pub fn receive() -> Result<Option<Self>, KeyError> {
        set_dumpable_behavior(DumpableBehavior::NotDumpable).map_err(io::Error::from)?;
        set_parent_process_death_signal(Some(Signal::KILL)).map_err(io::Error::from)?;
        Self::read_line(io::stdin())
    }

    /// The counterpart of [`Self::read_line`]. `sink` must not buffer.
    pub fn write_line(key: Option<&Self>, sink: &mut impl io::Write) -> io::Result<()> {
        sink.write_all(key.map_or("", Self::expose).as_bytes())?;
        sink.write_all(b"\n")
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ApiKey(hidden)")
    }
}
