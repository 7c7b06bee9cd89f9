#include "target/live/kernel/process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "target/live/kernel/host.h"
#include "target/live/kernel/permission.h"
#include "target/live/kernel/procfs.h"

// An open /proc file costs the kernel a page, so only so many are kept.
enum { KEPT_FDS_MAX = 16000, RESERVED_FDS = 384 };

void process_init(struct live_process *process, const struct process_identity *identity,
                  bool keeps_files) {
    *process = (struct live_process){
        .identity = *identity,
        .arch = host_arch,
        .tasks = openat(identity->directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC),
        .maps = -1,
        .mem = -1,
        .task_program = PROGRAM_NOT_LOADED,
        .living_tid = identity->pid,
        .mappings_lock = PTHREAD_MUTEX_INITIALIZER};
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    long allowed = (long)MIN(limit.rlim_cur, RESERVED_FDS + (keeps_files ? KEPT_FDS_MAX : 0));
    process->spare_fds = allowed - RESERVED_FDS;
    // Once threads share the descriptor table, each growth of it waits milliseconds for RCU.
    int highest = fcntl(process->tasks, F_DUPFD_CLOEXEC, (int)allowed - 1);
    close_fd(&highest);
}

struct thread_files thread_files_of(pid_t tid) {
    struct thread_files files = {.tid = tid};
    memset(files.fds, -1, sizeof files.fds);
    return files;
}

struct thread_files *process_thread(struct live_process *process, pid_t tid) {
    size_t found = map_get(&process->thread_index, (uint64_t)tid);
    return found ? &process->threads.items[found - 1] : NULL;
}

static void forget_files(struct live_process *process, struct thread_files *files) {
    process->spare_fds += __builtin_popcount(files->kept);
    files->kept = 0;
    thread_files_release(files);
}

void live_process_free(struct live_process *process) {
    vec_each (files, &process->threads)
        forget_files(process, files);
    vec_free(&process->threads);
    map_free(&process->thread_index);
    mappings_free(&process->mappings);
    task_records_free(&process->records);
    close_fd(&process->identity.directory);
    close_fd(&process->tasks);
    close_fd(&process->maps);
    close_fd(&process->mem);
}

void thread_files_release(struct thread_files *files) {
    for (size_t which = 0; which < FILE_COUNT; which++)
        if (!(files->kept >> which & 1))
            close_fd(&files->fds[which]);
}

static int open_thread_file(const struct live_process *process, pid_t tid, const char *name) {
    char path[32];
    snprintf(path, sizeof path, "%d/%s", tid, name);
    return openat(process->tasks, path, O_RDONLY | O_CLOEXEC);
}

bool thread_file_read(struct live_process *process, struct thread_files *files,
                      enum thread_file which, char text[THREAD_FILE_MAX]) {
    static const char *const names[FILE_COUNT] = {"schedstat", "syscall", "stat",
                                                  "comm",      "status",  "wchan"};
    ssize_t size = -1;
    if (files->fds[which] >= 0)
        size = pread(files->fds[which], text, THREAD_FILE_MAX - 1, 0);
    if (size < 0 && files->fds[which] >= 0) // perhaps a new thread has the id by now
        forget_files(process, files);
    if (size < 0 &&
        (files->fds[which] = open_thread_file(process, files->tid, names[which])) >= 0) {
        if (which <= FILE_COMM && process->spare_fds > 0 &&
            process_thread(process, files->tid) == files) {
            process->spare_fds--;
            files->kept |= 1 << which;
        }
        size = pread(files->fds[which], text, THREAD_FILE_MAX - 1, 0);
    }
    text[MAX(size, 0)] = 0;
    return size >= 0;
}

static bool read_stat(struct live_process *process, pid_t tid, struct proc_stat *stat) {
    char text[THREAD_FILE_MAX];
    struct thread_files files = thread_files_of(tid);
    bool ok = thread_file_read(process, &files, FILE_STAT, text) && parse_stat(text, stat);
    thread_files_release(&files);
    return ok;
}

struct listing {
    struct live_process *process;
    __typeof__(((struct live_process *)0)->threads) threads;
    struct map index;
};

static void list_thread(void *context, pid_t tid) {
    struct listing *listing = context;
    if (map_get(&listing->index, (uint64_t)tid))
        return;
    struct thread_files *known = process_thread(listing->process, tid);
    vec_push(&listing->threads, known ? *known : thread_files_of(tid));
    map_put(&listing->index, (uint64_t)tid, listing->threads.count);
    if (known)
        *known = thread_files_of(tid);
}

static bool find_living_thread(struct live_process *process) {
    struct proc_stat stat;
    vec_each (files, &process->threads)
        if (read_stat(process, files->tid, &stat) && stat.state != STATE_ZOMBIE) {
            process->living_tid = files->tid;
            return true;
        }
    return false;
}

static void list_threads(struct live_process *process, size_t expected) {
    struct listing listing = {.process = process};
    const struct task_records *records = &process->records;
    // The iterator can end early when a thread exits, so the number must be right.
    if (task_records_are_recent(records) && records->by_tid.count == expected)
        for (size_t i = 0; i < records->bytes.count / sizeof(struct task_record); i++)
            list_thread(&listing, ((const struct task_record *)records->bytes.items)[i].tid);
    else
        each_numbered_entry(process->tasks, list_thread, &listing);
    vec_each (gone, &process->threads)
        forget_files(process, gone);
    vec_free(&process->threads);
    map_free(&process->thread_index);
    process->threads = listing.threads;
    process->thread_index = listing.index;
}

bool process_list_threads(struct live_process *process, char name[THREAD_NAME_SIZE],
                          struct error *error) {
    struct proc_stat stat;
    if (!read_stat(process, process->identity.pid, &stat))
        return fail_as(error, ERROR_NO_PROCESS, "the process has exited");
    list_threads(process, stat.thread_count);
    memcpy(name, stat.name, THREAD_NAME_SIZE);
    if (stat.is_kernel_thread)
        return fail_as(error, ERROR_UNSUPPORTED,
                       "this is a kernel thread, which has no user stack; see /proc/%d/stack",
                       process->identity.pid);
    process->living_tid = process->identity.pid;
    if (stat.state == STATE_ZOMBIE && !find_living_thread(process))
        return fail_as(error, ERROR_NO_PROCESS,
                       "the process has exited, and is a zombie until its parent collects it");
    return true;
}

static ssize_t read_vectors(pid_t tid, const struct iovec *local, const struct iovec *remote,
                            size_t count) {
    return process_vm_readv(tid, local, count, remote, count, 0);
}

// Opening `maps` asks for less than reading memory does: Yama, for one, has no say in it.
static bool may_read_memory(const struct live_process *process) {
    char byte;
    return read_vectors(process->living_tid, &(struct iovec){&byte, 1}, &(struct iovec){NULL, 1},
                        1) >= 0 ||
           (errno != EPERM && errno != EACCES && errno != ENOSYS);
}

bool process_keeps_credentials(const struct live_process *process) {
    struct process_identity now = process->identity;
    return !process_refresh(&now) || now.credentials == process->identity.credentials;
}

// Only a 32-bit process has nothing above 4 GiB. The ELF header of its vDSO, or else of its
// program, then says what kind it is.
static bool find_arch(struct live_process *process, struct error *error) {
    const struct mappings *mappings = &process->mappings;
    process->arch = host_arch;
    if (vec_last(&mappings->all)->end > UINT32_MAX)
        return true;
    uint64_t address = mappings->all.items[0].start;
    vec_each (mapping, &mappings->all)
        if (strcmp(mapping_path(mappings, mapping), "[vdso]") == 0)
            address = mapping->start;
    uint8_t header[sizeof(Elf32_Ehdr)] = {0};
    process_read_memory(process, &(struct memory_read){address, header, sizeof header}, 1);
    const struct arch *arch = host_narrow_arch;
    if (memcmp(header, ELFMAG, SELFMAG) == 0 &&
        !(arch = arch_of_elf_header((struct bytes){header, sizeof header}, error)))
        return false;
    if (!arch || (arch != host_arch && arch != host_narrow_arch))
        return fail_as(error, ERROR_UNSUPPORTED, "32-bit processes are not supported on %s",
                       host_arch->name);
    process->arch = arch;
    return true;
}

// What was opened before these checks belongs to a program that passed them.
static bool may_go_on(const struct live_process *process, struct error *error) {
    if (process->keeps_to_program && !process_is_same_program(process))
        return fail_as(error, ERROR_NO_PROCESS, "the program has ended");
    return process_keeps_credentials(process) ||
           fail(error, "it changed its user or privileges during the snapshot; try again");
}

static bool open_address_space(struct live_process *process, struct error *error) {
    int maps = open_thread_file(process, process->living_tid, "maps");
    bool is_refused = (maps < 0 && errno == EACCES) || !may_read_memory(process);
    int mem = open_thread_file(process, process->living_tid, "mem");
    if (is_refused) {
        struct access_facts facts = gather_access_facts(process->identity.directory);
        explain_refusal(&facts, error);
    }
    bool ok = !is_refused && may_go_on(process, error);
    close_fd(ok ? &process->maps : &maps);
    close_fd(ok ? &process->mem : &mem);
    if (ok) {
        process->maps = maps;
        process->mem = mem;
    }
    return ok;
}

bool process_read_mappings(struct live_process *process, struct error *error) {
    if (!open_address_space(process, error))
        return false;
    struct buffer text = {0};
    struct mappings mappings = {0};
    read_to_end(process->maps, &text);
    parse_maps(buffer_string(&text), &mappings);
    vec_free(&text);
    pthread_mutex_lock(&process->mappings_lock);
    mappings_free(&process->mappings);
    process->mappings = mappings;
    pthread_mutex_unlock(&process->mappings_lock);
    if (!mappings.all.count)
        return fail_as(error, ERROR_NO_PROCESS, "the process has exited");
    // An exec cuts the list short.
    return (!process->keeps_to_program || may_go_on(process, error)) && find_arch(process, error);
}

// An open `maps` reads as empty once its address space is gone. That comes second, since a process
// that has gone shows no credentials.
bool process_is_same_program(const struct live_process *process) {
    char byte;
    return process_keeps_credentials(process) && pread(process->maps, &byte, 1, 0) > 0;
}

// The kernel writes "monotonic SECONDS NANOSECONDS" first.
static int64_t clock_offset(int directory, const char *path) {
    struct buffer text = {0};
    uint64_t offset = 0;
    if (read_file_at(directory, path, &text) && starts_with(buffer_string(&text), "monotonic")) {
        char *rest;
        offset = (uint64_t)strtoll(text.items + strlen("monotonic"), &rest, 10) * SECOND;
        offset += strtoull(rest, NULL, 10);
    }
    vec_free(&text);
    return (int64_t)offset;
}

int64_t process_clock_lead(const struct live_process *process) {
    return clock_offset(process->identity.directory, "timens_offsets") -
           clock_offset(AT_FDCWD, "/proc/self/timens_offsets");
}

void process_read_memory(struct live_process *process, struct memory_read *reads, size_t count) {
    struct iovec local[IOV_MAX], remote[IOV_MAX];
    pid_t tid = process_exists(&process->identity) ? process->living_tid : 0;
    while (count) {
        size_t batch = MIN(count, IOV_MAX);
        for (size_t i = 0; i < batch; i++) {
            local[i] = (struct iovec){reads[i].out, reads[i].size};
            remote[i] = (struct iovec){(void *)reads[i].address, reads[i].size};
        }
        ssize_t result = read_vectors(tid, local, remote, batch);
        size_t left = (size_t)MAX(result, 0), done = 0;
        for (; done < batch && reads[done].size <= left; done++)
            left -= reads[done].size;
        // The call ends at the first byte that it cannot read.
        if (done < batch)
            reads[done++].size = left;
        reads += done;
        count -= done;
    }
}
