// Stacks with counts: the sum of a snapshot, or of the parts of a recording. A frame is known by
// its file and offset, so runs of one program add up wherever they were loaded.
#pragma once

#include "base/intern.h"
#include "model/snapshot.h"

// Beyond so many, further threads and goroutines lose their ids and further thread names their
// text, so that a long recording grows with its distinct stacks alone.
enum { PROFILE_IDS_MAX = 16384, PROFILE_NAMES_MAX = 4096 };

struct profile_module {
    uint32_t path, build_id; // strings
    uint64_t start, bias;    // where it was first seen
};

struct profile_location {
    struct location location; // its module is one of the profile's
    // What to call each of its frames, as strings, innermost first. There is always one.
    const uint32_t *names;
    size_t name_count;
};

// Whose stack it was. Texts are strings, and what does not apply is 0.
struct profile_labels {
    uint64_t goroutine;
    pid_t pid, tid;
    uint32_t process, thread, state, wait;
    uint64_t own; // a goroutine's labels: an index into `own_labels`, + 1
};

struct profile_sample {
    struct profile_labels labels;
    uint32_t stack;
    uint64_t count;
};

struct profile_stack {
    const uint32_t *locations; // innermost first
    size_t depth;
    enum stack_end end;
};

// A zeroed one is empty.
struct profile {
    struct sampling sampling; // summed over the processes; all zero for a snapshot
    int64_t start, end;       // since the Unix epoch
    uint64_t total;           // of the counts
    bool has_several_programs;
    VEC(struct profile_module) modules;
    VEC(struct profile_location) locations;
    VEC(struct profile_stack) stacks;
    VEC(struct profile_sample) samples;
    struct intern_table strings; // the first is empty
    struct intern_table notes;
    struct intern_table own_labels; // each holds strings: a key, its value, the next key…
    struct intern_table module_keys, location_keys, stack_keys, sample_keys, owners, thread_names;
    struct arena arena;
};

void profile_add(struct profile *profile, const struct process *process);
// It becomes a note.
void profile_add_failure(struct profile *profile, const struct failure *failure);
// Leaves the profile empty and usable.
void profile_free(struct profile *profile);

static inline const char *profile_string(const struct profile *profile, uint32_t string) {
    return (const char *)profile->strings.values.items[string].data;
}

// The base name for a location's `module`; "" for none.
static inline const char *profile_module_name(const struct profile *profile, uint32_t module) {
    return module ? path_base(profile_string(profile, profile->modules.items[module - 1].path))
                  : "";
}

static inline bool profile_is_running(const struct profile *profile,
                                      const struct profile_sample *sample) {
    return strcmp(profile_string(profile, sample->labels.state), "running") == 0;
}

// How often a second each process was looked at.
static inline double profile_rate_reached(const struct profile *profile) {
    const struct sampling *sampling = &profile->sampling;
    return sampling->duration ? 1e9 * (double)sampling->ticks / (double)sampling->duration : 0;
}
