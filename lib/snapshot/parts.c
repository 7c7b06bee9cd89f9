#include "snapshot/parts.h"

size_t part_reader_feed(struct part_reader *reader, struct bytes bytes) {
    struct snapshot *snapshot = reader->decoder.snapshot = &reader->snapshot;
    struct cursor cursor = cursor_at(bytes, 0);
    for (struct bytes body; !reader->is_malformed && frame_take(&cursor, &body);) {
        reader->is_malformed = !response_decode(&reader->decoder, body);
        if (reader->take && snapshot->processes.count &&
            (*vec_last(&snapshot->processes))->sampling.period)
            reader->take(reader->context, snapshot->processes.items[--snapshot->processes.count]);
    }
    // Nobody should wait for the rest of such a frame.
    reader->is_malformed |= cursor_left(&cursor) >= FRAME_HEAD_SIZE &&
                            frame_size(bytes.data + cursor.offset) > RESPONSE_SIZE_MAX;
    return cursor.offset;
}

void part_reader_free(struct part_reader *reader) {
    response_decoder_free(&reader->decoder);
    snapshot_free(&reader->snapshot);
    *reader = (struct part_reader){reader->take, reader->context};
}
