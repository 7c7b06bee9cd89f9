#include "snapshot/parts.h"

size_t part_reader_feed(struct part_reader *reader, struct bytes bytes) {
    struct snapshot *snapshot = reader->decoder.snapshot = &reader->snapshot;
    size_t used = 0;
    while (!reader->is_malformed && bytes.size - used >= FRAME_HEAD_SIZE) {
        size_t size = frame_size(bytes.data + used);
        reader->is_malformed = size > RESPONSE_SIZE_MAX;
        if (size > bytes.size - used - FRAME_HEAD_SIZE)
            break;
        reader->is_malformed |=
            !response_decode(&reader->decoder, bytes_slice(bytes, used + FRAME_HEAD_SIZE, size));
        used += FRAME_HEAD_SIZE + size;
        if (reader->take && snapshot->processes.count &&
            (*vec_last(&snapshot->processes))->sampling.period)
            reader->take(reader->context, snapshot->processes.items[--snapshot->processes.count]);
    }
    return used;
}

void part_reader_free(struct part_reader *reader) {
    response_decoder_free(&reader->decoder);
    snapshot_free(&reader->snapshot);
    *reader = (struct part_reader){reader->take, reader->context};
}
