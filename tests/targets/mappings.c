// mappings LIBRARY COPIES MAPPINGS: loads that many copies of a library (this file, built with
// -DLIBRARY), parks a thread below a call through each, and makes that many mappings besides.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#ifdef LIBRARY

void *relay(void *unused) {
    return pause() ? unused : NULL;
}

#else

int main(int count, char **arguments) {
    if (count != 4)
        return 2;
    int library = open(arguments[1], O_RDONLY);
    for (int i = atoi(arguments[2]); i--;) {
        char path[32];
        snprintf(path, sizeof path, "./copy%d.so", i);
        int copy = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
        sendfile(copy, library, &(off_t){0}, 1 << 30);
        close(copy);
        void *relay = dlsym(dlopen(path, RTLD_NOW), "relay");
        if (!relay || pthread_create(&(pthread_t){0}, NULL, relay, NULL))
            return 1;
    }
    // Neighbours with the same rights would merge.
    for (int i = atoi(arguments[3]); i--;)
        if (mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
            return 1;
    puts("ready");
    fflush(stdout);
    pause();
}

#endif
