// A set of processes, named in a way that outlasts any one of them.
#pragma once

#include "model/request.h"
#include "target/live/kernel/identity.h"

struct id_list {
    unsigned *items;
    size_t count, capacity;
};

bool id_list_has(const struct id_list *list, unsigned id);

// Each adds one, given by its name or number.
bool add_user(struct id_list *list, const char *text, struct error *error);
bool add_group(struct id_list *list, const char *text, struct error *error);

enum selector_key { BY_USER, BY_EXECUTABLE, BY_CGROUP, BY_UNIT, SELECTOR_KEY_COUNT };

#define SELECTOR_KEYS "target_user, target_executable, target_cgroup or target_unit"

// A process belongs if any one item fits it. A zeroed selector is empty.
struct selector {
    struct id_list users;
    VEC(char *) texts[SELECTOR_KEY_COUNT];
};

bool selector_add(struct selector *selector, enum selector_key key, const char *text,
                  struct error *error);
bool selector_is_empty(const struct selector *selector);
bool selector_matches(const struct selector *selector, const struct process_identity *process);
void selector_free(struct selector *selector);
