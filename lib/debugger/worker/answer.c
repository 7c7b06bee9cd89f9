// The answers that need only an address space.
#include "debugger/worker/answer.h"

#include "debugger/space/given_stack.h"
#include "model/redact.h"
#include "proto/response.h"
#include "snapshot/stacks/assemble.h"

enum { STATES_PER_MESSAGE = 4096, MARK_SIZE = 512 };

struct page page_within(const WIRE(Page) *asked, size_t total) {
    size_t first = asked ? MIN(asked->first, total) : 0, left = total - first;
    return (struct page){first, first + (asked && asked->count ? MIN(asked->count, left) : left)};
}

void send_states(const struct question *question, const struct arch *arch,
                 const struct frame_state *states, size_t count) {
    for (size_t first = 0; first < count; first += STATES_PER_MESSAGE) {
        struct arena arena = {0};
        WIRE(FrameStates) message = WIRE_INIT(FRAME_STATES);
        message.n_states = MIN(count - first, STATES_PER_MESSAGE);
        message.states = ARENA_NEW(&arena, WIRE(FrameStates__State) *, message.n_states);
        for (size_t i = 0; i < message.n_states; i++) {
            WIRE(FrameStates__State) *state = ARENA_NEW(&arena, WIRE(FrameStates__State), 1);
            stackpeek__v1__frame_states__state__init(message.states[i] = state);
            state->cfa = states[first + i].cfa;
            state->registers =
                registers_encode(&states[first + i].registers, arch->register_count, &arena);
        }
        response_encode_body(question->request->id, RESPONSE_BODY(FRAME_STATES), &message,
                             question->out);
        arena_free(&arena);
    }
}

// Takes over the process.
static void send_process(const struct question *question, struct process *process) {
    if (question->described)
        vec_each (note, &question->described->notes)
            vec_push(&process->notes, *note);
    process_redact(process, question->rights);
    response_encode_process(question->request->id, process, question->out);
    process_free(process);
}

// Takes over the trace. No other points into the view's frame table, which is emptied.
static void send_trace(const struct question *question, struct process_view *view,
                       struct trace *trace) {
    int64_t deadline = question->message->naming == NAMING(NONE) ? NO_NAMES : question->deadline;
    send_process(question, assemble_trace(view, trace, question->request, deadline));
    vec_free(&trace->frames);
    view->frame_table.frames.count = 0;
    map_free(&view->frame_table.ids);
}

struct given_memory {
    struct memory memory;
    const WIRE(Unwind) *unwind;
};

static bool read_given(struct memory *memory, uint64_t address, void *out, size_t size) {
    const WIRE(Unwind) *unwind = CONTAINER_OF(memory, struct given_memory, memory)->unwind;
    for (size_t i = 0; i < unwind->n_memory; i++) {
        const WIRE(Memory) *given = unwind->memory[i];
        memory->window = (struct memory_range){given->address, {given->data.data, given->data.len}};
        if (range_holds(&memory->window, address, size))
            return memory_read(memory, address, out, size);
    }
    return false;
}

// By its build id, or else by its headers.
static bool is_still_loaded(struct target *target, const struct loaded_module *loaded) {
    const struct image *image = loaded->module->image;
    struct bytes mark =
        bytes_slice(image->build_id.size ? image->build_id : image->file, 0, MARK_SIZE);
    uint8_t now[MARK_SIZE];
    return target_read(target, loaded->start + (uint64_t)(mark.data - image->file.data), now,
                       mark.size) &&
           bytes_equal(mark, (struct bytes){now, mark.size});
}

// Another library, or after an exec another program, may be where a known one was. Looking at the
// modules of a walk is several times faster than reading the mappings.
static bool has_current_modules(struct process_view *view, const struct walk *walk) {
    struct map checked = {0};
    bool ok = true;
    vec_each (frame, &walk->frames) {
        const struct loaded_module *loaded = site_of(&view->unwinder, frame)->loaded;
        if (ok && loaded && !map_get(&checked, (uintptr_t)loaded)) {
            map_put(&checked, (uintptr_t)loaded, true);
            ok = is_still_loaded(view->target, loaded);
        }
    }
    map_free(&checked);
    return ok;
}

bool answer_unwind(const struct question *question, struct process_view *view) {
    const WIRE(Unwind) *unwind = question->message->unwind;
    struct registers registers;
    registers_decode(unwind->registers, view->target->arch->register_count, &registers);
    struct given_memory given = {{.read = read_given}, unwind};
    struct memory *memory = unwind->n_memory ? &given.memory : NULL;
    struct frame_states states = {0};
    struct walk walk = {.frame_limit = unwind->max_frames,
                        .states = unwind->with_states ? &states : NULL};
    if (question->described)
        question->described->memory = memory;
    unwinder_forget_generated_code(&view->unwinder);
    bool ok = walk_given_stack(view, &registers, memory, &walk, question->error);
    if (ok && !question->described && !has_current_modules(view, &walk))
        ok = survey_anew(view, question->error) &&
             walk_given_stack(view, &registers, memory, &walk, question->error);
    if (ok) {
        struct trace trace = {0};
        trace_make(&view->frame_table, walk.frames.items, walk.frames.count, walk.end, &trace);
        send_trace(question, view, &trace);
        send_states(question, view->target->arch, states.items, states.count);
    }
    if (question->described)
        question->described->memory = NULL;
    vec_free(&walk.frames);
    vec_free(&states);
    return ok;
}

// The frames are not numbered as a walk's are, which would mix up addresses that no code can have.
void answer_symbolize(const struct question *question, struct process_view *view) {
    const WIRE(Symbolize) *symbolize = question->message->symbolize;
    struct trace trace = {0};
    for (size_t i = 0; i < symbolize->n_addresses; i++) {
        vec_push(&trace.frames, (uint32_t)view->frame_table.frames.count);
        vec_push(&view->frame_table.frames, {symbolize->addresses[i]});
    }
    send_trace(question, view, &trace);
}

void answer_modules(const struct question *question, struct process_view *view) {
    send_process(question, assemble_modules(view));
}
