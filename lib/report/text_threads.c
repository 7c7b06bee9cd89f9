#include "report/text_threads.h"

#include "base/clock.h"

enum { KINDS_SHOWN = 6, IDS_SHOWN = 4 };

// Threads that are alike in some way, in the order of their first appearance.
struct kinds {
    struct kind {
        const struct thread *first[IDS_SHOWN];
        size_t count;
    } shown[KINDS_SHOWN];
    size_t count, threads_left_over;
};

static void sort_into_kinds(const struct thread *threads, size_t count,
                            bool (*alike)(const struct thread *, const struct thread *),
                            struct kinds *kinds) {
    kinds->count = kinds->threads_left_over = 0;
    for (const struct thread *thread = threads; thread < threads + count; thread++) {
        struct kind *kind = kinds->shown;
        while (kind < kinds->shown + kinds->count && !alike(kind->first[0], thread))
            kind++;
        if (kind == kinds->shown + KINDS_SHOWN) {
            kinds->threads_left_over++;
            continue;
        }
        if (kind == kinds->shown + kinds->count)
            kinds->shown[kinds->count++].count = 0;
        if (kind->count < IDS_SHOWN)
            kind->first[kind->count] = thread;
        kind->count++;
    }
}

static bool have_same_name(const struct thread *a, const struct thread *b) {
    return strcmp(a->name, b->name) == 0;
}

static bool do_the_same(const struct thread *a, const struct thread *b) {
    return a->state == b->state && strcmp(a->syscall_name ?: "", b->syscall_name ?: "") == 0;
}

static void write_thread_count(struct buffer *out, size_t count) {
    buffer_decimal(out, count);
    buffer_text(out, count == 1 ? " thread" : " threads");
}

static void write_states(const struct pen *pen, const struct thread *threads, size_t count) {
    struct kinds kinds;
    sort_into_kinds(threads, count, do_the_same, &kinds);
    for (const struct kind *kind = kinds.shown; kind < kinds.shown + kinds.count; kind++) {
        const struct thread *thread = kind->first[0];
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
    struct kinds kinds;
    sort_into_kinds(threads, count, have_same_name, &kinds);
    for (const struct kind *kind = kinds.shown; kind < kinds.shown + kinds.count; kind++) {
        buffer_text(pen->out, kind == kinds.shown ? ": " : ", ");
        pen_write(pen, STYLE_HEADING, kind->first[0]->name);
        if (kind->count > 1)
            buffer_format(pen->out, " x%zu", kind->count);
        for (size_t i = 0; i < MIN(kind->count, IDS_SHOWN); i++) {
            buffer_text(pen->out, i ? ", " : " (");
            buffer_decimal(pen->out, (uint64_t)kind->first[i]->tid);
        }
        buffer_text(pen->out, kind->count > IDS_SHOWN ? ", ...)" : ")");
    }
    if (kinds.threads_left_over)
        buffer_format(pen->out, " and %zu more", kinds.threads_left_over);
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
