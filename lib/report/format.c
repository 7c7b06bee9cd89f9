#include "report/format.h"

#include <strings.h>

#include "report/json/profile.h"
#include "report/json/snapshot.h"
#include "report/profile/flamegraph.h"
#include "report/profile/folded.h"
#include "report/profile/pprof.h"
#include "report/text/profile.h"
#include "report/text/snapshot.h"

const char *const format_names[] = {"text", "json", "folded", "pprof", "flamegraph", NULL};

enum format format_of_path(const char *path) {
    static const struct {
        char ending[12];
        enum format format;
    } endings[] = {
        {".json", FORMAT_JSON},   {".folded", FORMAT_FOLDED},   {".collapsed", FORMAT_FOLDED},
        {".pprof", FORMAT_PPROF}, {".prof", FORMAT_PPROF},      {".pb", FORMAT_PPROF},
        {".gz", FORMAT_PPROF},    {".html", FORMAT_FLAMEGRAPH}, {".htm", FORMAT_FLAMEGRAPH}};
    const char *ending = path ? strrchr(path, '.') : NULL;
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcasecmp(ending, endings[i].ending) == 0)
            return endings[i].format;
    return FORMAT_TEXT;
}

const char *format_media_type(enum format format) {
    switch (format) {
    case FORMAT_JSON:
        return "application/json";
    case FORMAT_PPROF:
        return "application/octet-stream";
    case FORMAT_FLAMEGRAPH:
        return "text/html; charset=utf-8";
    default:
        return "text/plain; charset=utf-8";
    }
}

void report_profile(const struct profile *profile, enum format format, struct output *output) {
    switch (format) {
    case FORMAT_JSON:
        return report_profile_json(profile, output);
    case FORMAT_FOLDED:
        return report_folded(profile, output);
    case FORMAT_PPROF:
        return report_pprof(profile, output);
    case FORMAT_FLAMEGRAPH:
        return report_flamegraph(profile, output);
    default:
        return report_profile_text(profile, output);
    }
}

void report_snapshot(const struct snapshot *snapshot, enum format format, struct output *output) {
    if (format == FORMAT_TEXT)
        return report_text(snapshot, output);
    if (format == FORMAT_JSON)
        return report_json(snapshot, output);
    struct profile profile = {0};
    vec_each (process, &snapshot->processes)
        profile_add(&profile, *process);
    report_profile(&profile, format, output);
    profile_free(&profile);
}
