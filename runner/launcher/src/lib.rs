//! Key intake, the one owner of every child, and the pipeline.
