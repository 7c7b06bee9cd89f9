// Threads, and a function, whose names would do harm in an output that took them for its own
// syntax. A test renames `placeholder` with objcopy.
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile int sink;
static pthread_barrier_t named;

__attribute__((noinline, used)) void placeholder(void) {
    pause();
    sink++;
}

static void *run(void *name) {
    prctl(PR_SET_NAME, name);
    pthread_barrier_wait(&named);
    placeholder();
    return NULL;
}

int main(void) {
    static char *const names[] = {"a;b 7\nc", "</script><b>", "\033[2J\xff%s\"", ""};
    pthread_t thread;
    pthread_barrier_init(&named, NULL, 5);
    for (int i = 0; i < 4; i++)
        pthread_create(&thread, NULL, run, names[i]);
    pthread_barrier_wait(&named);
    puts("ready");
    fflush(stdout);
    pause();
}
