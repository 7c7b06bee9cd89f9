// The output formats, and which report writes each.
#pragma once

#include "model/profile.h"
#include "report/common/output.h"

enum format {
    FORMAT_UNSET,
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_FOLDED,
    FORMAT_PPROF,
    FORMAT_FLAMEGRAPH,
};

// The names of those from FORMAT_TEXT on, and then NULL.
extern const char *const format_names[];

// What the ending of a file's name asks for; text if it is not one that we know, or for NULL.
enum format format_of_path(const char *path);
const char *format_media_type(enum format format);

void report_snapshot(const struct snapshot *snapshot, enum format format, struct output *output);
void report_profile(const struct profile *profile, enum format format, struct output *output);
