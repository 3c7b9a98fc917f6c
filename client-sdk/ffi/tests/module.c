// A game module that starts and stops the SDK, and counts how often this copy of it has done so.
#include <matchspool.h>

int play(void) {
    static int plays = 0;
    matchspool_t *telemetry = matchspool_start(NULL, NULL, 0);
    if (!telemetry) {
        return -1;
    }
    matchspool_flush(telemetry, 120000);
    matchspool_free(telemetry);
    return ++plays;
}
