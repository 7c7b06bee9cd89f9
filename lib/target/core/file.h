// A core file's bytes, whether it is stored as it is or compressed with zstd.
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct file_span {
    uint64_t offset, size;
};

struct span_list {
    struct file_span *items;
    size_t count, capacity;
};

// `fd` stays the caller's. Inflating stops at `*deadline`. NULL on failure.
struct core_file *core_file_open(int fd, const int64_t *deadline, struct error *error);
void core_file_free(struct core_file *file);

// How much of it the file holds.
size_t core_file_read(struct core_file *file, uint64_t offset, void *out, size_t size);

// A compressed file can only be read from its start, so each step back is another pass over it.
// Fetching keeps the spans in memory, in one pass at most, and empties the list.
bool core_file_is_compressed(const struct core_file *file);
void core_file_fetch(struct core_file *file, struct span_list *spans);

// UINT64_MAX while the end of a compressed file has not been reached.
uint64_t core_file_size(const struct core_file *file);
// Why inflating stopped before the end, or NULL.
const char *core_file_problem(const struct core_file *file);
