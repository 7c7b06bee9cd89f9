// Waits for a byte of input in a function named by -DSTAGE, and then runs the program given, if
// any.
#include <unistd.h>

#ifndef STAGE
#define STAGE stage
#endif

__attribute__((noinline)) static int STAGE(void) {
    char byte;
    return write(1, "ready\n", 6) > 0 && read(0, &byte, 1) > 0;
}

int main(int count, char **arguments) {
    while (STAGE())
        if (count > 1)
            execv(arguments[1], arguments + 1);
    return 0;
}
