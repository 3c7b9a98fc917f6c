//! A game log, read whole and in pieces.

use matchspool_gamelog::{Output, Reader};

use crate::report::{check_report, privacy};

/// `input` is a log. However it is cut, and though the reader restarts in between, it gives the same.
pub fn check(input: &[u8]) {
    let whole = read([input].into_iter(), false);
    assert_eq!(read(input.chunks(1 + input.len() % 61), false), whole, "the pieces read differently");
    let (head, tail) = input.split_at(input[..input.len() / 2].iter().rposition(|&b| b == b'\n').map_or(0, |n| n + 1));
    assert_eq!(read([head, tail].into_iter(), true), whole, "a restart changed the result");

    for output in &whole {
        if let Output::Match(report) = output {
            check_report(report);
        }
    }
}

fn read<'a>(pieces: impl Iterator<Item = &'a [u8]>, restarts: bool) -> Vec<Output> {
    let start = || Reader::new("fuzz", privacy());
    let (mut reader, mut out) = (start(), Vec::new());
    for piece in pieces {
        if restarts && let Some(checkpoint) = reader.checkpoint() {
            reader = start();
            reader.restore(serde_json::from_slice(&serde_json::to_vec(&checkpoint).unwrap()).unwrap());
        }
        reader.feed(piece, &mut out);
    }
    reader.finish(&mut out);
    out
}
