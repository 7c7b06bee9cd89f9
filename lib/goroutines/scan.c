// A copy counts only if the g is the same before and after it. Where running would leave no mark on
// the g, the stack is copied twice as well, and the copies must agree.
#include "goroutines/scan.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/parallel.h"
#include "goroutines/labels.h"
#include "goroutines/waits.h"

// A batch stays in the processor's cache, and few goroutines run in the time that it takes.
enum { BATCH_SIZE = 128, BATCHES_PER_LANE = 8, ATTEMPTS_MAX = 48, REFUSALS_MAX = 4 };
#define BATCH_BYTES_MAX MIB
// Of one stack. The limit of frames is reached first, unless they are large.
#define STACK_BYTES_MAX (64 * MIB)
// How much of the list is in memory at once.
enum { LIST_PART = 64 * 1024 };

struct subject {
    struct goroutine_copy copy;
    size_t first_wish, second_wish; // of its stack
    uint8_t attempts, refusals;
    bool is_taken, has_stack, needs_two_copies, is_stable;
};

struct lane {
    struct subject *subjects;
    size_t count;
    struct gather records, stacks, second_stacks;
    struct label_reader labels;
    struct wait_reader waits;
};

struct scan {
    const struct go_runtime *runtime;
    const struct scan_plan *plan;
    const uint64_t *addresses;
    size_t count;
    pthread_mutex_t lock; // for the handler
    atomic_bool is_late;
    struct lane lanes[PARALLEL_MAX];
};

bool g_is_unchanged(const struct g_record *before, const struct g_record *after) {
    return before->id == after->id && g_state(before) == g_state(after) && g_is_alive(after) &&
           before->run_count == after->run_count && before->stack_high == after->stack_high &&
           before->sp == after->sp && before->pc == after->pc &&
           before->syscall_sp == after->syscall_sp && before->syscall_pc == after->syscall_pc &&
           before->wait_reason == after->wait_reason && before->labels == after->labels &&
           (!before->waiting_since || before->waiting_since == after->waiting_since);
}

// System calls and switches between coroutines go round the scheduler, which keeps the marks.
static bool running_leaves_a_mark(const struct scan *scan, const struct g_record *g) {
    const struct go_runtime *runtime = scan->runtime;
    if (g->m || (!runtime->layouts.has_run_count && !g->waiting_since))
        return false;
    return runtime->wait_classes[g->wait_reason & UINT8_MAX] != WAIT_COROUTINE;
}

static void want_stack(const struct scan *scan, struct lane *lane, struct subject *subject) {
    struct goroutine_copy *copy = &subject->copy;
    const struct g_record *g = &copy->g;
    uint64_t sp = g->syscall_sp ?: g->sp;
    copy->pc = g->syscall_sp ? g->syscall_pc : g->pc;
    copy->stack = (struct memory_range){sp};
    const struct scan_plan *plan = scan->plan;
    subject->has_stack = g_stack_holds(g, sp) &&
                         (g_state(g) != GOROUTINE_RUNNING ||
                          (plan->is_about_to_run && plan->is_about_to_run(plan->context, g)));
    subject->needs_two_copies = subject->has_stack && !plan->is_frozen &&
                                (subject->attempts || !running_leaves_a_mark(scan, g));
    copy->is_sure = subject->needs_two_copies || plan->is_frozen || g->waiting_since;
    uint32_t size = (uint32_t)MIN(g->stack_high - sp, STACK_BYTES_MAX);
    if (subject->has_stack)
        subject->first_wish = gather_add(&lane->stacks, sp, size);
    if (subject->needs_two_copies)
        subject->second_wish = gather_add(&lane->second_stacks, sp, size);
    labels_want(&lane->labels, g->labels);
}

// Drops the dead, and takes as many of the others as there is room for.
static void read_before(const struct scan *scan, struct lane *lane) {
    const struct record_layout *layout = &scan->runtime->layouts.g;
    gather_clear(&lane->records);
    gather_clear(&lane->stacks);
    gather_clear(&lane->second_stacks);
    labels_clear(&lane->labels);
    for (size_t i = 0; i < lane->count; i++)
        gather_add(&lane->records, lane->subjects[i].copy.address, layout->size);
    gather_run(&lane->records, scan->runtime->target);
    for (size_t i = 0; i < lane->count; i++) {
        struct subject *subject = &lane->subjects[i];
        record_parse(layout, gather_get(&lane->records, i), &subject->copy.g);
        subject->is_stable = true;
        subject->is_taken = g_is_alive(&subject->copy.g) && lane->stacks.total < BATCH_BYTES_MAX;
        if (subject->is_taken)
            want_stack(scan, lane, subject);
    }
}

static void read_after(const struct scan *scan, struct lane *lane) {
    gather_run(&lane->records, scan->runtime->target);
    for (size_t i = 0; i < lane->count; i++) {
        struct subject *subject = &lane->subjects[i];
        struct g_record g;
        record_parse(&scan->runtime->layouts.g, gather_get(&lane->records, i), &g);
        subject->is_stable &= g_is_unchanged(&subject->copy.g, &g);
    }
}

static void copy_stacks(const struct scan *scan, struct lane *lane) {
    struct target *target = scan->runtime->target;
    gather_run(&lane->stacks, target);
    for (struct subject *subject = lane->subjects; subject < lane->subjects + lane->count;
         subject++) {
        struct goroutine_copy *copy = &subject->copy;
        copy->wait_address = 0;
        if (subject->is_taken && subject->has_stack)
            waits_want(&lane->waits, scan->runtime,
                       (struct wait_query){copy->address, &copy->g,
                                           gather_get(&lane->stacks, subject->first_wish),
                                           &copy->wait_address});
    }
    waits_read(&lane->waits, scan->runtime);
    if (lane->labels.sets.count)
        labels_read(&lane->labels, scan->runtime);
    if (scan->plan->is_frozen)
        return;
    if (lane->second_stacks.total)
        gather_run(&lane->second_stacks, target);
    read_after(scan, lane);
}

// Whether the subject is done with.
static bool hand_over(const struct scan *scan, struct lane *lane, struct subject *subject) {
    struct goroutine_copy *copy = &subject->copy;
    if (!subject->is_taken)
        return !g_is_alive(&copy->g);
    // A large stack gets fewer attempts.
    size_t size = subject->has_stack ? lane->stacks.wishes.items[subject->first_wish].size : 0;
    subject->attempts += 1 + MIN(size / (256 * KIB), ATTEMPTS_MAX / 4);
    copy->is_last_attempt = scan->plan->is_frozen || subject->attempts >= ATTEMPTS_MAX ||
                            subject->refusals == REFUSALS_MAX;
    copy->labels =
        subject->is_stable ? labels_get(&lane->labels, copy->g.labels) : (struct bytes){0};
    if (!subject->is_stable)
        copy->wait_address = 0;
    if (subject->has_stack && subject->is_stable) {
        struct bytes stack = gather_get(&lane->stacks, subject->first_wish);
        if (!subject->needs_two_copies ||
            bytes_equal(stack, gather_get(&lane->second_stacks, subject->second_wish)))
            copy->stack.bytes = stack;
    }
    // One that keeps running is a matter for its thread.
    bool is_settled =
        copy->stack.bytes.size || (subject->is_stable && g_state(&copy->g) == GOROUTINE_RUNNING);
    subject->refusals += is_settled; // it counts only if the subject comes back
    return (is_settled || copy->is_last_attempt) &&
           (scan->plan->handle(scan->plan->context, copy) || copy->is_last_attempt);
}

static void scan_batch(void *context, size_t batch, size_t lane_index) {
    struct scan *scan = context;
    struct lane *lane = &scan->lanes[lane_index];
    if (!lane->subjects)
        lane->subjects = NEW_ARRAY(struct subject, BATCH_SIZE);
    lane->count = MIN(BATCH_SIZE, scan->count - batch * BATCH_SIZE);
    for (size_t i = 0; i < lane->count; i++) {
        lane->subjects[i].copy.address = scan->addresses[batch * BATCH_SIZE + i];
        lane->subjects[i].attempts = lane->subjects[i].refusals = 0;
    }
    while (lane->count && !scan->is_late) {
        read_before(scan, lane);
        copy_stacks(scan, lane);
        size_t left = 0;
        pthread_mutex_lock(&scan->lock);
        for (size_t i = 0; i < lane->count; i++)
            if (!hand_over(scan, lane, &lane->subjects[i]))
                lane->subjects[left++] = lane->subjects[i];
        pthread_mutex_unlock(&scan->lock);
        lane->count = left;
        if (clock_now() >= scan->runtime->target->deadline)
            scan->is_late = true;
    }
}

bool scan_goroutines(const struct go_runtime *runtime, const struct scan_plan *plan,
                     const uint64_t *addresses, size_t count) {
    struct scan scan = {runtime, plan, addresses, count, PTHREAD_MUTEX_INITIALIZER};
    size_t batches = howmany(count, BATCH_SIZE);
    parallel_for(batches, runtime->target->reads_in_parallel ? batches / BATCHES_PER_LANE : 1,
                 scan_batch, &scan);
    for (struct lane *lane = scan.lanes; lane < scan.lanes + PARALLEL_MAX; lane++) {
        free(lane->subjects);
        gather_free(&lane->records);
        gather_free(&lane->stacks);
        gather_free(&lane->second_stacks);
        labels_free(&lane->labels);
        waits_free(&lane->waits);
    }
    return !scan.is_late;
}

static void widen(uint64_t *words, size_t count, size_t word) {
    struct bytes narrow = {(const uint8_t *)words, count * word};
    while (word < sizeof *words && count--)
        words[count] = bytes_number(narrow, count * word, word);
}

// The list only grows, but it may move, and the collector then reuses its old place.
static bool read_part(const struct go_runtime *runtime, uint64_t first, uint64_t *part,
                      size_t count) {
    uint64_t list = 0, now, total;
    while (go_runtime_list(runtime, &now, &total) && clock_now() < runtime->target->deadline) {
        if (now == list) {
            widen(part, count, runtime->word);
            return true;
        }
        list = now;
        if (!target_read(runtime->target, list + first * runtime->word, part,
                         count * runtime->word))
            break;
    }
    return false;
}

bool scan_all_goroutines(const struct go_runtime *runtime, const struct scan_plan *plan) {
    uint64_t list, total;
    if (!go_runtime_list(runtime, &list, &total))
        return false;
    uint64_t *part = alloc_resize(NULL, MIN(total, LIST_PART), sizeof *part);
    bool ok = true;
    for (uint64_t first = 0; ok && first < total; first += LIST_PART) {
        size_t count = MIN(total - first, LIST_PART);
        ok = read_part(runtime, first, part, count) && scan_goroutines(runtime, plan, part, count);
    }
    free(part);
    return ok;
}
