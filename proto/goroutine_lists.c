#include "proto/goroutine_lists.h"

// A list of nothing but zeros is left empty.
#define FILL(list, member)                                     \
    do {                                                       \
        uint64_t any = 0;                                      \
        for (size_t i = 0; i < count && !any; i++)             \
            any = (uint64_t)goroutines[i].member;              \
        out->n_##list = any ? count : 0;                       \
        out->list = ARENA_NEW(arena, uint64_t, out->n_##list); \
        for (size_t i = 0; i < out->n_##list; i++)             \
            out->list[i] = (uint64_t)goroutines[i].member;     \
    } while (0)

#define ITEM(list) (index < in->n_##list ? in->list[index] : 0)

void goroutines_to_lists(const struct goroutine *goroutines, size_t count, struct arena *arena,
                         Stackpeek__V1__Goroutines *out) {
    FILL(ids, id);
    FILL(traits, traits);
    FILL(parent_ids, parent_id);
    FILL(tids, tid);
    FILL(waited_ms, waited_ms);
    FILL(wait_addresses, wait_address);
}

struct goroutine goroutine_from_lists(const Stackpeek__V1__Goroutines *in, size_t index) {
    return (struct goroutine){.id = ITEM(ids),
                              .parent_id = ITEM(parent_ids),
                              .wait_address = ITEM(wait_addresses),
                              .waited_ms = ITEM(waited_ms),
                              .tid = (pid_t)ITEM(tids),
                              .traits = (uint32_t)ITEM(traits)};
}
