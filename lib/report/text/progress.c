#include "report/text/progress.h"

#include "report/text/wait_phrase.h"

enum { BUSY_SHOWN = 8 };

static int busiest_first(const void *left, const void *right) {
    const struct progress *a = *(const struct progress *const *)left;
    const struct progress *b = *(const struct progress *const *)right;
    return COMPARE(b->cpu_percent, a->cpu_percent) ?: COMPARE(a, b);
}

static void write_busy(const struct pen *pen, const struct process *process,
                       const struct progress *progress) {
    const struct thread *thread = &process->threads.items[progress - process->progress.items];
    buffer_format(pen->out, "  thread %d (", thread->tid);
    pen_write(pen, STYLE_HEADING, thread->name);
    buffer_format(pen->out, ") used %u%% of a CPU", progress->cpu_percent);
    if (progress->spot) {
        buffer_text(pen->out, ", in ");
        pen_write(pen, STYLE_FUNCTION, progress->spot);
        buffer_format(pen->out, " at %u of the looks", progress->spot_looks);
    }
    buffer_char(pen->out, '\n');
}

void write_progress_text(const struct pen *pen, const struct process *process) {
    if (!process->looks)
        return;
    size_t counts[PROGRESS_KIND_COUNT] = {0};
    VEC(const struct progress *) busy = {0};
    vec_each (progress, &process->progress) {
        counts[progress->kind]++;
        if (progress->kind == PROGRESS_BUSY)
            vec_push(&busy, progress);
    }
    buffer_format(pen->out, "%u looks in ", process->looks);
    write_duration(pen->out, process->watched_for);
    buffer_format(pen->out, ": %zu never moved, %zu ran a little, %zu busy\n",
                  counts[PROGRESS_STILL], counts[PROGRESS_MOVING], counts[PROGRESS_BUSY]);
    vec_sort(&busy, busiest_first);
    for (size_t i = 0; i < MIN(busy.count, BUSY_SHOWN); i++)
        write_busy(pen, process, busy.items[i]);
    vec_free(&busy);
}

void write_stack_progress(const struct pen *pen, const struct process *process,
                          const struct stack *stack) {
    size_t still = 0;
    for (size_t i = 0; process->looks && i < stack->thread_count; i++)
        still += process->progress.items[stack->first_thread + i].kind == PROGRESS_STILL;
    if (still)
        buffer_format(pen->out,
                      still == stack->thread_count ? "  never moved\n"
                                                   : "  %zu of them never moved\n",
                      still);
}
