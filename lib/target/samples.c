#include "target/samples.h"

void copy_pack(const struct thread_copy *copy, struct buffer *out) {
    buffer_add(out, copy, sizeof *copy);
    for (size_t i = 0; i < copy->range_count; i++)
        buffer_add(out, copy->ranges[i].bytes.data, copy->ranges[i].bytes.size);
}

struct thread_copy copy_unpack(struct cursor *cursor) {
    struct thread_copy copy;
    memcpy(&copy, cursor_bytes(cursor, sizeof copy).data, sizeof copy);
    for (size_t i = 0; i < copy.range_count; i++)
        copy.ranges[i].bytes = cursor_bytes(cursor, copy.ranges[i].bytes.size);
    return copy;
}
