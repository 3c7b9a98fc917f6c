//! The table of what differs between games. To add a game, add an entry here, and its modes to the scoring rules.

use super::modes::*;
use super::{FlagCodes, Mark, Title};
use crate::text::ClockUnit;

/// The games that are known. Of two with the same `gamename`, the one that needs a setting comes first.
pub(super) static TITLES: [&Title; 8] =
    [&OPENARENA, &QUAKE_3, &OSP, &URBAN_TERROR, &JEDI_ACADEMY, &ENEMY_TERRITORY, &PADMAN_WITH_FREEZE_TAG, &PADMAN];

/// What the engine gives every game, unless an entry says otherwise.
const ENGINE: Title = Title {
    name: "",
    gamenames: &[],
    needs_setting: None,
    marks: &[],
    telling_lines: &[],
    modes: &[],
    clock: ClockUnit::Minutes,
    client_slots: 64,
    teams: [(1, "red"), (2, "blue")],
    spectators: 3,
    team_change_means: &["MOD_CHANGE_TEAM", "MOD_TEAM_CHANGE", "MOD_SWITCHTEAM"],
    id_keys: &["id", "cl_guid"],
    bot_name_start: None,
    flags: None,
    halves_setting: None,
    winning_exits: &[],
};

/// A game whose `gamename` is not in the table. None of its types has a meaning.
pub(super) static UNKNOWN: Title = Title { name: "unknown", ..ENGINE };

/// A log that does not name its game: it starts in mid-game, or the engine cut `InitGame:` short.
pub(super) static UNNAMED: Title = Title {
    name: "unnamed",
    modes: &[(0, DEATHMATCH), (1, TOURNAMENT), (2, DEATHMATCH), (3, TEAM_DEATHMATCH), (4, CTF)],
    ..ENGINE
};

/// From `code/game/bg_public.h` of OpenArena/gamecode, and the logs of Debian's server.
pub(super) static OPENARENA: Title = Title {
    name: "OpenArena",
    gamenames: &["baseoa"],
    telling_lines: &[("CTF", 4), ("ELIMINATION", 8), ("LMS", 10), ("DOM", 12)],
    modes: &[
        (0, DEATHMATCH),
        (1, TOURNAMENT),
        (2, DEATHMATCH),
        (3, TEAM_DEATHMATCH),
        (4, CTF),
        (5, ONE_FLAG_CTF),
        (6, OBELISK),
        (7, HARVESTER),
        (8, ELIMINATION),
        (9, CTF_ELIMINATION),
        (10, LAST_MAN_STANDING),
        (11, DOUBLE_DOMINATION),
        (12, DOMINATION),
        (13, POSSESSION),
    ],
    flags: Some(FlagCodes { captured: 1, returned: 2, carrier_killed: Some(3), assist_award: Some(5) }),
    ..ENGINE
};

/// From `gametype_t` in Quake 3's `bg_public.h`. Types 5 to 7 are Team Arena's.
static QUAKE_3: Title = Title {
    name: "Quake 3",
    gamenames: &["baseq3", "missionpack"],
    modes: &[
        (0, DEATHMATCH),
        (1, TOURNAMENT),
        (2, DEATHMATCH),
        (3, TEAM_DEATHMATCH),
        (4, CTF),
        (5, ONE_FLAG_CTF),
        (6, OBELISK),
        (7, HARVESTER),
    ],
    ..ENGINE
};

/// Its source is closed. This is from the parser of brabiega/quakestats, and the logs of OSP 1.03a in its tests.
static OSP: Title = Title {
    name: "OSP",
    gamenames: &["osp"],
    modes: &[(0, DEATHMATCH), (1, TOURNAMENT), (3, TEAM_DEATHMATCH), (4, CTF)],
    clock: ClockUnit::Seconds,
    ..ENGINE
};

/// Its source is closed. The lines are as in BigBrotherBot's parsers `iourt41.py` and `iourt42.py`, and the halves as in
/// a log of 4.1 in agea/ut-leaderboard. The types are those of 4.2 and 4.3.
static URBAN_TERROR: Title = Title {
    name: "Urban Terror",
    gamenames: &["q3ut4", "q3urt42", "q3urt43"],
    marks: &[Mark { setting: "g_swaproles", starts_with: "" }, Mark { setting: "g_cahtime", starts_with: "" }],
    telling_lines: &[("Flag", 7)],
    modes: &[
        (0, DEATHMATCH),
        (1, LAST_MAN_STANDING),
        (3, TEAM_DEATHMATCH),
        (4, TEAM_SURVIVOR),
        (5, FOLLOW_THE_LEADER),
        (6, CAPTURE_AND_HOLD),
        (7, CTF),
        (8, BOMB),
        (9, JUMP),
        (10, FREEZE_TAG),
        (11, GUN_GAME),
    ],
    team_change_means: &["MOD_CHANGE_TEAM"],
    id_keys: &["cl_guid"],
    flags: Some(FlagCodes { captured: 2, returned: 1, carrier_killed: None, assist_award: None }),
    halves_setting: Some("g_swaproles"),
    ..ENGINE
};

/// From `bg_public.h` and `g_main.c` in `codemp/game` of JACoders/OpenJK. Type 9 is CTF with a creature for a flag.
static JEDI_ACADEMY: Title = Title {
    name: "Jedi Academy",
    gamenames: &["basejka", "OpenJK"],
    marks: &[Mark { setting: "g_siegeTeamSwitch", starts_with: "" }, Mark { setting: "version", starts_with: "JAmp" }],
    modes: &[
        (0, DEATHMATCH),
        (1, HOLOCRON),
        (2, JEDI_MASTER),
        (3, TOURNAMENT),
        (4, POWER_DUEL),
        (5, DEATHMATCH),
        (6, TEAM_DEATHMATCH),
        (7, SIEGE),
        (8, CTF),
        (9, CTF),
    ],
    client_slots: 32,
    team_change_means: &["MOD_TEAM_CHANGE"],
    id_keys: &["ja_guid"],
    ..ENGINE
};

/// From `bg_public.h` and `g_main.c` in `src/game` of etlegacy/etlegacy. The numbers after `axis:` and `allies:` are
/// experience, and do not say who won.
static ENEMY_TERRITORY: Title = Title {
    name: "ET: Legacy",
    gamenames: &["legacy", "etmain"],
    marks: &[Mark { setting: "version", starts_with: "ET " }],
    telling_lines: &[("axis", 2)],
    modes: &[
        (2, WOLF_OBJECTIVE),
        (3, WOLF_STOPWATCH),
        (4, WOLF_OBJECTIVE),
        (5, WOLF_LAST_MAN_STANDING),
        (6, WOLF_OBJECTIVE),
    ],
    clock: ClockUnit::Milliseconds,
    teams: [(1, "axis"), (2, "allies")],
    team_change_means: &["MOD_SWITCHTEAM"],
    id_keys: &["cl_guid"],
    bot_name_start: Some("[BOT]"),
    winning_exits: &[
        ("Allied team eliminated.", 1),
        ("Axis team eliminated.", 2),
        ("Axis team has the most survivors.", 1),
        ("Allied team has the most survivors.", 2),
        ("Allies Surrender", 1),
        ("Axis Surrender", 2),
    ],
    ..ENGINE
};

/// From `bg_public.h` and `g_main.c` in `code/game` of PadWorld-Entertainment/worldofpadman before it gained freeze tag,
/// and BigBrotherBot's parser `wop15.py`.
static PADMAN: Title = Title {
    name: "World of Padman",
    gamenames: &["wop"],
    modes: &[
        (0, DEATHMATCH),
        (1, TOURNAMENT),
        (2, DEATHMATCH),
        (3, SPRAY),
        (4, LAST_PAD_STANDING),
        (5, TEAM_DEATHMATCH),
        (6, CTF),
        (7, TEAM_SPRAY),
        (8, BALLOON),
    ],
    ..ENGINE
};

/// From the same files since then. New types are put in among the team modes, whose numbers therefore depend on the build.
static PADMAN_WITH_FREEZE_TAG: Title = Title {
    name: "World of Padman with freeze tag",
    gamenames: &["wop"],
    needs_setting: Some("g_ft_numRounds"),
    modes: &[(0, DEATHMATCH), (1, TOURNAMENT), (2, DEATHMATCH), (3, SPRAY), (4, LAST_PAD_STANDING)],
    ..ENGINE
};
