//! The prefilter's hash of four bytes. The build script fills the table with it.

const BITS: u32 = 18;
pub const SLOTS: usize = 1 << BITS;

pub fn slot(gram: u32) -> usize {
    (gram.wrapping_mul(0x9e37_79b1) >> (u32::BITS - BITS)) as usize
}
