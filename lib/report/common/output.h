// Where a report goes. Reports append to `text` and call output_drain now and then.
#pragma once

#include "base/buffer.h"
#include "model/snapshot.h"

// As a descriptor: all of the report stays in `text`.
enum { OUTPUT_IN_MEMORY = -1 };

struct output {
    int fd;
    bool has_colour;
    bool shows_go_runtime; // in text: its own goroutines and frames, and wrappers
    int error;             // errno of the first write that failed
    struct buffer text;
};

// Writes the text out once there is enough of it.
void output_drain(struct output *output);
// Writes the rest, and says whether every write worked. The output stays usable.
bool output_flush(struct output *output);
