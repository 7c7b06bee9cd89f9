// Parks with variables of many kinds on its stack. Each line of input makes it park one call
// deeper.
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")

enum colour { RED, GREEN = 5, BLACK = -2 };

struct node {
    int key;
    const char *label;
    struct node *next;
};

struct mixed {
    unsigned low : 3;
    int negative : 6;
    unsigned wide : 20;
    union {
        uint32_t word;
        uint8_t halves[2];
    } either;
    short grid[2][3];
};

struct pair {
    long first, second;
};

SEPARATE static void park(int round) {
    char line[16] = "";
    puts("ready");
    fflush(stdout);
    if (read(0, line, sizeof line - 1) > 0)
        park(round + 1);
    USE(round);
}

static inline __attribute__((always_inline)) int inlined(int doubled, const char *why) {
    int tripled = doubled * 3;
    park(0);
    USE(why);
    return tripled;
}

// Optimised, `passed` survives only in what its caller says that it passed, and `lost` nowhere.
SEPARATE int forgets(int passed, int lost, struct pair halves) {
    USE(passed);
    USE(lost);
    int result = inlined((int)halves.first, "a \"quoted\"\n\twhy");
    USE(halves.second);
    return result + 1;
}

// It jumps to `forgets`, and leaves no frame.
SEPARATE int jumps(int half, int lost, struct pair halves) {
    return forgets(half * 2, lost, halves);
}

SEPARATE int scalars(signed char small, uint64_t big, bool flag, enum colour colour, char *heap,
                     struct node *list, int length) {
    static int calls = 40;
    const int constant = -7;
    volatile float single = 1.1F;
    volatile double precise = -2.5e-7;
    volatile long double extended = 3.25L;
    char text[32] = "on the stack", *nothing = NULL;
    struct mixed mixed = {5, -9, 70000, {0x01020304}, {{1, 2, 3}, {4, 5, -6}}};
    int (*function)(int, int, struct pair) = jumps;
    long sized[length];
    for (int i = 0; i < length; i++)
        sized[i] = i * 100L;
    struct {
        union {
            int whole;
        };
    } nameless = {{7}};
    USE(&nameless);
    USE(text);
    USE(&mixed);
    USE(&calls);
    USE(sized);
    for (int inner = ++calls; inner < 42; inner++)
        USE(function(617, rand(), (struct pair){small + length, (long)big}));
    USE(small + big + flag + colour + constant + (long)(single + precise + extended));
    USE(heap);
    USE(list);
    USE(sized);
    free(heap);
    return nothing != NULL;
}

static void *idle(void *name) {
    for (;;) {
        pause();
        USE(name);
    }
}

// Each in a page of its own, so that only following the pointers finds it.
static struct node *chain(int key) {
    struct node *block = calloc(3, 4096), *node = block + 4096 / sizeof *node;
    *node = (struct node){key, "label", key < 9 ? chain(key + 1) : NULL};
    return node;
}

// The pointers that building the list left below the stack pointer are on another thread's stack.
static void *make_list(void *unused) {
    USE(unused);
    return chain(1);
}

int main(int count, char **arguments) {
    pthread_t thread;
    pthread_create(&thread, NULL, idle, "idler");
    void *list;
    pthread_create(&thread, NULL, make_list, NULL);
    pthread_join(thread, &list);
    int result = scalars((signed char)(count - 66), UINT64_MAX - count, count,
                         count ? BLACK : GREEN, strdup("on the heap"), list, count + 2);
    USE(arguments);
    return result;
}
