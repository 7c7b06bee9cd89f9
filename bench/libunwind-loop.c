// The best that libunwind-ptrace can do: one address space and its cache are kept from round to
// round, and no name is looked up. Prints the seconds that each round took.
//
//   libunwind-loop PID ROUNDS
#include <dirent.h>
#include <libunwind-ptrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static size_t walk(unw_addr_space_t space, pid_t tid) {
    if (ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0))
        return 0;
    waitpid(tid, NULL, __WALL);
    size_t frames = 0;
    unw_cursor_t cursor;
    void *thread = _UPT_create(tid);
    if (unw_init_remote(&cursor, space, thread) == 0)
        while (unw_step(&cursor) > 0)
            frames++;
    _UPT_destroy(thread);
    ptrace(PTRACE_DETACH, tid, 0, 0);
    return frames;
}

int main(int count, char **arguments) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/task", count == 3 ? arguments[1] : "none");
    DIR *tasks = opendir(path);
    if (!tasks)
        return 2;
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    size_t frames = 0;
    for (int round = atoi(arguments[2]); round > 0; round--) {
        double start = now();
        rewinddir(tasks);
        for (struct dirent *entry; (entry = readdir(tasks));)
            frames += *entry->d_name == '.' ? 0 : walk(space, atoi(entry->d_name));
        printf("%f\n", now() - start);
    }
    closedir(tasks);
    return !frames;
}
