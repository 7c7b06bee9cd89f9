// The C half. Its frames are found through rbp, which Go must be seen to save.
#include <pthread.h>
#include <unistd.h>

void goRelay(int depth);

static volatile int returns; // counted so that no call becomes a jump

__attribute__((noinline)) void c_sleep(void) {
    for (;;)
        pause();
}

void c_spin(void) {
    for (volatile unsigned turns = 0;; turns++)
        continue;
}

__attribute__((noinline)) void c_relay(int depth) {
    goRelay(depth);
    returns++;
}

static void *c_thread(void *unused) {
    c_relay(0);
    return unused;
}

void c_start_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, c_thread, NULL);
}
