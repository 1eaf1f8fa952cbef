//! The steps of the GitHub Action, and what they share with batches: the forge client, safe
//! published text, and publishing a patch as a pull request.
#![forbid(unsafe_code)]

mod approval;
pub mod forge;
mod gate;
mod handover;
pub mod init;
mod inputs;
mod journal;
pub mod page;
pub mod publish;
pub mod release;
mod review;
mod runner;
pub mod steps;
pub mod text;
