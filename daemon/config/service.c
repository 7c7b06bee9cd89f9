#include "daemon/config/service.h"

#include <ctype.h>
#include <strings.h>

#include "base/duration.h"
#include "daemon/config/ini_file.h"
#include "daemon/config/token.h"
#include "model/rights.h"

#define DEFAULT_PATIENCE (30 * SECOND)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.@-"
enum { NAME_SIZE_MAX = 64 };

const char *trigger_name(enum trigger trigger) {
    static const char *const names[TRIGGER_COUNT] = {"deadlock", "uninterruptible", "lock", "cpu"};
    return names[trigger];
}

const struct service *service_named(const struct service_list *services, const char *name) {
    vec_each (service, services)
        if (strcmp(service->name, name) == 0)
            return service;
    return NULL;
}

bool service_begin(struct service_list *services, const char *name, struct error *error) {
    // It stands in URLs, labels and the names of files.
    if (!isalnum((unsigned char)*name) || name[strspn(name, NAME_CHARACTERS)] ||
        strlen(name) > NAME_SIZE_MAX)
        return fail(error,
                    "a service needs a name of up to %d letters, digits and _.@-, as in "
                    "[service postgres]",
                    NAME_SIZE_MAX);
    if (service_named(services, name))
        return fail(error, "there is a [service %s] already", name);
    vec_push(services, {.name = alloc_format("%s", name),
                        .rights = RIGHT_STACKS,
                        .dump_on = (1 << TRIGGER_COUNT) - 1,
                        .stuck_after = DEFAULT_PATIENCE,
                        .cpu_for = DEFAULT_PATIENCE});
    return true;
}

static bool take_span(const char *key, const char *item, int64_t *span, struct error *error) {
    return (duration_parse(item, span) && *span >= SECOND) ||
           fail(error, "%s takes a duration of 1s or more, such as 30s or 5m, not \"%s\"", key,
                item);
}

static bool take_trigger(struct service *service, const char *item, struct error *error) {
    service->dump_on = service->has_dump_on ? service->dump_on : 0;
    service->has_dump_on = true;
    for (enum trigger trigger = 0; trigger < TRIGGER_COUNT; trigger++)
        if (strcasecmp(item, trigger_name(trigger)) == 0) {
            service->dump_on |= 1 << trigger;
            return true;
        }
    return strcasecmp(item, "none") == 0 ||
           fail(error, "\"%s\" is none of deadlock, uninterruptible, lock, cpu, none", item);
}

static bool take_percent(const char *item, double *percent, struct error *error) {
    char *rest;
    *percent = strtod(item, &rest);
    return (*percent > 0 && *percent <= 1e6 && !rest[strspn(rest, " %")]) ||
           fail(error, "cpu_percent takes a number such as 90, not \"%s\"", item);
}

bool service_take(struct service *service, const char *key, const char *item, struct error *error) {
    if (strcmp(key, "token_file") == 0)
        return ini_take_path(key, item, &service->token_file, error) &&
               token_file_check(item, error);
    if (strcmp(key, "stuck_after") == 0)
        return take_span(key, item, &service->stuck_after, error);
    if (strcmp(key, "cpu_for") == 0)
        return take_span(key, item, &service->cpu_for, error);
    if (strcmp(key, "cpu_percent") == 0)
        return take_percent(item, &service->cpu_percent, error);
    if (strcmp(key, "dump_on") == 0)
        return take_trigger(service, item, error);
    return fail(error,
                "unknown key %s; a service takes token_file, allow, stuck_after, cpu_percent, "
                "cpu_for, dump_on, " SELECTOR_KEYS,
                key);
}

bool service_check(const struct service *service, struct error *error) {
    if (service->has_dump_on && service->dump_on & 1 << TRIGGER_CPU && !service->cpu_percent)
        return fail(error, "dump_on = cpu needs cpu_percent");
    return !selector_is_empty(&service->targets) ||
           fail(error, "this service has no process: add " SELECTOR_KEYS);
}

void services_free(struct service_list *services) {
    vec_each (service, services) {
        free(service->name);
        free(service->token_file);
        selector_free(&service->targets);
    }
    vec_free(services);
}
