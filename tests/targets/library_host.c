// Checks libstackpeek from inside a host program. glibc's backtrace() is the oracle.
//
//   library_host CASE PID
#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stackpeek.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { DEPTH_MAX = 64, THREADS = 4 };

static int target;
static atomic_int signals, allocations_left = -1;
static bool has_refused;

#ifndef SANITIZED
extern void *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);

static bool may_allocate(void) {
    if (allocations_left < 0 || allocations_left-- > 0)
        return true;
    has_refused = true;
    return false;
}

void *calloc(size_t count, size_t size) {
    return may_allocate() ? __libc_calloc(count, size) : NULL;
}

void *realloc(void *old, size_t size) {
    return may_allocate() ? __libc_realloc(old, size) : NULL;
}
#endif

static void count_signal(int number) {
    signals += number != 0;
}

static int count_descriptors(void) {
    int count = 0;
    DIR *list = opendir("/proc/self/fd");
    while (readdir(list))
        count++;
    closedir(list);
    return count;
}

static void take_snapshot(stackpeek_session *session) {
    stackpeek_snapshot *snapshot = stackpeek_snapshot_process(session, target, NULL, NULL);
    assert(snapshot && strcmp(stackpeek_thread_at(snapshot, 3)->end, "complete") == 0);
    assert(!stackpeek_frame_at(snapshot, 0, 0)->is_return_address);
    assert(stackpeek_frame_at(snapshot, 0, 1)->is_return_address);
    assert(!stackpeek_thread_at(snapshot, 99) && !stackpeek_place_at(snapshot, 0, 999));
    stackpeek_snapshot_free(snapshot);
}

static void check_retained(stackpeek_snapshot *snapshot) {
    stackpeek_registers callee, caller;
    uint64_t cfa, pushed;
    stackpeek_error error;
    assert(stackpeek_frame_registers(snapshot, 1, 0, &callee, &cfa, NULL));
    assert(stackpeek_frame_registers(snapshot, 1, 1, &caller, NULL, NULL));
    assert(callee.known == (1 << 17) - 1 && !(caller.known & 1) && caller.values[7] == cfa);
    assert(stackpeek_snapshot_read(snapshot, cfa - 8, &pushed, 8, NULL) == 8);
    assert(pushed == stackpeek_frame_at(snapshot, 1, 1)->address && pushed == caller.values[16]);
    assert(!stackpeek_snapshot_read(snapshot, 8, &pushed, 8, &error));
    assert(strstr(error.message, "not captured"));
    assert(!stackpeek_frame_registers(snapshot, 1, 999, &caller, NULL, NULL));
    stackpeek_snapshot_free(snapshot);
}

static void retained(void) {
    stackpeek_session *session = stackpeek_open(NULL);
    stackpeek_options options = {.flags = STACKPEEK_RETAIN | STACKPEEK_STOP_ALWAYS};
    for (int i = 0; i < 20; i++) // more than a session can hold at once
        check_retained(stackpeek_snapshot_process(session, target, &options, NULL));
    stackpeek_close(session);
}

static void core(void) {
    stackpeek_session *session = stackpeek_open(NULL);
    stackpeek_error error;
    assert(!stackpeek_snapshot_core(session, "none", NULL, &error));
    assert(strstr(error.message, "/none: No such file"));
    check_retained(stackpeek_snapshot_core(session, "core", NULL, NULL));
    stackpeek_close(session);
}

static void has_no_children(void) {
    assert(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
}

static void manners(void) {
    signal(SIGCHLD, count_signal);
    int descriptors = count_descriptors(), ends[2];
    assert(pipe(ends) == 0);
    stackpeek_session *session = stackpeek_open(NULL);
    take_snapshot(session);
    has_no_children();
    close(ends[1]);
    assert(read(ends[0], &ends[1], 1) == 0); // the server holds no copy
    close(ends[0]);
    stackpeek_close(session);
    stackpeek_space_free(stackpeek_space_of_process(target, NULL, NULL));
    usleep(100000);
    has_no_children();
    assert(!signals && count_descriptors() == descriptors);
    assert(signal(SIGCHLD, SIG_DFL) == count_signal && signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}

static void subreaper(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    stackpeek_session *session = stackpeek_open(NULL);
    take_snapshot(session);
    stackpeek_close(session);
    has_no_children();
}

struct sample {
    stackpeek_registers registers;
    char stack[64 * 1024];
    size_t size;
    void *expected[DEPTH_MAX];
    size_t depth;
    uint64_t cfa;
};

__attribute__((noinline)) static void take_sample(struct sample *sample) {
    ucontext_t here;
    getcontext(&here);
    const greg_t *saved = here.uc_mcontext.gregs;
    sample->registers = (stackpeek_registers){
        1 << 6 | 1 << 7 | 1 << 16, {[6] = saved[REG_RBP], saved[REG_RSP], [16] = saved[REG_RIP]}};
    // A sanitizer's wrapper of it would add a frame.
    __typeof__(backtrace) *own = dlsym(dlopen("libc.so.6", RTLD_NOW), "backtrace");
    sample->depth = (size_t)own(sample->expected, DEPTH_MAX);
    sample->cfa = (uint64_t)__builtin_dwarf_cfa();
    sample->size = (size_t)((char *)environ - (char *)saved[REG_RSP]);
    if (sample->size <= sizeof sample->stack)
        memcpy(sample->stack, (void *)saved[REG_RSP], sample->size);
}

// False, with the error set, if the library gave up.
static bool check_sample(stackpeek_space *space, const struct sample *sample, bool is_copy,
                         stackpeek_error *error) {
    stackpeek_source source = {.registers = &sample->registers,
                               .stack_address = sample->registers.values[7],
                               .stack = is_copy ? sample->stack : NULL,
                               .stack_size = sample->size};
    stackpeek_frame frames[DEPTH_MAX];
    stackpeek_registers registers[DEPTH_MAX];
    const char *end;
    size_t depth = stackpeek_unwind(space, &source, frames, registers, DEPTH_MAX, &end, error);
    const stackpeek_place *place =
        depth ? stackpeek_symbolize(space, frames[0].address, error) : NULL;
    if (!place)
        return false;
    // A file that libelf had no memory for counts as unreadable, and the stack says that it is cut.
    if (has_refused && strcmp(end, "complete") != 0)
        return true;
    assert(depth == sample->depth && strcmp(end, "complete") == 0);
    for (size_t i = 1; i < depth; i++)
        assert(frames[i].address == (uint64_t)sample->expected[i]);
    assert(frames[0].cfa == sample->cfa && registers[1].values[7] == sample->cfa);
    assert(!(registers[1].known & 1));
    assert(strcmp(place->symbols[place->symbol_count - 1].function, "take_sample") == 0);
    assert(stackpeek_unwind(space, &source, frames, NULL, 2, &end, NULL) == 2 || error);
    return true;
}

static stackpeek_module modules[64];
static size_t module_count;

static int list_module(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    modules[module_count++] = (stackpeek_module){
        *info->dlpi_name ? info->dlpi_name : "/proc/self/exe", NULL, info->dlpi_addr};
    return 0;
}

static struct sample copied;

static stackpeek_space *listed_space(const stackpeek_options *options, stackpeek_error *error) {
    return stackpeek_space_of_modules("x86_64", modules, module_count, options, error);
}

static void copy(void) {
    stackpeek_space *space = listed_space(NULL, NULL);
    assert(check_sample(space, &copied, true, NULL));
    stackpeek_error error;
    stackpeek_frame frame;
    assert(!stackpeek_unwind(space, &(stackpeek_source){0}, &frame, NULL, 1, NULL, &error));
    assert(error.code == STACKPEEK_BAD_REQUEST && strstr(error.message, "rip"));
    stackpeek_space_free(space);

    modules[0].build_id = "00112233";
    space = listed_space(NULL, NULL);
    assert(!stackpeek_symbolize(space, copied.registers.values[16], NULL)->symbol_count);
    stackpeek_space_free(space);
    assert(!stackpeek_space_of_modules("vax", NULL, 0, NULL, &error));
    assert(error.code == STACKPEEK_UNSUPPORTED);
}

static stackpeek_session *shared_session;
static stackpeek_space *shared_space;

static void *hammer(void *unused) {
    stackpeek_session *own_session = stackpeek_open(NULL);
    stackpeek_space *own_space = listed_space(NULL, NULL);
    for (int i = 0; i < 1000; i++)
        assert(check_sample(i % 2 ? own_space : shared_space, &copied, true, NULL));
    for (int i = 0; i < 10; i++)
        take_snapshot(i % 2 ? own_session : shared_session);
    stackpeek_space_free(own_space);
    stackpeek_close(own_session);
    return unused;
}

static void threads(void) {
    shared_session = stackpeek_open(NULL);
    shared_space = stackpeek_space_of_process(getpid(), NULL, NULL);
    pthread_t all[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&all[i], NULL, hammer, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

static int unwind_from_callback(void) {
    static struct sample sample;
    take_sample(&sample);
    return check_sample(shared_space, &sample, true, NULL);
}

// The stack passes through a library that was loaded after the space was made.
static void load_later(void) {
    shared_space = stackpeek_space_of_process(getpid(), NULL, NULL);
    void *library = dlopen(getenv("CALLER_LIBRARY"), RTLD_NOW);
    assert(((int (*)(int (*)(void)))dlsym(library, "call_back"))(unwind_from_callback));
}

// Fails each allocation in turn, until the work needs no more.
static void no_memory(void) {
    stackpeek_options options = {.flags = STACKPEEK_NO_SOURCE};
    int refusals = 0;
    for (int allowed = 0;; allowed++) {
        pid_t child = fork();
        if (!child) {
            stackpeek_error error;
            allocations_left = allowed;
            stackpeek_space *space = listed_space(&options, &error);
            bool ok = space && check_sample(space, &copied, true, &error);
            stackpeek_space_free(space);
            _exit(!has_refused ? 10 : ok ? 11 : error.code == STACKPEEK_LIMIT ? 12 : 1);
        }
        int status;
        waitpid(child, &status, 0);
        assert(WIFEXITED(status) && WEXITSTATUS(status) >= 10);
        refusals += WEXITSTATUS(status) == 12;
        if (WEXITSTATUS(status) == 10)
            break;
    }
    assert(refusals > 20);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"retained", retained},   {"core", core},          {"manners", manners},
                 {"subreaper", subreaper}, {"threads", threads},    {"copy", copy},
                 {"dlopen", load_later},   {"no_memory", no_memory}};
    target = atoi(arguments[count - 1]);
    dl_iterate_phdr(list_module, NULL);
    take_sample(&copied);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(arguments[1], cases[i].name) == 0) {
            cases[i].run();
            return puts("passed") < 0;
        }
    return 2;
}
