// Reads the pprof labels of many goroutines in a few rounds of reads. A zeroed reader is empty.
#pragma once

#include "base/map.h"
#include "goroutines/gather.h"
#include "goroutines/runtime.h"

struct label_set {
    uint64_t address;
    size_t string_count;
    size_t start, size; // in the reader's `text`
};

struct label_reader {
    struct map by_address; // to an index in `sets`, plus one
    VEC(struct label_set) sets;
    struct buffer text;
    struct gather gather;
};

// `address` is a g's `labels`, which may be 0.
void labels_want(struct label_reader *reader, uint64_t address);
void labels_read(struct label_reader *reader, const struct go_runtime *runtime);
// Keys and values in turn, each ending with a zero byte, in order of key.
struct bytes labels_get(const struct label_reader *reader, uint64_t address);
// Forgets the sets, whose memory the target may reuse.
void labels_clear(struct label_reader *reader);
void labels_free(struct label_reader *reader);
