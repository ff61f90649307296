//! The short hash in a finding's id.

use std::hash::Hasher;

use fnv::FnvHasher;

/// Eight hex digits that depend only on `lines`. Users store them in accept files, so the hash must never change.
pub fn digest(lines: impl IntoIterator<Item: AsRef<str>>) -> String {
    let mut hasher = FnvHasher::default();
    for line in lines {
        hasher.write(line.as_ref().as_bytes());
        hasher.write(b"\n");
    }
    format!("{:08x}", hasher.finish() as u32)
}
