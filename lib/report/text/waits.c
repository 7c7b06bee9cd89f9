#include "report/text/waits.h"

#include "base/intern.h"
#include "report/text/kinds.h"
#include "report/text/wait_phrase.h"

enum { BLOCKERS_SHOWN = 5, CHAIN_SHOWN = 4, CYCLE_SHOWN = 12, WAITS_SHOWN = 3 };

struct findings {
    const struct pen *pen;
    const struct process *process;
    struct map threads, deadlocked; // by tid
};

static const struct wait *wait_of(const struct process *process, const struct thread *thread) {
    return thread && thread->wait ? &process->waits.items[thread->wait - 1] : NULL;
}

static const struct thread *thread_of(struct findings *findings, pid_t tid) {
    if (!findings->threads.count)
        vec_each (thread, &findings->process->threads)
            map_put_pointer(&findings->threads, (uint64_t)thread->tid, thread);
    return map_get_pointer(&findings->threads, (uint64_t)tid);
}

static void write_thread(struct findings *findings, const char *noun, pid_t tid) {
    const struct thread *thread = thread_of(findings, tid);
    buffer_format(findings->pen->out, "%s %d", noun, tid);
    if (!thread)
        return;
    buffer_text(findings->pen->out, " (");
    pen_write(findings->pen, STYLE_HEADING, thread->name);
    buffer_char(findings->pen->out, ')');
}

static void write_wait(struct findings *findings, const struct wait *wait, bool is_plural) {
    write_wait_phrase(findings->pen, wait, is_plural);
    if (wait->holder != HOLDER_THREAD)
        return write_other_holder(findings->pen, wait);
    buffer_text(findings->pen->out, wait_holder_link(wait));
    write_thread(findings, "thread", wait->owner);
}

static void write_deadlock(struct findings *findings, const struct deadlock *deadlock) {
    struct buffer *out = findings->pen->out;
    const struct wait *first = wait_of(findings->process, thread_of(findings, *deadlock->tids));
    pen_style(findings->pen, STYLE_WARNING);
    if (deadlock->count > 1)
        buffer_format(out, "Deadlock: %zu threads wait for one another", deadlock->count);
    else if (first && first->holder == HOLDER_EXITED)
        buffer_text(out, "Deadlock: a lock's owner is gone");
    else
        buffer_text(out, "Deadlock: a thread waits for itself");
    pen_style(findings->pen, STYLE_PLAIN);
    buffer_char(out, '\n');
    for (size_t i = 0; i < deadlock->count; i++) {
        const struct wait *wait =
            wait_of(findings->process, thread_of(findings, deadlock->tids[i]));
        map_put(&findings->deadlocked, (uint64_t)deadlock->tids[i], true);
        if (!wait || i >= CYCLE_SHOWN)
            continue;
        write_thread(findings, "  thread", deadlock->tids[i]);
        buffer_char(out, ' ');
        write_wait(findings, wait, false);
        buffer_char(out, '\n');
    }
    if (deadlock->count > CYCLE_SHOWN)
        buffer_format(out, "  and %zu more\n", deadlock->count - CYCLE_SHOWN);
}

// What the holder does in turn, and its holder.
static void write_chain(struct findings *findings, const struct wait *wait) {
    struct buffer *out = findings->pen->out;
    for (size_t i = 0; i < CHAIN_SHOWN && wait->holder == HOLDER_THREAD; i++) {
        const struct thread *holder = thread_of(findings, wait->owner);
        if (!holder)
            return;
        buffer_text(out, ", which ");
        wait = wait_of(findings->process, holder);
        if (map_get(&findings->deadlocked, (uint64_t)holder->tid))
            return buffer_text(out, "is deadlocked");
        if (!wait || !wait->kind) {
            buffer_format(out, "is %s%s", thread_state_name(holder->state),
                          holder->syscall_name ? " in " : "");
            return escape_for_terminal(out, holder->syscall_name ?: "");
        }
        write_wait(findings, wait, false);
    }
}

// The others are how idle threads wait.
static bool is_blocking(const struct wait *wait, const struct thread *thread) {
    return wait->kind == WAIT_MUTEX || wait->kind == WAIT_RWLOCK || wait->kind == WAIT_FILE_LOCK ||
           wait->kind == WAIT_WRITE || wait->kind == WAIT_CONNECT ||
           thread->state == STATE_UNINTERRUPTIBLE;
}

struct blocker {
    const struct thread *first;
    size_t count;
};

static int most_first(const void *left, const void *right) {
    const struct blocker *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: COMPARE(a->first, b->first);
}

// Readers and writers of one rwlock, or processes behind one file lock, have waits of their own.
static uint32_t blocker_number(struct intern_table *keys, const struct wait *wait) {
    const char *path = wait->texts[WAIT_PEER] ?: wait->texts[WAIT_PATH] ?: "";
    uint64_t key[] = {wait->kind, wait->address, (uint64_t)wait->owner,
                      *path ? hash_bytes(path, strlen(path)) : (uint64_t)wait->fd};
    return intern(keys, key, sizeof key);
}

static void write_blockers(struct findings *findings) {
    const struct process *process = findings->process;
    struct intern_table keys = {0};
    VEC(struct blocker) blockers = {0};
    uint32_t *number_of = NEW_ARRAY(uint32_t, process->waits.count + 1);
    vec_each (thread, &process->threads) {
        const struct wait *wait = wait_of(process, thread);
        if (!wait || !is_blocking(wait, thread) ||
            map_get(&findings->deadlocked, (uint64_t)thread->tid))
            continue;
        number_of[thread->wait] = number_of[thread->wait] ?: blocker_number(&keys, wait) + 1;
        if (number_of[thread->wait] > blockers.count)
            vec_push(&blockers, {thread});
        blockers.items[number_of[thread->wait] - 1].count++;
    }
    vec_sort(&blockers, most_first);
    struct buffer *out = findings->pen->out;
    for (size_t i = 0; i < MIN(blockers.count, BLOCKERS_SHOWN); i++) {
        const struct blocker *blocker = &blockers.items[i];
        if (blocker->count > 1)
            buffer_format(out, "%zu threads", blocker->count);
        else
            write_thread(findings, "Thread", blocker->first->tid);
        buffer_char(out, ' ');
        write_wait(findings, wait_of(process, blocker->first), blocker->count > 1);
        write_chain(findings, wait_of(process, blocker->first));
        buffer_char(out, '\n');
    }
    free(number_of);
    vec_free(&blockers);
    intern_free(&keys);
}

void write_findings(const struct pen *pen, const struct process *process) {
    struct findings findings = {pen, process};
    vec_each (deadlock, &process->deadlocks)
        write_deadlock(&findings, deadlock);
    write_blockers(&findings);
    map_free(&findings.threads);
    map_free(&findings.deadlocked);
}

static void write_kernel_frames(const struct pen *pen, const char *frames) {
    while (*frames) {
        char *name = alloc_format("%.*s", (int)strcspn(frames, "\n"), frames);
        pen_write(pen, STYLE_FAINT, "  kernel ");
        pen_write(pen, STYLE_FUNCTION, name);
        buffer_char(pen->out, '\n');
        frames += strlen(name);
        frames += *frames != 0;
        free(name);
    }
}

static void write_brief_wait(const struct pen *pen, const struct wait *wait, bool is_plural) {
    write_wait_phrase(pen, wait, is_plural);
    if (wait->holder == HOLDER_THREAD)
        buffer_format(pen->out, "%sthread %d", wait_holder_link(wait), wait->owner);
    else
        write_other_holder(pen, wait);
}

// Whether they read the same.
static bool are_alike(const void *left, const void *right) {
    const struct wait *a = left, *b = right;
    bool is_alike = a->kind == b->kind && a->owner == b->owner && a->fd == b->fd &&
                    a->duration == b->duration && a->is_timed == b->is_timed &&
                    (a->address == b->address || a->texts[WAIT_NAME] || a->texts[WAIT_PLACE]);
    for (size_t i = 0; is_alike && i < WAIT_KERNEL_FRAMES; i++)
        is_alike = (i == WAIT_PATH && a->object == OBJECT_PIPE && b->object == OBJECT_PIPE) ||
                   strcmp(a->texts[i] ?: "", b->texts[i] ?: "") == 0;
    return is_alike;
}

static void copy_brief_wait(const struct pen *pen, const struct wait *wait, bool is_plural,
                            struct wait_texts *texts) {
    uint64_t key = (uintptr_t)wait | is_plural;
    size_t found = map_get(&texts->starts, key);
    if (!found) {
        map_put(&texts->starts, key, found = texts->text.count + 1);
        write_brief_wait(&(struct pen){&texts->text, pen->has_colour}, wait, is_plural);
        buffer_char(&texts->text, 0);
    }
    buffer_text(pen->out, texts->text.items + found - 1);
}

void wait_texts_free(struct wait_texts *texts) {
    map_free(&texts->starts);
    vec_free(&texts->text);
}

void write_stack_waits(const struct pen *pen, const struct process *process,
                       const struct stack *stack, struct wait_texts *texts) {
    struct kinds kinds = {WAITS_SHOWN};
    const char *kernel_frames = NULL;
    for (size_t i = 0; i < stack->thread_count; i++) {
        const struct thread *thread = &process->threads.items[stack->first_thread + i];
        const struct wait *wait = wait_of(process, thread);
        kernel_frames = kernel_frames || !wait ? kernel_frames : wait->texts[WAIT_KERNEL_FRAMES];
        if (wait && wait->kind)
            kinds_add(&kinds, wait, (uint64_t)thread->tid, are_alike);
    }
    kinds_each (kind, &kinds) {
        if (kind->count == stack->thread_count)
            buffer_text(pen->out, kind->count > 1 ? "  all " : "  ");
        else if (kind->count > 1)
            buffer_format(pen->out, "  %zu threads ", kind->count);
        else
            buffer_format(pen->out, "  thread %d ", (pid_t)kind->ids[0]);
        copy_brief_wait(pen, kind->like, kind->count > 1, texts);
        buffer_char(pen->out, '\n');
    }
    if (kinds.left_over)
        buffer_format(pen->out, "  and %zu more, which --format json lists\n", kinds.left_over);
    write_kernel_frames(pen, kernel_frames ?: "");
}
