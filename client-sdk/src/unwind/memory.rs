//! The unwinder's only way to the process.

/// A process's memory, any part of which may be missing.
pub trait Memory {
    /// Fills `bytes` from `address`, or returns `None` if any of them cannot be read.
    fn read(&self, address: u64, bytes: &mut [u8]) -> Option<()>;

    /// The bytes at `address`.
    fn array<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes).map(|()| bytes)
    }

    /// The 64 bits at `address`.
    fn word(&self, address: u64) -> Option<u64> {
        self.array(address).map(u64::from_le_bytes)
    }

    /// The 32 bits at `address`.
    fn half_word(&self, address: u64) -> Option<u32> {
        self.array(address).map(u32::from_le_bytes)
    }
}

/// The little-endian number in the `length` bytes at `start`, which are at most eight.
pub(super) fn field(bytes: &[u8], start: usize, length: usize) -> u64 {
    bytes.iter().skip(start).take(length).rfold(0, |number, &byte| number << 8 | u64::from(byte))
}
