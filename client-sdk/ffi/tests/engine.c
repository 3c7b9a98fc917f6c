// Loads, runs and unloads a game module three times, on a thread that then ends. No handler may be left behind.
#define _POSIX_C_SOURCE 200809L

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

static void *change_maps(void *path) {
    for (int map = 0; map < 3; map++) {
        int (*play)(void);
        void *module = dlopen(path, RTLD_NOW);
        if (!module) {
            return dlerror();
        }
        *(void **)&play = dlsym(module, "play");
        printf("%d ", play());
        dlclose(module);
    }
    return "done";
}

int main(int count, char **arguments) {
    pthread_t thread;
    void *outcome = NULL;
    if (count < 2 || pthread_create(&thread, NULL, change_maps, arguments[1]) || pthread_join(thread, &outcome)) {
        return 1;
    }
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
            printf("signal %d has a handler\n", number);
        }
    }
    puts(outcome);
    return 0;
}
