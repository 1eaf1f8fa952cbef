//! Erases variables, including the original bytes that `/proc/PID/environ` goes on showing.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};

use zeroize::Zeroize;

unsafe extern "C" {
    static mut environ: *mut *mut c_char;
}

/// Shows `wanted` each name and value, and erases those for which it returns true.
///
/// # Panics
/// If the process has a second thread, which could be reading the environment.
pub fn erase(mut wanted: impl FnMut(&[u8], &[u8]) -> bool) {
    let threads = std::fs::read_dir("/proc/self/task").map_or(1, Iterator::count);
    assert_eq!(threads, 1, "the key must be taken before any thread starts");

    // SAFETY: no other thread exists. `environ` is a null-terminated array of writable C strings,
    // since this program never calls `putenv` with a literal. `kept` never passes `entry`, so
    // every write stays inside that array.
    unsafe {
        let (mut entry, mut kept) = (environ, environ);
        while !(*entry).is_null() {
            let bytes = CStr::from_ptr(*entry).to_bytes();
            let mut parts = bytes.splitn(2, |&byte| byte == b'=');
            if wanted(parts.next().unwrap_or_default(), parts.next().unwrap_or_default()) {
                std::slice::from_raw_parts_mut((*entry).cast::<u8>(), bytes.len()).zeroize();
            } else {
                *kept = *entry;
                kept = kept.add(1);
            }
            entry = entry.add(1);
        }
        *kept = std::ptr::null_mut();
    }
}
