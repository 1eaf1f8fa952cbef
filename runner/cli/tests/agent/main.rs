//! The built-in agent and its extensions, through `patchlock run` and a scripted model.

mod conversation;
mod credentials;
mod fetch;
mod files;
mod hooks;
mod mcp;
mod roles;
mod scene;
mod schema;
mod shell;
