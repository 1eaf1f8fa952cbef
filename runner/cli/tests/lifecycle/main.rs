//! One owner: however a run ends, it leaves no process, mount, temporary folder or partial bundle.

mod children;
mod full_disk;
mod random;
mod stages;
mod watched;
