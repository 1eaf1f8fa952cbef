//! What the agent and its file server say to each other.
//!
//! A message is two frames, each a length and bytes: a JSON head, and a body. The head of a request
//! is a [`Request`]; that of a reply is an [`Answer`].

use std::io::{self, Read, Write};

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub const MAX_FRAME_BYTES: usize = 32 * 1024 * 1024;

/// Paths in a reply each end in a zero byte.
#[derive(Deserialize, Serialize)]
pub enum Request {
    /// Gives the bytes of a text file.
    Load {
        path: String,
    },
    /// Writes the body.
    Store {
        path: String,
    },
    /// Gives the paths of the files that match.
    Search {
        pattern: String,
        path: Option<String>,
        glob: Option<String>,
    },
    List {
        path: Option<String>,
        glob: Option<String>,
    },
    /// Gives the body as text. Pages are hostile, so the process with the key parses none.
    RenderHtml,
}

/// The error is for the model to read.
pub type Answer = Result<(), String>;

pub fn send(mut sink: impl Write, head: &impl Serialize, body: &[u8]) -> io::Result<()> {
    let mut message = Vec::new();
    for frame in [&serde_json::to_vec(head)?, body] {
        message.extend(frame.len().to_ne_bytes());
        message.extend(frame);
    }
    sink.write_all(&message)?;
    sink.flush()
}

pub fn receive<T: DeserializeOwned>(mut source: impl Read) -> io::Result<(T, Vec<u8>)> {
    let mut frame = || {
        let mut length = [0; size_of::<usize>()];
        source.read_exact(&mut length)?;
        let length = usize::from_ne_bytes(length);
        if length > MAX_FRAME_BYTES {
            return Err(io::Error::other("more than 32 MiB"));
        }
        let mut bytes = vec![0; length];
        source.read_exact(&mut bytes).map(|()| bytes)
    };
    Ok((serde_json::from_slice(&frame()?)?, frame()?))
}

/// Matches the same in a whole file as in one of its lines.
pub fn line_regex(pattern: &str) -> Result<Regex, String> {
    RegexBuilder::new(pattern)
        .multi_line(true)
        .crlf(true)
        .build()
        .map_err(|error| error.to_string())
}
