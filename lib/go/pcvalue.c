#include "go/pcvalue.h"

bool go_run_next(struct go_run *run) {
    bool is_first = run->cursor.offset == 0;
    uint32_t zigzag = (uint32_t)cursor_uleb(&run->cursor);
    if (!zigzag && !is_first)
        return false;
    run->value = (int32_t)((uint32_t)run->value + (zigzag >> 1 ^ -(zigzag & 1)));
    run->start = run->end;
    run->end += (cursor_uleb(&run->cursor) & UINT32_MAX) * run->quantum;
    return !run->cursor.failed;
}

bool go_value_at(struct go_run run, uint64_t size, uint64_t offset, int32_t *value) {
    // Reading on to the end costs little, and shows most damage that lies before the offset.
    while (run.end <= size && go_run_next(&run))
        if (offset >= run.start && offset < run.end)
            *value = run.value;
    return offset < run.end && run.end <= size && !run.cursor.failed;
}
