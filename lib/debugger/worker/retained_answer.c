// The answers that page through a retained snapshot.
#include "debugger/worker/answer.h"
#include "proto/response.h"

enum { ENTRIES_PER_MESSAGE = 16384 };

struct thread_listing {
    const struct question *question;
    struct page page;
    size_t index;
    WIRE(ThreadList) message;
    struct arena arena;
};

static void send_listed(struct thread_listing *listing) {
    response_encode_body(listing->question->request->id, RESPONSE_BODY(THREAD_LIST),
                         &listing->message, listing->question->out);
    listing->message.n_entries = 0;
    arena_free(&listing->arena);
}

static void list_one(struct thread_listing *listing, const struct stack *stack, pid_t tid,
                     uint64_t goroutine, const char *name, const char *state) {
    size_t index = listing->index++;
    if (index < listing->page.first || index >= listing->page.end)
        return;
    if (listing->message.n_entries == ENTRIES_PER_MESSAGE)
        send_listed(listing);
    WIRE(ThreadList__Entry) *entry = ARENA_NEW(&listing->arena, WIRE(ThreadList__Entry), 1);
    stackpeek__v1__thread_list__entry__init(entry);
    entry->tid = tid;
    entry->goroutine = goroutine;
    entry->name = wire_bytes(name);
    entry->state = (char *)state;
    entry->frame_count = (uint32_t)stack->depth;
    listing->message.entries[listing->message.n_entries++] = entry;
}

void answer_threads(const struct question *question, const struct retained *retained) {
    const struct process *process = retained->process;
    struct thread_listing listing = {question, .message = WIRE_INIT(THREAD_LIST)};
    listing.message.total = process->threads.count + process->goroutines.count;
    listing.message.entries = NEW_ARRAY(WIRE(ThreadList__Entry) *, ENTRIES_PER_MESSAGE);
    listing.page = page_within(question->message->list_threads, listing.message.total);
    vec_each (stack, &process->stacks)
        for (size_t i = 0; i < stack->thread_count; i++) {
            const struct thread *thread = &process->threads.items[stack->first_thread + i];
            list_one(&listing, stack, thread->tid, 0, thread->name,
                     thread_state_name(thread->state));
        }
    vec_each (stack, &process->stacks)
        for (size_t i = 0; i < stack->goroutine_count; i++) {
            const struct goroutine *one = &process->goroutines.items[stack->first_goroutine + i];
            list_one(&listing, stack, one->tid, one->id, NULL,
                     goroutine_state_name(process->goroutine_traits.items[one->traits].state));
        }
    send_listed(&listing);
    free(listing.message.entries);
}

bool answer_frames(const struct question *question, struct retained *retained) {
    const WIRE(ListFrames) *asked = question->message->list_frames;
    const struct process *whole = retained->process;
    struct retained_stack found;
    if (!retained_find(retained, asked->tid, asked->goroutine, &found, question->error))
        return false;
    struct page page = page_within(asked->page, found.stack->depth);
    size_t count = page.end - page.first;
    uint32_t *numbers = ARENA_NEW(question->arena, uint32_t, count);
    struct frame_state *states = ARENA_NEW(question->arena, struct frame_state, count);
    struct process part = {.pid = whole->pid,
                           .name = whole->name,
                           .arch = whole->arch,
                           .modules = whole->modules,
                           .stacks = {&(struct stack){numbers, count, found.stack->end}, 1}};
    struct map renumbered = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t location = found.stack->locations[page.first + i];
        if (!map_get(&renumbered, location)) {
            vec_push(&part.locations, whole->locations.items[location]);
            map_put(&renumbered, location, part.locations.count);
        }
        numbers[i] = (uint32_t)map_get(&renumbered, location) - 1;
        states[i] = retained_state(retained, &found, page.first + i);
    }
    response_encode_process(question->request->id, &part, question->out);
    send_states(question, retained->view.target->arch, states, count);
    map_free(&renumbered);
    vec_free(&part.locations);
    return true;
}

void answer_memory(const struct question *question, struct retained *retained) {
    const WIRE(ReadMemory) *asked = question->message->read_memory;
    WIRE(Memory) message = WIRE_INIT(MEMORY);
    message.address = asked->address;
    message.data.data = arena_alloc(question->arena, asked->size, 1);
    message.data.len = retained_read(retained, (struct stack_span){0}, asked->address,
                                     message.data.data, asked->size);
    response_encode_body(question->request->id, RESPONSE_BODY(MEMORY), &message, question->out);
}
