// A debugger in miniature for x86-64: it holds a thread with ptrace, and has libstackpeek unwind it
// through callbacks. It is C and C++ alike.
//
//   cc trace-and-unwind.c $(pkg-config --cflags --libs stackpeek) -o trace-and-unwind
//   ./trace-and-unwind PID
#include <errno.h>
#include <inttypes.h>
#include <stackpeek.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

enum { DEPTH_MAX = 256 };

struct tracee {
    pid_t tid;
    struct user_regs_struct saved;
};

static bool read_register(void *context, unsigned number, uint64_t *value) {
    const struct user_regs_struct *r = &((struct tracee *)context)->saved;
    const uint64_t by_dwarf_number[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                        r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                        r->r12, r->r13, r->r14, r->r15, r->rip};
    if (number >= sizeof by_dwarf_number / sizeof *value)
        return false;
    *value = by_dwarf_number[number];
    return true;
}

static bool read_memory(void *context, uint64_t address, void *out, size_t size) {
    for (size_t done = 0; done < size; done += sizeof(long)) {
        errno = 0;
        long word = ptrace(PTRACE_PEEKDATA, ((struct tracee *)context)->tid, address + done, NULL);
        if (errno)
            return false;
        memcpy((char *)out + done, &word, size - done < sizeof word ? size - done : sizeof word);
    }
    return true;
}

static bool print_stack(stackpeek_space *space, struct tracee *tracee, stackpeek_error *error) {
    stackpeek_source source;
    memset(&source, 0, sizeof source);
    source.read_register = read_register;
    source.read_memory = read_memory;
    source.context = tracee;
    stackpeek_frame frames[DEPTH_MAX];
    const char *end = NULL;
    size_t depth = stackpeek_unwind(space, &source, frames, NULL, DEPTH_MAX, &end, error);
    for (size_t i = 0; i < depth; i++) {
        const stackpeek_place *place =
            stackpeek_symbolize(space, frames[i].address - frames[i].is_return_address, error);
        if (!place)
            return false;
        printf("  0x%" PRIx64, frames[i].address);
        for (size_t j = 0; j < place->symbol_count; j++)
            printf(" %s:%u", place->symbols[j].function ? place->symbols[j].function : "?",
                   place->symbols[j].line);
        putchar('\n');
    }
    return depth && printf("  end: %s\n", end) > 0;
}

int main(int count, char **arguments) {
    struct tracee tracee;
    tracee.tid = count == 2 ? atoi(arguments[1]) : 0;
    if (ptrace(PTRACE_SEIZE, tracee.tid, NULL, NULL) ||
        ptrace(PTRACE_INTERRUPT, tracee.tid, NULL, NULL) || waitpid(tracee.tid, NULL, __WALL) < 0 ||
        ptrace(PTRACE_GETREGS, tracee.tid, NULL, &tracee.saved)) {
        perror("cannot attach");
        return 1;
    }
    stackpeek_error error;
    stackpeek_space *space = stackpeek_space_of_process(tracee.tid, NULL, &error);
    bool ok = space && print_stack(space, &tracee, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    stackpeek_space_free(space);
    ptrace(PTRACE_DETACH, tracee.tid, NULL, NULL);
    return !ok;
}
