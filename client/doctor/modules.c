#include "client/doctor/modules.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"

#define DPKG_QUERY "/usr/bin/dpkg-query"

static bool lacks_debug_info(const struct module_info *module) {
    return module->contents && !(module->contents & MODULE_HAS_LINES);
}

// dpkg knows many files of /usr/lib by their older paths in /lib.
static const char *older_path(const char *path) {
    return starts_with(path, "/usr/") ? path + strlen("/usr") : path;
}

// Lines of "PACKAGE:ARCH: PATH"; none where there is no dpkg.
static void ask_dpkg(const struct process *process, struct buffer *owners) {
    VEC(const char *) words = {0};
    vec_push(&words, DPKG_QUERY);
    vec_push(&words, "--search");
    vec_each (module, &process->modules)
        if (lacks_debug_info(module) && *module->path == '/' && !strpbrk(module->path, "*?[\\")) {
            vec_push(&words, module->path);
            vec_push(&words, older_path(module->path));
        }
    vec_push(&words, NULL);
    int ends[2];
    if (words.count > 3 && pipe2(ends, O_CLOEXEC) == 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
        pid_t child;
        bool runs = !posix_spawn(&child, DPKG_QUERY, &actions, NULL, (char **)words.items,
                                 (char *[]){NULL});
        posix_spawn_file_actions_destroy(&actions);
        close_fd(&ends[1]);
        read_to_end(ends[0], owners);
        close_fd(&ends[0]);
        if (runs)
            waitpid(child, NULL, 0);
    }
    vec_free(&words);
}

// The caller frees it. NULL if no package owns the file.
static char *package_of(const char *owners, const char *path) {
    for (const char *line = owners, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *space = memchr(line, ' ', (size_t)(end - line));
        if (!space || space == line || space[-1] != ':')
            continue;
        char *file = alloc_format("%.*s", (int)(end - space - 1), space + 1);
        bool is_it = strcmp(file, path) == 0 || strcmp(file, older_path(path)) == 0;
        free(file);
        if (is_it)
            return alloc_format("%.*s", (int)strcspn(line, ":"), line);
    }
    return NULL;
}

static void suggest_debug_info(const struct pen *pen, const struct module_info *module,
                               const char *owners) {
    char *package = package_of(owners, module->path);
    const char *id = module->build_id ?: "";
    if (package && strcmp(package, "libc6") == 0)
        say(pen, VERDICT_FIX, "sudo apt install libc6-dbg");
    else if (package)
        say(pen, VERDICT_FIX,
            "sudo apt install %s-dbgsym (from the debug archive), or use --debuginfod", package);
    else if (strlen(id) > 2 && starts_with(module->path, "/usr/") &&
             access("/usr/bin/dnf", X_OK) == 0)
        say(pen, VERDICT_FIX,
            "sudo dnf --enablerepo='*debug*' install /usr/lib/debug/.build-id/%.2s/%s.debug", id,
            id + 2);
    else
        say(pen, VERDICT_FIX,
            "build it with -g and do not strip it, or name the directory of its debug file with "
            "--debug-dir");
    free(package);
}

void check_modules(const struct pen *pen, const struct process *process) {
    struct buffer owners = {0};
    ask_dpkg(process, &owners);
    vec_each (module, &process->modules) {
        if (*module->path == '[') // the kernel's own
            continue;
        if (!module->contents) {
            say(pen, VERDICT_GAP, "%s: it cannot be read, or is generated code", module->path);
            continue;
        }
        if (!(module->contents & MODULE_HAS_UNWIND_INFO)) {
            say(pen, VERDICT_GAP,
                "%s: no unwind information, so its frames are worked out from its code",
                module->path);
            say(pen, VERDICT_FIX, "build it with -fasynchronous-unwind-tables");
        }
        if (lacks_debug_info(module)) {
            say(pen, VERDICT_GAP, "%s: no lines%s", module->path,
                module->contents & MODULE_HAS_SYMBOLS ? ""
                                                      : ", and names only for what it exports");
            suggest_debug_info(pen, module, buffer_string(&owners));
        } else if (module->contents & MODULE_HAS_UNWIND_INFO) {
            say(pen, VERDICT_OK, "%s: unwind information, names and lines", module->path);
        }
    }
    vec_free(&owners);
}
