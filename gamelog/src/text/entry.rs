//! The grammar of what a line says, in all the forms that the games give it.

use super::clock::as_utc;
use super::info::Info;

/// Client slots run from 0. The engine has 64, and some forks 256.
const SLOTS: u16 = 256;

/// Jedi Academy's words for the teams, in the order of their numbers.
const TEAM_WORDS: [&str; 4] = ["FREE", "RED", "BLUE", "SPECTATOR"];

pub(crate) type Slot = u16;

/// What a line says.
pub(crate) enum Entry<'a> {
    InitGame(Info<'a>),
    InitRound(Option<Info<'a>>),
    /// When the game began, in Unix seconds.
    StartTime(i64),
    Warmup,
    Exit {
        reason: &'a str,
    },
    Shutdown,
    /// Some games follow the slot with `details`: an address, a GUID, a name.
    Connect {
        slot: Slot,
        details: &'a str,
    },
    Begin(Slot),
    Disconnect(Slot),
    /// What the game tells the other players of one.
    Userinfo(Slot, Info<'a>),
    /// What a client says of itself, its address included. Without a slot, it is for the next [`Entry::Userinfo`].
    OwnUserinfo(Option<Slot>, Info<'a>),
    TeamChange {
        slot: Slot,
        team: i32,
    },
    Kill(Death<'a>),
    /// World of Padman's kill, which has no names.
    ShortKill(Death<'a>),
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
    /// `CTF:`, which OpenArena writes.
    Ctf {
        slot: Option<Slot>,
        kind: i32,
    },
    /// `Flag:`, which Urban Terror writes.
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
    /// `red:` and `blue:`.
    TeamResult([i32; 2]),
    /// The same under other words.
    OtherTeamResult([i32; 2]),
    ScoreRow(ScoreRow<'a>),
    /// The same in another form.
    OtherScoreRow(ScoreRow<'a>),
    /// Chat, a rule of dashes, or a kind of line that does not matter here.
    Other,
}

/// A death. Its numbers are those of entities, which need not be players.
#[derive(Clone, Copy)]
pub(crate) struct Death<'a> {
    /// `None` for a number that is no slot in any game, such as the world's 1022.
    pub(crate) killer: Option<Slot>,
    pub(crate) victim: Slot,
    /// The number of the means of death.
    pub(crate) weapon: u32,
    /// `A killed B by MEANS`, or only the means.
    pub(crate) text: &'a str,
}

/// One player's line of the final scoreboard.
#[derive(Clone, Copy)]
pub(crate) struct ScoreRow<'a> {
    pub(crate) score: i32,
    pub(crate) slot: Slot,
    pub(crate) name: &'a str,
    pub(crate) team: Option<i32>,
}

impl<'a> Entry<'a> {
    /// `None` if `body` has no keyword, or not the fields that its keyword needs.
    pub(super) fn read(body: &'a str) -> Option<Self> {
        // Four lines in five are pickups.
        if body.starts_with("Item:") {
            return Some(Self::Item);
        }

        let Some((keyword, rest)) = body.split_once([':']) else {
            // Urban Terror and ET write sentences too, such as `Bomb was planted by 2` and `Pop!`.
            let is_sentence = body.starts_with(|c: char| c.is_ascii_alphabetic()) && body.contains([' ', '!']);
            let is_rule = body.bytes().all(|byte| byte == b'-');
            return (is_rule || (is_sentence && !body.contains(';'))).then_some(Self::Other);
        };

        Some(match keyword {
            "Kill" => return kill(rest).or_else(|| short_kill(rest)),
            "InitGame" => Self::InitGame(Info::from_engine(rest)?),
            "InitRound" => Self::InitRound(Info::from_engine(rest)),
            "ServerTime" => start_time(rest).map_or(Self::Other, Self::StartTime),
            "Warmup" => Self::Warmup,
            "Exit" => Self::Exit { reason: rest.trim() },
            "ShutdownGame" => Self::Shutdown,
            "ClientConnect" => leading_slot(rest).map(|(slot, details)| Self::Connect { slot, details })?,
            "ClientBegin" => Self::Begin(leading_slot(rest)?.0),
            "ClientDisconnect" => Self::Disconnect(leading_slot(rest)?.0),
            "ClientUserinfoChanged" => match leading_slot(rest)? {
                (_, "<no change>") => Self::Other,
                (slot, info) => Info::new(info).get("n").map(|_| Self::Userinfo(slot, Info::new(info)))?,
            },
            "ClientUserinfo" => {
                leading_slot(rest).map(|(slot, info)| Self::OwnUserinfo(Some(slot), Info::new(info)))?
            }
            "Userinfo" => Info::from_engine(rest).map_or(Self::Other, |info| Self::OwnUserinfo(None, info)),
            "ChangeTeam" => team_change(rest).unwrap_or(Self::Other),
            "PlayerScore" => numbers(rest).and_then(|([who, total], _)| Some(Self::PlayerScore(slot(who)?, total)))?,
            "TeamScore" => numbers(rest).map(|([team, total], _)| Self::TeamScore { team, total })?,
            // World of Padman gives its awards by name, and none of them is counted.
            "Award" if !rest.contains(':') && leading_slot(rest)?.1.starts_with(char::is_alphabetic) => Self::Other,
            "Award" => numbers(rest).and_then(|([who, kind], _)| Some(Self::Award { slot: slot(who)?, kind }))?,
            "CTF" => numbers(rest).map(|([who, _, kind], _)| Self::Ctf { slot: slot(who), kind })?,
            "Flag" => numbers(rest).map_or(Self::Other, |([who, kind], _)| Self::Flag { slot: slot(who), kind }),
            "DOM" => {
                let ([who, point, kind, team], _) = numbers(rest)?;
                Self::Point { slot: slot(who), point: point.try_into().ok()?, kind, team }
            }
            "ELIMINATION" => numbers(rest).map(|([_, _, kind], _)| Self::EliminationRound { kind })?,
            "LMS" => numbers(rest).map(|([_, who, kind], _)| Self::LastManRound { slot: slot(who), kind })?,
            "red" => Self::TeamResult(two_scores(rest, "blue:")?),
            "axis" => two_scores(rest, "allies:").map_or(Self::Other, Self::OtherTeamResult),
            "Teamscores" => Self::OtherTeamResult(two_scores(rest.trim_start().strip_prefix("red")?, "blue")?),
            "score" => {
                score_row(rest).map(Self::ScoreRow).or_else(|| quoted_row(rest, None).map(Self::OtherScoreRow))?
            }
            "(RED) score" => Self::OtherScoreRow(quoted_row(rest, Some(1))?),
            "(BLUE) score" => Self::OtherScoreRow(quoted_row(rest, Some(2))?),
            "Score" => short_row(rest).map_or(Self::Other, Self::OtherScoreRow),
            _ if keyword.starts_with(|c: char| c.is_ascii_alphabetic()) => Self::Other,
            _ => return None,
        })
    }

    /// Whether this is one of the kinds of line that can begin a game, and that match ids are made from.
    ///
    /// Ids that have been given out depend on which these are. A kind or a form that is added must be listed here as
    /// not one of them.
    pub(crate) fn is_basic(&self) -> bool {
        !matches!(
            self,
            Self::StartTime(_)
                | Self::OwnUserinfo(..)
                | Self::TeamChange { .. }
                | Self::ShortKill(_)
                | Self::Flag { .. }
                | Self::OtherTeamResult(_)
                | Self::OtherScoreRow(_)
                | Self::Other
        )
    }

    /// Whether this is part of the scoreboard that follows `Exit:`.
    pub(crate) fn is_scoreboard(&self) -> bool {
        matches!(self, Self::ScoreRow(_) | Self::OtherScoreRow(_) | Self::TeamResult(_) | Self::OtherTeamResult(_))
    }

    /// Whether this shows that someone was on the server.
    pub(crate) fn tells_of_player(&self) -> bool {
        matches!(
            self,
            Self::Connect { .. }
                | Self::Begin(_)
                | Self::Userinfo(..)
                | Self::Kill(_)
                | Self::ShortKill(_)
                | Self::ScoreRow(_)
        )
    }
}

impl<'a> Death<'a> {
    /// `A killed B`, and the means of death if the line has a word for it. OSP follows that word with a number.
    pub(crate) fn names_and_means(&self) -> (&'a str, Option<&'a str>) {
        let without_by = || if self.text.contains(' ') { (self.text, "") } else { ("", self.text) };
        let (names, means) = self.text.rsplit_once(" by ").unwrap_or_else(without_by);
        let means = means.split_once(' ').filter(|(_, after)| number(after).is_some()).map_or(means, |(word, _)| word);

        let is_word = (1..=64).contains(&means.len()) && means.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        (names, is_word.then_some(means))
    }
}

/// Reads `killer victim weapon: text`. The death of what can be no player, such as a creature, does not matter.
fn kill(rest: &str) -> Option<Entry<'_>> {
    let ([killer, victim, weapon], text) = numbers(rest)?;
    let weapon = weapon.try_into().ok()?;
    match slot(victim) {
        Some(victim) => Some(Entry::Kill(Death { killer: slot(killer), victim, weapon, text })),
        None => (victim > 0).then_some(Entry::Other),
    }
}

/// Reads `killer MEANS victim`.
fn short_kill(rest: &str) -> Option<Entry<'_>> {
    let mut words = rest.split_ascii_whitespace();
    let (killer, text, victim) = (number(words.next()?)?, words.next()?, number(words.next()?)?);
    let death = Death { killer: slot(killer), victim: slot(victim)?, weapon: 0, text };
    (text.starts_with("MOD_") && words.next().is_none()).then_some(Entry::ShortKill(death))
}

/// Reads `slot [address] (guid) "name" FREE -> RED`.
fn team_change(rest: &str) -> Option<Entry<'_>> {
    let (slot, details) = leading_slot(rest)?;
    let (_, word) = details.rsplit_once(" -> ")?;
    let (team, _) = (0..).zip(TEAM_WORDS).find(|(_, known)| *known == word)?;
    Some(Entry::TeamChange { slot, team })
}

/// Reads `20170621112856`, which OSP follows with the same in words.
fn start_time(rest: &str) -> Option<i64> {
    as_utc(jiff::civil::DateTime::strptime("%Y%m%d%H%M%S", rest.split_ascii_whitespace().next()?).ok()?)
}

/// Reads `3  blue:2`, where `second` is the word between the numbers.
fn two_scores(rest: &str, second: &str) -> Option<[i32; 2]> {
    let (first, second) = rest.split_once(second)?;
    Some([number(first)?, number(second)?])
}

/// Reads `5  ping: 20  client: 0 Name`.
fn score_row(rest: &str) -> Option<ScoreRow<'_>> {
    let (score, client) = score_and_client(rest)?;
    let (slot, name) = leading_slot(client)?;
    Some(ScoreRow { score, slot, name, team: None })
}

/// Reads `5  ping: 20  client: [guid] 0 "Name"`.
fn quoted_row(rest: &str, team: Option<i32>) -> Option<ScoreRow<'_>> {
    let (score, client) = score_and_client(rest)?;
    let (_, after_guid) = client.trim_start().strip_prefix('[')?.split_once("] ")?;
    let (slot, name) = leading_slot(after_guid)?;
    Some(ScoreRow { score, slot, name: name.strip_prefix('"')?.strip_suffix('"')?, team })
}

/// Reads `slot score`.
fn short_row(rest: &str) -> Option<ScoreRow<'_>> {
    let (slot, score) = leading_slot(rest)?;
    Some(ScoreRow { score: number(score)?, slot, name: "", team: None })
}

fn score_and_client(rest: &str) -> Option<(i32, &str)> {
    let (score, rest) = rest.split_once("ping:")?;
    Some((number(score)?, rest.split_once("client:")?.1))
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
