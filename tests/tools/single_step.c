// Runs a program one instruction at a time, and at each one compares the unwinder's stack with the
// calls that it has seen being made. Prints each address where they differ, then the counts.
//
//   single_step [--skip-loader] PROGRAM [ARGUMENT...]
//
// It follows threads and children. The program must not exec or switch stacks by itself, and of its
// signals gets only SIGUSR1.
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/live/kernel/host.h"
#include "target/local_files.h"
#include "unwind/walk.h"

enum { INSTRUCTION_MAX = 15 };

struct open_call {
    uint64_t return_address;
    uint64_t sp; // once it has returned
};

struct task {
    pid_t tid;
    struct registers last;
    VEC(struct open_call) calls;
    bool enters_handler;
};

static struct local_files files;
static struct module_cache modules;
static struct address_space space = {&files.target, &modules};
static struct unwinder unwinder = {&space};
static struct map tasks, reported;
static uint64_t entry;
static size_t steps, incomplete, wrong;

static bool peek(uint64_t address, void *out, size_t size) {
    return process_vm_readv(files.target.pid, &(struct iovec){out, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

static bool read_memory(struct memory *memory, uint64_t address, void *out, size_t size) {
    (void)memory;
    return peek(address, out, size);
}

static void read_batch(struct target *target, struct memory_read *reads, size_t count) {
    (void)target;
    for (size_t i = 0; i < count; i++)
        if (!peek(reads[i].address, reads[i].out, reads[i].size))
            reads[i].size = 0;
}

static int open_mapping(struct target *target, const struct mapping *mapping) {
    (void)target;
    return open(mapping_path(&space.mappings, mapping), O_RDONLY);
}

static void read_mappings(void) {
    char path[64];
    struct buffer text = {0};
    struct mappings mappings = {0};
    snprintf(path, sizeof path, "/proc/%d/maps", files.target.pid);
    read_file_at(AT_FDCWD, path, &text);
    buffer_add(&text, "", 1);
    parse_maps((const char *)text.items, &mappings);
    if (!address_space_update(&space, &mappings))
        unwinder_forget_all(&unwinder);
    vec_free(&text);
}

static uint64_t word_at(uint64_t address) {
    uint64_t word = 0;
    peek(address, &word, files.target.arch->word_size);
    return word;
}

// A call shows in its effect: it pushes the next instruction's address and goes elsewhere.
static void track_calls(struct task *task, const struct registers *now) {
    const struct arch *arch = files.target.arch;
    uint64_t pc = now->values[arch->pc], sp = now->values[arch->sp], top = word_at(sp);
    uint64_t last_pc = task->last.values[arch->pc], last_sp = task->last.values[arch->sp];
    if (task->enters_handler) {
        vec_push(&task->calls, {last_pc, last_sp});
        vec_push(&task->calls, {top, sp + arch->word_size});
    } else if (sp == last_sp - arch->word_size && top - last_pc - 1 < INSTRUCTION_MAX &&
               top != pc) {
        vec_push(&task->calls, {top, last_sp});
    } else if (task->calls.count && vec_last(&task->calls)->return_address == pc &&
               vec_last(&task->calls)->sp <= sp) {
        task->calls.count--;
    }
    if (pc == entry) // musl's loader jumps there from inside its calls
        task->calls.count = 0;
}

static bool agrees(const struct task *task, const struct walk *walk) {
    size_t count = task->calls.count;
    if (walk->end == END_COMPLETE ? walk->frames.count != count + 1
                                  : walk->frames.count > count + 1)
        return false;
    for (size_t i = 1; i < walk->frames.count; i++)
        if (walk->frames.items[i].pc != task->calls.items[count - i].return_address)
            return false;
    return true;
}

static void print_address(uint64_t address) {
    const struct loaded_module *loaded = address_space_module(&space, address);
    printf(" %s+%#" PRIx64, loaded ? path_base(loaded->origin.path) : "",
           address - (loaded ? loaded->bias : 0));
}

static void check(const struct task *task) {
    static struct walk walk;
    walk_stack(&unwinder, &task->last, &(struct memory){.read = read_memory}, &walk);
    steps++;
    bool is_right = agrees(task, &walk);
    if (is_right && walk.end == END_COMPLETE)
        return;
    ++*(is_right ? &incomplete : &wrong);
    uint64_t last = vec_last(&walk.frames)->pc;
    if (map_get(&reported, last))
        return;
    map_put(&reported, last, 1);
    printf("%s:", stack_end_name(walk.end));
    vec_each (frame, &walk.frames)
        print_address(frame->pc);
    printf(" but called from");
    for (size_t i = task->calls.count; i--;)
        print_address(task->calls.items[i].return_address);
    putchar('\n');
}

static struct registers registers_of(pid_t tid, bool *is_in_kernel) {
    struct stopped_thread stopped = {0};
    host_read_stopped(files.target.arch, tid, &stopped);
    *is_in_kernel = stopped.call.number != NO_SYSCALL;
    return stopped.registers;
}

static void take_step(struct task *task, int signal) {
    files.target.pid = task->tid;
    bool was_in_kernel;
    struct registers now = registers_of(task->tid, &was_in_kernel);
    if (was_in_kernel || !task->last.known)
        read_mappings();
    if (task->last.known)
        track_calls(task, &now);
    task->last = now;
    task->enters_handler = signal;
    check(task);
    ptrace(PTRACE_SINGLESTEP, task->tid, 0, signal);
}

static struct task *add_task(pid_t tid) {
    struct task *task = NEW(struct task);
    task->tid = tid;
    map_put_pointer(&tasks, (uint64_t)tid, task);
    return task;
}

// A child that goes on with its parent's stack has its parent's calls.
static void adopt_child(const struct task *parent) {
    unsigned long tid;
    ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &tid);
    if (!map_get(&tasks, tid))
        waitpid((pid_t)tid, NULL, __WALL);
    struct task *child = map_get_pointer(&tasks, tid) ?: add_task((pid_t)tid);
    bool was_in_kernel;
    unsigned sp = files.target.arch->sp;
    if (registers_of(child->tid, &was_in_kernel).values[sp] == parent->last.values[sp])
        vec_each (call, &parent->calls)
            vec_push(&child->calls, *call);
    take_step(child, 0);
    ptrace(PTRACE_SINGLESTEP, parent->tid, 0, 0);
}

static void find_entry(pid_t pid) {
    char path[64];
    struct buffer auxv = {0};
    snprintf(path, sizeof path, "/proc/%d/auxv", pid);
    read_file_at(AT_FDCWD, path, &auxv);
    for (struct cursor cursor = cursor_at(buffer_bytes(&auxv), 0); cursor_left(&cursor);) {
        uint64_t key = cursor_unsigned(&cursor, files.target.arch->word_size);
        uint64_t value = cursor_unsigned(&cursor, files.target.arch->word_size);
        entry = key == AT_ENTRY ? value : entry;
    }
    vec_free(&auxv);
}

static void skip_loader(pid_t pid) {
    long code = ptrace(PTRACE_PEEKTEXT, pid, entry, 0);
    ptrace(PTRACE_POKETEXT, pid, entry, 0xcc); // int3
    ptrace(PTRACE_CONT, pid, 0, 0);
    waitpid(pid, NULL, 0);
    ptrace(PTRACE_POKETEXT, pid, entry, code);
    ptrace(PTRACE_POKEUSER, pid, offsetof(struct user_regs_struct, rip), entry);
}

int main(int count, char **arguments) {
    bool skips_loader = count > 2 && strcmp(arguments[1], "--skip-loader") == 0;
    arguments += skips_loader;
    struct image *image = count > 1 ? image_open(open(arguments[1], O_RDONLY), NULL) : NULL;
    if (!image)
        return 2;
    local_files_init(&files, (struct text_list){0});
    files.target.arch = image->arch;
    files.target.read = read_batch;
    files.target.open_mapping = open_mapping;
    image_free(image);
    pid_t first = fork();
    if (!first) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execv(arguments[1], arguments + 1);
        _exit(127);
    }
    int status, result = -1;
    waitpid(first, &status, 0);
    ptrace(PTRACE_SETOPTIONS, first, 0,
           PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_EXITKILL);
    find_entry(first);
    if (skips_loader)
        skip_loader(first);
    take_step(add_task(first), 0);
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        struct task *task = map_get_pointer(&tasks, (uint64_t)tid);
        if (!WIFSTOPPED(status))
            result = tid == first ? status : result;
        else if (!task)
            add_task(tid); // it waits until its parent reports it
        else if (status >> 16)
            adopt_child(task);
        else
            take_step(task, WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0);
    }
    printf("%zu steps, %zu incomplete, %zu wrong\n", steps, incomplete, wrong);
    return result != 0;
}
