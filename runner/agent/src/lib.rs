//! The built-in agent, its tools, and outside agents.
