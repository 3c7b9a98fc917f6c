//! Telling by its looks that a word is somebody's account or address, whatever field it stands in.

use std::{
    net::{IpAddr, SocketAddr},
    ops::Range,
};

/// The 64-bit ids of people's Steam accounts lie in here, and all begin with the same seven digits.
const STEAM_IDS: Range<u64> = 76_561_190_000_000_000..76_561_210_000_000_000;

/// Whether `word` is a Steam id in any of its three spellings, or an e-mail address.
pub(super) fn is_account(word: &str) -> bool {
    let is_steam_id_64 = word.len() == 17 && word.parse().is_ok_and(is_steam_id);
    let in_brackets = word.strip_prefix('[').and_then(|word| word.strip_suffix(']')).unwrap_or(word);
    is_steam_id_64 || has_numbers(word, "STEAM_", 3) || has_numbers(in_brackets, "U:", 2) || is_email(word)
}

pub(super) fn is_steam_id(number: u64) -> bool {
    STEAM_IDS.contains(&number)
}

/// Whether `word` is an IP address, with or without a port. One without a digit is code, such as `Face::add`.
pub(super) fn is_address(word: &str) -> bool {
    let parses = || word.parse::<IpAddr>().is_ok() || word.parse::<SocketAddr>().is_ok();
    word.len() >= 7 && word.contains(|c: char| c.is_ascii_digit()) && parses()
}

/// Whether `word` is `prefix` and then so many numbers, with colons between them.
fn has_numbers(word: &str, prefix: &str, count: usize) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    word.strip_prefix(prefix).is_some_and(|rest| rest.split(':').count() == count && rest.split(':').all(is_number))
}

fn is_email(word: &str) -> bool {
    let Some((user, (host, top_level))) =
        word.split_once('@').and_then(|(user, it)| Some((user, it.rsplit_once('.')?)))
    else {
        return false;
    };
    let is_made_of =
        |part: &str, marks: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || marks.contains(c));
    // Games name their pictures like `button@2x.png`.
    let is_scale = host.strip_suffix('x').is_some_and(|factor| factor.parse::<f32>().is_ok());
    let is_domain =
        is_made_of(host, ".-") && !is_scale && top_level.len() >= 2 && top_level.chars().all(char::is_alphabetic);
    is_made_of(user, "._%+-'") && is_domain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accounts_are_told_from_what_only_resembles_them() {
        let accounts = ["76561198000000001", "STEAM_0:1:42", "[U:1:85]", "ada+cup@mail.example.org", "zoë@example.de"];
        assert_eq!(accounts.map(is_account), [true; 5]);

        let others = ["17000000000000000", "STEAM_ID_LAN", "U:1", "button@2x.png", "serde@1.0.3", "@ada", "a@b"];
        assert_eq!(others.map(is_account), [false; 7]);
    }
}
