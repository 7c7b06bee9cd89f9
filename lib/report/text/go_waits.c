#include "report/text/go_waits.h"

#include <inttypes.h>

#include "base/map.h"
#include "report/text/frames.h"

enum { CROWDS_SHOWN = 5 };

// Goroutines that wait for the same thing; or those of one stack that each wait for their own, as
// leaked ones often do.
struct crowd {
    const struct goroutine *first;
    const struct stack *stack;
    size_t count;
    bool is_scattered, is_mixed; // mixed: they have several stacks
};

struct crowds {
    struct crowd *items;
    size_t count, capacity;
};

static void gather_by_address(const struct process *process, struct crowds *crowds) {
    struct map by_address = {0};
    vec_each (stack, &process->stacks)
        for (size_t i = 0; i < stack->goroutine_count; i++) {
            const struct goroutine *goroutine =
                &process->goroutines.items[stack->first_goroutine + i];
            if (!goroutine->wait_address || goroutine_traits_of(process, goroutine)->is_system)
                continue;
            size_t found = map_get(&by_address, goroutine->wait_address);
            if (!found) {
                vec_push(crowds, {goroutine, stack});
                map_put(&by_address, goroutine->wait_address, found = crowds->count);
            }
            crowds->items[found - 1].count++;
            crowds->items[found - 1].is_mixed |= crowds->items[found - 1].stack != stack;
        }
    map_free(&by_address);
}

// The crowds are still in the order of their stacks.
static void gather_the_lonely(struct crowds *crowds) {
    struct crowd *lonely = NULL;
    size_t kept = 0;
    vec_each (crowd, crowds) {
        if (crowd->count == 1 && lonely && lonely->stack == crowd->stack) {
            lonely->count++;
            lonely->is_scattered = true;
            continue;
        }
        lonely = crowd->count == 1 ? &crowds->items[kept] : lonely;
        crowds->items[kept++] = *crowd;
    }
    crowds->count = kept;
}

static int largest_first(const void *left, const void *right) {
    const struct crowd *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: COMPARE(a->first->id, b->first->id);
}

// The innermost frame outside the runtime and package sync.
static const struct source_frame *own_frame(const struct process *process,
                                            const struct stack *stack) {
    for (size_t i = 0; i < stack->depth; i++) {
        struct source_frames frames = process->locations.items[stack->locations[i]].frames;
        for (const struct source_frame *frame = frames.items; frame < frames.items + frames.count;
             frame++)
            if (frame->function && !is_go_machinery(frame) &&
                !starts_with(frame->function, "sync.") &&
                !starts_with(frame->function, "internal/"))
                return frame;
    }
    return NULL;
}

static void write_crowd(const struct pen *pen, const struct process *process,
                        const struct crowd *crowd) {
    const struct goroutine_traits *traits = goroutine_traits_of(process, crowd->first);
    buffer_format(pen->out,
                  crowd->is_scattered                ? "%zu goroutines each wait on their own %s"
                  : process_hides_addresses(process) ? "%zu goroutines wait on one %s"
                                                     : "%zu goroutines wait on the %s",
                  crowd->count, goroutine_awaited_name(traits->awaited) ?: "object");
    if (!crowd->is_scattered && !process_hides_addresses(process))
        buffer_format(pen->out, " at 0x%" PRIx64, crowd->first->wait_address);
    const struct source_frame *frame = own_frame(process, crowd->stack);
    if (traits->wait_reason && !crowd->is_mixed) {
        buffer_text(pen->out, " (");
        escape_for_terminal(pen->out, traits->wait_reason);
        buffer_char(pen->out, ')');
    }
    if (frame) {
        buffer_text(pen->out, ", in ");
        pen_write(pen, STYLE_FUNCTION, frame->function);
        write_source_place(pen->out, frame, false);
        buffer_text(pen->out, crowd->is_mixed ? " and elsewhere" : "");
    }
    buffer_char(pen->out, '\n');
}

void write_go_findings(const struct pen *pen, const struct process *process) {
    struct crowds crowds = {0};
    gather_by_address(process, &crowds);
    gather_the_lonely(&crowds);
    vec_sort(&crowds, largest_first);
    for (size_t i = 0; i < MIN(crowds.count, CROWDS_SHOWN) && crowds.items[i].count > 1; i++)
        write_crowd(pen, process, &crowds.items[i]);
    vec_free(&crowds);
}
