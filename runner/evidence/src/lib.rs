//! The bundle: journal, risks, report and verification.
