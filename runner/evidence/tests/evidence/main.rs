//! The library against real git repositories. The commands are tested in `runner/cli/tests`.

mod destination;
mod hostile;
mod quiet;
mod risks;
mod schemas;
mod support;
mod tampering;
mod trust;
