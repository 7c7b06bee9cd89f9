#include "daemon/config/config.h"

#include <ctype.h>
#include <strings.h>

#include "base/buffer.h"
#include "daemon/config/ini_file.h"
#include "model/rights.h"

static const char *const selector_keys[SELECTOR_KEY_COUNT] = {"target_user", "target_executable",
                                                              "target_cgroup", "target_unit"};

// SELECTOR_KEY_COUNT if it is none.
static enum selector_key selector_key_of(const char *key) {
    enum selector_key found = 0;
    while (found < SELECTOR_KEY_COUNT && strcmp(key, selector_keys[found]) != 0)
        found++;
    return found;
}

static bool begin_grant(struct config *config, const char *name, struct error *error) {
    if (!*name)
        return fail(error, "a grant needs a name for the log, as in [grant monitoring]");
    vec_push(&config->grants, {.name = alloc_format("%s", name), .rights = RIGHT_STACKS});
    return true;
}

static bool allow(unsigned *rights, const char *word, struct error *error) {
    struct buffer known = {0};
    unsigned right = RIGHT_STACKS;
    for (; right < RIGHT_FILES && strcasecmp(word, right_name(right)) != 0; right <<= 1)
        buffer_format(&known, "%s%s", known.count ? ", " : "", right_name(right));
    bool ok =
        right < RIGHT_FILES || fail(error, "\"%s\" is none of %s", word, buffer_string(&known));
    *rights |= ok ? right : 0;
    vec_free(&known);
    return ok;
}

static bool take_grant_item(struct config *config, const char *key, const char *item,
                            struct error *error) {
    struct grant *grant = vec_last(&config->grants);
    if (strcmp(key, "user") == 0)
        return add_user(&grant->users, item, error);
    if (strcmp(key, "group") == 0)
        return add_group(&grant->groups, item, error);
    if (strcmp(key, "allow") == 0)
        return allow(&grant->rights, item, error);
    if (selector_key_of(key) < SELECTOR_KEY_COUNT)
        return selector_add(&grant->targets, selector_key_of(key), item, error);
    return fail(error, "unknown key %s; a grant takes user, group, allow, " SELECTOR_KEYS, key);
}

static bool end_grant(struct config *config, struct error *error) {
    const struct grant *grant = vec_last(&config->grants);
    if (!grant->users.count && !grant->groups.count)
        return fail(error, "this grant is for nobody: add user or group");
    return !selector_is_empty(&grant->targets) ||
           fail(error, "this grant covers no process: add " SELECTOR_KEYS);
}

static bool begin_service(struct config *config, const char *name, struct error *error) {
    return service_begin(&config->services, name, error);
}

static bool take_service_item(struct config *config, const char *key, const char *item,
                              struct error *error) {
    struct service *service = vec_last(&config->services);
    if (strcmp(key, "allow") == 0)
        return allow(&service->rights, item, error);
    if (selector_key_of(key) < SELECTOR_KEY_COUNT)
        return selector_add(&service->targets, selector_key_of(key), item, error);
    return service_take(service, key, item, error);
}

static bool end_service(struct config *config, struct error *error) {
    return service_check(vec_last(&config->services), error);
}

static bool begin_dumps(struct config *config, const char *name, struct error *error) {
    if (*name || config->dumps.limit)
        return fail(error, "there is one [dumps] for all services, and it has no name");
    config->dumps.limit = DEFAULT_DUMP_LIMIT;
    return true;
}

static bool take_dumps_item(struct config *config, const char *key, const char *item,
                            struct error *error) {
    return dump_settings_take(&config->dumps, key, item, error);
}

static bool end_dumps(struct config *config, struct error *error) {
    return dump_settings_check(&config->dumps, error);
}

static const struct section_kind {
    const char *name;
    bool (*begin)(struct config *config, const char *name, struct error *error);
    // A value is a list with commas between its items.
    bool (*take_item)(struct config *config, const char *key, const char *item,
                      struct error *error);
    bool (*end)(struct config *config, struct error *error);
} section_kinds[] = {
    {"grant", begin_grant, take_grant_item, end_grant},
    {"service", begin_service, take_service_item, end_service},
    {"dumps", begin_dumps, take_dumps_item, end_dumps},
};

struct loading {
    struct config config;
    const struct section_kind *section;
};

static bool begin_section(void *context, const char *kind, const char *name, struct error *error) {
    struct loading *loading = context;
    for (size_t i = 0; i < COUNT_OF(section_kinds); i++)
        if (strcmp(kind, section_kinds[i].name) == 0) {
            loading->section = &section_kinds[i];
            return loading->section->begin(&loading->config, name, error);
        }
    return fail(error, "unknown kind of section [%s]", kind);
}

static char *trim(char *text) {
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && isblank((unsigned char)text[length - 1]);)
        text[--length] = 0;
    return text;
}

static bool take(void *context, const char *key, const char *value, struct error *error) {
    struct loading *loading = context;
    char *copy = alloc_format("%s", value);
    bool ok = true;
    for (char *rest = copy, *item; ok && (item = strsep(&rest, ","));)
        ok = !*(item = trim(item)) ||
             loading->section->take_item(&loading->config, key, item, error);
    free(copy);
    return ok;
}

static bool end_section(void *context, struct error *error) {
    struct loading *loading = context;
    return loading->section->end(&loading->config, error);
}

// For what no one section shows.
static bool check_whole(const struct config *config, const char *path, struct error *error) {
    vec_each (service, &config->services)
        if (service->has_dump_on && service->dump_on && !config->dumps.directory)
            return fail(
                error,
                "%s: [service %s] has dump_on, which needs a [dumps] section with a directory",
                path, service->name);
    return true;
}

bool config_load(struct config *config, const char *path, struct error *error) {
    struct loading loading = {0};
    bool ok =
        ini_file_read(path, &(struct ini_handlers){begin_section, take, end_section, &loading},
                      error) &&
        check_whole(&loading.config, path, error);
    config_free(ok ? config : &loading.config);
    if (ok)
        *config = loading.config;
    return ok;
}

void config_free(struct config *config) {
    vec_each (grant, &config->grants) {
        free(grant->name);
        vec_free(&grant->users);
        vec_free(&grant->groups);
        selector_free(&grant->targets);
    }
    vec_free(&config->grants);
    services_free(&config->services);
    free(config->dumps.directory);
    config->dumps = (struct dump_settings){0};
}
