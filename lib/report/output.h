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

// The text of each of a process's locations. A location stands in many stacks, and is put into
// words only once.
struct location_texts {
    struct buffer text;
    VEC(size_t) ends;
};

// Call it after appending each location's text, in order.
static inline void location_texts_close(struct location_texts *texts) {
    vec_push(&texts->ends, texts->text.count);
}

static inline void location_texts_copy(const struct location_texts *texts, uint32_t index,
                                       struct buffer *out) {
    size_t start = index ? texts->ends.items[index - 1] : 0;
    buffer_add(out, texts->text.items + start, texts->ends.items[index] - start);
}

void location_texts_free(struct location_texts *texts);
