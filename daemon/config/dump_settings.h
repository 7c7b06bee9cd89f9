// The [dumps] section of the configuration, and the directory that it names.
#pragma once

#include "base/error.h"
#include "base/util.h"

#define DEFAULT_DUMP_LIMIT (100 * MIB)

struct dump_settings {
    char *directory; // NULL if nothing is saved
    uint64_t limit;  // in bytes
};

bool dump_settings_take(struct dump_settings *settings, const char *key, const char *item,
                        struct error *error);
bool dump_settings_check(const struct dump_settings *settings, struct error *error);

// Makes the directory if need be. Gives -1 if another user may write there.
int dump_directory_open(const char *path, struct error *error);
