// A game server with planted bugs. `bugs NAME [HANDLER [exit]]` plays a few frames and then runs into the bug of that
// name. A comment marks the line of each. With `exit`, it then leaves without shutting the SDK down.
#define _GNU_SOURCE

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <matchspool.h>

#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

// The compiler cannot know these, so it keeps the bugs.
static int *volatile target;
static char *volatile text;
static void (*volatile callback)(void);
static volatile int players, is_searching = 1, is_waiting_for_signal;

// Counting after a call keeps that from becoming a jump, which would take its caller off the stack.
static volatile long steps;

static matchspool_t *telemetry;
static matchspool_recorder_t *recorder;
static sigjmp_buf recovery;

// While this is set, only a signal handler could allocate on the thread, and that ends the process with code 99.
static __thread volatile int is_allocation_forbidden;

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static void *checked(void *allocated) {
    if (is_allocation_forbidden) {
        _exit(99);
    }
    return allocated;
}

void *malloc(size_t size) { return checked(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return checked(__libc_calloc(count, size)); }
void *realloc(void *old, size_t size) { return checked(__libc_realloc(old, size)); }

static APART double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static INLINED void aim(void) {
    *target = 1; // Bug: null
}

static APART void think(void) {
    aim();
    steps++;
}

static APART void *stream_assets(void *unused) {
    steps += *target; // Bug: thread
    return unused;
}

// The C library allocates for its message.
static APART void check_players(void) {
    is_allocation_forbidden = 0;
    assert(players > 0); // Bug: assert
    steps++;
}

static APART void share_loot(void) {
    steps = steps / players; // Bug: divide
}

static APART void greet(void) {
    steps += (long)strlen(text); // Bug: strlen
}

static APART void notify(void) {
    callback(); // Bug: callback
    steps++;
}

// The C library aborts while it holds the heap's lock.
static APART void drop_twice(void) {
    text = __libc_malloc(4096);
    target = __libc_malloc(4096);
    for (int drop = 0; drop < 2; drop++) {
        free(text); // Bug: heap
    }
    steps++;
}

static APART void flood_fill(void) {
    if (is_searching) {
        flood_fill(); // Bug: overflow
    }
    steps++;
}

static APART void save_world(void) {
    static pthread_mutex_t world = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&world);
    pthread_mutex_lock(&world); // Bug: deadlock
    steps++;
}

static APART void search_forever(void) {
    while (is_searching) {} // Bug: spin
}

static APART void wait_for_database(void) {
    struct timespec time = {1, 0};
    if (nanosleep(&time, NULL) != 0) { // Bug: sleep
        _exit(98);
    }
}

static APART void find_path(void) {
    for (double end = now() + 0.2; now() < end;) for (int node = 0; node < 100000; node++) steps++; // Bug: slow
}

static APART void run_plugin(void) {
    void (*plugin)(int *);
    is_allocation_forbidden = 0;
    *(void **)&plugin = dlsym(dlopen("./plugin.so", RTLD_NOW), "score_goal");
    is_allocation_forbidden = 1;
    plugin(target);
    steps++;
}

static APART void run_thread(void) {
    pthread_t thread;
    is_allocation_forbidden = 0;
    pthread_create(&thread, NULL, stream_assets, NULL);
    pthread_join(thread, NULL);
}

static APART void load_map(void) {
    matchspool_loading(recorder);
    wait_for_database();
}

static APART void wait_for_players(void) {
    matchspool_idle(recorder);
    wait_for_database();
}

// Only a signal that the game itself has handled may end the wait early.
static APART void wait_for_disk(void) {
    struct timespec times[40 + players];
    memset(times, 0, sizeof times);
    times[0].tv_sec = is_waiting_for_signal ? 600 : 1;
    const long steps_before = steps;
    if (nanosleep(times, NULL) != 0 && steps == steps_before) { // Bug: exit
        _exit(98);
    }
}

static APART void save_and_exit(void) {
    wait_for_disk();
    is_allocation_forbidden = 0;
    exit(0);
}

static const struct {
    const char *name;
    void (*run)(void);
} BUGS[] = {
    {"null", think},          {"thread", run_thread},   {"assert", check_players},    {"divide", share_loot},
    {"strlen", greet},        {"callback", notify},     {"heap", drop_twice},         {"overflow", flood_fill},
    {"deadlock", save_world}, {"spin", search_forever}, {"sleep", wait_for_database}, {"slow", find_path},
    {"plugin", run_plugin},   {"loading", load_map},    {"idle", wait_for_players},   {"exit", save_and_exit},
};

static APART void run_frame(const char *bug) {
    for (size_t i = 0; i < sizeof BUGS / sizeof *BUGS; i++) {
        if (strcmp(BUGS[i].name, bug) == 0) {
            is_allocation_forbidden = 1;
            BUGS[i].run();
            is_allocation_forbidden = 0;
        }
    }
}

static void exit_at_once(int signal_number) { _exit(signal_number + 10); }

static void recover(int signal_number) { siglongjmp(recovery, signal_number); }

static void shut_down(int signal_number) {
    is_allocation_forbidden = 0;
    matchspool_recorder_free(recorder);
    matchspool_free(telemetry);
    exit(signal_number + 10);
}

static void note_and_die(int signal_number) {
    matchspool_note_death(telemetry, "noted", NULL, NULL);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void carry_on(int signal_number) { steps += signal_number; }

static void handle_if(bool is_chosen, void (*handler)(int)) {
    if (is_chosen) {
        signal(SIGSEGV, handler);
        signal(SIGTERM, handler);
    }
}

static void tick(void) {
    static double last;
    usleep(5000);
    double time = now();
    matchspool_tick(recorder, last > 0 ? time - last : 0.005);
    last = time;
}

int main(int count, char **arguments) {
    const char *handler = count > 2 ? arguments[2] : "";
    handle_if(strcmp(handler, "exits") == 0, exit_at_once);
    handle_if(strcmp(handler, "recovers") == 0, recover);
    handle_if(strcmp(handler, "shuts-down") == 0, shut_down);
    is_waiting_for_signal = strcmp(handler, "carries-on") == 0;
    handle_if(is_waiting_for_signal, carry_on);
    telemetry = matchspool_start(NULL, NULL, 0);
    handle_if(strcmp(handler, "comes-later") == 0, note_and_die);
    if (count < 2 || !telemetry) {
        return 2;
    }
    recorder = matchspool_recorder_new(telemetry);
    fprintf(stderr, "playing as process %d\n", getpid());

    for (int frame = 0; frame < 30; frame++) {
        tick();
    }
    // By now the SDK's threads know of the loop.
    matchspool_flush(telemetry, 120000);
    tick();
    if (sigsetjmp(recovery, 1) == 0) {
        run_frame(arguments[1]);
    }
    is_allocation_forbidden = 0;
    if (count > 3) {
        exit(0);
    }
    for (int frame = 0; frame < 5; frame++) {
        tick();
    }
    matchspool_recorder_free(recorder);
    matchspool_free(telemetry);
    return 0;
}
