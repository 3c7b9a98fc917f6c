//! The files that each version wrote stay readable, whole or damaged, and later versions are left alone.

use std::fs;

use matchspool_proto::v1::{DropReason, ring_row::Row};
use matchspool_sdk::simulation::{FormatError, encode_spool_file, parse_ring_file, parse_spool_file};

use crate::{PATIENCE, collector::Collector};

/// Three batches: a session, and the reports `m1` and `m2`.
const SPOOL: &[u8] = include_bytes!("../fixtures/v1.spool");
/// Of a process that was killed after five frames, with room for four.
const RING: &[u8] = include_bytes!("../fixtures/v1.ring");
/// Of a process that wrote through a null pointer, with stacks on.
const RING_WITH_STACK: &[u8] = include_bytes!("../fixtures/v2.ring");

/// Both formats have their version right after eight bytes of magic.
fn as_version_9(file: &[u8]) -> Vec<u8> {
    [&file[..8], &[9], &file[9..]].concat()
}

#[test]
fn a_spool_file_of_version_1_opens() {
    let file = parse_spool_file(SPOOL).unwrap();
    assert_eq!((file.batches.len(), file.damaged), (3, false));
    let last = file.batches[2].open(&file.batches[2].read_header().unwrap()).unwrap();
    assert!(last.match_reports[0].json.contains("m2"));
    assert_eq!(encode_spool_file(&file.batches), SPOOL);
}

#[test]
fn a_ring_file_of_version_1_opens() {
    let crash = parse_ring_file(RING).unwrap().crash;
    assert_eq!((&*crash.reason, &*crash.run_id, &*crash.server.unwrap().id), ("unclean_exit", "run-1", "eu-1"));
    let mut rows: Vec<_> = (crash.ring.into_iter())
        .map(|row| match row.row.unwrap() {
            Row::Frame(frame) => format!("frame {} {:?}", frame.number, frame.pass_seconds),
            Row::State(state) => format!("state {:?}", state.gauges),
            Row::Breadcrumb(event) => format!("event {}", event.name),
        })
        .collect();
    rows.sort();
    assert_eq!(rows[..2], ["event door", "frame 2 {\"physics\": 0.002}"]);
    assert_eq!(rows[4..], ["frame 5 {\"physics\": 0.002}", "state {\"entities\": 12.0}"]);
}

#[test]
fn a_ring_file_of_version_2_opens() {
    let crash = parse_ring_file(RING_WITH_STACK).unwrap().crash;
    assert_eq!((&*crash.reason, crash.signal, crash.torn_rows), ("SIGSEGV", Some(11), 0));
    assert_eq!(crash.ring.iter().filter(|row| matches!(row.row, Some(Row::Frame(_)))).count(), 4);
    let stack = crash.stack.unwrap();
    let modules = stack.frames.iter().map(|frame| &stack.modules[frame.module as usize - 1].name);
    assert!(modules.eq(["game", "game", "game", "libc.so.6", "libc.so.6", "game"]));
}

#[test]
fn a_torn_slot_is_counted_and_left_out() {
    let mut torn = RING.to_vec();
    let last_slot = torn.len() - 32 * 8;
    torn[last_slot..last_slot + 12].fill(0xff);
    let crash = parse_ring_file(&torn).unwrap().crash;
    assert_eq!((crash.torn_rows, crash.ring.len()), (1, 5));
}

#[test]
fn newer_versions_are_refused_by_name() {
    let errors =
        [parse_spool_file(&as_version_9(SPOOL)).unwrap_err(), parse_ring_file(&as_version_9(RING)).unwrap_err()];
    assert_eq!(errors, [1, 2].map(|known| FormatError::Newer { found: 9, known }));
    assert_eq!(errors[0].to_string(), "it has format 9, and this release reads up to 1");
}

#[test]
fn one_bad_byte_costs_at_most_one_batch() {
    let whole = parse_spool_file(SPOOL).unwrap().batches;
    for position in (0..8).chain(12..SPOOL.len()) {
        let mut bytes = SPOOL.to_vec();
        bytes[position] ^= 0x40;
        let file = parse_spool_file(&bytes).unwrap();
        assert!(file.damaged && file.batches.iter().filter(|batch| whole.contains(batch)).count() >= 2, "{position}");
        let mut others = file.batches.iter().filter(|batch| !whole.contains(batch));
        assert!(others.all(|batch| batch.read_header().unwrap().tombstone() == DropReason::Damaged));
        assert!(parse_spool_file(&SPOOL[..position]).unwrap().batches.len() <= 3);
    }
}

#[test]
fn a_scrambled_ring_gives_a_dump_or_an_error() {
    let mut random = fastrand::Rng::with_seed(1);
    let in_use: Vec<_> = (0..RING.len()).filter(|&position| RING[position] != 0).collect();
    let mut dumps = 0;
    for _ in 0..500 {
        let mut bytes = RING.to_vec();
        for _ in 0..4 {
            let word = in_use[random.usize(..in_use.len())] / 8 * 8;
            let value = [u64::MAX, i64::MAX as u64, 1 << 63, random.u64(..), random.u64(..64)][random.usize(..5)];
            bytes[word..word + 8].copy_from_slice(&value.to_le_bytes());
        }
        dumps += usize::from(parse_ring_file(&bytes).is_ok());
    }
    assert!((1..500).contains(&dumps));
}

#[test]
fn a_start_sends_what_is_whole_and_keeps_what_is_newer() {
    let collector = Collector::start();
    let damaged = [&SPOOL[..SPOOL.len() - 1], b"?"].concat();
    fs::create_dir(collector.spool_dir()).unwrap();
    for (id, bytes) in [damaged, as_version_9(SPOOL), b"rubbish".to_vec()].iter().enumerate() {
        fs::write(collector.spool_dir().join(format!("{}-{id:016x}.spool", "a".repeat(32))), bytes).unwrap();
    }

    let records = collector.session(collector.config(), |telemetry| {
        assert_eq!(
            telemetry.flush(PATIENCE).unwrap_err().to_string(),
            "1 records were dropped: 1 match_report (damaged)"
        );
        assert_eq!(telemetry.status().unreadable_files, 3);
    });
    assert_eq!(records.match_reports.len(), 1);
    let left = fs::read_dir(collector.spool_dir()).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
    assert_eq!(left.collect::<Vec<_>>(), [as_version_9(SPOOL)]);
}
