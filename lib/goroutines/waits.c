// A g points to the sudog of a wait on a channel. That of a semaphore is known only to the frame
// that parked, so the innermost words of the stack are tried. A sudog counts if it names the
// goroutine and an object, since the runtime clears the object before it gives the sudog up.
#include "goroutines/waits.h"

enum { SLOTS_MAX = 40 };

static enum wait_class class_of(const struct go_runtime *runtime, const struct g_record *g) {
    enum goroutine_state state = g_state(g);
    if (state != GOROUTINE_WAITING && state != GOROUTINE_LEAKED)
        return WAIT_OTHER;
    return runtime->layouts.has_reason_strings
               ? wait_class_of(go_wait_reason(runtime, g))
               : (enum wait_class)runtime->wait_classes[g->wait_reason & UINT8_MAX];
}

void waits_want(struct wait_reader *reader, const struct go_runtime *runtime,
                struct wait_query query) {
    enum wait_class class = runtime->layouts.sudog.size ? class_of(runtime, query.g) : WAIT_OTHER;
    if (class == WAIT_CHANNEL)
        query.stack = (struct bytes){0};
    if (class == WAIT_CHANNEL ? query.g->waiting : class == WAIT_SEMAPHORE && query.stack.size)
        vec_push(&reader->queries, query);
}

static void ask(struct wait_reader *reader, const struct go_runtime *runtime,
                struct wait_query *query, bool tries_all) {
    size_t word = runtime->word;
    uint32_t size = runtime->layouts.sudog.size;
    query->first_wish = reader->gather.wishes.count;
    if (!query->stack.size)
        gather_add(&reader->gather, query->g->waiting, size);
    else if (!tries_all)
        gather_add(&reader->gather, bytes_number(query->stack, (reader->slot - 1) * word, word),
                   size);
    for (size_t slot = 0; query->stack.size && tries_all && slot < SLOTS_MAX; slot++)
        gather_add(&reader->gather, bytes_number(query->stack, slot * word, word), size);
    query->wish_count = reader->gather.wishes.count - query->first_wish;
}

static void answer(struct wait_reader *reader, const struct go_runtime *runtime,
                   const struct wait_query *query) {
    for (size_t i = 0; i < query->wish_count && !*query->answer; i++) {
        struct sudog_record sudog;
        record_parse(&runtime->layouts.sudog, gather_get(&reader->gather, query->first_wish + i),
                     &sudog);
        if (sudog.g == query->address)
            *query->answer = query->stack.size ? sudog.element : sudog.channel;
        if (*query->answer && query->wish_count > 1)
            reader->slot = i + 1;
    }
}

static void ask_round(struct wait_reader *reader, const struct go_runtime *runtime,
                      struct wait_query *queries, size_t count, bool tries_all) {
    gather_clear(&reader->gather);
    for (size_t i = 0; i < count; i++)
        ask(reader, runtime, &queries[i], tries_all);
    gather_run(&reader->gather, runtime->target);
    for (size_t i = 0; i < count; i++)
        answer(reader, runtime, &queries[i]);
}

void waits_read(struct wait_reader *reader, const struct go_runtime *runtime) {
    vec_each (query, &reader->queries)
        if (query->stack.size && !reader->slot)
            ask_round(reader, runtime, query, 1, true);
    ask_round(reader, runtime, reader->queries.items, reader->queries.count, false);
    vec_each (query, &reader->queries)
        if (query->stack.size && !*query->answer)
            ask_round(reader, runtime, query, 1, true);
    reader->queries.count = 0;
}

void waits_free(struct wait_reader *reader) {
    vec_free(&reader->queries);
    gather_free(&reader->gather);
}

enum goroutine_awaited awaited_in(const char *function, uint32_t *semaphore_offset) {
    // These types have had the same fields, all of 32 bits, in every version.
    static const struct {
        const char *function;
        uint8_t awaited, offset;
    } places[] = {
        {"runtime.chansend", AWAITED_CHANNEL, 0},
        {"runtime.chanrecv", AWAITED_CHANNEL, 0},
        {"sync.(*Mutex).Lock", AWAITED_MUTEX, 4},
        {"sync.(*Mutex).lockSlow", AWAITED_MUTEX, 4},
        {"internal/sync.(*Mutex).lockSlow", AWAITED_MUTEX, 4},
        {"sync.(*RWMutex).Lock", AWAITED_RWMUTEX, 8},
        {"sync.(*RWMutex).RLock", AWAITED_RWMUTEX, 12},
    };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (strcmp(function, places[i].function) == 0) {
            *semaphore_offset = places[i].offset;
            return places[i].awaited;
        }
    return AWAITED_NOTHING;
}
