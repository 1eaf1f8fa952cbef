//! Standard output and error. Others' text stays text, and a reader that has gone away costs nothing.

use std::{
    ffi::OsStr,
    fmt::Display,
    io::{self, BufWriter, Write},
};

use anstream::AutoStream;
use patchlock_protocol::{Failure, Printable};

type Styled = AutoStream<Box<dyn Write>>;

pub fn say(line: impl Display) {
    writeln!(io::stdout(), "{}", Printable(line)).ok();
}

/// As [`say`], on standard error, and in one write, which other jobs' lines cannot split.
pub fn remark(line: impl Display) {
    io::stderr().write_all(format!("{}\n", Printable(line)).as_bytes()).ok();
}

pub fn print_json(value: &impl serde::Serialize) {
    let line = serde_json::to_string(value).expect("plain data");
    // The same JSON, which a CI runner does not take for a command.
    writeln!(io::stdout(), "{}", line.replace("##", "#\\u0023")).ok();
}

/// Others' text, which cannot forge a line of ours.
pub fn one_line(text: impl Display) -> String {
    Printable(text).to_string().replace('\n', "\\n")
}

/// Colours stay on a terminal only. A reader that leaves early, as `head` does, is no error.
pub fn print(write: impl FnOnce(&mut Styled) -> io::Result<()>) -> Result<(), Failure> {
    let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(64 << 10, io::stdout()));
    let mut out = AutoStream::new(buffered, AutoStream::choice(&io::stdout()));
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::internal(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// `word`, in quotes if a shell would read it as anything else.
pub fn shell_word(word: impl AsRef<OsStr>) -> String {
    shlex::try_quote(&word.as_ref().to_string_lossy())
        .expect("an argument holds no NUL")
        .into_owned()
}
