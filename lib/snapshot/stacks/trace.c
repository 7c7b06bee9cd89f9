#include "snapshot/stacks/trace.h"

void frame_table_free(struct frame_table *table) {
    vec_free(&table->frames);
    map_free(&table->ids);
}

static uint32_t frame_id(struct frame_table *table, const struct frame *frame) {
    // The top bits of a valid address say nothing that the next one does not.
    uint64_t key = frame->pc << 5 | (uint64_t)(frame->method << 2 | frame->is_signal << 1 |
                                               frame->is_return_address);
    _Static_assert(METHOD_COUNT <= 8, "a method has three bits in the key");
    size_t found = map_get(&table->ids, key);
    if (!found) {
        vec_push(&table->frames, *frame);
        map_put(&table->ids, key, found = table->frames.count);
    }
    return (uint32_t)(found - 1);
}

void trace_make(struct frame_table *table, const struct frame *frames, size_t count,
                enum stack_end end, struct trace *trace) {
    trace->frames.count = 0;
    vec_reserve(&trace->frames, count);
    for (size_t i = 0; i < count; i++)
        trace->frames.items[i] = frame_id(table, &frames[i]);
    trace->frames.count = count;
    trace->end = end;
}

uint32_t trace_number(struct trace_table *table, const struct trace *trace) {
    table->key.count = 0;
    buffer_add(&table->key, trace->frames.items, trace->frames.count * sizeof(uint32_t));
    buffer_add(&table->key, &(uint32_t){trace->end}, sizeof(uint32_t));
    return intern(&table->all, table->key.items, table->key.count);
}

struct trace trace_at(const struct trace_table *table, uint32_t number) {
    struct bytes kept = table->all.values.items[number];
    uint32_t *words = (uint32_t *)kept.data;
    size_t count = kept.size / sizeof *words - 1;
    return (struct trace){{words, count}, words[count]};
}

void trace_table_free(struct trace_table *table) {
    intern_free(&table->all);
    vec_free(&table->key);
}
