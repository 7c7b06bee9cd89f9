// single_step PROGRAM [ARGUMENT...]: runs a program one instruction at a time, and walks its stack
// at each. Prints the address and the end of each walk that is not complete, then the totals.
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/live/files.h"
#include "target/live/host.h"
#include "unwind/walk.h"

static struct live_process process;

static void read_many(struct target *target, struct memory_read *reads, size_t count) {
    (void)target;
    process_read_memory(&process, reads, count);
}

static int open_mapping(struct target *target, const struct mapping *mapping) {
    (void)target;
    return open_mapped_file(&process, mapping->start);
}

static void open_path(struct target *target, enum path_scope scope, const char *path,
                      struct passed_fds *files) {
    (void)target;
    open_named_files(&process, &(struct text_list){0}, scope, path, files);
}

static struct target target = {
    .read = read_many, .open_mapping = open_mapping, .open_path = open_path};

static bool read_live(struct memory *memory, uint64_t address, void *out, size_t size) {
    (void)memory;
    return target_read(&target, address, out, size);
}

static void survey(struct unwinder *unwinder) {
    struct mappings copy = {0};
    if (!process_read_mappings(&process, NULL))
        exit(1);
    vec_each (mapping, &process.mappings.all)
        vec_push(&copy.all, *mapping);
    vec_each (letter, &process.mappings.paths)
        vec_push(&copy.paths, *letter);
    target.arch = process.arch;
    address_space_update(unwinder->space, &copy);
    unwinder_forget_all(unwinder);
}

static void print_failure(struct address_space *space, const struct walk *walk) {
    printf("%s", stack_end_name(walk->end));
    vec_each (frame, &walk->frames) {
        const struct loaded_module *loaded = address_space_module(space, frame->pc);
        printf(" %s+0x%" PRIx64, loaded ? path_base(loaded->origin.path) : "",
               frame->pc - (loaded ? loaded->bias : 0));
    }
    putchar('\n');
}

int main(int count, char **arguments) {
    pid_t child = count > 1 ? fork() : -1;
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        _exit(execv(arguments[1], arguments + 1));
    }
    int status;
    struct process_identity identity;
    if (child < 0 || waitpid(child, &status, 0) < 0 || !process_identify(child, &identity, NULL))
        return 1;
    process_init(&process, &identity, false);
    static struct module_cache modules;
    static struct address_space space = {.target = &target, .cache = &modules};
    static struct unwinder unwinder = {.space = &space};
    static struct walk walk;
    size_t steps = 0, incomplete = 0;
    for (survey(&unwinder); WIFSTOPPED(status); steps++) {
        struct user_regs_struct saved;
        struct registers registers;
        ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){&saved, sizeof saved});
        host_registers(&saved, &registers);
        for (int tries = 0; !tries || (tries == 1 && walk.end != END_COMPLETE); tries++) {
            if (tries)
                survey(&unwinder);
            walk_stack(&unwinder, &registers, &(struct memory){.read = read_live}, &walk);
        }
        if (walk.end != END_COMPLETE) {
            incomplete++;
            print_failure(&space, &walk);
        }
        ptrace(PTRACE_SINGLESTEP, child, 0, WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status));
        waitpid(child, &status, 0);
    }
    printf("%zu steps, %zu incomplete\n", steps, incomplete);
    return status != 0;
}
