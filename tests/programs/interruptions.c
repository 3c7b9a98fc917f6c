// Counts the signals that reach a game loop. `interruptions FRAMES WORK_MS` plays at 50 Hz, as far as its work allows.
// It prints how many came in frames that kept to their budget, how many in others, and the seconds that it played.
#define _GNU_SOURCE

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <matchspool.h>

#define BUDGET 0.02
#define WORDS (64 * 1024)

// The kernel writes to the top of the alternate stack for each signal, which is how one shows.
static volatile long alternate_stack[WORDS];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int take_signal(void) {
    int has_come = 0;
    for (int word = WORDS - 2048; word < WORDS; word++) {
        has_come |= alternate_stack[word] != 0;
    }
    if (has_come) {
        memset((void *)(alternate_stack + WORDS - 2048), 0, 2048 * sizeof(long));
    }
    return has_come;
}

int main(int count, char **arguments) {
    const stack_t stack = {.ss_sp = (void *)alternate_stack, .ss_size = sizeof alternate_stack};
    if (count < 3 || sigaltstack(&stack, NULL) != 0) {
        return 2;
    }
    matchspool_t *telemetry = matchspool_start(NULL, NULL, 0);
    matchspool_recorder_t *recorder = matchspool_recorder_new(telemetry);
    const double start = now(), work = atof(arguments[2]) / 1000;

    int in_healthy = 0, in_slow = 0;
    bool was_healthy = false;
    for (int frame = atoi(arguments[1]); frame > 0; frame--) {
        const double began = now();
        int signals = 0;
        while (now() < began + work) {
            signals += take_signal();
        }
        const double busy = now() - began;
        usleep(busy < BUDGET ? (useconds_t)((BUDGET - busy) * 1e6) : 0);
        signals += take_signal();
        const double interval = now() - began;
        matchspool_tick_busy(recorder, interval, busy);

        // A busy machine makes some frames slow, and a signal that was meant for one of those may come just after it.
        const bool is_healthy = now() - began < BUDGET * 1.2;
        *(is_healthy && was_healthy ? &in_healthy : &in_slow) += signals;
        was_healthy = is_healthy;
    }
    printf("%d %d %f\n", in_healthy, in_slow, now() - start);
    matchspool_recorder_free(recorder);
    matchspool_free(telemetry);
    return 0;
}
