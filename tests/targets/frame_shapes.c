// Functions whose frames are awkward to work out from their code. It is compiled, never run.
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline, used))

static void (*volatile use)(const void *);
static int (*volatile many)(int, int, int, int, int, int, int, int, int);

KEEP __attribute__((noreturn)) void fail_with(int a, int b, int c, int d, int e, int f, int g,
                                              int h) {
    exit(many(a, b, c, d, e, f, g, h, 0));
}

KEEP __attribute__((cold)) void complain(int value) {
    fprintf(stderr, "%d\n", value);
}

KEEP int pushed_arguments(int n) {
    for (int i = 0; i < n; i++)
        if (many(i, n, 2, 3, 4, 5, 6, 7, 8))
            fail_with(i, n, 2, 3, 4, 5, 6, 7);
    return puts("done") + 1;
}

KEEP int jump_table(int n) {
    switch (n) {
    case 0:
        fail_with(n, 1, 2, 3, 4, 5, 6, 7);
    case 1:
        return puts("one") + n;
    case 2:
        abort();
    case 3:
        return many(n, 1, 2, 3, 4, 5, 6, 7, 8) + 3;
    case 4:
        complain(n);
        return rand() + 4;
    case 5:
        return getchar(); // a tail call
    default:
        return 0;
    }
}

KEEP int computed_goto(const unsigned char *code) {
    static const void *const labels[] = {&&print, &&call, &&stop};
    int total = 0;
    goto *labels[*code++];
print:
    total += puts("print");
    goto *labels[*code++];
call:
    total += many(total, 1, 2, 3, 4, 5, 6, 7, 8);
    goto *labels[*code++];
stop:
    return total;
}

KEEP int cold_part(int n) {
    char buffer[100];
    use(buffer);
    if (n == 7)
        complain(n);
    if (rand() == n)
        abort();
    return buffer[n];
}

KEEP int shrink_wrapped(const int *pointer) {
    if (!pointer)
        return 0;
    int first = rand();
    return first + rand() + *pointer;
}

KEEP void probed(void) {
    char buffer[1 << 20];
    use(buffer);
    use(buffer + 1);
}

KEEP void release(int *value) {
    use(value);
}

KEEP int landing_pad(int n) {
    int guard __attribute__((cleanup(release))) = n;
    use(&guard);
    return many(n, 1, 2, 3, 4, 5, 6, 7, 8);
}

int main(void) {
    return 0;
}
