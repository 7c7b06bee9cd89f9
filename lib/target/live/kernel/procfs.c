#include "target/live/kernel/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

// strtoull takes several times as long, and a large `maps` has 300,000 numbers.
static uint64_t take_number(const char **at, unsigned base) {
    uint64_t value = 0;
    for (;; ++*at) {
        char c = **at;
        if (c >= '0' && c <= '9')
            value = value * base + (uint64_t)(c - '0');
        else if (base == 16 && c >= 'a' && c <= 'f')
            value = value * base + (uint64_t)(c - 'a' + 10);
        else
            return value;
    }
}

static bool take(const char **at, const char *expected) {
    if (!starts_with(*at, expected))
        return false;
    *at += strlen(expected);
    return true;
}

enum thread_state parse_state(char letter) {
    switch (letter) {
    case 'R':
        return STATE_RUNNING;
    case 'S':
    case 'I':
        return STATE_SLEEPING;
    case 'D':
        return STATE_UNINTERRUPTIBLE;
    case 'T':
        return STATE_STOPPED;
    case 't':
        return STATE_TRACED;
    case 'Z':
    case 'X':
        return STATE_ZOMBIE;
    default:
        return STATE_UNKNOWN;
    }
}

bool parse_stat(const char *text, struct proc_stat *stat) {
    enum {
        STATE = 3,
        FLAGS = 9,
        USER_TIME = 14,
        SYSTEM_TIME = 15,
        THREADS = 20,
        PROCESSOR = 39
    }; // as in proc(5)
    enum { PF_KTHREAD = 0x200000 };
    // The name may hold anything, parentheses included.
    const char *open = strchr(text, '('), *at = strrchr(text, ')');
    if (!open || !at || at < open)
        return false;
    *stat = (struct proc_stat){0};
    memcpy(stat->name, open + 1, MIN((size_t)(at - open - 1), sizeof stat->name - 1));
    for (int field = STATE; field <= PROCESSOR; field++) {
        while (*at && *at != ' ')
            at++;
        if (!take(&at, " "))
            return false;
        if (field == STATE)
            stat->state = parse_state(*at);
        else if (field == FLAGS)
            stat->is_kernel_thread = take_number(&at, 10) & PF_KTHREAD;
        else if (field == USER_TIME)
            stat->user_ticks = take_number(&at, 10);
        else if (field == SYSTEM_TIME)
            stat->system_ticks = take_number(&at, 10);
        else if (field == THREADS)
            stat->thread_count = take_number(&at, 10);
        else if (field == PROCESSOR)
            stat->processor = (int)take_number(&at, 10);
    }
    return true;
}

bool parse_syscall(const char *text, struct proc_syscall *syscall) {
    bool is_outside = take(&text, "-");
    *syscall = (struct proc_syscall){.number = (int32_t)take_number(&text, 10)};
    if (is_outside)
        syscall->number = NO_SYSCALL;
    for (size_t i = 0; !is_outside && i < COUNT_OF(syscall->arguments) && take(&text, " 0x"); i++)
        syscall->arguments[i] = take_number(&text, 16);
    if (!take(&text, " 0x"))
        return false;
    syscall->sp = take_number(&text, 16);
    if (!take(&text, " 0x"))
        return false;
    syscall->pc = take_number(&text, 16);
    return true;
}

uint64_t stamp_of(uint64_t run_ns, uint64_t times_scheduled) {
    return times_scheduled ? run_ns << 20 ^ times_scheduled : 0;
}

struct proc_schedstat parse_schedstat(const char *text) {
    uint64_t fields[3];
    for (size_t i = 0; i < COUNT_OF(fields); i++, take(&text, " "))
        fields[i] = take_number(&text, 10);
    return (struct proc_schedstat){fields[0], fields[1], fields[2]};
}

uint64_t parse_stamp(const char *text) {
    struct proc_schedstat fields = parse_schedstat(text);
    return stamp_of(fields.run_ns, fields.times_scheduled);
}

const char *status_field(const char *status, const char *key) {
    // The first line is the name, in which the kernel escapes newlines.
    for (const char *at = status; (at = strchr(at, '\n'));)
        if (take(&at, "\n") && take(&at, key) && take(&at, ":\t"))
            return at;
    return "";
}

uint64_t status_number(const char *status, const char *key) {
    const char *at = status_field(status, key);
    return take_number(&at, 10);
}

uint64_t status_mask(const char *status, const char *key) {
    const char *at = status_field(status, key);
    return take_number(&at, 16);
}

void status_ids(const char *status, const char *key, unsigned ids[3]) {
    const char *at = status_field(status, key);
    for (size_t i = 0; i < 3; i++, take(&at, "\t"))
        ids[i] = (unsigned)take_number(&at, 10);
}

pid_t status_inner_id(const char *status) {
    const char *at = status_field(status, "NSpid");
    pid_t inner = 0;
    for (take_number(&at, 10); take(&at, "\t");)
        inner = (pid_t)take_number(&at, 10);
    return inner;
}

static bool parse_mapping(const char **at, struct mapping *mapping) {
    mapping->start = take_number(at, 16);
    take(at, "-");
    mapping->end = take_number(at, 16);
    const char *access = *at;
    if (strnlen(access, 6) < 6 || memchr(access, '\n', 6))
        return false;
    mapping->access = (access[1] == 'r' ? MAPPING_READ : 0) |
                      (access[2] == 'w' ? MAPPING_WRITE : 0) |
                      (access[3] == 'x' ? MAPPING_EXECUTE : 0);
    *at += 6;
    mapping->offset = take_number(at, 16);
    take(at, " ");
    unsigned major = (unsigned)take_number(at, 16);
    take(at, ":");
    mapping->device = makedev(major, (unsigned)take_number(at, 16));
    take(at, " ");
    mapping->inode = take_number(at, 10);
    *at += strspn(*at, " ");
    return mapping->start < mapping->end;
}

// A file's mappings follow one another, and share one copy of the path.
static uint32_t store_path(struct mappings *mappings, const char *path, size_t length) {
    uint32_t previous = mappings->all.count ? vec_last(&mappings->all)->path : 0;
    if (!length)
        return 0;
    if (previous && mappings->paths.count - previous == length + 1 &&
        memcmp(mappings->paths.items + previous, path, length) == 0)
        return previous;
    uint32_t offset = (uint32_t)mappings->paths.count;
    vec_reserve(&mappings->paths, length + 1);
    *(char *)mempcpy(mappings->paths.items + offset, path, length) = 0;
    mappings->paths.count += length + 1;
    return offset;
}

void parse_maps(const char *text, struct mappings *mappings) {
    vec_push(&mappings->paths, '\0');
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        struct mapping mapping;
        if (!parse_mapping(&text, &mapping))
            continue;
        // The file is read in pieces, between which a mapping can grow over ones already seen.
        while (mappings->all.count && vec_last(&mappings->all)->end > mapping.start)
            mappings->all.count--;
        mapping.path = store_path(mappings, text, (size_t)(end - text));
        vec_push(&mappings->all, mapping);
    }
}

bool each_numbered_entry(int directory, void (*visit)(void *context, pid_t number), void *context) {
    _Alignas(struct dirent64) char entries[32 * KIB];
    ssize_t size;
    lseek(directory, 0, SEEK_SET);
    while ((size = getdents64(directory, entries, sizeof entries)) > 0)
        for (ssize_t offset = 0; offset < size;) {
            const struct dirent64 *entry = (const void *)(entries + offset);
            const char *name = entry->d_name;
            pid_t number = (pid_t)take_number(&name, 10);
            if (number && !*name)
                visit(context, number);
            offset += entry->d_reclen;
        }
    return size == 0;
}

void each_process(void (*visit)(void *context, pid_t pid), void *context) {
    int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    each_numbered_entry(proc, visit, context);
    close_fd(&proc);
}
