// Loads, runs and unloads a game module three times, on a thread that then ends.
#include <dlfcn.h>
#include <pthread.h>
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
    puts(outcome);
    return 0;
}
