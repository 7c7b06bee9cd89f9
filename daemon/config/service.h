// The [service] sections of the configuration. docs/monitoring.md describes them.
#pragma once

#include "daemon/config/selector.h"

enum trigger {
    TRIGGER_DEADLOCK,
    TRIGGER_UNINTERRUPTIBLE,
    TRIGGER_LOCK,
    TRIGGER_CPU,
    TRIGGER_COUNT
};

// The word for it in the configuration, in metrics and in the names of files.
const char *trigger_name(enum trigger trigger);

// Processes that are watched, and served over HTTP.
struct service {
    char *name;
    struct selector targets;
    char *token_file; // NULL if its stacks are not served
    unsigned rights;  // of those who have the token
    unsigned dump_on; // a bit for each trigger
    bool has_dump_on;
    int64_t stuck_after, cpu_for;
    double cpu_percent; // of one processor; 0 for no limit
};

struct service_list {
    struct service *items;
    size_t count, capacity;
};

// NULL if there is none of that name.
const struct service *service_named(const struct service_list *services, const char *name);

bool service_begin(struct service_list *services, const char *name, struct error *error);
// For the keys that a grant does not have.
bool service_take(struct service *service, const char *key, const char *item, struct error *error);
bool service_check(const struct service *service, struct error *error);
void services_free(struct service_list *services);
