// The daemon's socket file.
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct listener {
    const char *path; // NULL if the service manager made it
    int fd;
    struct stat file; // so that only our own socket is removed
};

// Replaces a socket that a dead daemon left, but nothing else.
bool listener_open(struct listener *listener, const char *path, struct error *error);
void listener_close(struct listener *listener);
