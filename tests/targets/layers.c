// Parks threads below inlined calls, recursion, a callback from libc, a variable-length frame and a
// signal handler.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

static volatile int sink, size = 100;

INLINE void innermost(void) {
    sink += pause();
}

INLINE void middle(void) {
    innermost();
    sink++;
}

KEEP static void park(void) {
    middle();
    sink++;
}

KEEP static void recurse(int depth) {
    if (depth)
        recurse(depth - 1);
    else
        park();
    sink++;
}

static int compare(const void *a, const void *b) {
    park();
    return *(const int *)a - *(const int *)b;
}

KEEP static void variable_frame(void) {
    char text[size];
    memset(text, sink, sizeof text);
    recurse(2);
    sink += text[sink % size];
}

static void handler(int signal) {
    park();
    sink += signal;
}

static void *run(void *role) {
    int numbers[] = {3, 1, 2};
    pthread_setname_np(pthread_self(), role);
    if (strcmp(role, "recursion") == 0)
        recurse(20);
    else if (strcmp(role, "callback") == 0)
        qsort(numbers, 3, sizeof *numbers, compare);
    else if (strcmp(role, "variable") == 0)
        variable_frame();
    else
        raise(SIGUSR1);
    return NULL;
}

int main(void) {
    static char *const roles[] = {"recursion", "callback", "variable", "signal"};
    signal(SIGUSR1, handler);
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++)
        if (pthread_create(&(pthread_t){0}, NULL, run, roles[i]))
            return 1;
    puts("ready");
    fflush(stdout);
    park();
}
