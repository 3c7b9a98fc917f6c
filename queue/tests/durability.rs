//! The log against a model under random faults, and the store against damaged files.
#![cfg(test)]

use std::{fs, path::Path};

use bytes::Bytes;
use matchspool_queue::{Change, Error, Fault, FileDisk, Format, Key, Log, MemoryDisk, Read, Store};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

const FORMAT: Format = Format { name: "test", version: 1 };
const CURSORS: [&str; 2] = ["a", "b"];

#[derive(Debug, Clone)]
enum Action {
    Append(Vec<usize>),
    Advance(usize, u64),
    FailAppend(u32),
    CutPower,
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        3 => vec(prop_oneof![0..100usize, 20_000..70_000usize], 1..6).prop_map(Action::Append),
        3 => (0..2usize, 0..8u64).prop_map(|(cursor, steps)| Action::Advance(cursor, steps)),
        1 => (0..12u32).prop_map(Action::FailAppend),
        1 => Just(Action::CutPower),
    ]
}

fn read_from(store: &Store, log: &Log, from: u64) -> Vec<Bytes> {
    let (mut all, mut from) = (Vec::new(), from);
    loop {
        let read = store.read(|txn| log.read(txn, from, 50_000)).unwrap();
        all.extend(read.entries.into_iter().map(|(_, entry)| entry));
        from = read.next;
        if !read.more {
            return all;
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_cursor_sees_exactly_what_was_committed(actions in vec(action(), 1..25)) {
        let (disk, log) = (MemoryDisk::default(), Log::new("log"));
        let mut store = Store::open(disk.clone(), FORMAT).unwrap();
        store.write(|txn| CURSORS.iter().try_for_each(|cursor| log.advance(txn, cursor, 0))).unwrap();
        let (mut model, mut positions) = (Vec::<Bytes>::new(), [0, 0]);

        for action in actions {
            match action {
                Action::Append(sizes) => {
                    let entries: Vec<Bytes> = sizes.iter().map(|&size| vec![model.len() as u8; size].into()).collect();
                    store.write(|txn| log.append(txn, entries.clone())).unwrap();
                    model.extend(entries);
                }
                Action::Advance(cursor, steps) => {
                    store.write(|txn| log.advance(txn, CURSORS[cursor], positions[cursor] + steps)).unwrap();
                    positions[cursor] = (positions[cursor] + steps).min(model.len() as u64);
                }
                Action::FailAppend(after) => {
                    disk.inject(Fault::IoErrorAfter(after));
                    let result = store.write(|txn| log.append(txn, ["maybe".into()]));
                    prop_assert_eq!(store.trouble().is_some(), result.is_err());
                    disk.heal();
                    // A commit can succeed just before the fault, which then fails the next one.
                    let _ = store.write(|_| Ok(()));
                    store.tend().unwrap();
                    prop_assert_eq!(store.trouble(), None);
                    if result.is_ok() || store.read(|txn| log.end(txn)).unwrap() > model.len() as u64 {
                        model.push("maybe".into());
                    }
                }
                Action::CutPower => {
                    disk.cut_power();
                    drop(store);
                    store = Store::open(disk.clone(), FORMAT).unwrap();
                }
            }
            for (cursor, position) in CURSORS.into_iter().zip(positions) {
                prop_assert_eq!(store.read(|txn| log.position(txn, cursor)).unwrap(), position);
                prop_assert!(read_from(&store, &log, position) == model[position as usize..]);
            }
            prop_assert_eq!(store.table_bytes(log.table()) == 0, positions == [model.len() as u64; 2]);
        }
    }
}

fn open(path: &Path) -> Store {
    Store::open(FileDisk::new(path), FORMAT).unwrap()
}

/// Entries of one row each, filled with their own number.
fn filled(path: &Path, entries: u8) -> Log {
    let log = Log::new("log");
    open(path).write(|txn| log.append(txn, (1..=entries).map(|n| vec![n; 40_000].into()))).unwrap();
    log
}

#[test]
fn a_damaged_row_is_quarantined_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.redb");
    let log = filled(&path, 3);
    let mut file = fs::read(&path).unwrap();
    let at = file.windows(64).position(|window| window == [2; 64]).unwrap();
    file[at + 100] = 0;
    fs::write(&path, file).unwrap();

    let store = open(&path);
    assert_eq!(read_from(&store, &log, 0).iter().map(|entry| entry[0]).collect::<Vec<_>>(), [1, 3]);
    store.tend().unwrap();
    assert_eq!(store.quarantined().unwrap(), 1);
}

#[test]
fn a_broken_page_costs_only_its_rows() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.redb");
    let log = filled(&path, 5);
    let mut file = fs::read(&path).unwrap();
    let page = file.windows(64).position(|window| window == [3; 64]).unwrap() / 4096 * 4096;
    file[page..page + 4096].fill(0xff);
    fs::write(&path, file).unwrap();

    let store = open(&path);
    assert!(matches!(store.read(|txn| log.read(txn, 0, usize::MAX)), Err(Error::Damaged(_))));
    assert_eq!(read_from(&store, &log, 0).iter().map(|entry| entry[0]).collect::<Vec<_>>(), [1, 2, 4, 5]);
    assert_eq!(store.quarantined().unwrap(), 1);
}

#[test]
fn a_file_of_garbage_is_kept_aside() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.redb");
    fs::write(&path, [0x5a; 100_000]).unwrap();
    assert_eq!(open(&path).quarantined().unwrap(), 1);
    assert_eq!(fs::read(path.with_extension("damaged-1")).unwrap(), [0x5a; 100_000]);
}

#[test]
fn a_newer_or_foreign_file_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.redb");
    drop(Store::open(FileDisk::new(&path), Format { version: 2, ..FORMAT }).unwrap());

    let refusal = |format| Store::open(FileDisk::new(&path), format).unwrap_err().to_string();
    assert_eq!(refusal(FORMAT), "it has test format 2, from a newer release; this release reads up to 1");
    assert_eq!(refusal(Format { name: "other", version: 2 }), "it holds the format \"test\", not \"other\"");
}

#[test]
fn a_backup_stands_in_and_a_drained_file_shrinks() {
    let folder = tempfile::tempdir().unwrap();
    let (path, copy) = (folder.path().join("store.redb"), folder.path().join("copy.redb"));
    let log = filled(&path, 250);
    let store = open(&path);
    store.backup(&copy).unwrap();
    assert!(store.file_bytes() > 10_000_000);

    store.write(|txn| log.advance(txn, "a", 250)).unwrap();
    store.tend().unwrap();
    assert!(store.file_bytes() < 9 << 20, "{}", store.file_bytes());
    assert_eq!(read_from(&open(&copy), &log, 0).len(), 250);
}

#[test]
fn brief_tending_shrinks_a_small_file_and_leaves_a_large_one() {
    for (megabytes, is_shrunk) in [(20, true), (80, false)] {
        let folder = tempfile::tempdir().unwrap();
        let (store, log) = (open(&folder.path().join("store.redb")), Log::new("log"));
        store.write(|txn| log.append(txn, (0..megabytes).map(|_| vec![1; 1_000_000].into()))).unwrap();
        // The entry that stays lies at the file's end, so only a compaction can shorten the file.
        store.write(|txn| log.append(txn, [vec![2; 1_000_000].into()])).unwrap();
        store.write(|txn| log.advance(txn, "a", megabytes)).unwrap();

        store.tend_briefly().unwrap();
        assert_eq!(store.file_bytes() < 9 << 20, is_shrunk, "{}", store.file_bytes());
        store.tend().unwrap();
        assert!(store.file_bytes() < 9 << 20, "{}", store.file_bytes());
    }
}

#[test]
fn a_rehearsal_returns_its_changes_and_keeps_none() {
    let (store, key) = (Store::open(MemoryDisk::default(), FORMAT).unwrap(), Key::of("key"));
    let ((), changes) = store.rehearse(|txn| txn.put("table", &key, b"value")).unwrap();
    assert_eq!(changes, [Change::put("table", &key, b"value")]);
    assert_eq!(store.read(|txn| txn.get("table", &key)).unwrap(), None);
}
