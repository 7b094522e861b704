//! Keeps a resting runner small. glibc's allocator would hold on to all that the last turn used.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code)]
pub(super) fn give_back() {
    // SAFETY: it takes the allocator's own locks, and touches only memory that is free.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(super) fn give_back() {}
