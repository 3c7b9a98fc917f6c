//! An SDK's spool file.

use matchspool_sdk::simulation::{encode_spool_file, parse_spool_file};

const MARKER: &[u8] = b"MSPB";
const FRAMING_BYTES: usize = 20;

/// `input` is a file. It is read as it is, and with its checksums put right so that damage gets behind them.
pub fn check(input: &[u8]) {
    let mut repaired = input.to_vec();
    for start in (0..input.len()).filter(|&start| input[start..].starts_with(MARKER)) {
        repair_checksums(&mut repaired[start..]);
    }

    for file in [input, &repaired].into_iter().flat_map(parse_spool_file) {
        for batch in &file.batches {
            // A payload with a right checksum may still be nonsense.
            let _ = batch.open(&batch.read_header().unwrap());
        }
        let rewritten = parse_spool_file(&encode_spool_file(&file.batches)).unwrap();
        assert_eq!((rewritten.batches, rewritten.damaged), (file.batches, false), "what was salvaged does not last");
    }
}

fn repair_checksums(entry: &mut [u8]) -> Option<()> {
    let (framing, rest) = entry.split_first_chunk_mut::<FRAMING_BYTES>()?;
    let [_, head_length, payload_length, head_crc, payload_crc] = framing.as_chunks_mut().0 else { return None };

    let (head, rest) = rest.split_at_checked(u32::from_le_bytes(*head_length) as usize)?;
    *head_crc = crc32fast::hash(head).to_le_bytes();
    *payload_crc = crc32fast::hash(rest.get(..u32::from_le_bytes(*payload_length) as usize)?).to_le_bytes();
    Some(())
}
