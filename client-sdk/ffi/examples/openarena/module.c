// A game module for an unmodified OpenArena server. It stands between the engine and the real game module, passes
// every call on, and reports the frame times and the matches that it sees.
#define _POSIX_C_SOURCE 200809L

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include <matchspool.h>

#include "scoreboard.h"

#ifndef REAL_MODULE
#define REAL_MODULE "/usr/lib/openarena-server/baseoa/qagamex86_64.so"
#endif

#define EXPORT __attribute__((visibility("default")))

// What the engine asks of a game, and what a game asks of the engine.
enum { GAME_INIT = 0, GAME_SHUTDOWN = 1, GAME_RUN_FRAME = 8, GAME_CONSOLE_COMMAND = 9, BOTAI_START_FRAME = 10 };
enum { G_PRINT = 0, G_ERROR = 1, G_CVAR_INTEGER = 6, G_CVAR_STRING = 7, G_ARGV = 9 };

typedef intptr_t (*engine_call)(intptr_t, ...);
typedef intptr_t (*game_call)(int, int, int, int, int, int, int, int, int, int, int, int, int);

static engine_call engine;
static game_call game;
static void *real_module;

// The engine reloads the module at every map change, so each map is a session.
static struct session {
    matchspool_t *telemetry;
    matchspool_recorder_t *recorder;
    matchspool_pass_t game_pass, bot_pass;
    struct scoreboard scoreboard;
    double last_frame, busy;
} session;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// The text lasts until the next call.
static const char *cvar(const char *name) {
    static char value[1024];
    engine(G_CVAR_STRING, name, value, (intptr_t)sizeof value);
    return value;
}

static matchspool_config_t *read_settings(void) {
    char path[1100];
    snprintf(path, sizeof path, "%s/baseoa/telemetry.cfg", cvar("fs_homepath"));
    matchspool_config_t *config = access(path, F_OK) == 0 ? matchspool_config_from_cfg(path) : matchspool_config_new();
    char name[256];
    snprintf(name, sizeof name, "%.120s", cvar("sv_hostname"));
    matchspool_config_set(config, "server_name", name);
    matchspool_config_set(config, "build", cvar("version"));
    matchspool_config_read_env(config);
    return config;
}

static void start(void) {
    char error[512];
    matchspool_config_t *config = read_settings();
    session.telemetry = matchspool_start(config, error, sizeof error);
    matchspool_config_free(config);
    if (!session.telemetry) {
        char line[600];
        snprintf(line, sizeof line, "playing without telemetry: %s\n", error);
        engine(G_PRINT, line);
    }

    session.recorder = matchspool_recorder_new(session.telemetry);
    session.game_pass = matchspool_register_pass(session.telemetry, "game");
    session.bot_pass = matchspool_register_pass(session.telemetry, "bots");
    struct rules rules = {
        .game_type = (int)engine(G_CVAR_INTEGER, "g_gametype"),
        .frag_limit = (int)engine(G_CVAR_INTEGER, "fraglimit"),
        .capture_limit = (int)engine(G_CVAR_INTEGER, "capturelimit"),
    };
    snprintf(rules.map, sizeof rules.map, "%.63s", cvar("mapname"));
    scoreboard_start(&session.scoreboard, session.telemetry, session.recorder, &rules);
}

static void stop(void) {
    matchspool_recorder_free(session.recorder);
    matchspool_free(session.telemetry);
    memset(&session, 0, sizeof session);
}

static void end_frame(double began) {
    if (session.last_frame > 0) {
        matchspool_tick_busy(session.recorder, began - session.last_frame, session.busy);
    }
    session.last_frame = began;
    session.busy = 0;
    scoreboard_end_frame(&session.scoreboard);
}

static bool answer_status_command(void) {
    char text[2048];
    engine(G_ARGV, (intptr_t)0, text, (intptr_t)sizeof text);
    if (strcasecmp(text, "telemetryStatus") != 0) {
        return false;
    }
    matchspool_status_text(session.telemetry, text, sizeof text);
    engine(G_PRINT, text);
    return true;
}

// The engine itself reads 15 arguments, however many there are.
static intptr_t listen_to_game(intptr_t call, ...) {
    intptr_t a[15];
    va_list arguments;
    va_start(arguments, call);
    for (int i = 0; i < 15; i++) {
        a[i] = va_arg(arguments, intptr_t);
    }
    va_end(arguments);

    // The game passes an int, so the upper half is not to be trusted.
    if ((int)call == G_PRINT) {
        scoreboard_read(&session.scoreboard, (const char *)a[0]);
    } else if ((int)call == G_ERROR) {
        matchspool_crash(session.telemetry, (const char *)a[0]);
    }
    return engine(call, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14]);
}

// The real module counts on being loaded afresh for each map, even if this one stays in memory.
__attribute__((destructor)) static void unload_game(void) {
    if (real_module) {
        dlclose(real_module);
        real_module = NULL;
    }
}

EXPORT void dllEntry(engine_call call) {
    void (*entry)(engine_call);
    engine = call;
    unload_game();
    real_module = dlopen(REAL_MODULE, RTLD_NOW);
    if (!real_module) {
        engine(G_ERROR, dlerror());
        return;
    }
    *(void **)&entry = dlsym(real_module, "dllEntry");
    *(void **)&game = dlsym(real_module, "vmMain");
    entry(listen_to_game);
}

EXPORT intptr_t vmMain(int command, int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k, int l) {
    if (command == GAME_INIT) {
        start();
    } else if (command == GAME_CONSOLE_COMMAND && answer_status_command()) {
        return 1;
    }

    double began = now();
    intptr_t result = game(command, a, b, c, d, e, f, g, h, i, j, k, l);
    double spent = now() - began;

    if (command == GAME_RUN_FRAME || command == BOTAI_START_FRAME) {
        matchspool_pass(session.recorder, command == GAME_RUN_FRAME ? session.game_pass : session.bot_pass, spent);
        session.busy += spent;
    }
    if (command == GAME_RUN_FRAME) {
        end_frame(began);
    } else if (command == GAME_INIT) {
        matchspool_long_task(session.recorder, "init_game", spent);
    } else if (command == GAME_SHUTDOWN) {
        stop();
    }
    return result;
}
