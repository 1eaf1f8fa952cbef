//! The prefilter: a Bloom filter of four-byte pieces of the marks. The build script fills it.

pub const SLOTS: usize = 1 << 12;

/// The slot of `gram`, and the two bits that it sets there.
pub fn slot(gram: u32) -> (usize, u64) {
    let hash = gram.wrapping_mul(0x9e37_79b1);
    ((hash >> 20) as usize, 1 << (hash >> 14 & 63) | 1 << (hash >> 8 & 63))
}
