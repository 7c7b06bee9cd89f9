// crash MEGABYTES [touched]: parks some threads, and maps that much memory. The first letter of its
// input then has one thread crash: s for a bad write, a for abort, o for a stack overflow.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static int *volatile nowhere = (int *)0x18;

static inline __attribute__((always_inline)) void store(void) {
    *nowhere = 1;
}

__attribute__((noinline)) int descend(int depth) {
    volatile char frame[200] = {(char)depth};
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

static __attribute__((noinline)) void *fail(void *unused) {
    int how = getchar();
    if (how == 'a')
        abort();
    if (how == 'o')
        descend(0);
    store();
    return unused;
}

static void *idle(void *unused) {
    pause();
    return unused;
}

int main(int count, char **arguments) {
    size_t size = (size_t)atol(arguments[1]) << 20;
    long *heap = mmap(NULL, size + 1, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (size_t i = 0; i < (count > 2 ? size / sizeof *heap : 1); i += 64)
        heap[i] = (long)i + 1;
    pthread_t thread;
    for (int i = 0; i < 4; i++)
        pthread_create(&thread, NULL, i < 3 ? idle : fail, NULL);
    puts("ready");
    fflush(stdout);
    pthread_join(thread, NULL);
}
