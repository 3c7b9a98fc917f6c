// Records one map's match from the log lines that a dedicated server's game prints.
#ifndef SCOREBOARD_H
#define SCOREBOARD_H

#include <matchspool.h>

enum { MAX_CLIENTS = 64 };

struct rules {
    char map[64];
    int game_type, frag_limit, capture_limit;
};

struct scoreboard {
    matchspool_recorder_t *recorder;
    matchspool_event_type_t kill;
    struct rules rules;
    // The match starts with its first player, and there is none in a warm-up.
    matchspool_run_t match;
    bool is_decided, is_closed;
    struct client {
        // 0 for an empty slot or a spectator.
        matchspool_player_t player;
        int team;
    } clients[MAX_CLIENTS];
};

void scoreboard_start(struct scoreboard *board, const matchspool_t *telemetry, matchspool_recorder_t *recorder,
                      const struct rules *rules);
void scoreboard_read(struct scoreboard *board, const char *line);
void scoreboard_end_frame(struct scoreboard *board);

#endif
