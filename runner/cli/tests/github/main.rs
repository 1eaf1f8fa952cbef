//! The GitHub Action, through the real binary: against a mock of GitHub and real git, and under
//! `act` against a real Gitea.

mod act;
mod approval;
mod gate;
mod gitlab;
mod init;
mod install;
mod isolated;
mod jobs;
mod journal;
mod mock;
mod network;
mod openapi;
mod push;
mod release;
mod talk;
mod world;
