// Turns the framed responses to a request back into processes, as they arrive.
#pragma once

#include "proto/response.h"

// Zero it, then set the first two if it is for a recording.
struct part_reader {
    // Takes over each whole part of a recording.
    void (*take)(void *context, struct process *part);
    void *context;
    struct snapshot snapshot; // the failures, and the processes of a snapshot
    struct response_decoder decoder;
    bool is_malformed;
};

// Reads the whole frames at the start of `bytes`, and says how many bytes those are.
size_t part_reader_feed(struct part_reader *reader, struct bytes bytes);
// Leaves it ready for another request.
void part_reader_free(struct part_reader *reader);
