// deep MODE DEPTH: the main thread, DEPTH calls down.
//
//   park    waits there
//   spin    computes there
//   bulky   computes below one frame of 1 MiB
//   swing   goes down and up without end, through `left` and `right` in turn; `descend` gets the
//           same stack below either, and `at_left` or `at_right` at the bottom tells which is true
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile unsigned long sink;
static void (*volatile bottom)(void);

KEEP static void descend(int depth) {
    volatile char locals[40];
    locals[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        bottom();
    sink += locals[0];
}

static void announce(void) {
    puts("ready");
    fflush(stdout);
}

KEEP static void park(void) {
    announce();
    sink += pause();
}

KEEP static void spin(void) {
    announce();
    while (sink != 1)
        sink += 2;
}

KEEP static void bulky(void) {
    volatile char locals[1 << 20];
    locals[0] = 0;
    spin();
    sink += locals[0];
}

#define SIDE(name)                      \
    KEEP static void at_##name(void) {  \
        for (int i = 0; i < 20000; i++) \
            sink += 2;                  \
    }                                   \
    KEEP static void name(int depth) {  \
        bottom = at_##name;             \
        descend(depth);                 \
        sink += 2;                      \
    }
SIDE(left)
SIDE(right)

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    const char *mode = arguments[1];
    int depth = atoi(arguments[2]);
    if (strcmp(mode, "swing") == 0)
        for (announce();;) {
            left(depth);
            right(depth);
        }
    bottom = strcmp(mode, "park") == 0 ? park : strcmp(mode, "spin") == 0 ? spin : bulky;
    descend(depth);
    return 0;
}
