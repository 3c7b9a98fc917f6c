//! Telling by its looks that a word is somebody's account or address, whatever field it stands in.

use std::{
    net::{IpAddr, SocketAddr},
    ops::Range,
};

/// The 64-bit ids of people's Steam accounts lie in here, and all begin with the same seven digits.
const STEAM_IDS: Range<u64> = 76_561_190_000_000_000..76_561_210_000_000_000;

/// These end the names of files and units, which have an `@` more often than one would think, as in `Hero@Run.fbx`.
#[rustfmt::skip]
const FILE_ENDINGS: &[&str] = &[
    "fbx", "anim", "prefab", "asset", "uasset", "obj", "glb", "gltf", "blend", "png", "jpg", "jpeg", "tga", "dds", "webp",
    "svg", "wav", "ogg", "json", "xml", "txt", "cfg", "log", "js", "ts", "lua", "gd", "cs", "cpp", "dll", "exe", "so",
    "dylib", "service", "socket",
];

/// Each text that starts a Steam id, with what finds the id's length from there.
type Spelling = (&'static str, fn(&str) -> Option<usize>);
const STEAM_SPELLINGS: [Spelling; 5] = [
    ("76561", |text| Some(digits(text)).filter(|end| *end == 17 && text[..*end].parse().is_ok_and(is_steam_id))),
    ("STEAM_", |text| numbers_end(text, "STEAM_".len(), 3)),
    ("[U:", |text| numbers_end(text, "[U:".len(), 2).filter(|end| text[*end..].starts_with(']')).map(|end| end + 1)),
    ("U:1:", |text| numbers_end(text, "U:".len(), 2)),
    ("steam:11000", |text| text.get(6..21).filter(|hex| hex.bytes().all(|it| it.is_ascii_hexdigit())).map(|_| 21)),
];

/// Where `text` has Steam ids, in any spelling, and e-mail addresses. They are in order, and do not overlap.
pub(super) fn accounts(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<_> = text.match_indices('@').filter_map(|(at, _)| email_around(text, at)).collect();
    // Nearly every text can be told at a glance to have none.
    if text.len() >= "U:1:1".len() && text.contains(|c: char| c.is_ascii_digit()) {
        for (prefix, length_from) in STEAM_SPELLINGS {
            let starts = text.match_indices(prefix).map(|(start, _)| start).filter(|start| starts_word(text, *start));
            found.extend(starts.filter_map(|start| Some(start..start + length_from(&text[start..])?)));
        }
    }
    found.sort_by_key(|range| range.start);
    found.dedup_by(|later, earlier| later.start < earlier.end);
    found
}

pub(super) fn is_steam_id(number: u64) -> bool {
    STEAM_IDS.contains(&number)
}

/// Whether `word` is an IP address, with or without a port. `Face::add` and `f32::add` are code.
pub(super) fn is_address(word: &str) -> bool {
    let parses = || word.parse::<IpAddr>().is_ok() || word.parse::<SocketAddr>().is_ok();
    let is_path =
        || word.split_once("::").is_some_and(|(head, rest)| (1..4).contains(&head.len()) && !rest.contains(':'));
    word.len() >= 7 && word.contains(|c: char| c.is_ascii_digit()) && parses() && !is_path()
}

/// Digits within a word or after a decimal point start nothing.
fn starts_word(text: &str, start: usize) -> bool {
    let before = &text.as_bytes()[..start];
    let is_fraction = matches!(before, [.., b'0'..=b'9', b'.']);
    text[start..].starts_with('[') || !(before.last().is_some_and(u8::is_ascii_alphanumeric) || is_fraction)
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// Where so many numbers end that begin at `start`, with colons between them.
fn numbers_end(text: &str, start: usize, count: usize) -> Option<usize> {
    let number_end = |from: usize| Some(from + digits(&text[from..])).filter(|end| *end > from);
    (1..count).try_fold(number_end(start)?, |end, _| text[end..].starts_with(':').then(|| number_end(end + 1))?)
}

fn email_around(text: &str, at: usize) -> Option<Range<usize>> {
    let is_in = |marks: &'static str| move |c: char| c.is_alphanumeric() || marks.contains(c);
    let user = text[text[..at].trim_end_matches(is_in("._%+-'")).len()..at].trim_start_matches(['\'', '.']);
    let after = &text[at + 1..];
    let domain = after[..after.len() - after.trim_start_matches(is_in(".-")).len()].trim_end_matches(['.', '-']);

    let (host, top_level) = domain.rsplit_once('.')?;
    let is_file = FILE_ENDINGS.iter().any(|ending| ending.eq_ignore_ascii_case(top_level));
    let is_domain = !host.is_empty() && top_level.len() >= 2 && top_level.chars().all(char::is_alphabetic) && !is_file;
    (is_domain && !user.is_empty()).then(|| at - user.len()..at + 1 + domain.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<&str> {
        accounts(text).into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn accounts_are_found_whatever_stands_next_to_them() {
        let steam = ["76561198000000001", "STEAM_0:1:42", "[U:1:85]", "U:1:85", "steam:110000100000001"];
        for account in steam.into_iter().chain(["ada+cup@mail.example.org", "zoë.x@bücher.de"]) {
            for text in
                [account.into(), format!("id:{account}, it said"), format!("<'{account}'>"), format!("{account}.")]
            {
                assert_eq!(found(&text), [account], "{text}");
            }
        }
        assert_eq!(found("demos/76561198000000001.dem"), ["76561198000000001"]);
    }

    #[test]
    fn what_only_resembles_an_account_or_an_address_is_none() {
        let text = "17000000000000000 0.76561198000000001 765611980000000012 STEAM_ID_LAN U:1 button@2x.png serde@1.0.3 \
                    @ada a@b Hero@Run.fbx update@game.js:12:3 matchspool@eu1.service steam:11000é";
        assert_eq!(found(text), [""; 0]);
        assert_eq!(["f32::add", "2001:db8::1", "fe80::1", "::ffff:1.2.3.4"].map(is_address), [false, true, true, true]);
    }
}
