// A walked stack as a list of small numbers, and the tables that hand those out.
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "base/map.h"
#include "model/frame.h"

// Numbers each distinct physical frame. A zeroed one is empty.
struct frame_table {
    VEC(struct frame) frames;
    struct map ids;
};

struct trace {
    VEC(uint32_t) frames; // indexes into a frame table
    enum stack_end end;
};

void frame_table_free(struct frame_table *table);

// Replaces `trace`.
void trace_make(struct frame_table *table, const struct frame *frames, size_t count,
                enum stack_end end, struct trace *trace);

// Numbers each distinct trace. A zeroed one is empty.
struct trace_table {
    struct intern_table all; // each is its frames, and then its end
    struct buffer key;
};

uint32_t trace_number(struct trace_table *table, const struct trace *trace);
// Its frames stay the table's.
struct trace trace_at(const struct trace_table *table, uint32_t number);
void trace_table_free(struct trace_table *table);

static inline size_t trace_table_count(const struct trace_table *table) {
    return table->all.values.count;
}
