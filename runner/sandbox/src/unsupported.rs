//! Systems with no back end. No view can be made, so no value of these types can exist.

use std::io;
use std::net::TcpListener;
use std::path::Path;
use std::time::Duration;

use crate::{Access, Changes, Command, Edit, Error, Exit, Probe, Program, Spec, Tier};

pub enum View {}
pub enum Running {}
pub enum Child {}
pub enum Door {}
#[derive(Clone)]
pub enum Client {}
#[derive(Clone)]
pub enum Signaller {}

pub struct Scratch(tempfile::TempDir);

fn refuse<T>() -> Result<T, Error> {
    Err(Error::Unavailable("only Linux has one".into()))
}

pub fn enter_if_helper() {}

pub fn probe(_: Option<Tier>) -> Result<Probe, Error> {
    refuse()
}

impl View {
    pub fn create(_: Spec) -> Result<Self, Error> {
        refuse()
    }
}

impl Client {
    pub fn inherited() -> Result<Self, Error> {
        refuse()
    }
}

impl Door {
    pub fn new() -> io::Result<Self> {
        refuse().map_err(io::Error::other)
    }
}

impl Scratch {
    pub fn create() -> io::Result<Self> {
        tempfile::tempdir().map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

macro_rules! unreachable_methods {
    ($($owner:ident: fn $name:ident($this:ty $(, $argument:ty)*) -> $result:ty;)*) => {$(
        impl $owner {
            pub fn $name(self: $this $(, _: $argument)*) -> $result {
                unreachable!()
            }
        }
    )*};
}

unreachable_methods! {
    View: fn probe(&Self) -> &Probe;
    View: fn start(Self, Access) -> Result<Running, Error>;
    View: fn changes(&mut Self, &mut dyn FnMut(&Path) -> bool) -> Result<Changes, Error>;
    View: fn edit(&mut Self, &[Edit]) -> Result<(), Error>;
    View: fn keep(&mut Self) -> Result<(), Error>;
    View: fn reset(&mut Self) -> Result<(), Error>;
    Running: fn client(&Self) -> Client;
    Running: fn signaller(&Self) -> Signaller;
    Running: fn stop(Self) -> Result<View, Error>;
    Signaller: fn send(&Self, i32) -> ();
    Door: fn hand_to(&Self, &mut std::process::Command) -> io::Result<()>;
    Client: fn spawn(&Self, Command) -> Result<Child, Error>;
    Client: fn run(&Self, Program, &[u8], Duration, &mut dyn FnMut(&[u8])) -> Result<Option<Exit>, Error>;
    Client: fn listen(&Self) -> Result<TcpListener, Error>;
    Child: fn wait(&Self, Option<Duration>) -> Result<Option<Exit>, Error>;
    Child: fn kill(&Self) -> ();
}
