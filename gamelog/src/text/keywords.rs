//! The words at which a game's own text starts.

/// The keywords of [`Entry::read`](super::Entry::read). A line's body starts at the first of these, or at a word of chat.
#[rustfmt::skip]
const KEYWORDS: [&str; 29] = [
    "Item", "Kill", "InitGame", "InitRound", "Warmup", "Exit", "ShutdownGame", "ServerTime",
    "ClientConnect", "ClientBegin", "ClientDisconnect", "ClientUserinfoChanged", "ClientUserinfo", "Userinfo",
    "ChangeTeam", "PlayerScore", "TeamScore", "Award", "CTF", "Flag", "DOM", "ELIMINATION", "LMS",
    "red", "axis", "Teamscores", "score", "Score", "Hit",
];

/// A keyword that starts with one of these, in any letter case, is followed by what someone typed.
const CHAT: [&str; 8] = ["say", "tell", "vsay", "vtell", "broadcast", "chat", "radio", "callvote"];

pub(super) fn starts_with_keyword(text: &str) -> bool {
    let (word, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
    rest.starts_with(':') && (KEYWORDS.contains(&word) || is_chat_keyword(word))
}

/// Whether `text` starts like Quake 3's own lines of chat. Match ids depend on this, through where a line is torn.
pub(super) fn is_chat(text: &str) -> bool {
    CHAT[..5].iter().any(|chat| text.starts_with(chat))
}

pub(super) fn is_chat_keyword(word: &str) -> bool {
    CHAT.iter().any(|chat| word.get(..chat.len()).is_some_and(|start| start.eq_ignore_ascii_case(chat)))
}

/// What is before a keyword, less the team that Jedi Academy puts before `score:`.
pub(super) fn without_team_tag(before: &str) -> &str {
    before.strip_suffix("(RED) ").or_else(|| before.strip_suffix("(BLUE) ")).unwrap_or(before)
}
