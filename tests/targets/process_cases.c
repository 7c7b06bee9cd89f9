// process_cases CASE: a process in one of the states that hang or confuse other unwinders.
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile unsigned long sink;
static char **arguments;
static _Atomic int begun;

KEEP static void *idle(void *unused) {
    begun++;
    sink += pause();
    return unused;
}

KEEP static void *spin(void *unused) {
    begun++;
    while (sink != 1)
        sink += 2;
    return unused;
}

static void start(void *(*run)(void *), void *argument, const char *name) {
    pthread_t thread;
    int before = begun;
    if (pthread_create(&thread, NULL, run, argument))
        abort();
    pthread_setname_np(thread, name);
    while (begun == before)
        usleep(100);
}

static void say(const char *line) {
    puts(line);
    fflush(stdout);
}

// In state D until a line arrives on standard input.
KEEP static void vfork_parent(void) {
    say("ready");
    if (vfork() == 0)                      // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        _exit(read(0, &(char){0}, 1) < 0); // NOLINT(clang-analyzer-unix.Vfork)
    say("went on");
    idle(NULL);
}

// Computes on a stack whose next page up waits for a userfaultfd that nobody serves.
KEEP static void below_a_hole(void) {
    char hole[3 * 4096];
    uintptr_t page = ((uintptr_t)hole + 4095) & ~(uintptr_t)4095;
    int faults = (int)syscall(SYS_userfaultfd, 0);
    struct uffdio_register range = {{page, 4096}, UFFDIO_REGISTER_MODE_MISSING};
    if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) ||
        madvise((void *)page, 4096, MADV_DONTNEED) || ioctl(faults, UFFDIO_REGISTER, &range))
        abort();
    say("ready");
    spin(NULL);
    sink += (uintptr_t)hole;
}

KEEP static void *exec_again(void *unused) {
    begun++;
    usleep(rand() % 3000);
    execv(arguments[2], (char *[]){arguments[2], arguments[1], arguments[0], NULL});
    return unused;
}

// For a test to rename.
KEEP static void *odd_name(void *unused) {
    idle(unused);
    sink++;
    return unused;
}

int main(int count, char **words) {
    const char *name = count > 1 ? words[1] : "";
    arguments = words;
    start(idle, NULL, "idle");
    if (strcmp(name, "vfork") == 0)
        vfork_parent();
    if (strcmp(name, "userfaultfd") == 0)
        below_a_hole();
    if (strcmp(name, "exec") == 0) { // into the program named next, which execs this one
        start(exec_again, NULL, "exec");
        idle(NULL);
    }
    if (strcmp(name, "names") == 0) {
        start(odd_name, NULL, "a\n\033]0;\"<\xff) R 1");
        prctl(PR_SET_NAME, "\033[2J\xe2\x80\xae\r");
    } else {
        start(spin, NULL, "spin");
    }
    say("ready");
    if (strcmp(name, "main_exits") == 0)
        pthread_exit(NULL);
    idle(NULL);
}
