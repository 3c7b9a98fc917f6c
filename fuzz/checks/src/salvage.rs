//! A store's file, damaged in any way.

use std::{collections::BTreeSet, ops::ControlFlow, sync::LazyLock};

use bytes::Bytes;
use matchspool_queue::{Error, Format, Key, KeyRange, Log, MemoryDisk, Read, Store};

const FORMAT: Format = Format { name: "fuzzed", version: 2 };
const PAGE_BYTES: usize = 4096;
/// This byte says which of the header's two commits is the last, and how that was made.
const FLAGS_AT: usize = 9;
const INJURY_BYTES: usize = 6;
const TABLES: [&str; 2] = ["left", "right"];
const COMMITS: u64 = 6;
const ROWS: u64 = 120;

/// The file of a store that was killed, and that of one that was closed, each with the numbers of its pages that hold anything.
static FILES: LazyLock<[(Vec<u8>, Vec<usize>); 2]> = LazyLock::new(|| [true, false].map(sound_file));

/// `input` says which file to take, and then, in six bytes each, what to do to it and where.
pub fn check(input: &[u8]) {
    let Some((which, injuries)) = input.split_first() else { return };
    let (file, pages) = &FILES[usize::from(which % 2)];
    let disk = MemoryDisk::default();
    disk.tamper(|bytes| {
        bytes.clone_from(file);
        injuries.as_chunks().0.iter().take(32).for_each(|injury| injure(bytes, pages, *injury));
    });
    // Other damage can then spoil the last commit, and the file is just what a power cut within that commit leaves.
    let has_other_flags = disk.contents().get(FLAGS_AT).is_some_and(|flags| *flags != file[FLAGS_AT]);
    if has_other_flags && injuries.len() >= 2 * INJURY_BYTES {
        return;
    }

    let store = match Store::open(disk.clone(), FORMAT) {
        // Damage to both slots' versions makes it a file of another redb, which is rightly left alone.
        Err(Error::Format(_)) => return,
        opened => opened.unwrap(),
    };
    assert!((0..3).any(|_| store.scrub(u64::MAX).unwrap()), "the damage outlasts its salvage");

    let (mut latest_rows, loss) = (0, store.loss().unwrap());
    for table in TABLES {
        let mut visit = |key: Key, stored: &[u8]| {
            let row = key.parts().number();
            assert!((0..COMMITS).any(|commit| stored == value(table, row, commit)), "a row that was never written");
            latest_rows += u64::from(stored == value(table, row, last_commit_of(row)));
            ControlFlow::Continue(())
        };
        store.read(|txn| txn.scan(table, &KeyRange::all(), &mut visit)).unwrap();
    }
    let read = |log: Log| store.read(|txn| log.read(txn, 0, usize::MAX)).unwrap().entries;
    let entries: BTreeSet<Bytes> = Log::all(&store).into_iter().flat_map(read).map(|(_, entry)| entry).collect();
    let is_whole = latest_rows == 2 * ROWS && entries.len() as u64 == COMMITS * 20;
    assert!(is_whole || loss.is_some_and(|loss| !loss.is_harmless()), "something is lost without a word");
    assert!(store.write(|txn| txn.next_number("counter")).unwrap() > COMMITS, "a number is given twice");

    drop(store);
    assert!(Store::open(disk, FORMAT).unwrap().scrub(u64::MAX).unwrap(), "what was salvaged does not last");
}

fn injure(file: &mut Vec<u8>, pages: &[usize], [kind, page, other_page, high, low, byte]: [u8; INJURY_BYTES]) {
    let [start, other_start] = [page, other_page].map(|page| pages[usize::from(page) % pages.len()] * PAGE_BYTES);
    let at = start + usize::from(u16::from_be_bytes([high, low])) % PAGE_BYTES;
    if start.max(other_start) + PAGE_BYTES > file.len() {
        return;
    }
    match kind % 16 {
        0..=5 => file[at] ^= 1 << (byte % 8),
        6..=8 => file[at] = byte,
        9..=11 => file[start..start + PAGE_BYTES].fill(0),
        12 => file[at..start + PAGE_BYTES].fill(byte),
        13 | 14 => file.copy_within(other_start..other_start + PAGE_BYTES, start),
        _ => file.truncate(at),
    }
}

fn sound_file(is_killed: bool) -> (Vec<u8>, Vec<usize>) {
    let disk = MemoryDisk::default();
    let store = Store::open(disk.clone(), FORMAT).unwrap();
    for commit in 0..COMMITS {
        let mut rows = (0..ROWS).filter(|row| commit == 0 || last_commit_of(*row) == commit);
        let written = store.write(|txn| {
            let put = |row| {
                TABLES.iter().try_for_each(|it| txn.put(it, &Key::default().number(row), &value(it, row, commit)))
            };
            rows.try_for_each(put)?;
            Log::new("log").append(txn, (0..20).map(|entry| format!("{commit} {entry:>400}").into()))?;
            txn.next_number("counter")
        });
        written.unwrap();
    }
    if is_killed {
        disk.kill();
    }
    drop(store);
    let file = disk.contents();
    let pages = (0..file.len() / PAGE_BYTES).filter(|page| file[page * PAGE_BYTES..][..16] != [0; 16]).collect();
    (file, pages)
}

fn last_commit_of(row: u64) -> u64 {
    row % COMMITS
}

fn value(table: &str, row: u64, commit: u64) -> Vec<u8> {
    format!("{table} {row} {commit:>100}").into_bytes()
}
