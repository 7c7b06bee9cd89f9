#include "report/text/threads.h"

#include "base/clock.h"
#include "report/text/kinds.h"

static struct kinds sort_into_kinds(const struct thread *threads, size_t count,
                                    bool (*are_alike)(const void *, const void *)) {
    struct kinds kinds = {KINDS_MAX};
    for (const struct thread *thread = threads; thread < threads + count; thread++)
        kinds_add(&kinds, thread, (uint64_t)thread->tid, are_alike);
    return kinds;
}

static bool have_same_name(const void *left, const void *right) {
    const struct thread *a = left, *b = right;
    return strcmp(a->name, b->name) == 0;
}

static bool do_the_same(const void *left, const void *right) {
    const struct thread *a = left, *b = right;
    return a->state == b->state && strcmp(a->syscall_name ?: "", b->syscall_name ?: "") == 0;
}

static void write_thread_count(struct buffer *out, size_t count) {
    buffer_decimal(out, count);
    buffer_text(out, count == 1 ? " thread" : " threads");
}

static void write_states(const struct pen *pen, const struct thread *threads, size_t count) {
    struct kinds kinds = sort_into_kinds(threads, count, do_the_same);
    kinds_each (kind, &kinds) {
        const struct thread *thread = kind->like;
        buffer_text(pen->out, ", ");
        if (kinds.count > 1)
            buffer_format(pen->out, "%zu ", kind->count);
        enum style style = thread->state == STATE_RUNNING    ? STYLE_RUNNING
                           : thread->state == STATE_SLEEPING ? STYLE_PLAIN
                                                             : STYLE_WARNING;
        pen_write(pen, style, thread_state_name(thread->state));
        if (thread->syscall_name) {
            buffer_text(pen->out, " in ");
            escape_for_terminal(pen->out, thread->syscall_name);
        }
    }
}

static void write_names(const struct pen *pen, const struct thread *threads, size_t count) {
    struct kinds kinds = sort_into_kinds(threads, count, have_same_name);
    kinds_each (kind, &kinds) {
        const struct thread *thread = kind->like;
        buffer_text(pen->out, kind == kinds.items ? ": " : ", ");
        pen_write(pen, STYLE_HEADING, thread->name);
        if (kind->count > 1)
            buffer_format(pen->out, " x%zu", kind->count);
        for (size_t i = 0; i < MIN(kind->count, EXAMPLES_MAX); i++) {
            buffer_text(pen->out, i ? ", " : " (");
            buffer_decimal(pen->out, kind->ids[i]);
        }
        buffer_text(pen->out, kind->count > EXAMPLES_MAX ? ", ...)" : ")");
    }
    if (kinds.left_over)
        buffer_format(pen->out, " and %zu more", kinds.left_over);
}

void write_threads_heading(const struct pen *pen, const struct thread *threads, size_t count) {
    pen_style(pen, STYLE_HEADING);
    write_thread_count(pen->out, count);
    pen_style(pen, STYLE_PLAIN);
    write_states(pen, threads, count);
    write_names(pen, threads, count);
    buffer_char(pen->out, '\n');
}

void write_process_heading(const struct pen *pen, const struct process *process) {
    size_t in_state[STATE_COUNT] = {0}, held = 0;
    vec_each (thread, &process->threads) {
        in_state[thread->state]++;
        held += thread->stopped;
    }
    pen_style(pen, STYLE_HEADING);
    if (process->merged_count > 1)
        buffer_format(pen->out, "%zu processes (", process->merged_count);
    else
        buffer_format(pen->out, "Process %d (", process->pid);
    escape_for_terminal(pen->out, process->name);
    buffer_char(pen->out, ')');
    pen_style(pen, STYLE_PLAIN);
    buffer_text(pen->out, ": ");
    write_thread_count(pen->out, process->threads.count);
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        if (in_state[state])
            buffer_format(pen->out, ", %zu %s", in_state[state], thread_state_name(state));
    if (process->is_core)
        buffer_text(pen->out, "; from a core file\n");
    else if (held)
        buffer_format(pen->out, "; %zu paused for at most %lld us\n", held,
                      (long long)howmany(process->pause, MICROSECOND));
    else
        buffer_text(pen->out, "; none paused\n");
}
