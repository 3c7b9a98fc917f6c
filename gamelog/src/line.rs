//! The grammar of one line.

use std::str::FromStr;

/// Client slots run from 0. The engine has 64, and some forks 256.
const SLOTS: u16 = 256;

/// The killer of someone who died by the map's doing.
const WORLD: u16 = 1022;

/// The engine cuts chat at 150 bytes, so a longer `InitGame:` inside it cannot have been typed.
const LONGER_THAN_CHAT: usize = 200;

pub(crate) type Slot = u16;

/// A line, split into when and what.
pub(crate) struct Line<'a> {
    /// Unix seconds, from a prefix such as `2012-04-27-13-17-53|`.
    pub(crate) date: Option<i64>,
    /// Seconds, from `M:SS`.
    pub(crate) clock: Option<u64>,
    pub(crate) body: &'a str,
}

/// What a line says.
pub(crate) enum Entry<'a> {
    InitGame(Info<'a>),
    InitRound,
    Warmup,
    Exit,
    Shutdown,
    Connect(Slot),
    Begin(Slot),
    Disconnect(Slot),
    Userinfo(Slot, Info<'a>),
    Kill {
        killer: Option<Slot>,
        victim: Slot,
        weapon: u32,
        text: &'a str,
    },
    Item,
    PlayerScore(Slot, i32),
    TeamScore {
        team: i32,
        total: i32,
    },
    Award {
        slot: Slot,
        kind: i32,
    },
    Flag {
        slot: Option<Slot>,
        kind: i32,
    },
    Point {
        slot: Option<Slot>,
        point: u8,
        kind: i32,
        team: i32,
    },
    EliminationRound {
        kind: i32,
    },
    LastManRound {
        slot: Option<Slot>,
        kind: i32,
    },
    TeamResult {
        red: i32,
        blue: i32,
    },
    ScoreRow {
        score: i32,
        slot: Slot,
        name: &'a str,
    },
    /// Chat, a rule of dashes, or a kind of line that does not matter here.
    Other,
}

impl<'a> Line<'a> {
    pub(crate) fn split(text: &'a str) -> Self {
        let text = text.trim_start_matches([' ', '\t', '\0', '\u{feff}']).trim_ascii_end();
        let (date, text) = date_prefix(text).map_or((None, text), |(date, rest)| (Some(date), rest));
        let (clock, body) = clock_prefix(text).map_or((None, text), |(clock, rest)| (Some(clock), rest));
        Self { date, clock, body }
    }

    /// `None` if the line cannot be read: it has no keyword, or not the fields that its keyword needs.
    pub(crate) fn entry(&self) -> Option<Entry<'a>> {
        // Four lines in five are pickups.
        if self.body.starts_with("Item:") {
            return Some(Entry::Item);
        }

        let Some((keyword, rest)) = self.body.split_once([':']) else {
            return self.body.bytes().all(|byte| byte == b'-').then_some(Entry::Other);
        };

        Some(match keyword {
            "Kill" => {
                let ([killer, victim, weapon], text) = numbers(rest)?;
                let killer = if killer == i32::from(WORLD) { None } else { slot(killer) };
                Entry::Kill { killer, victim: slot(victim)?, weapon: weapon.try_into().ok()?, text }
            }
            "InitGame" => Entry::InitGame(Info(rest.trim_start().strip_prefix('\\')?)),
            "InitRound" => Entry::InitRound,
            "Warmup" => Entry::Warmup,
            "Exit" => Entry::Exit,
            "ShutdownGame" => Entry::Shutdown,
            "ClientConnect" => Entry::Connect(leading_slot(rest)?.0),
            "ClientBegin" => Entry::Begin(leading_slot(rest)?.0),
            "ClientDisconnect" => Entry::Disconnect(leading_slot(rest)?.0),
            "ClientUserinfoChanged" => {
                let (slot, info) = leading_slot(rest)?;
                let info = Info(info.strip_prefix('\\').unwrap_or(info));
                info.get("n")?;
                Entry::Userinfo(slot, info)
            }
            "PlayerScore" => numbers(rest).and_then(|([who, total], _)| Some(Entry::PlayerScore(slot(who)?, total)))?,
            "TeamScore" => numbers(rest).map(|([team, total], _)| Entry::TeamScore { team, total })?,
            "Award" => numbers(rest).and_then(|([who, kind], _)| Some(Entry::Award { slot: slot(who)?, kind }))?,
            "CTF" => numbers(rest).map(|([who, _, kind], _)| Entry::Flag { slot: slot(who), kind })?,
            "DOM" => {
                let ([who, point, kind, team], _) = numbers(rest)?;
                Entry::Point { slot: slot(who), point: point.try_into().ok()?, kind, team }
            }
            "ELIMINATION" => numbers(rest).map(|([_, _, kind], _)| Entry::EliminationRound { kind })?,
            "LMS" => numbers(rest).map(|([_, who, kind], _)| Entry::LastManRound { slot: slot(who), kind })?,
            "red" => {
                let (red, blue) = rest.split_once("blue:")?;
                Entry::TeamResult { red: number(red)?, blue: number(blue)? }
            }
            "score" => {
                let (score, rest) = rest.split_once("ping:")?;
                let (slot, name) = leading_slot(rest.split_once("client:")?.1)?;
                Entry::ScoreRow { score: number(score)?, slot, name }
            }
            _ if keyword.starts_with(|c: char| c.is_ascii_alphabetic()) => Entry::Other,
            _ => return None,
        })
    }

    /// Whether an unreadable line was meant for us, and is not just something that the engine printed.
    pub(crate) fn has_game_keyword(&self) -> bool {
        let keyword = self.body.split_once(':').map_or("", |(keyword, _)| keyword);
        keyword.starts_with(|c: char| c.is_ascii_alphabetic())
    }

    /// Where a server died in mid-line and its next start wrote on: the torn part, and the new game's line.
    pub(crate) fn tear(&self, init_game: &memchr::memmem::Finder<'_>) -> Option<(Self, Self)> {
        let at = 1 + init_game.find(self.body.as_bytes().get(1..)?)?;
        let (torn, body) = self.body.split_at_checked(at)?;

        let is_chat = ["say", "tell", "vsay", "vtell", "broadcast"].iter().any(|chat| torn.starts_with(chat));
        if !body.contains("\\mapname\\") || (body.len() < LONGER_THAN_CHAT && (is_chat || !ends_with_clock(torn))) {
            return None;
        }

        // The clock may run into the torn text, but a fresh server's is at 0.
        let word = torn.trim_end().rsplit(' ').next().unwrap_or_default();
        let clock = ends_with_clock(torn).then(|| clock_prefix(word).map_or(0, |(clock, _)| clock));
        Some((Self { body: torn, ..*self }, Self { date: self.date, clock, body }))
    }
}

/// A Quake info string, `key\value\key\value`.
#[derive(Clone, Copy)]
pub(crate) struct Info<'a>(&'a str);

impl<'a> Info<'a> {
    pub(crate) fn get(self, wanted: &str) -> Option<&'a str> {
        let mut parts = self.0.split(['\\']);
        while let (Some(key), Some(value)) = (parts.next(), parts.next()) {
            if key.eq_ignore_ascii_case(wanted) {
                return Some(value);
            }
        }
        None
    }

    /// A config file's `seta g_gametype = 0` leaves the value `= 0`.
    pub(crate) fn number<T: FromStr>(self, key: &str) -> Option<T> {
        self.get(key)?.trim_matches(['=', ' ', '"']).parse().ok()
    }
}

/// A name as players see it: without colour codes and control characters.
pub(crate) fn plain_name(name: &str) -> String {
    const MAX_CHARS: usize = 128;

    let mut plain = String::with_capacity(name.len().min(MAX_CHARS));
    let mut chars = name.chars().take(MAX_CHARS).peekable();
    while let Some(c) = chars.next() {
        let is_colour = c == '^' && chars.next_if(char::is_ascii_alphanumeric).is_some();
        if !is_colour && !c.is_control() {
            plain.push(c);
        }
    }
    plain.trim().to_owned()
}

/// Reads `2012-04-27-13-17-53` or `2012-04-27 13:17:53`. A log does not give its zone, so this takes it for UTC.
pub(crate) fn unix_seconds(date: &str) -> Option<i64> {
    let field = |at: usize| date.get(at..at + 2)?.parse::<i8>().ok();
    let year = date.get(..4)?.parse().ok().filter(|year| (1970..9000).contains(year))?;

    let time = jiff::civil::DateTime::new(year, field(5)?, field(8)?, field(11)?, field(14)?, field(17)?, 0).ok()?;
    Some(jiff::tz::Offset::UTC.to_timestamp(time).ok()?.as_second())
}

fn date_prefix(text: &str) -> Option<(i64, &str)> {
    let (date, rest) = text.split_at_checked(19).filter(|(date, _)| date.as_bytes()[4] == b'-')?;
    Some((unix_seconds(date)?, rest.trim_start_matches(['|', ' '])))
}

/// From minute 1000 there is no space after the clock.
fn clock_prefix(text: &str) -> Option<(u64, &str)> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let (minutes, rest) = text.split_at(digits);
    let [b':', tens @ b'0'..=b'5', units @ b'0'..=b'9', ..] = *rest.as_bytes() else { return None };

    let seconds = u64::from(minutes.parse::<u32>().ok()?) * 60 + u64::from((tens - b'0') * 10 + (units - b'0'));
    Some((seconds, rest[3..].trim_ascii_start()))
}

fn ends_with_clock(text: &str) -> bool {
    matches!(text.trim_end().as_bytes(), [.., b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9'])
}

/// Reads `1 2 3: text`.
fn numbers<const N: usize>(rest: &str) -> Option<([i32; N], &str)> {
    let (head, text) = rest.split_once([':'])?;
    let mut words = head.split_ascii_whitespace();

    let mut numbers = [0; N];
    for number in &mut numbers {
        *number = words.next()?.parse().ok()?;
    }
    words.next().is_none().then_some((numbers, text.trim_ascii_start()))
}

fn leading_slot(rest: &str) -> Option<(Slot, &str)> {
    let rest = rest.trim_ascii_start();
    let (digits, rest) = rest.split_once(' ').unwrap_or((rest, ""));
    Some((slot(number(digits)?)?, rest))
}

fn slot(number: i32) -> Option<Slot> {
    Slot::try_from(number).ok().filter(|&slot| slot < SLOTS)
}

fn number(text: &str) -> Option<i32> {
    text.trim().parse().ok()
}
