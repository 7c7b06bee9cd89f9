#include "snapshot/stacks/capture.h"

#include <stdio.h>

#include "snapshot/stacks/foresight.h"
#include "snapshot/stacks/go_capture.h"

// A freeze starts larger, since all would have to be redone.
#define FROZEN_STACK_SIZE MIB
enum { OUTERMOST_FRAME_SIZE = 64 };
enum { STACK_GROWTH = 16, SAMPLES_MAX = 6, LOOKS_MAX = 12, RESURVEYS_MAX = 4, PROGRAMS_MAX = 3 };

struct capture {
    struct process_view *view;
    const struct request *request;
    struct walk walk;
    struct go_capture go;
    struct foresight foresight;
    bool wants_survey;
    int resurveys;
    int looks; // those that are over
    int64_t pause;
};

// Widens the look so that it takes in `missed`, if that can help.
static bool want_memory(struct capture *capture, const struct thread_copy *copy, uint64_t missed,
                        struct look *look) {
    const struct mappings *mappings = &capture->view->space.mappings;
    const struct mapping *mapping = mappings_find(mappings, missed);
    if (!mapping || !(mapping->access & MAPPING_READ))
        return false;
    uint64_t sp = capture->walk.last_sp;
    const struct memory_range *stack = range_with(copy, sp, 0);
    bool is_above_sp = missed >= sp && sp >= mapping->start;
    if (stack && is_above_sp && stack->bytes.size < look->stack_size)
        return false;
    // A copy that was cut at its full size goes on in the same mapping.
    for (size_t i = 0; i < copy->range_count; i++) {
        const struct memory_range *range = &copy->ranges[i];
        if (range->bytes.size == look->stack_size && range->address >= mapping->start &&
            missed > range->address &&
            missed - range->address < STACK_GROWTH * (size_t)look->stack_size &&
            STACK_GROWTH * (size_t)look->stack_size <= STACK_SIZE_MAX) {
            look->stack_size *= STACK_GROWTH;
            return true;
        }
    }
    uint64_t from = !stack && is_above_sp ? sp : missed;
    for (size_t i = 0; i < COUNT_OF(look->other_stacks) && look->other_stacks[i] != from; i++)
        if (!look->other_stacks[i]) {
            look->other_stacks[i] = from;
            return true;
        }
    return false;
}

// Whether a perf sample did not take the walk as far as a stop would.
static bool is_poor_sample(const struct capture *capture, const struct copied_memory *memory) {
    return memory->copy->thread.read_by == READ_BY_PERF &&
           (capture->walk.end == END_NEEDS_REGISTERS ||
            (capture->walk.end == END_UNREADABLE_STACK &&
             mappings_find(&capture->view->space.mappings, memory->missed)));
}

static bool want_better_sample(struct capture *capture, const struct copied_memory *memory,
                               struct look *look) {
    bool is_cut_short = capture->walk.end == END_UNREADABLE_STACK;
    if (is_cut_short && !memory->is_sample_only)
        return want_memory(capture, memory->copy, memory->missed, look);
    look->anchor = is_cut_short ? memory->first_missed : 0;
    look->shuns_samples = capture->looks + 1 >= SAMPLES_MAX && capture->request->stop == STOP_AUTO;
    return true;
}

static bool wants_another_look(struct capture *capture, const struct copied_memory *memory,
                               struct look *look) {
    const struct thread_copy *copy = memory->copy;
    if (copy->failure)
        return false;
    // A thread that is in no code at all may be in the middle of exec, which takes a while.
    if (capture->walk.met_unknown_code &&
        capture->resurveys < (capture->walk.frames.count > 1 ? 1 : RESURVEYS_MAX))
        return capture->wants_survey = true;
    if (is_poor_sample(capture, memory))
        return want_better_sample(capture, memory, look);
    if (capture->walk.end == END_UNREADABLE_STACK)
        return want_memory(capture, copy, memory->missed, look);
    if (capture->walk.end == END_NEEDS_REGISTERS && !look->needs_all_registers &&
        copy->thread.read_by == READ_BY_PROC)
        return look->needs_all_registers = true;
    return false;
}

// Whether another snapshot of the same stack might get further.
static bool may_improve(enum stack_end end) {
    return end == END_NEEDS_REGISTERS || end == END_NEEDS_STOP || end == END_TRACED ||
           end == END_TIMEOUT || end == END_UNREADABLE_STACK;
}

static void walk_copy(struct capture *capture, const struct thread_copy *copy,
                      struct thread_record *record) {
    struct walk *walk = &capture->walk;
    struct copied_memory memory = copied_memory_of(copy, &record->look);
    struct keeper *keeper = capture->view->keeper;
    walk->states = keeper ? &keeper->states : NULL;
    go_walk_thread(&capture->go, &memory, walk);
    if (keeper)
        keeper->keep_thread(keeper, copy);
    enum stack_end end = walk->end;
    if (end != END_COMPLETE && copy->failure)
        end = copy->failure;
    else if (end == END_NEEDS_REGISTERS && copy->thread.tracer)
        end = END_TRACED;
    else if (memory.is_sample_only && is_poor_sample(capture, &memory))
        end = END_RUNNING;
    trace_make(&capture->view->frame_table, walk->frames.items, walk->frames.count, end,
               &record->trace);
    record->stack_end = end == END_COMPLETE ? walk->last_sp + OUTERMOST_FRAME_SIZE : 0;
    bool was_cut = end != END_COMPLETE && record->look.stack_end;
    record->look.stack_end = 0;
    record->needs_look = was_cut || wants_another_look(capture, &memory, &record->look);
}

// Where it has no unwind information, as in the vDSO, libunwind guesses and goes on.
static void take_libunwind_walk(struct process_view *view, const struct thread_copy *copy,
                                struct thread_record *record) {
    struct bytes bytes = copy->range_count ? copy->ranges[0].bytes : (struct bytes){0};
    const struct frame *frames = (const void *)bytes.data;
    size_t count = bytes.size / sizeof *frames, good = 0;
    while (good < count && (!frames[good].is_return_address ||
                            address_space_is_code(&view->space, frame_lookup_pc(&frames[good]))))
        good++;
    trace_make(&view->frame_table, frames, good, good < count ? END_NO_UNWIND_INFO : copy->failure,
               &record->trace);
}

// A core holds no code, so its reader cannot tell this.
static void find_rewound_call(struct process_view *view, const struct thread_copy *copy,
                              struct thread *thread) {
    const struct arch *arch = view->target->arch;
    if (!arch->core.rewound_to || thread->read_by != READ_BY_CORE)
        return;
    uint64_t pc = copy->registers.values[arch->pc];
    const struct loaded_module *loaded = address_space_module(&view->space, pc);
    if (!loaded || !loaded->module)
        return;
    struct cursor code = cursor_at(image_bytes_at(loaded->module->image, pc - loaded->bias), 0);
    uint64_t number = copy->registers.values[arch->core.syscall_slot];
    if (cursor_u32(&code) == arch->core.rewound_to && number <= INT32_MAX) {
        thread->syscall = (int32_t)number;
        thread->state = STATE_SLEEPING;
    }
}

static void take_copy(void *context, const struct thread_copy *copy) {
    struct capture *capture = context;
    struct thread_record *record = view_thread(capture->view, copy->thread.tid);
    if (!record)
        return;
    bool was_stopped = record->thread.stopped;
    record->thread = copy->thread;
    record->thread.stopped |= was_stopped;
    record->is_present = true;
    find_rewound_call(capture->view, copy, &record->thread);
    record->evidence = evidence_of(capture->view->target->arch, copy);
    if (capture->request->engine == ENGINE_LIBUNWIND && copy->thread.stopped) {
        take_libunwind_walk(capture->view, copy, record);
    } else if (copy->registers.known) {
        walk_copy(capture, copy, record);
    } else {
        trace_make(&capture->view->frame_table, NULL, 0, copy->failure, &record->trace);
    }
    record->stamp = may_improve(record->trace.end) || record->needs_look ? 0 : copy->stamp;
}

static void preview(void *context, const struct thread_copy *copies, size_t count) {
    struct capture *capture = context;
    foresee_modules(&capture->foresight, &capture->view->space, copies, count);
}

static void while_frozen(void *context) {
    struct capture *capture = context;
    if (capture->go.runtimes.count)
        go_capture_frozen(&capture->go);
    if (capture->view->keeper)
        capture->view->keeper->while_frozen(capture->view->keeper);
}

// False if no thread needed it.
static bool look_once(struct capture *capture) {
    struct process_view *view = capture->view;
    go_capture_advance(&capture->go);
    bool any = false;
    vec_each (record, &view->threads)
        any |= record->needs_look;
    if (!any)
        return false;
    VEC(struct look) looks = {0};
    vec_each (record, &view->threads)
        if (record->needs_look || (record->is_selected && capture->request->stop == STOP_FREEZE)) {
            vec_push(&looks, record->look);
            record->needs_look = record->is_present = false;
            record->stamp = 0;
        }
    struct look_plan plan = {capture->request->stop, capture->request->engine, take_copy,
                             .context = capture, .preview = preview};
    capture->foresight = (struct foresight){view->space.loaded.count};
    if (capture->request->stop == STOP_FREEZE && (capture->go.runtimes.count || view->keeper))
        plan.while_frozen = while_frozen;
    int64_t pause = view->target->look(view->target, looks.items, looks.count, &plan);
    capture->pause = MAX(capture->pause, pause);
    foresight_free(&capture->foresight);
    vec_free(&looks);
    return true;
}

static bool is_wanted(const struct intern_table *filter, const struct thread *thread) {
    char id[16];
    if (!filter->values.count || intern_has(filter, thread->name, strlen(thread->name)))
        return true;
    return intern_has(filter, id, (size_t)snprintf(id, sizeof id, "%d", thread->tid));
}

static bool select_threads(struct capture *capture, struct error *error) {
    const struct request *request = capture->request;
    struct intern_table filter = {0};
    for (size_t i = 0; i < request->threads.count; i++)
        intern(&filter, request->threads.items[i], strlen(request->threads.items[i]));
    if (request->threads.count)
        view_restamp(capture->view); // for the names
    bool may_reuse = request->stop < STOP_ALWAYS && request->engine == ENGINE_NATIVE, any = false;
    uint32_t stack_size = request->stop == STOP_FREEZE ? FROZEN_STACK_SIZE : FIRST_STACK_SIZE;
    vec_each (record, &capture->view->threads) {
        any |= record->is_selected = is_wanted(&filter, &record->thread);
        record->is_present = record->is_selected && record->stamp && may_reuse;
        record->needs_look = record->is_selected && !record->is_present;
        bool keeps_all = capture->view->keeper != NULL;
        // A thread that had to be stopped should not need a second stop for a guess that was wrong.
        bool may_guess = may_reuse && !keeps_all && !record->thread.stopped;
        record->look = (struct look){.tid = record->thread.tid,
                                     .needs_all_registers = keeps_all,
                                     .stack_size = stack_size,
                                     .stack_end = may_guess ? record->stack_end : 0};
        record->thread.stopped = false;
    }
    intern_free(&filter);
    return any || !request->threads.count ||
           fail_as(error, ERROR_NO_PROCESS, "it has no thread with the id or name \"%s\"%s",
                   request->threads.items[0],
                   request->threads.count > 1 ? ", nor any of the others" : "");
}

static void forget_goroutines(struct capture *capture) {
    go_capture_reset(&capture->go);
    view_drop_census(capture->view);
}

// Another look would have copied the memory that these walks missed.
static void blame_timeout(struct process_view *view) {
    vec_each (record, &view->threads)
        if (record->needs_look && record->trace.end == END_UNREADABLE_STACK)
            record->trace.end = END_TIMEOUT;
}

enum attempt { ATTEMPT_DONE, ATTEMPT_FAILED, ATTEMPT_PROGRAM_CHANGED };

static enum attempt attempt_capture(struct capture *capture, struct error *error) {
    struct process_view *view = capture->view;
    struct target *target = view->target;
    forget_goroutines(capture);
    // While no thread runs, none is started and no mapping changes.
    bool is_unchanged = view->threads.count && !view_restamp(view);
    if ((!is_unchanged && !view_survey(view, error)) || !select_threads(capture, error))
        return ATTEMPT_FAILED;
    unwinder_forget_generated_code(&view->unwinder);
    capture->looks = 0;
    while (capture->looks < LOOKS_MAX && (!capture->looks || clock_now() < target->deadline) &&
           look_once(capture)) {
        capture->looks++;
        if (!capture->wants_survey)
            continue;
        // The walk may have met a library that was loaded after the survey.
        capture->wants_survey = false;
        capture->resurveys++;
        if (!target->is_same_program(target))
            return ATTEMPT_PROGRAM_CHANGED;
        forget_goroutines(capture);
        if (!view_survey(view, error))
            return ATTEMPT_FAILED;
    }
    go_capture_finish(&capture->go);
    if (clock_now() >= target->deadline)
        blame_timeout(view);
    return !capture->looks || target->is_same_program(target) ? ATTEMPT_DONE
                                                              : ATTEMPT_PROGRAM_CHANGED;
}

bool capture_threads(struct process_view *view, const struct request *request, int64_t *pause,
                     struct error *error) {
    struct capture capture = {view, request, .go = {view, request}};
    enum attempt result = ATTEMPT_PROGRAM_CHANGED;
    for (int i = 0; i < PROGRAMS_MAX && result == ATTEMPT_PROGRAM_CHANGED; i++) {
        capture.wants_survey = false;
        capture.resurveys = 0;
        result = attempt_capture(&capture, error);
        if (result != ATTEMPT_DONE)
            vec_each (record, &view->threads)
                record->stamp = 0;
    }
    vec_free(&capture.walk.frames);
    go_capture_reset(&capture.go);
    *pause = capture.pause;
    if (result == ATTEMPT_PROGRAM_CHANGED)
        return fail(error, "the process called exec again and again during the snapshot");
    return result == ATTEMPT_DONE;
}

bool capture_walk(struct process_view *view, const struct request *request,
                  const struct thread_copy *copy, struct thread_record *record, bool may_survey) {
    struct capture capture = {view, request, .go = {view, request},
                              .resurveys = may_survey ? 0 : RESURVEYS_MAX};
    if (copy->registers.known)
        walk_copy(&capture, copy, record);
    else
        trace_make(&view->frame_table, NULL, 0, copy->failure, &record->trace);
    vec_free(&capture.walk.frames);
    // The stack may be new, or have grown, since the last survey.
    return !capture.wants_survey && !(may_survey && record->trace.end == END_UNREADABLE_STACK &&
                                      !mappings_find(&view->space.mappings, capture.walk.last_sp));
}
