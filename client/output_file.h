// The file that -o names. It appears whole or not at all.
#pragma once

#include "report/output.h"

struct output_file {
    struct output output;
    char *path, *temporary; // `temporary` is NULL for a device or a pipe, which is written directly
};

// Each complains if it fails.
bool output_file_open(struct output_file *file, const char *path);
// Without `should_keep`, whatever was at the path stays.
bool output_file_close(struct output_file *file, bool should_keep);
