#include "scoreboard.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEAM_FREE, TEAM_RED, TEAM_BLUE, TEAM_SPECTATOR };
enum { GT_CTF = 4 };

// By g_gametype.
static const char *const MODES[] = {"GT_DEATHMATCH",      "GT_TOURNAMENT", "GT_DEATHMATCH", "GT_TEAM",      "GT_CTF",
                                    "GT_1FCTF",           "GT_OBELISK",    "GT_HARVESTER",  "GT_ELIMINATION",
                                    "GT_CTF_ELIMINATION", "GT_LCS",        "GT_DOUBLE_D",   "GT_DOMINATION"};
static const char *const TEAMS[] = {NULL, "red", "blue"};
// By the kind of a `CTF:` line, from 1.
static const char *const FLAG_METRICS[] = {"captures", "returns", "carrierKills"};

static struct client *client_in(struct scoreboard *board, int slot) {
    return slot >= 0 && slot < MAX_CLIENTS ? &board->clients[slot] : NULL;
}

static matchspool_player_t player_in(struct scoreboard *board, int slot) {
    const struct client *client = client_in(board, slot);
    return client ? client->player : 0;
}

static void add(struct scoreboard *board, int slot, const char *metric, double amount) {
    if (player_in(board, slot)) {
        matchspool_add_metric(board->recorder, board->match, player_in(board, slot), metric, amount);
    }
}

// Copies a value from `key\value\key\value`, without its colour codes. It returns whether the key is there.
static bool info_value(const char *info, const char *key, char *value, size_t size) {
    size_t length = 0;
    bool found = false;
    while (*info && !found) {
        size_t key_length = strcspn(info, "\\");
        found = key_length == strlen(key) && strncmp(info, key, key_length) == 0;
        info += key_length + (info[key_length] != 0);
        for (; *info && *info != '\\'; info++) {
            if (*info == '^' && isalnum((unsigned char)info[1])) {
                info++;
            } else if (found && *info != '\n' && length + 1 < size) {
                value[length++] = *info;
            }
        }
        info += *info != 0;
    }
    value[length] = 0;
    return found;
}

static void start_match(struct scoreboard *board) {
    const struct rules *rules = &board->rules;
    matchspool_field_t settings[] = {{"fraglimit", matchspool_int(rules->frag_limit)},
                                     {"capturelimit", matchspool_int(rules->capture_limit)}};
    const char *mode = (size_t)rules->game_type < sizeof MODES / sizeof *MODES ? MODES[rules->game_type] : "GT_OTHER";
    board->match = matchspool_start_match(board->recorder, NULL, mode, rules->map, settings, 2, NULL, 0);
}

static void on_leave(struct scoreboard *board, int slot) {
    if (player_in(board, slot)) {
        matchspool_leave(board->recorder, board->match, player_in(board, slot));
        board->clients[slot].player = 0;
    }
}

static void on_userinfo(struct scoreboard *board, int slot, const char *info) {
    char text[64], name[64];
    struct client *client = client_in(board, slot);
    info_value(info, "t", text, sizeof text);
    int team = atoi(text);
    if (!client || team < TEAM_FREE || team >= TEAM_SPECTATOR) {
        on_leave(board, slot);
        return;
    }
    if (client->player) {
        if (client->team != team) {
            matchspool_change_team(board->recorder, board->match, client->player, TEAMS[team]);
        }
        client->team = team;
        return;
    }

    if (!board->match) {
        start_match(board);
    }
    bool is_bot = info_value(info, "skill", text, sizeof text);
    info_value(info, "n", name, sizeof name);
    info_value(info, "id", text, sizeof text);
    client->team = team;
    client->player = matchspool_join(board->recorder, board->match, text, name, TEAMS[team], NULL, is_bot);
    // A metric that is never reported counts as missing rather than as 0.
    add(board, slot, "rawScore", 0);
    add(board, slot, "frags", 0);
    add(board, slot, "deaths", 0);
    for (int i = 0; board->rules.game_type == GT_CTF && i < 3; i++) {
        add(board, slot, FLAG_METRICS[i], 0);
    }
}

static void on_kill(struct scoreboard *board, int killer, int victim, const char *line) {
    if (!player_in(board, victim)) {
        return;
    }
    int team = board->clients[victim].team;
    bool is_frag =
        player_in(board, killer) && killer != victim && (team == TEAM_FREE || team != board->clients[killer].team);
    add(board, victim, "deaths", 1);
    if (is_frag) {
        add(board, killer, "frags", 1);
    }

    // The last word is the weapon, whatever the players are called.
    char weapon[32] = "";
    sscanf(strrchr(line, ' '), "%31s", weapon);
    matchspool_value_t values[] = {matchspool_text(weapon), matchspool_bool(is_frag)};
    matchspool_player_event(board->recorder, player_in(board, is_frag ? killer : victim), board->kill, values, 2);
}

static void set_score(struct scoreboard *board, int slot, int score) {
    if (player_in(board, slot)) {
        matchspool_set_metric(board->recorder, board->match, player_in(board, slot), "rawScore", score);
    }
}

static void read_result(struct scoreboard *board, const char *line) {
    int first, second;
    if (sscanf(line, "score: %d ping: %*d client: %d", &first, &second) == 2) {
        set_score(board, second, first);
    } else if (sscanf(line, "red:%d blue:%d", &first, &second) == 2) {
        matchspool_set_team_score(board->recorder, board->match, TEAMS[TEAM_RED], first);
        matchspool_set_team_score(board->recorder, board->match, TEAMS[TEAM_BLUE], second);
    }
}

static void read_play(struct scoreboard *board, const char *line) {
    int slot, number, rest = 0;
    if (sscanf(line, "Kill: %d %d", &slot, &number) == 2 && strchr(line, ' ')) {
        on_kill(board, slot, number, line);
    } else if (sscanf(line, "PlayerScore: %d %d", &slot, &number) == 2) {
        set_score(board, slot, number);
    } else if (sscanf(line, "CTF: %d %*d %d", &slot, &number) == 2 && number >= 1 && number <= 3) {
        add(board, slot, FLAG_METRICS[number - 1], 1);
    } else if (sscanf(line, "ClientUserinfoChanged: %d %n", &slot, &rest) == 1) {
        on_userinfo(board, slot, line + rest);
    } else if (sscanf(line, "ClientDisconnect: %d", &slot) == 1) {
        on_leave(board, slot);
    } else if (strncmp(line, "Warmup:", 7) == 0) {
        board->is_closed = true;
    } else if (strncmp(line, "Exit:", 5) == 0) {
        board->is_decided = true;
    }
}

void scoreboard_start(struct scoreboard *board, const matchspool_t *telemetry, matchspool_recorder_t *recorder,
                      const struct rules *rules) {
    const char *keys[] = {"weapon", "frag"};
    matchspool_event_type_t kill = matchspool_register_event(telemetry, "kill", keys, 2, 1);
    *board = (struct scoreboard){.recorder = recorder, .kill = kill, .rules = *rules};
}

void scoreboard_read(struct scoreboard *board, const char *line) {
    if (board->is_closed) {
        return;
    }
    if (board->is_decided) {
        read_result(board, line);
    } else {
        read_play(board, line);
    }
}

void scoreboard_end_frame(struct scoreboard *board) {
    uint32_t players = 0;
    for (int slot = 0; slot < MAX_CLIENTS; slot++) {
        players += player_in(board, slot) != 0;
    }
    matchspool_set_player_count(board->recorder, players);

    // The result is printed in the same frame as `Exit:`.
    if (board->is_decided && !board->is_closed && board->match) {
        matchspool_end_match(board->recorder, board->match);
    }
    board->is_closed |= board->is_decided;
}
