// Reads an INI file as people type it, and says on which line a mistake is.
#pragma once

#include "base/error.h"

// Each says what is wrong, without the place.
struct ini_handlers {
    // For "[kind name]". `name` may be empty.
    bool (*begin_section)(void *context, const char *kind, const char *name, struct error *error);
    bool (*take)(void *context, const char *key, const char *value, struct error *error);
    bool (*end_section)(void *context, struct error *error);
    void *context;
};

// Kinds and keys are handed over in lower case, with "_" for "-".
bool ini_file_read(const char *path, const struct ini_handlers *handlers, struct error *error);

// For a key that takes one absolute path. The caller frees `*path`, even on failure.
bool ini_take_path(const char *key, const char *item, char **path, struct error *error);
