#include "proto/goroutine_lists.h"
#include "proto/response.h"
#include "proto/stackpeek.pb-c.h"

// One message on its way into a process. A bad index is remembered, and checked once at the end.
struct reader {
    struct response_decoder *decoder;
    struct process *process;
    bool failed;
};

static size_t below(struct reader *reader, size_t value, size_t limit) {
    reader->failed |= value >= limit;
    return value < limit ? value : 0;
}

// NULL for the empty string.
static const char *string_at(struct reader *reader, uint32_t index) {
    index = (uint32_t)below(reader, index, MAX(reader->decoder->strings.count, 1));
    return index ? reader->decoder->strings.items[index] : NULL;
}

static void read_location(struct reader *reader, const Stackpeek__V1__Location *in) {
    struct process *process = reader->process;
    struct source_frame *frames = ARENA_NEW(&process->arena, struct source_frame, in->n_frames);
    for (size_t i = 0; i < in->n_frames; i++)
        frames[i] = (struct source_frame){
            string_at(reader, in->frames[i]->function), string_at(reader, in->frames[i]->file),
            in->frames[i]->line, in->frames[i]->start_line,
            (uint8_t)below(reader, in->frames[i]->kind, FRAME_KIND_COUNT)};
    vec_push(&process->locations,
             {.address = in->address,
              .offset = in->offset,
              .module = (uint32_t)below(reader, in->module, process->modules.count + 1),
              .method = (uint8_t)below(reader, in->method, METHOD_COUNT),
              .is_signal = in->signal,
              .is_return_address = in->return_address,
              .hides_address = in->hides_address,
              .frames = {frames, in->n_frames}});
}

static void read_stack(struct reader *reader, const Stackpeek__V1__Stack *in) {
    struct process *process = reader->process;
    for (size_t i = 0; i < in->n_locations; i++)
        below(reader, in->locations[i], process->locations.count);
    vec_push(&process->stacks, {.locations = arena_copy(&process->arena, in->locations,
                                                        in->n_locations * sizeof *in->locations),
                                .depth = in->n_locations,
                                .end = (enum stack_end)below(reader, in->end, END_COUNT)});
}

static void read_thread(struct reader *reader, const Stackpeek__V1__Thread *in) {
    struct process *process = reader->process;
    below(reader, in->stack, process->stacks.count);
    if (reader->failed)
        return;
    struct stack *stack = &process->stacks.items[in->stack];
    if (!stack->thread_count)
        stack->first_thread = process->threads.count;
    reader->failed |= stack->first_thread + stack->thread_count++ != process->threads.count;
    struct thread thread = {.tid = in->tid,
                            .ns_tid = in->ns_tid,
                            .tracer = in->tracer,
                            .samples = in->samples,
                            .syscall = NO_SYSCALL,
                            .syscall_name = string_at(reader, in->syscall),
                            .state = (uint8_t)below(reader, in->state, STATE_COUNT),
                            .read_by = (uint8_t)below(reader, in->read_by, READ_BY_COUNT),
                            .wait = (uint32_t)below(reader, in->wait, process->waits.count + 1),
                            .cpu_time = in->cpu_ns,
                            .times_scheduled = in->times_scheduled,
                            .stopped = in->stopped};
    const char *name = string_at(reader, in->name) ?: "";
    memcpy(thread.name, name, strnlen(name, sizeof thread.name - 1));
    vec_push(&process->threads, thread);
}

static void read_traits(struct reader *reader, const Stackpeek__V1__GoroutineTraits *in) {
    struct process *process = reader->process;
    size_t count = in->n_labels / 2;
    struct goroutine_label *labels = ARENA_NEW(&process->arena, struct goroutine_label, count);
    for (size_t i = 0; i < count; i++)
        labels[i] = (struct goroutine_label){string_at(reader, in->labels[2 * i]) ?: "",
                                             string_at(reader, in->labels[2 * i + 1]) ?: ""};
    vec_push(&process->goroutine_traits,
             {.wait_reason = string_at(reader, in->wait_reason),
              .labels = labels,
              .label_count = count,
              .creator = (uint32_t)below(reader, in->creator, process->locations.count + 1),
              .state = (uint8_t)below(reader, in->state, GOROUTINE_STATE_COUNT),
              .awaited = (uint8_t)below(reader, in->awaited, AWAITED_COUNT),
              .is_system = in->system,
              .is_locked = in->locked});
}

static void read_goroutines(struct reader *reader, const Stackpeek__V1__Goroutines *in) {
    struct process *process = reader->process;
    below(reader, in->stack, process->stacks.count);
    if (reader->failed)
        return;
    struct stack *stack = &process->stacks.items[in->stack];
    if (!stack->goroutine_count)
        stack->first_goroutine = process->goroutines.count;
    reader->failed |= stack->first_goroutine + stack->goroutine_count != process->goroutines.count;
    vec_reserve(&process->goroutines, in->n_ids);
    for (size_t i = 0; i < in->n_ids; i++) {
        struct goroutine goroutine = goroutine_from_lists(in, i);
        below(reader, goroutine.traits, process->goroutine_traits.count);
        process->goroutines.items[process->goroutines.count++] = goroutine;
    }
    stack->goroutine_count += in->n_ids;
}

static void read_wait(struct reader *reader, const Stackpeek__V1__Wait *in) {
    struct wait wait = {.address = in->address,
                        .duration = MAX(in->duration_ns, 0),
                        .owner = in->owner,
                        .fd = in->fd,
                        .kind = (uint8_t)below(reader, in->kind, WAIT_KIND_COUNT),
                        .object = (uint8_t)below(reader, in->object, OBJECT_COUNT),
                        .holder = (uint8_t)below(reader, in->holder, HOLDER_COUNT),
                        .is_timed = in->timed,
                        .is_remainder = in->remainder};
    const uint32_t texts[WAIT_TEXT_COUNT] = {in->name, in->place,      in->path,
                                             in->peer, in->owner_name, in->kernel_frames};
    for (size_t i = 0; i < WAIT_TEXT_COUNT; i++)
        wait.texts[i] = string_at(reader, texts[i]);
    vec_push(&reader->process->waits, wait);
}

static void read_deadlock(struct reader *reader, const Stackpeek__V1__Deadlock *in) {
    reader->failed |= !in->n_tids;
    vec_push(
        &reader->process->deadlocks,
        {arena_copy(&reader->process->arena, in->tids, in->n_tids * sizeof *in->tids), in->n_tids});
}

static bool read_process(struct response_decoder *decoder, const Stackpeek__V1__Process *in) {
    struct snapshot *snapshot = decoder->snapshot;
    bool is_first = !snapshot->processes.count || (*vec_last(&snapshot->processes))->pid != in->pid;
    if (is_first) {
        vec_push(&snapshot->processes, NEW(struct process));
        decoder->strings.count = 0;
    }
    struct process *process = *vec_last(&snapshot->processes);
    struct reader reader = {decoder, process};
    for (size_t i = 0; i < in->n_strings; i++)
        vec_push(&decoder->strings,
                 arena_copy(&process->arena, in->strings[i].data, in->strings[i].len));
    if (is_first) {
        process->pid = in->pid;
        process->name = string_at(&reader, in->name) ?: "";
        process->arch = string_at(&reader, in->arch) ?: "";
        process->time = in->time_unix_ns;
        process->pause = in->pause_ns;
    }
    if (in->sampling && in->sampling->period_ns > 0)
        process->sampling = (struct sampling){in->sampling->period_ns, in->sampling->duration_ns,
                                              in->sampling->ticks, in->sampling->on_cpu};
    if (in->core) {
        process->is_core = true;
        process->crash = (struct crash){in->core->tid,    in->core->signal,      in->core->code,
                                        in->core->sender, in->core->has_address, in->core->address};
    }
    for (size_t i = 0; i < in->n_notes; i++)
        vec_push(&process->notes, string_at(&reader, in->notes[i]) ?: "");
    for (size_t i = 0; i < in->n_waits; i++)
        read_wait(&reader, in->waits[i]);
    for (size_t i = 0; i < in->n_deadlocks; i++)
        read_deadlock(&reader, in->deadlocks[i]);
    for (size_t i = 0; i < in->n_modules; i++)
        vec_push(&process->modules, {string_at(&reader, in->modules[i]->path) ?: "",
                                     string_at(&reader, in->modules[i]->build_id),
                                     in->modules[i]->start, in->modules[i]->contents});
    for (size_t i = 0; i < in->n_locations; i++)
        read_location(&reader, in->locations[i]);
    for (size_t i = 0; i < in->n_stacks; i++)
        read_stack(&reader, in->stacks[i]);
    vec_reserve(&process->threads, in->n_threads);
    for (size_t i = 0; i < in->n_threads; i++)
        read_thread(&reader, in->threads[i]);
    for (size_t i = 0; i < in->n_goroutine_traits; i++)
        read_traits(&reader, in->goroutine_traits[i]);
    for (size_t i = 0; i < in->n_goroutines; i++)
        read_goroutines(&reader, in->goroutines[i]);
    if (reader.failed)
        process_free(snapshot->processes.items[--snapshot->processes.count]);
    return !reader.failed;
}

bool response_decode(struct response_decoder *decoder, struct bytes body) {
    struct arena arena = {0};
    const Stackpeek__V1__Response *response =
        frame_unpack(&stackpeek__v1__response__descriptor, body, &arena);
    bool ok = response;
    if (ok && response->body_case == STACKPEEK__V1__RESPONSE__BODY_PROCESS) {
        ok = read_process(decoder, response->process);
    } else if (ok && response->body_case == STACKPEEK__V1__RESPONSE__BODY_ERROR) {
        struct failure failure = {response->error->pid};
        error_set(&failure.error, (enum error_code)response->error->code, "%s",
                  response->error->message);
        vec_push(&decoder->snapshot->failures, failure);
    } else if (ok && response->body_case && decoder->take_other) {
        decoder->take_other(decoder->context, response);
    }
    decoder->is_done |= ok && response->done && !(response->id && response->id == decoder->side_id);
    if (!ok)
        decoder->strings.count = 0;
    arena_free(&arena);
    return ok;
}

bool response_decode_all(struct response_decoder *decoder, struct bytes responses) {
    struct cursor cursor = cursor_at(responses, 0);
    for (struct bytes body; frame_take(&cursor, &body);)
        if (!response_decode(decoder, body))
            return false;
    return !cursor_left(&cursor);
}

void response_decoder_free(struct response_decoder *decoder) {
    vec_free(&decoder->strings);
}
