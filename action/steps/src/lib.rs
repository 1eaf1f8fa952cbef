//! The steps of the GitHub Action, and what they share with batches: the forge client, safe
//! published text, and publishing a patch as a pull request.
#![forbid(unsafe_code)]

pub mod forge;
pub mod publish;
pub mod release;
pub mod text;
