#include "report/common/output.h"

#include <errno.h>

#include "base/io.h"

static void write_out(struct output *output) {
    if (!output->error && !write_all(output->fd, output->text.items, output->text.count))
        output->error = errno;
    output->text.count = 0;
}

void output_drain(struct output *output) {
    // Just under what a pipe holds.
    if (output->text.count >= 56 * KIB && output->fd != OUTPUT_IN_MEMORY)
        write_out(output);
}

bool output_flush(struct output *output) {
    write_out(output);
    vec_free(&output->text);
    return !output->error;
}
