//! Real work runs unchanged in both tiers.

mod ecosystems;
mod facilities;
mod registry;
