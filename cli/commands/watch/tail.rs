//! Passing a game's stderr through, and keeping the end of it.

use std::{
    io::{self, Read, Write},
    net::{IpAddr, SocketAddr},
    process::ChildStderr,
    sync::{Arc, mpsc},
    time::Duration,
};

use parking_lot::Mutex;

const TAIL_BYTES: usize = 8192;

/// A process that the game started can keep the pipe open for ever.
const LAST_WORDS_TIME: Duration = Duration::from_secs(1);

pub(super) struct Tail {
    kept: Arc<Mutex<Vec<u8>>>,
    ended: mpsc::Receiver<()>,
}

impl Tail {
    pub(super) fn follow(mut stderr: ChildStderr) -> Self {
        let (kept, (reading, ended)) = (Arc::<Mutex<Vec<u8>>>::default(), mpsc::channel());
        let tail = Self { kept: kept.clone(), ended };
        std::thread::spawn(move || {
            let (_reading, mut buffer) = (reading, [0; TAIL_BYTES]);
            loop {
                let chunk = match stderr.read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    Ok(0) | Err(_) => return,
                    Ok(length) => &buffer[..length],
                };
                keep(&mut kept.lock(), chunk);
                // With nobody reading this process's stderr, the game must still be able to write its own.
                let _ = io::stderr().write_all(chunk);
            }
        });
        tail
    }

    pub(super) fn finish(self) -> String {
        let _ = self.ended.recv_timeout(LAST_WORDS_TIME);
        let kept = self.kept.lock();
        let text = String::from_utf8_lossy(&kept);
        // A full tail may start in the middle of an address, which `redact` would miss, so its first word goes.
        let whole =
            text.split_once(char::is_whitespace).filter(|_| kept.len() == TAIL_BYTES).map_or(&*text, |(_, rest)| rest);
        redact(whole)
    }
}

fn keep(kept: &mut Vec<u8>, chunk: &[u8]) {
    kept.extend_from_slice(chunk);
    kept.drain(..kept.len().saturating_sub(TAIL_BYTES));
}

/// A server's console names its players' addresses and GUIDs, which must not be stored.
fn redact(text: &str) -> String {
    let is_private = |word: &str| {
        let hex_digits = word.bytes().filter(u8::is_ascii_hexdigit).count();
        let is_guid = hex_digits == 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        is_guid || (hex_digits > 0 && word.parse::<IpAddr>().is_ok()) || word.parse::<SocketAddr>().is_ok()
    };
    let in_word = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '.' | ':' | '-');

    let mut redacted = String::with_capacity(text.len());
    for piece in text.split_inclusive(|letter| !in_word(letter)) {
        let word = piece.trim_end_matches(|letter: char| !letter.is_ascii_alphanumeric());
        // The private part may follow a label, as in `ip:203.0.113.7`.
        let labels = word.match_indices([':', '-']).map(|(end, _)| end + 1).filter(|&at| !word[at..].starts_with(':'));
        let start = [0].into_iter().chain(labels).find(|&at| is_private(&word[at..]));
        match start {
            Some(start) => redacted.extend([&word[..start], "[redacted]", &piece[word.len()..]]),
            None => redacted.push_str(piece),
        }
    }
    redacted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_and_guids_go_and_the_rest_stays() {
        let private =
            "\\id\\0123456789ABCDEF0123456789ABCDEF\\ip\\203.0.113.7:27960 from [2001:db8::1]:5, ip:203.0.113.7.";
        assert_eq!(redact(private), "\\id\\[redacted]\\ip\\[redacted] from [[redacted]]:5, ip:[redacted].");
        assert_eq!(redact("client-203.0.113.12"), "client-[redacted]");
        let harmless = "12:30:01 v1.4.0 game::ai::think at 0x7f3a9c001230 :: café\n";
        assert_eq!(redact(harmless), harmless);
    }
}
