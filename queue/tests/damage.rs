//! What damage to a file costs: every bit of the header, and every two neighbouring pages, in turn.
#![cfg(test)]

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    ops::ControlFlow,
};

use bytes::Bytes;
use matchspool_queue::{
    Disk, Error, FileDisk, Format, Key, KeyRange, Log, Loss, MemoryDisk, Read, Store, WriteTxn, verify,
};
use redb::{ReadableDatabase, ReadableTable, TableDefinition, TableHandle};

const FORMAT: Format = Format { name: "test", version: 2 };
const PAGE_BYTES: usize = 4096;
const HEADER_BYTES: usize = 320;
const ENTRIES: usize = 2000;

#[derive(Debug, Clone, Copy)]
enum Ending {
    Killed,
    Closed,
}

/// The file that `fill` leaves.
fn file_of(ending: Ending, fill: impl FnOnce(&Store)) -> Vec<u8> {
    let disk = MemoryDisk::default();
    let store = Store::open(disk.clone(), FORMAT).unwrap();
    fill(&store);
    if matches!(ending, Ending::Killed) {
        disk.kill();
    }
    drop(store);
    disk.contents()
}

/// Opens a file as a service does, which looks for damage before it relies on it.
fn open(file: Vec<u8>) -> Store {
    let disk = MemoryDisk::default();
    disk.tamper(|bytes| *bytes = file);
    let store = Store::open(disk, FORMAT).unwrap();
    store.scrub_whole().unwrap();
    store
}

/// The file with each two neighbouring pages zeroed in turn, where that changes it.
fn with_pages_zeroed(file: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
    let used = (0..file.len() / PAGE_BYTES - 1).filter(|page| file[page * PAGE_BYTES..][..16] != [0; 16]);
    used.map(|page| {
        let mut damaged = file.to_vec();
        damaged[page * PAGE_BYTES..][..2 * PAGE_BYTES].fill(0);
        (page, damaged)
    })
}

/// Two logs, whose entries come in commits of `per_commit`.
fn append_entries(store: &Store, count: usize, per_commit: usize) {
    let entries: Vec<Bytes> = (0..count).map(|number| format!("{number:x>250}").into()).collect();
    for commit in entries.chunks(per_commit) {
        let (first, second) = commit.split_at(commit.len() / 2);
        let append = |txn: &WriteTxn<'_>, log, entries: &[Bytes]| Log::new(log).append(txn, entries.to_vec());
        store.write(|txn| append(txn, "a", first).and_then(|()| append(txn, "b", second))).unwrap();
    }
}

fn distinct_entries(store: &Store) -> usize {
    let read = |log: Log| store.read(|txn| log.read(txn, 0, usize::MAX)).unwrap().entries;
    Log::all(store).into_iter().flat_map(read).map(|(_, entry)| entry).collect::<BTreeSet<_>>().len()
}

/// The same rows as version 1 of a format stored them, in two commits.
fn with_plain_rows(file: Vec<u8>) -> Vec<u8> {
    type Rows<'a> = TableDefinition<'a, &'static [u8], &'static [u8]>;
    let (source, target) = (MemoryDisk::default(), MemoryDisk::default());
    source.tamper(|bytes| *bytes = file);
    let [source_database, database] = [&source, &target].map(|disk| disk.open(&redb::Builder::new()).unwrap());
    let snapshot = source_database.begin_read().unwrap();
    for is_last in [false, true] {
        let mut txn = database.begin_write().unwrap();
        txn.set_quick_repair(true);
        for table in snapshot.list_tables().unwrap() {
            let mut copy = txn.open_table(Rows::new(table.name())).unwrap();
            let rows = snapshot.open_table(Rows::new(table.name())).unwrap();
            for row in rows.iter().unwrap().take(if is_last { usize::MAX } else { 3 }) {
                let (key, row) = row.unwrap();
                let value = &row.value()[if key.value() == Key::of("format").as_bytes() { 4 } else { 9 }..];
                let checksum = crc32fast::hash(&[key.value(), value].concat()).to_be_bytes();
                copy.insert(key.value(), &[&checksum, value].concat()[..]).unwrap();
            }
        }
        txn.commit().unwrap();
    }
    drop(database);
    target.contents()
}

#[test]
fn no_bit_of_the_header_costs_an_entry() {
    for ending in [Ending::Killed, Ending::Closed] {
        let file = file_of(ending, |store| append_entries(store, 40, 20));
        // The commits' slots have checksums, so a bit of each of their bytes stands for the rest.
        for bit in (0..8 * HEADER_BYTES).filter(|bit| *bit < 8 * 32 || bit % 8 == bit / 8 % 8) {
            let mut damaged = file.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(distinct_entries(&open(damaged)), 40, "{ending:?}, bit {bit}");
        }
    }
}

#[test]
fn a_file_without_its_last_byte_loses_nothing_and_says_so() {
    for ending in [Ending::Killed, Ending::Closed] {
        let mut file = file_of(ending, |store| append_entries(store, ENTRIES, 500));
        file.pop();
        let store = open(file);
        assert_eq!(distinct_entries(&store), ENTRIES);
        assert_eq!(store.loss().unwrap().unwrap().to_string(), "its file was damaged, and no row is missing");
    }
}

#[test]
fn two_zeroed_pages_cost_only_the_entries_near_them_and_those_are_counted() {
    for (ending, per_commit) in [(Ending::Killed, 500), (Ending::Closed, 14)] {
        let file = file_of(ending, |store| append_entries(store, ENTRIES, per_commit));
        for (page, damaged) in with_pages_zeroed(&file) {
            let store = open(damaged);
            let (lost, loss) = (ENTRIES - distinct_entries(&store), store.loss().unwrap().unwrap_or_default());
            assert!(lost <= 32, "{ending:?}, page {page}: {lost}");
            assert!(loss.count() == lost as u64 || loss.is_uncounted, "{ending:?}, page {page}: {lost}, {loss}");

            // Nothing that is appended now may take the place of what was saved.
            store.write(|txn| Log::new("a").append(txn, ["new".into()])).unwrap();
            assert_eq!(distinct_entries(&store), ENTRIES - lost + 1);
        }
    }
}

#[test]
fn so_it_is_in_a_file_of_version_1() {
    let file = with_plain_rows(file_of(Ending::Closed, |store| append_entries(store, ENTRIES, 500)));
    assert_eq!(open(file.clone()).loss().unwrap(), None);
    for (page, damaged) in with_pages_zeroed(&file) {
        let store = open(damaged);
        let lost = ENTRIES - distinct_entries(&store);
        assert!(lost <= 32, "page {page}: {lost}");
        assert!(lost == 0 || store.loss().unwrap().is_some(), "page {page}");
    }
}

#[test]
fn tables_with_the_same_keys_get_their_own_latest_rows_back() {
    const TABLES: [&str; 2] = ["left", "right"];
    let mut model = BTreeMap::new();
    let file = file_of(Ending::Killed, |store| {
        for round in 0..12 {
            let keys = (0..900).filter(|number| round == 0 || number % 11 == round);
            let rows = keys.flat_map(|number| TABLES.map(|table| (table, Key::default().number(number))));
            let change = |txn: &WriteTxn<'_>| {
                rows.into_iter().try_for_each(|(table, key)| {
                    let value = format!("{table:<60} {round}").into_bytes();
                    txn.put(table, &key, &value).map(|()| drop(model.insert((table, key), value)))
                })
            };
            store.write(change).unwrap();
        }
    });

    for (page, damaged) in with_pages_zeroed(&file) {
        let (store, mut exact) = (open(damaged), 0);
        for table in TABLES {
            let mut compare = |key, value: &[u8]| {
                assert!(value.starts_with(table.as_bytes()), "page {page}");
                exact += usize::from(model[&(table, key)] == value);
                ControlFlow::Continue(())
            };
            store.read(|txn| txn.scan(table, &KeyRange::all(), &mut compare)).unwrap();
        }
        // A page holds at most 48 of these rows.
        assert!(model.len() - exact <= 2 * 48, "page {page}: {exact}");
        assert!(exact == model.len() || store.loss().unwrap().is_some(), "page {page}");
    }
}

#[test]
fn a_damaged_counter_never_gives_a_number_again() {
    let file = file_of(Ending::Closed, |store| (0..5).for_each(|_| _ = store.write(|txn| txn.next_number("events"))));
    let key = Key::of("events");
    // A bit of the counter's key, of its checksum, and of its value.
    for offset in [2, key.as_bytes().len(), key.as_bytes().len() + 10] {
        let mut damaged = file.clone();
        let places = file.windows(key.as_bytes().len()).enumerate().filter(|(_, bytes)| *bytes == key.as_bytes());
        places.for_each(|(at, _)| damaged[at + offset] ^= 4);

        let store = open(damaged);
        assert!(store.write(|txn| txn.next_number("events")).unwrap() > 5, "{offset}");
        assert_eq!(store.loss().unwrap().unwrap().rows, [("counters".into(), 1)].into());
    }
}

#[test]
fn nor_does_one_that_version_1_has_quarantined() {
    let file = file_of(Ending::Closed, |store| {
        store.write(|txn| txn.put("quarantine", &Key::of("counters").text("events"), b"damaged")).unwrap();
    });
    let disk = MemoryDisk::default();
    disk.tamper(|bytes| *bytes = file);
    let next_number = || Store::open(disk.clone(), FORMAT).unwrap().write(|txn| txn.next_number("events")).unwrap();
    let first = next_number();
    assert!(first > 1 << 40);
    assert_eq!(next_number(), first + 1);
}

#[test]
fn a_scrub_in_steps_finds_a_row_that_nobody_reads() {
    let mut file = file_of(Ending::Closed, |store| append_entries(store, ENTRIES, ENTRIES));
    let at = file.windows(5).position(|bytes| bytes == b"x1990").unwrap();
    file[at] = b'y';
    let disk = MemoryDisk::default();
    disk.tamper(|bytes| *bytes = file);
    let store = Store::open(disk, FORMAT).unwrap();

    let steps = std::iter::repeat_with(|| store.scrub(50_000).unwrap()).take_while(|is_done| !is_done).count();
    assert!((8..20).contains(&steps), "{steps}");
    let Loss { salvages, entries, .. } = store.loss().unwrap().unwrap();
    assert_eq!((salvages, entries), (0, [("b".into(), (ENTRIES - distinct_entries(&store)) as u64)].into()));
}

#[test]
fn a_leaf_whose_count_of_rows_is_damaged_is_not_taken_for_one_damaged_row() {
    for rows in [20, 400] {
        let put =
            |txn: &WriteTxn<'_>, row| txn.put("table", &Key::of("row").number(row), format!("<{row}>").as_bytes());
        let mut file = file_of(Ending::Closed, |store| {
            store.write(|txn| (0..rows).try_for_each(|row| put(txn, row))).unwrap();
        });
        let page = file.windows(4).position(|bytes| bytes == b"<10>").unwrap() / PAGE_BYTES * PAGE_BYTES;
        file[page + 2..page + 4].copy_from_slice(&1u16.to_le_bytes());

        let store = open(file);
        let mut kept = 0;
        let mut count = |_, _: &[u8]| {
            kept += 1;
            ControlFlow::Continue(())
        };
        store.read(|txn| txn.scan("table", &KeyRange::all(), &mut count)).unwrap();
        assert_eq!(kept + store.loss().unwrap().unwrap().count(), rows);
    }
}

#[test]
fn rows_of_a_page_whose_last_write_was_lost_are_said_to_be_in_doubt() {
    let mut file = file_of(Ending::Killed, |store| {
        for value in ["earlier", "present"] {
            store.write(|txn| txn.put("table", &Key::of("row"), value.as_bytes())).unwrap();
        }
    });
    let page_of = |text: &[u8]| file.windows(7).position(|bytes| bytes == text).unwrap() / PAGE_BYTES * PAGE_BYTES;
    let (earlier, present) = (page_of(b"earlier"), page_of(b"present"));
    file.copy_within(earlier..earlier + PAGE_BYTES, present);

    assert_eq!(open(file).loss().unwrap().unwrap().doubtful_rows, [("table".into(), 1)].into());
}

#[test]
fn a_loss_outlasts_restarts_until_it_is_acknowledged() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.redb");
    let open = || Store::open(FileDisk::new(&path), FORMAT).unwrap();
    append_entries(&open(), 10, 10);
    fs::write(&path, []).unwrap();

    let loss = open().loss().unwrap().unwrap();
    assert_eq!(loss.to_string(), "its file was damaged, and what it lost could not be counted");
    assert_eq!(open().acknowledge_loss().unwrap(), Some(loss));
    assert_eq!(open().loss().unwrap(), None);
}

#[test]
fn verify_names_the_damage_and_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, copy) = (folder.path().join("store.redb"), folder.path().join("copy.redb"));
    let verified = |path| verify(fs::File::open(path).unwrap(), FORMAT);
    let store = Store::open(FileDisk::new(&path), FORMAT).unwrap();
    append_entries(&store, 100, 100);
    store.backup(&copy).unwrap();
    assert!(matches!(verified(&path), Err(Error::InUse)));
    assert_eq!(verified(&copy).unwrap().rows["log_ends"], 2);

    let mut file = fs::read(&copy).unwrap();
    let at = file.windows(3).position(|bytes| bytes == b"x99").unwrap();
    file[at] = b'y';
    fs::write(&copy, &file).unwrap();
    let place = format!("the page at byte {} of the table \"log/b\"", at / PAGE_BYTES * PAGE_BYTES);
    assert_eq!(verified(&copy).unwrap_err().to_string(), format!("the file is damaged: {place} fails its checksum"));
    assert!(fs::read(&copy).unwrap() == file);
}
