// Parks below two inlined calls. With -DLIBRARY it is a library, which -DLOADER loads.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
// Another build of the same program has other names at the same addresses.
#ifndef PARK
#define PARK park
#endif

static volatile int sink;

INLINE void innermost(void) {
    if (sink == 7) // a second piece, so that the inlined calls need range lists
        abort();
    sink += pause(); // line of innermost
}

INLINE void middle(void) {
    innermost(); // line of middle
    sink++;
}

KEEP static void PARK(void) {
    puts("ready");
    fflush(stdout);
    middle(); // line of park
    sink++;
}

void enter(void);

KEEP void enter(void) {
    PARK(); // line of enter
    sink++;
}

#ifdef LOADER
// nest LIBRARY [memfd | DIRECTORY TO CHROOT TO]
int main(int count, char **arguments) {
    char path[4096];
    snprintf(path, sizeof path, "%s", arguments[1]);
    if (count > 2 && strcmp(arguments[2], "memfd") == 0) {
        FILE *file = fopen(path, "r");
        int fd = memfd_create("nest", 0);
        for (size_t size; (size = fread(path, 1, sizeof path, file));)
            sink = write(fd, path, size) < 0;
        fclose(file);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    void (*function)(void) = dlsym(dlopen(path, RTLD_NOW), "enter");
    if (count > 2 && *arguments[2] == '/' && chroot(arguments[2]))
        return 1;
    function();
    return sink;
}
#elif !defined(LIBRARY)
int main(void) {
    enter(); // line of main
    return sink;
}
#endif
