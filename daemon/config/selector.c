#include "daemon/config/selector.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>

#include "base/io.h"

bool id_list_has(const struct id_list *list, unsigned id) {
    vec_each (item, list)
        if (*item == id)
            return true;
    return false;
}

// `found` is what the name stands for, or NULL.
static bool add_id(struct id_list *list, const char *text, const unsigned *found, const char *kind,
                   struct error *error) {
    unsigned long number = strtoul(text, NULL, 10);
    if (!found && (text[strspn(text, "0123456789")] || number >= UINT_MAX))
        return fail(error, "there is no %s \"%s\"", kind, text);
    vec_push(list, found ? *found : (unsigned)number);
    return true;
}

bool add_user(struct id_list *list, const char *text, struct error *error) {
    const struct passwd *user = getpwnam(text);
    return add_id(list, text, user ? &user->pw_uid : NULL, "user", error);
}

bool add_group(struct id_list *list, const char *text, struct error *error) {
    const struct group *group = getgrnam(text);
    return add_id(list, text, group ? &group->gr_gid : NULL, "group", error);
}

bool selector_add(struct selector *selector, enum selector_key key, const char *text,
                  struct error *error) {
    if (key == BY_USER)
        return add_user(&selector->users, text, error);
    if (key == BY_UNIT ? strchr(text, '/') != NULL : *text != '/')
        return fail(error,
                    key == BY_UNIT ? "\"%s\" is not the name of a unit"
                                   : "\"%s\" is not an absolute path",
                    text);
    if (strpbrk(text, "*?"))
        return fail(error, "\"%s\" is a pattern; name each one in full", text);
    if (key == BY_CGROUP && starts_with(text, "/sys/fs/cgroup/"))
        text += strlen("/sys/fs/cgroup");
    char *kept = alloc_format("%s%s", text, key == BY_UNIT && !strchr(text, '.') ? ".service" : "");
    for (size_t length = strlen(kept); length && kept[length - 1] == '/';)
        kept[--length] = 0;
    vec_push(&selector->texts[key], kept);
    // The kernel knows an executable by its real path, and /bin/sh is seldom one.
    char *real = key == BY_EXECUTABLE ? realpath(text, NULL) : NULL;
    if (real)
        vec_push(&selector->texts[key], real);
    return true;
}

bool selector_is_empty(const struct selector *selector) {
    size_t count = selector->users.count;
    for (size_t key = 0; key < SELECTOR_KEY_COUNT; key++)
        count += selector->texts[key].count;
    return !count;
}

static bool matches_executable(const struct selector *selector,
                               const struct process_identity *process) {
    char path[PATH_MAX];
    if (selector->texts[BY_EXECUTABLE].count && read_executable(process->directory, "exe", path))
        vec_each (wanted, &selector->texts[BY_EXECUTABLE])
            if (strcmp(*wanted, path) == 0)
                return true;
    return false;
}

static bool starts_with_parts(const char *path, const char *parts) {
    size_t length = strlen(parts);
    return strncmp(path, parts, length) == 0 && (!path[length] || path[length] == '/');
}

static bool holds_cgroup(const struct selector *selector, const char *path) {
    vec_each (wanted, &selector->texts[BY_CGROUP])
        if (starts_with_parts(path, *wanted))
            return true;
    // The unit is the first part that is no slice. Below it, its owner chooses the names.
    const char *part = path + 1;
    for (const char *end;
         (end = strchr(part, '/')) && end - part > 6 && starts_with(end - 6, ".slice");)
        part = end + 1;
    vec_each (wanted, &selector->texts[BY_UNIT])
        if (starts_with_parts(part, *wanted))
            return true;
    return false;
}

static bool matches_cgroup(const struct selector *selector,
                           const struct process_identity *process) {
    struct buffer text = {0};
    if (selector->texts[BY_CGROUP].count || selector->texts[BY_UNIT].count)
        read_file_at(process->directory, "cgroup", &text);
    bool matches = false;
    // One line for each hierarchy: "number:controllers:path".
    for (char *rest = buffer_string(&text), *line; !matches && (line = strsep(&rest, "\n"));) {
        const char *path = strstr(line, ":/");
        matches = path && holds_cgroup(selector, path + 1);
    }
    vec_free(&text);
    return matches;
}

bool selector_matches(const struct selector *selector, const struct process_identity *process) {
    return (!process->has_mixed_ids && id_list_has(&selector->users, process->uid)) ||
           matches_executable(selector, process) || matches_cgroup(selector, process);
}

void selector_free(struct selector *selector) {
    vec_free(&selector->users);
    for (size_t key = 0; key < SELECTOR_KEY_COUNT; key++) {
        vec_each (text, &selector->texts[key])
            free(*text);
        vec_free(&selector->texts[key]);
    }
}
