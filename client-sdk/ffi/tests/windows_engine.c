// Loads, runs and unloads a game module many times. The SDK's DLL must go with it, and leave nothing behind.
#include <windows.h>

#include <stdio.h>
#include <stdlib.h>

// A process has some thousand of these slots, so it ends soon if each map keeps a few.
static int free_thread_slots(void) {
    static DWORD slots[4096];
    int count = 0;
    while (count < 4096 && (slots[count] = TlsAlloc()) != TLS_OUT_OF_INDEXES) {
        count++;
    }
    for (int index = 0; index < count; index++) {
        TlsFree(slots[index]);
    }
    return count;
}

static int play_one_map(const char *path) {
    HMODULE module = LoadLibraryA(path);
    if (!module) {
        return -2;
    }
    int plays = ((int (*)(void))(void (*)(void))GetProcAddress(module, "play"))();
    FreeLibrary(module);
    return plays;
}

static DWORD WINAPI change_maps(void *arguments) {
    const char *path = ((char **)arguments)[1];
    int maps = atoi(((char **)arguments)[2]), slots_after_first = 0, stayed = 0;
    for (int map = 0; map < maps; map++) {
        int plays = play_one_map(path);
        if (plays != 1) {
            printf("map %d: play gave %d\n", map, plays);
        }
        stayed += GetModuleHandleA("matchspool.dll") != NULL;
        if (map == 0) {
            slots_after_first = free_thread_slots();
        }
    }
    printf("stayed %d times, lost %d slots\n", stayed, slots_after_first - free_thread_slots());
    return 0;
}

// The thread ends after the last unloading, so a destructor that was left behind for it would run then.
int main(int count, char **arguments) {
    HANDLE thread = count == 3 ? CreateThread(NULL, 0, change_maps, arguments, 0, NULL) : NULL;
    return !thread || WaitForSingleObject(thread, INFINITE) != WAIT_OBJECT_0;
}
