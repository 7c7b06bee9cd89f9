// The file that -o names. It appears whole or not at all.
#pragma once

#include "report/format.h"

struct output_file {
    struct output output;
    char *path, *temporary; // `temporary` is NULL for a device or a pipe, which is written directly
};

// Each complains if it fails. A path of NULL stands for standard output.
bool output_file_open(struct output_file *file, const char *path);
// Without `should_keep`, whatever was at the path stays.
bool output_file_close(struct output_file *file, bool should_keep);

// What -o, --format and --runtime ask for.
struct destination {
    const char *path;
    enum format format;
    bool shows_go_runtime;
    bool merges_processes; // in text, equal stacks are grouped across them
};

// Call it after the options: it picks the format by the path, and exits on a mistake.
void destination_settle(struct destination *destination);
bool print_snapshot(const struct destination *destination, const struct snapshot *snapshot);
