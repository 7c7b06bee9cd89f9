#include "base/escape.h"
#include "base/intern.h"
#include "proto/goroutine_lists.h"
#include "proto/response.h"
#include "proto/stackpeek.pb-c.h"

// A message is closed once its estimated size passes this.
#define PART_SIZE (512 * KIB)
enum { ITEM_SIZE = 32, GOROUTINES_PER_LIST = 2048 };

struct encoder {
    uint64_t id;
    pid_t pid;
    struct buffer *out;
    struct intern_table strings;
    size_t strings_sent, size;
    // The message being built.
    Stackpeek__V1__Process part;
    VEC(Stackpeek__V1__Module *) modules;
    VEC(Stackpeek__V1__Location *) locations;
    VEC(Stackpeek__V1__Stack *) stacks;
    VEC(Stackpeek__V1__Thread *) threads;
    VEC(Stackpeek__V1__Wait *) waits;
    VEC(Stackpeek__V1__Deadlock *) deadlocks;
    VEC(Stackpeek__V1__Goroutines *) goroutines;
    VEC(Stackpeek__V1__GoroutineTraits *) goroutine_traits;
    struct arena arena;
};

// A new message of `type`, added to the encoder's `list`.
#define ADD(encoder, list, type, INIT)                       \
    ({                                                       \
        type *item_ = ARENA_NEW(&(encoder)->arena, type, 1); \
        *item_ = (type)INIT;                                 \
        vec_push(&(encoder)->list, item_);                   \
        item_;                                               \
    })

#define MOVE_LIST(encoder, list)                   \
    ((encoder)->part.list = (encoder)->list.items, \
     (encoder)->part.n_##list = (encoder)->list.count, (encoder)->list.count = 0)

static void pack_response(uint64_t id, bool done, Stackpeek__V1__Response__BodyCase kind,
                          void *body, struct buffer *out) {
    Stackpeek__V1__Response response = STACKPEEK__V1__RESPONSE__INIT;
    response.id = id;
    response.done = done;
    response.body_case = kind;
    response.process = body; // the bodies are a union of pointers
    frame_pack(&response.base, out);
}

static void send_part(struct encoder *encoder) {
    Stackpeek__V1__Process *part = &encoder->part;
    part->pid = encoder->pid;
    part->n_strings = encoder->strings.values.count - encoder->strings_sent;
    part->strings = ARENA_NEW(&encoder->arena, ProtobufCBinaryData, part->n_strings);
    for (size_t i = 0; i < part->n_strings; i++) {
        struct bytes text = encoder->strings.values.items[encoder->strings_sent++];
        part->strings[i] = (ProtobufCBinaryData){text.size, (uint8_t *)text.data};
    }
    MOVE_LIST(encoder, modules);
    MOVE_LIST(encoder, locations);
    MOVE_LIST(encoder, stacks);
    MOVE_LIST(encoder, threads);
    MOVE_LIST(encoder, waits);
    MOVE_LIST(encoder, deadlocks);
    MOVE_LIST(encoder, goroutines);
    MOVE_LIST(encoder, goroutine_traits);
    pack_response(encoder->id, false, STACKPEEK__V1__RESPONSE__BODY_PROCESS, part, encoder->out);
    stackpeek__v1__process__init(part);
    arena_free(&encoder->arena);
    encoder->size = 0;
}

static void make_room(struct encoder *encoder, size_t size) {
    if (encoder->size > PART_SIZE)
        send_part(encoder);
    encoder->size += size;
}

static uint32_t string_index(struct encoder *encoder, const char *text) {
    // No name that anyone would read is longer, and one location's must fit in a message.
    size_t size = text ? strlen(text) : 0, known = encoder->strings.values.count;
    uint32_t index = intern(&encoder->strings, text, MIN(size, 12 * KIB));
    encoder->size += index == known ? size : 0;
    return index;
}

static void add_module(struct encoder *encoder, const struct module_info *module) {
    make_room(encoder, ITEM_SIZE);
    Stackpeek__V1__Module *out =
        ADD(encoder, modules, Stackpeek__V1__Module, STACKPEEK__V1__MODULE__INIT);
    out->path = string_index(encoder, module->path);
    out->build_id = string_index(encoder, module->build_id);
    out->start = module->start;
    out->contents = module->contents;
}

static void add_location(struct encoder *encoder, const struct location *location) {
    size_t count = location->frames.count;
    make_room(encoder, (1 + count) * ITEM_SIZE);
    Stackpeek__V1__Location *out =
        ADD(encoder, locations, Stackpeek__V1__Location, STACKPEEK__V1__LOCATION__INIT);
    out->address = location->address;
    out->module = location->module;
    out->offset = location->offset;
    out->method = location->method;
    out->signal = location->is_signal;
    out->return_address = location->is_return_address;
    out->hides_address = location->hides_address;
    out->n_frames = count;
    out->frames = ARENA_NEW(&encoder->arena, Stackpeek__V1__Frame *, count);
    for (size_t i = 0; i < count; i++) {
        const struct source_frame *source = &location->frames.items[i];
        Stackpeek__V1__Frame *frame = out->frames[i] =
            ARENA_NEW(&encoder->arena, Stackpeek__V1__Frame, 1);
        stackpeek__v1__frame__init(frame);
        frame->function = string_index(encoder, source->function);
        frame->file = string_index(encoder, source->file);
        frame->line = source->line;
        frame->kind = source->kind;
        frame->start_line = source->start_line;
    }
}

static void add_stack(struct encoder *encoder, const struct stack *stack) {
    make_room(encoder, ITEM_SIZE + stack->depth * 2);
    Stackpeek__V1__Stack *out =
        ADD(encoder, stacks, Stackpeek__V1__Stack, STACKPEEK__V1__STACK__INIT);
    out->locations = (uint32_t *)stack->locations;
    out->n_locations = stack->depth;
    out->end = (int)stack->end;
}

static void add_thread(struct encoder *encoder, const struct thread *thread, size_t stack) {
    make_room(encoder, ITEM_SIZE);
    Stackpeek__V1__Thread *out =
        ADD(encoder, threads, Stackpeek__V1__Thread, STACKPEEK__V1__THREAD__INIT);
    out->tid = thread->tid;
    out->stack = (uint32_t)stack;
    out->name = string_index(encoder, thread->name);
    out->state = thread->state;
    out->syscall = string_index(encoder, thread->syscall_name);
    out->stopped = thread->stopped;
    out->read_by = thread->read_by;
    out->ns_tid = thread->ns_tid;
    out->tracer = thread->tracer;
    out->samples = thread->samples;
    out->wait = thread->wait;
    out->cpu_ns = thread->cpu_time;
    out->times_scheduled = thread->times_scheduled;
}

static void add_wait(struct encoder *encoder, const struct wait *wait) {
    make_room(encoder, 2 * (size_t)ITEM_SIZE);
    Stackpeek__V1__Wait *out = ADD(encoder, waits, Stackpeek__V1__Wait, STACKPEEK__V1__WAIT__INIT);
    out->kind = wait->kind;
    out->address = wait->address;
    out->holder = wait->holder;
    out->owner = wait->owner;
    out->fd = wait->fd;
    out->object = wait->object;
    out->duration_ns = wait->duration;
    out->remainder = wait->is_remainder;
    out->timed = wait->is_timed;
    uint32_t *texts[WAIT_TEXT_COUNT] = {&out->name, &out->place,      &out->path,
                                        &out->peer, &out->owner_name, &out->kernel_frames};
    for (size_t i = 0; i < WAIT_TEXT_COUNT; i++)
        *texts[i] = wait->texts[i] ? string_index(encoder, wait->texts[i]) : 0;
}

static void add_deadlock(struct encoder *encoder, const struct deadlock *deadlock) {
    make_room(encoder, ITEM_SIZE + deadlock->count * sizeof(pid_t));
    Stackpeek__V1__Deadlock *out =
        ADD(encoder, deadlocks, Stackpeek__V1__Deadlock, STACKPEEK__V1__DEADLOCK__INIT);
    out->tids = (pid_t *)deadlock->tids;
    out->n_tids = deadlock->count;
}

static void add_core(struct encoder *encoder, const struct crash *crash) {
    Stackpeek__V1__Core *out = encoder->part.core =
        ARENA_NEW(&encoder->arena, Stackpeek__V1__Core, 1);
    stackpeek__v1__core__init(out);
    out->tid = crash->tid;
    out->signal = crash->signal;
    out->code = crash->code;
    out->sender = crash->sender;
    out->has_address = crash->has_address;
    out->address = crash->address;
}

static void add_traits(struct encoder *encoder, const struct goroutine_traits *traits) {
    make_room(encoder, (1 + traits->label_count) * ITEM_SIZE);
    Stackpeek__V1__GoroutineTraits *out =
        ADD(encoder, goroutine_traits, Stackpeek__V1__GoroutineTraits,
            STACKPEEK__V1__GOROUTINE_TRAITS__INIT);
    out->state = traits->state;
    out->wait_reason = string_index(encoder, traits->wait_reason);
    out->awaited = traits->awaited;
    out->creator = traits->creator;
    out->system = traits->is_system;
    out->locked = traits->is_locked;
    out->labels = ARENA_NEW(&encoder->arena, uint32_t, 2 * traits->label_count);
    for (size_t i = 0; i < traits->label_count; i++) {
        out->labels[out->n_labels++] = string_index(encoder, traits->labels[i].key);
        out->labels[out->n_labels++] = string_index(encoder, traits->labels[i].value);
    }
}

static void add_goroutines(struct encoder *encoder, const struct goroutine *goroutines,
                           size_t count, size_t stack) {
    for (size_t first = 0; first < count; first += GOROUTINES_PER_LIST) {
        size_t part = MIN(count - first, GOROUTINES_PER_LIST);
        make_room(encoder, (1 + part) * ITEM_SIZE);
        Stackpeek__V1__Goroutines *out =
            ADD(encoder, goroutines, Stackpeek__V1__Goroutines, STACKPEEK__V1__GOROUTINES__INIT);
        out->stack = (uint32_t)stack;
        goroutines_to_lists(goroutines + first, part, &encoder->arena, out);
    }
}

static void add_header(struct encoder *encoder, const struct process *process) {
    Stackpeek__V1__Process *part = &encoder->part;
    string_index(encoder, "");
    part->name = string_index(encoder, process->name);
    part->arch = string_index(encoder, process->arch);
    part->time_unix_ns = process->time;
    part->pause_ns = process->pause;
    if (process->is_core)
        add_core(encoder, &process->crash);
    part->n_notes = process->notes.count;
    part->notes = ARENA_NEW(&encoder->arena, uint32_t, part->n_notes);
    for (size_t i = 0; i < part->n_notes; i++)
        part->notes[i] = string_index(encoder, process->notes.items[i]);
}

static void add_sampling(struct encoder *encoder, const struct sampling *sampling) {
    if (!sampling->period)
        return;
    Stackpeek__V1__Sampling *out = encoder->part.sampling =
        ARENA_NEW(&encoder->arena, Stackpeek__V1__Sampling, 1);
    stackpeek__v1__sampling__init(out);
    out->period_ns = sampling->period;
    out->duration_ns = sampling->duration;
    out->ticks = sampling->ticks;
    out->on_cpu = sampling->on_cpu;
}

void response_encode_process(uint64_t id, const struct process *process, struct buffer *out) {
    struct encoder encoder = {id, process->pid, out, .part = STACKPEEK__V1__PROCESS__INIT};
    add_header(&encoder, process);
    vec_each (wait, &process->waits)
        add_wait(&encoder, wait);
    vec_each (deadlock, &process->deadlocks)
        add_deadlock(&encoder, deadlock);
    vec_each (module, &process->modules)
        add_module(&encoder, module);
    vec_each (location, &process->locations)
        add_location(&encoder, location);
    vec_each (traits, &process->goroutine_traits)
        add_traits(&encoder, traits);
    vec_each (stack, &process->stacks) {
        add_stack(&encoder, stack);
        if (stack->goroutine_count)
            add_goroutines(&encoder, process->goroutines.items + stack->first_goroutine,
                           stack->goroutine_count, (size_t)(stack - process->stacks.items));
        for (size_t i = 0; i < stack->thread_count; i++)
            add_thread(&encoder, &process->threads.items[stack->first_thread + i],
                       (size_t)(stack - process->stacks.items));
    }
    add_sampling(&encoder, &process->sampling);
    send_part(&encoder);
    intern_free(&encoder.strings);
    vec_free(&encoder.modules);
    vec_free(&encoder.locations);
    vec_free(&encoder.stacks);
    vec_free(&encoder.threads);
    vec_free(&encoder.waits);
    vec_free(&encoder.deadlocks);
    vec_free(&encoder.goroutines);
    vec_free(&encoder.goroutine_traits);
}

void response_encode_error(uint64_t id, pid_t pid, const struct error *error, bool done,
                           struct buffer *out) {
    struct buffer message = {0};
    escape_for_terminal(&message, error->message); // which also makes it valid UTF-8
    Stackpeek__V1__Error body = STACKPEEK__V1__ERROR__INIT;
    body.code = (int)error->code;
    body.pid = pid;
    body.message = buffer_string(&message);
    pack_response(id, done, STACKPEEK__V1__RESPONSE__BODY_ERROR, &body, out);
    vec_free(&message);
}

void response_encode_done(uint64_t id, struct buffer *out) {
    pack_response(id, true, STACKPEEK__V1__RESPONSE__BODY__NOT_SET, NULL, out);
}

void response_encode_body(uint64_t id, unsigned kind, void *message, struct buffer *out) {
    pack_response(id, false, kind, message, out);
}

void response_encode_last(uint64_t id, const struct error *error, struct buffer *out) {
    if (error)
        response_encode_error(id, 0, error, true, out);
    else
        response_encode_done(id, out);
}
