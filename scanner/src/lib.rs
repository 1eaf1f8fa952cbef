//! Finds and redacts credentials in bytes.
