// Names for generated code, from the /tmp/perf-PID.map that a JIT compiler writes. Each line is
// "START SIZE NAME" in hexadecimal, and a later line wins over an earlier one.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "target/target.h"

#define PERF_MAP_SIZE_MAX (512 * MIB)

// The note for a missing map is these two, with "; " between them.
#define PERF_MAP_MISSING                                                                        \
    "generated code has no names: there is no /tmp/perf-PID.map that belongs to the process's " \
    "user or to root"
#define PERF_MAP_ADVICE                                                                        \
    "start Java with -XX:+PreserveFramePointer and run `jcmd PID Compiler.perfmap`, or start " \
    "node with --perf-basic-prof"

// A zeroed one is empty.
struct perf_map {
    struct buffer text;
    size_t parsed; // the text up to here is whole lines
    VEC(struct perf_entry {
        uint64_t start;
        uint32_t size;
        uint32_t name;     // an offset into the text
        uint32_t previous; // in the same bucket: index + 1
    }) entries;
    struct map buckets;
    uint64_t size_classes; // one bit for each that has an entry
    uint64_t inode;
    int64_t modified_at;
};

// Catches up with the target's file, reading only what was appended to it. False, with the reason,
// if there is none or it is too large to be read whole.
bool perf_map_refresh(struct perf_map *map, struct target *target, struct error *error);
// Indexes what has been appended to the text. Lines that make no sense are skipped.
void perf_map_parse(struct perf_map *map);
// A copy in `arena`; NULL if no line covers the address.
const char *perf_map_name(const struct perf_map *map, uint64_t address, struct arena *arena);

size_t perf_map_size(const struct perf_map *map);
// Leaves the map empty and usable.
void perf_map_free(struct perf_map *map);
