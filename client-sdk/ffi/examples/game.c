// A whole game server: one short deathmatch. The MATCHSPOOL_* variables say where it reports to.
#include <stdio.h>

#include <matchspool.h>

int main(void) {
    char error[512];
    matchspool_t *telemetry = matchspool_start(NULL, error, sizeof error);
    if (!telemetry) {
        fprintf(stderr, "playing without telemetry: %s\n", error);
    }
    const char *keys[] = {"weapon", "damage"};
    matchspool_event_type_t shot = matchspool_register_event(telemetry, "shot", keys, 2, 1.0);
    matchspool_recorder_t *recorder = matchspool_recorder_new(telemetry);

    matchspool_run_t match = matchspool_start_match(recorder, NULL, "GT_DEATHMATCH", "foundry", NULL, 0, NULL, 0);
    matchspool_player_t ada = matchspool_join(recorder, match, "guid-1", "Ada", NULL, NULL, false);
    matchspool_player_t bob = matchspool_join(recorder, match, "guid-2", "Bob", NULL, NULL, false);
    for (int frame = 0; frame < 600; frame++) {
        if (frame % 50 == 0) {
            matchspool_player_t shooter = frame % 150 ? ada : bob;
            matchspool_value_t values[] = {matchspool_text("railgun"), matchspool_int(100)};
            matchspool_player_event(recorder, shooter, shot, values, 2);
            matchspool_add_metric(recorder, match, shooter, "rawScore", 1);
        }
        matchspool_tick(recorder, 1.0 / 60);
    }
    matchspool_end_match(recorder, match);

    matchspool_recorder_free(recorder);
    matchspool_free(telemetry);
    return 0;
}
