// Calls every function: with a running SDK, after its shutdown, and with NULL for every pointer. It is C99 and C++.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <matchspool.h>

#define CHECK(condition) check((condition), #condition, __LINE__)
#define PATIENCE_MS 120000

static void check(bool holds, const char *condition, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: %s\n", line, condition);
        exit(1);
    }
}

static void print_warning(void *context, uint32_t severity, const char *line) {
    if (severity == MATCHSPOOL_SEVERITY_WARNING) {
        fprintf((FILE *)context, "%s\n", line);
    }
}

// Whether the pointers below are real. If not, each is NULL.
static bool real = true;
#define OR_NULL(pointer) (real ? (pointer) : NULL)

static void play_run(const matchspool_t *telemetry, matchspool_recorder_t *recorder) {
    matchspool_field_t config[] = {{OR_NULL("hull"), matchspool_text(OR_NULL("wasp"))}};
    matchspool_field_t tags[] = {{OR_NULL("level"), matchspool_int(3)}};
    matchspool_set_player(recorder, matchspool_register_player(telemetry, OR_NULL("guid-solo")));
    matchspool_run_t run = matchspool_begin_run(recorder, OR_NULL("r1"), OR_NULL(config), 1);
    matchspool_set_stat(recorder, run, OR_NULL("gold"), matchspool_float(2.5));
    matchspool_kill(recorder, OR_NULL("boar"), OR_NULL("lance"));
    matchspool_pickup(recorder, OR_NULL("caf\xe9 au lait"));
    matchspool_reward(recorder, OR_NULL("scrap"), 7);
    matchspool_phase_change(recorder, OR_NULL("hunt"));
    matchspool_weapon_fire(recorder, OR_NULL("lance"));
    matchspool_weapon_hit(recorder, OR_NULL("lance"), 22);
    matchspool_heat(recorder, 1, true);
    matchspool_heat_stall(recorder, 1);
    matchspool_heat_burn(recorder, 1);
    matchspool_damage_chain(recorder, OR_NULL("lance"), 3, 66);
    matchspool_artifact(recorder, OR_NULL("aegis"), 2, 3, 4, 5);
    matchspool_diagnostic(telemetry, MATCHSPOOL_SEVERITY_WARNING, OR_NULL("na\xefve"), OR_NULL(tags), 1,
                          OR_NULL(config), 1);

    matchspool_tracker_t *tracker = OR_NULL(matchspool_tracker_new(NAN, -1, 0, 0, true, false));
    const uint32_t phases[] = {MATCHSPOOL_PHASE_CHARGE, MATCHSPOOL_PHASE_LUNGE, MATCHSPOOL_PHASE_IDLE};
    for (int i = 0; i < 3; i++) {
        matchspool_body_t player = {0, 0, 0, 5};
        matchspool_enemy_t boar = {1, OR_NULL("boar"), {2, 3, 6, 5}, phases[i], 0};
        matchspool_tracker_update(tracker, recorder, 0.1, player, true, false, OR_NULL(&boar), 1);
    }
    matchspool_tracker_free(tracker);
    matchspool_death(recorder, OR_NULL("boar"));
    matchspool_finish_run(recorder, run, OR_NULL("died"), NULL);
}

static void play_match(const matchspool_t *telemetry, matchspool_recorder_t *recorder) {
    matchspool_field_t settings[] = {{OR_NULL("capturelimit"), matchspool_int(3)}};
    matchspool_field_t track[] = {{OR_NULL("indoors"), matchspool_bool(true)}};
    const char *mode = OR_NULL("GT_CTF"), *red = OR_NULL("red"), *blue = OR_NULL("blue");
    matchspool_abandon_match(recorder, matchspool_start_match(recorder, OR_NULL("m0"), mode, NULL, NULL, 0, NULL, 0));
    matchspool_run_t match =
        matchspool_start_match(recorder, OR_NULL("m1"), mode, OR_NULL("pit"), OR_NULL(settings), 1, OR_NULL(track), 1);
    matchspool_enter(recorder, match);

    // Their ids differ only in a byte that is not UTF-8.
    matchspool_player_t zoe = matchspool_join(recorder, match, OR_NULL("id-\xe9"), OR_NULL("Zo\xe9"), red, NULL, false);
    matchspool_player_t bot = matchspool_join_as(recorder, match, OR_NULL("id-\xe8"), OR_NULL("Bot"), red, NULL,
                                                 OR_NULL("tank"), OR_NULL("heavy"), true);
    matchspool_change_team(recorder, match, bot, blue);
    matchspool_set_metric(recorder, match, zoe, OR_NULL("rawScore"), 10);
    matchspool_add_metric(recorder, match, zoe, OR_NULL("rawScore"), 2);
    matchspool_set_team_score(recorder, match, red, 2);
    matchspool_add_team_score(recorder, match, red, 1);
    matchspool_add_team_objective(recorder, match, red, OR_NULL("captures"), 3);
    matchspool_match_event(recorder, match, zoe, OR_NULL("capture"), OR_NULL(track), 1);
    matchspool_leave(recorder, match, bot);

    const char *keys[] = {OR_NULL("int"), OR_NULL("float"), OR_NULL("bool"), OR_NULL("text")};
    matchspool_value_t values[] = {matchspool_int(-1), matchspool_float(0.5), matchspool_bool(true),
                                   matchspool_text(OR_NULL("caf\xc3\xa9"))};
    matchspool_event_type_t shot = matchspool_register_event(telemetry, OR_NULL("shot"), OR_NULL(keys), 4, 1);
    matchspool_event(recorder, shot, OR_NULL(values), 4);
    matchspool_player_event(recorder, zoe, shot, OR_NULL(values), 4);
    matchspool_marked_event(recorder, shot, OR_NULL(values), 4);

    const char *victim_key = OR_NULL("victim");
    matchspool_value_t victim = matchspool_player_value(bot);
    matchspool_event_type_t frag = matchspool_register_event(telemetry, OR_NULL("frag"), OR_NULL(&victim_key), 1, 1);
    matchspool_player_event(recorder, zoe, frag, OR_NULL(&victim), 1);

    matchspool_set_gauge(recorder, matchspool_register_gauge(telemetry, OR_NULL("entities")), 40);
    matchspool_count(recorder, matchspool_register_counter(telemetry, OR_NULL("packets")), 6);
    matchspool_set_player_count(recorder, 2);
    matchspool_pass(recorder, matchspool_register_pass(telemetry, OR_NULL("ai")), 0.002);
    matchspool_long_task(recorder, OR_NULL("save"), 0.25);
    matchspool_tick_busy(recorder, 0.016, 0.004);
    matchspool_tick(recorder, NAN);
    matchspool_loading(recorder);
    matchspool_idle(recorder);
    matchspool_end_match(recorder, match);
}

static void play(const matchspool_t *telemetry, matchspool_recorder_t *recorder) {
    matchspool_set_context(telemetry, OR_NULL("gpu"), matchspool_text(OR_NULL("none")));
    play_run(telemetry, recorder);
    play_match(telemetry, recorder);
    matchspool_crash(telemetry, OR_NULL("desync"));
    matchspool_call_t call = {OR_NULL("lua"), OR_NULL("on_spawn"), OR_NULL("bots.lua"), 12};
    matchspool_report_crash(telemetry, OR_NULL("script error"), OR_NULL("nil value"), NULL, OR_NULL(&call), 1, false);
    matchspool_note_death(telemetry, OR_NULL("only noted"), NULL, NULL);
}

static void make_mistakes(void) {
    char error[512];
    matchspool_config_t *config = matchspool_config_from_cfg("absent.cfg");
    CHECK(!matchspool_config_set(config, "timeout_ms", "soon") && !matchspool_config_set(config, NULL, NULL));
    CHECK(!matchspool_start(config, error, sizeof error));
    CHECK(strstr(error, "cannot read absent.cfg") && strstr(error, "timeout_ms: \"soon\""));
    CHECK(!matchspool_start(config, error, 7) && strcmp(error, "cannot") == 0);
    CHECK(!matchspool_start(config, NULL, 7));
    matchspool_config_free(config);
    CHECK(!matchspool_config_set(NULL, "build", "1") && !matchspool_config_read_env(NULL));
    matchspool_config_free(NULL);
}

int main(void) {
    char text[1024];
    matchspool_status_t status;
    matchspool_set_logger(print_warning, stdout);
    make_mistakes();

    matchspool_config_t *config = matchspool_config_new();
    CHECK(matchspool_config_read_env(config) && matchspool_config_set(config, "match_events", "1"));
    CHECK(matchspool_config_set(config, "build", matchspool_version()));
    matchspool_t *telemetry = matchspool_start(config, text, sizeof text);
    matchspool_config_free(config);
    CHECK(telemetry && !text[0] && matchspool_session_id(telemetry, text, sizeof text) == 32);
    matchspool_recorder_t *recorder = matchspool_recorder_new(telemetry);
    play(telemetry, recorder);
    CHECK(matchspool_send_report(telemetry, "[") == MATCHSPOOL_INVALID);
    CHECK(matchspool_flush(telemetry, PATIENCE_MS) == MATCHSPOOL_OK);
    matchspool_status(telemetry, &status, sizeof status);
    CHECK(status.connected && status.stored_batches > 0 && status.dropped_records == 0);
    CHECK(matchspool_status_text(telemetry, text, sizeof text) > 0 && strstr(text, "telemetry: connected"));

    matchspool_shutdown(telemetry, PATIENCE_MS);
    play(telemetry, recorder);
    CHECK(matchspool_flush(telemetry, 0) == MATCHSPOOL_SHUT_DOWN);
    matchspool_free(telemetry);
    play(NULL, recorder);
    matchspool_recorder_free(recorder);

    real = false;
    play(NULL, matchspool_recorder_new(NULL));
    CHECK(matchspool_send_report(NULL, NULL) == MATCHSPOOL_SHUT_DOWN && matchspool_session_id(NULL, NULL, 9) == 0);
    matchspool_status(NULL, NULL, sizeof status);
    matchspool_shutdown(NULL, 0);
    matchspool_close(NULL);
    matchspool_recorder_free(NULL);
    matchspool_free(NULL);

    config = matchspool_config_new();
    CHECK(matchspool_config_read_env(config) && matchspool_config_set(config, "server_id", "nulls"));
    telemetry = matchspool_start(config, NULL, 0);
    recorder = matchspool_recorder_new(telemetry);
    play(telemetry, recorder);
    CHECK(matchspool_flush(telemetry, PATIENCE_MS) == MATCHSPOOL_DROPPED);
    matchspool_close(telemetry);
    CHECK(matchspool_flush(telemetry, 0) == MATCHSPOOL_SHUT_DOWN);
    matchspool_recorder_free(recorder);
    matchspool_free(telemetry);
    matchspool_config_free(config);
    return 0;
}
