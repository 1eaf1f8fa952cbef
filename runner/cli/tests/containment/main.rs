//! What a sandboxed process cannot do, on every kind of host. Each test aims at canaries of its own.

mod doctor;
mod limits;
mod network;
mod privilege;
mod probes;
