#include "goroutines/gather.h"

// Copying a gap costs less than another read. Being under a page, it cannot hide a hole.
enum { GAP_MAX = 4095 };
// Each of Go's processors allocates from blocks of its own, so neighbours come in several streams.
enum { STREAMS_MAX = 4 };

static bool join(struct gather *gather, struct memory_read *span, uint64_t start, uint64_t end) {
    uint64_t span_end = span->address + span->size;
    if (start > span_end + GAP_MAX || end + GAP_MAX < span->address)
        return false;
    gather->total -= span->size;
    span->address = MIN(span->address, start);
    span->size = MAX(span_end, end) - span->address;
    gather->total += span->size;
    return true;
}

size_t gather_add(struct gather *gather, uint64_t address, uint32_t size) {
    address = MIN(address, INT64_MAX); // so that no sum wraps; nothing is mapped that high
    size_t span = gather->spans.count, oldest = span - MIN(span, STREAMS_MAX);
    while (span > oldest && !join(gather, &gather->spans.items[span - 1], address, address + size))
        span--;
    if (span == oldest) {
        vec_push(&gather->spans, {address, NULL, size});
        gather->total += size;
        span = gather->spans.count;
    }
    vec_push(&gather->wishes, {address, size, (uint32_t)span - 1});
    return gather->wishes.count - 1;
}

void gather_run(struct gather *gather, struct target *target) {
    gather->storage.count = 0;
    vec_reserve(&gather->storage, gather->total);
    vec_each (span, &gather->spans)
        span->out = buffer_extend(&gather->storage, span->size);
    if (gather->spans.count)
        target->read(target, gather->spans.items, gather->spans.count);
}

struct bytes gather_get(const struct gather *gather, size_t index) {
    const struct gather_wish *wish = &gather->wishes.items[index];
    const struct memory_read *span = &gather->spans.items[wish->span];
    struct cursor cursor =
        cursor_at((struct bytes){span->out, span->size}, wish->address - span->address);
    return cursor_bytes(&cursor, wish->size);
}

void gather_clear(struct gather *gather) {
    gather->wishes.count = gather->spans.count = gather->total = 0;
}

void gather_free(struct gather *gather) {
    vec_free(&gather->wishes);
    vec_free(&gather->spans);
    vec_free(&gather->storage);
}
