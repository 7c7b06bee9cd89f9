#include "client/common/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/intern.h"
#include "client/common/cli.h"
#include "module/debug_file.h"

#define DEFAULT_FETCH_TIMEOUT (60 * SECOND)
// A terminal's line is rewritten; a log gets a new one now and then.
#define TERMINAL_INTERVAL (100 * MILLISECOND)
#define LOG_INTERVAL (5 * SECOND)

// The library is loaded on demand, since it brings an HTTP and a TLS stack with it.
struct fetcher {
    debuginfod_client *client;
    __typeof__(debuginfod_find_debuginfo) *find;
    int results; // the path of each file that was had goes here, with its zero byte
    bool is_terminal;
    const char *name; // of the module under way
    int64_t shown_at;
};

static struct fetcher fetcher;

static void clear_progress(void) {
    if (is_smart_terminal(STDERR_FILENO))
        fputs(CLEAR_LINE, stderr);
}

static int show_progress(debuginfod_client *client, long done, long total) {
    (void)client;
    if (clock_now() - fetcher.shown_at < (fetcher.is_terminal ? TERMINAL_INTERVAL : LOG_INTERVAL))
        return 0;
    fetcher.shown_at = clock_now();
    struct buffer line = {0};
    buffer_text(&line, fetcher.is_terminal ? CLEAR_LINE : "");
    buffer_text(&line, "stackpeek: fetching debug info for ");
    escape_for_terminal(&line, fetcher.name);
    if (total > 0)
        buffer_format(&line, ": %.1f of %.1f MiB", (double)done / MIB, (double)total / MIB);
    buffer_text(&line, fetcher.is_terminal ? "" : "\n");
    write_all(STDERR_FILENO, line.items, line.count);
    vec_free(&line);
    return 0;
}

static bool load_library(void) {
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
    if (!library) {
        complain("--debuginfod needs libdebuginfod: %s", dlerror());
        return false;
    }
#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))
    fetcher.find = FIND(debuginfod_find_debuginfo);
    fetcher.client = FIND(debuginfod_begin)();
    if (fetcher.client)
        FIND(debuginfod_set_progressfn)(fetcher.client, show_progress);
    else
        complain("libdebuginfod did not start; some builds of it have no network code");
    return fetcher.client;
}

// A build id of size 0 is a string of hexadecimal digits. Returns the file, or -1.
static int fetch_file(const void *build_id, size_t size) {
    char *path = NULL;
    fetcher.shown_at = clock_now() - LOG_INTERVAL;
    int fd = fetcher.find(fetcher.client, build_id, (int)size, &path);
    clear_progress();
    if (fd >= 0)
        write_all(fetcher.results, path, strlen(path) + 1);
    else
        complain("no debug info was fetched for %s: %s", fetcher.name,
                 fd == -ENOENT ? "no server has it" : strerror(-fd));
    free(path);
    return MAX(fd, -1);
}

static void fetch_module(const struct module_info *module) {
    fetcher.name = path_base(module->path);
    int fd = fetch_file(module->build_id, 0);
    struct image *image = fd >= 0 ? image_open(fd, NULL) : NULL;
    close_fd(&fd);
    struct bytes shared_id;
    if (image && shared_debug_link(image, &shared_id) && shared_id.size)
        fd = fetch_file(shared_id.data, shared_id.size);
    close_fd(&fd);
    image_free(image);
}

// The library has no exact deadline, and remembers a fetch that we cancel as a file that no server
// has. So it runs in a child, which a timer ends.
static _Noreturn void run_child(const struct module_info *modules, size_t count, int64_t timeout,
                                int results) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = timeval_of(timeout + MICROSECOND)},
              NULL);
    fetcher = (struct fetcher){.results = results, .is_terminal = is_smart_terminal(STDERR_FILENO)};
    for (size_t i = 0; i < count && (fetcher.client || load_library()); i++)
        if (modules[i].build_id)
            fetch_module(&modules[i]);
    _exit(0);
}

int64_t parse_debuginfod(const char *value) {
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";
    if (!servers[strspn(servers, " ")])
        usage_error("--debuginfod needs servers in " DEBUGINFOD_URLS_ENV_VAR
                    ", which sudo keeps only with --preserve-env=" DEBUGINFOD_URLS_ENV_VAR);
    return value ? parse_duration("--debuginfod", value) : DEFAULT_FETCH_TIMEOUT;
}

bool debuginfod_fetch(const struct module_info *modules, size_t count, int64_t timeout,
                      struct text_list *debug_dirs) {
    int ends[2], status = 0;
    if (debug_dirs->count >= DEBUG_DIRS_MAX)
        usage_error("--debuginfod counts as one of at most %d --debug-dir", DEBUG_DIRS_MAX);
    if (!count || pipe2(ends, O_CLOEXEC))
        return false;
    pid_t child = fork();
    if (!child)
        run_child(modules, count, timeout, ends[1]);
    if (child < 0)
        complain("cannot start to fetch debug info: %m");
    close_fd(&ends[1]);
    struct buffer paths = {0};
    read_to_end(ends[0], &paths);
    close_fd(&ends[0]);
    if (child > 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status)) {
        clear_progress();
        complain("fetching debug info %s", WTERMSIG(status) == SIGALRM
                                               ? "timed out; --debuginfod=10m allows more time"
                                               : "ended unexpectedly");
    }
    // Each path is CACHE/BUILD-ID/debuginfo.
    char *cache = paths.count ? realpath(dirname(dirname(buffer_string(&paths))), NULL) : NULL;
    if (cache)
        text_list_add(debug_dirs, cache);
    vec_free(&paths);
    return cache;
}

struct wish_list {
    VEC(struct module_info) modules;
    struct intern_table build_ids;
};

static void add_wishes(const struct process *process, bool no_source, struct wish_list *wishes) {
    enum { HAS_LINES = 1, LACKS_NAME = 2 };
    uint8_t *seen = NEW_ARRAY(uint8_t, process->modules.count + 1);
    vec_each (location, &process->locations) {
        const struct source_frame *frame = location->frames.count ? location->frames.items : NULL;
        seen[location->module] |=
            (frame && frame->file ? HAS_LINES : 0) | (frame && frame->function ? 0 : LACKS_NAME);
    }
    for (size_t i = 0; i < process->modules.count; i++) {
        const struct module_info *module = &process->modules.items[i];
        bool is_lacking = no_source ? seen[i + 1] & LACKS_NAME : !(seen[i + 1] & HAS_LINES);
        if (is_lacking && module->build_id &&
            intern(&wishes->build_ids, module->build_id, strlen(module->build_id)) ==
                wishes->modules.count)
            vec_push(&wishes->modules, *module);
    }
    free(seen);
}

bool debuginfod_fetch_missing(const struct snapshot *snapshot, struct request *request,
                              int64_t timeout) {
    struct wish_list wishes = {0};
    vec_each (process, &snapshot->processes)
        add_wishes(*process, request->no_source, &wishes);
    bool has_any =
        debuginfod_fetch(wishes.modules.items, wishes.modules.count, timeout, &request->debug_dirs);
    vec_free(&wishes.modules);
    intern_free(&wishes.build_ids);
    return has_any;
}
