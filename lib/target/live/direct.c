#include "target/live/direct.h"

#include <unistd.h>

#include "target/live/kernel/files.h"

static struct direct *direct_of(struct target *target) {
    return CONTAINER_OF(target, struct direct, target);
}

static bool survey(struct target *target, struct survey *survey, struct error *error) {
    struct live_process *process = &direct_of(target)->process;
    if (!process_list_threads(process, survey->name, error) ||
        !process_read_mappings(process, error))
        return false;
    target->arch = process->arch;
    const struct mappings *mappings = &process->mappings;
    vec_append(&survey->mappings.all, mappings->all.items, mappings->all.count);
    vec_append(&survey->mappings.paths, mappings->paths.items, mappings->paths.count);
    return survey->has_mappings = true;
}

static void read_memory(struct target *target, struct memory_read *reads, size_t count) {
    process_read_memory(&direct_of(target)->process, reads, count);
}

static int open_mapping(struct target *target, const struct mapping *mapping) {
    return open_mapped_file(&direct_of(target)->process, mapping->start);
}

static void open_path(struct target *target, enum path_scope scope, const char *path,
                      struct passed_fds *files) {
    struct direct *direct = direct_of(target);
    open_named_files(&direct->process, &direct->debug_dirs, scope, path, files);
}

struct direct *direct_open(pid_t pid, struct text_list debug_dirs, struct error *error) {
    struct process_identity identity;
    if (!process_identify(pid, &identity, error))
        return NULL;
    // Taking the owner's ids, even briefly, would make the host undumpable.
    identity.uid = geteuid();
    identity.gid = getegid();
    struct direct *direct = NEW(struct direct);
    process_init(&direct->process, &identity, false);
    direct->debug_dirs = debug_dirs;
    direct->target = (struct target){.pid = identity.pid,
                                     .deadline = NO_DEADLINE,
                                     .survey = survey,
                                     .read = read_memory,
                                     .open_mapping = open_mapping,
                                     .open_path = open_path};
    return direct;
}

void direct_close(struct direct *direct) {
    if (!direct)
        return;
    live_process_free(&direct->process);
    free(direct);
}
