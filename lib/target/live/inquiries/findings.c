#include "target/live/inquiries/findings.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/wait.h"
#include "target/live/inquiries/holders.h"
#include "target/live/inquiries/sockets.h"
#include "target/live/kernel/procfs.h"

struct inquest {
    const struct live_process *process;
    struct arena arena;
    struct buffer text;
    struct socket_questions sockets;
    struct holder_search holders;
};

static const char *thread_text(struct inquest *inquest, pid_t tid, const char *name) {
    char path[48];
    snprintf(path, sizeof path, "%d/%s", tid, name);
    inquest->text.count = 0;
    read_file_at(inquest->process->tasks, path, &inquest->text);
    return buffer_string(&inquest->text);
}

// Lines such as "[<0>] kernel_clone+0x1a/0x3f0". They need CAP_SYS_ADMIN, and `wchan` does not.
static const char *kernel_stack(struct inquest *inquest, pid_t tid) {
    struct buffer names = {0};
    for (const char *at = thread_text(inquest, tid, "stack"); (at = strstr(at, "] "));) {
        at += 2;
        buffer_add(&names, at, strcspn(at, "+\n"));
        buffer_char(&names, '\n');
        at += strcspn(at, "\n");
    }
    if (!names.count && strlen(thread_text(inquest, tid, "wchan")) > 1)
        buffer_format(&names, "%s\n", inquest->text.items);
    const char *kept = arena_text(&inquest->arena, buffer_string(&names));
    vec_free(&names);
    return kept;
}

static bool is_fifo(int directory, const char *path) {
    struct statx file; // from what is cached, since the file system may be what hangs
    return statx(directory, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file) == 0 &&
           S_ISFIFO(file.stx_mode);
}

static void describe_fd(struct inquest *inquest, const struct inquiry *inquiry,
                        struct finding *finding) {
    char path[48], link[PATH_MAX];
    snprintf(path, sizeof path, "%d/fd/%d", inquiry->tid, inquiry->number);
    ssize_t length = readlinkat(inquest->process->tasks, path, link, sizeof link);
    if (length <= 0)
        return;
    finding->path = arena_copy(&inquest->arena, link, (size_t)length);
    finding->object =
        starts_with(finding->path, "socket:[") ? OBJECT_SOCKET
        : starts_with(finding->path, "pipe:[") || is_fifo(inquest->process->tasks, path)
            ? OBJECT_PIPE
            : OBJECT_FILE;
    if (finding->object == OBJECT_SOCKET)
        socket_questions_add(&inquest->sockets, inquiry, finding);
    else if (inquiry->kind == INQUIRE_LOCKED_FD)
        finding->process = find_lock_holder(&inquest->holders, path);
    else if (inquiry->kind == INQUIRE_WRITTEN_FD && finding->object == OBJECT_PIPE)
        finding->process = find_pipe_reader(&inquest->holders, finding->path);
}

static void name_process(struct inquest *inquest, struct finding *finding) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/comm", finding->process);
    inquest->text.count = 0;
    if (read_file_at(AT_FDCWD, path, &inquest->text) && inquest->text.count)
        finding->process_name =
            arena_copy(&inquest->arena, inquest->text.items, inquest->text.count - 1);
    else
        finding->process = 0; // a lock can outlive the process that took it
}

static void answer(struct inquest *inquest, const struct inquiry *inquiry,
                   struct finding *finding) {
    if (inquiry->kind == INQUIRE_USAGE) {
        struct proc_schedstat usage =
            parse_schedstat(thread_text(inquest, inquiry->tid, "schedstat"));
        finding->cpu_time = usage.run_ns;
        finding->times_scheduled = usage.times_scheduled;
    } else if (inquiry->kind == INQUIRE_KERNEL_STACK) {
        finding->path = kernel_stack(inquest, inquiry->tid);
    } else if (inquiry->kind == INQUIRE_CHILD) {
        finding->process = find_child(&inquest->holders, inquiry->number);
    } else {
        describe_fd(inquest, inquiry, finding);
    }
    if (finding->process)
        name_process(inquest, finding);
}

void answer_inquiries(const struct live_process *process, const struct inquiry *inquiries,
                      size_t count, struct buffer *packed) {
    struct inquest inquest = {process, .holders.process = process};
    struct finding *findings = NEW_ARRAY(struct finding, count);
    for (size_t i = 0; i < count; i++)
        answer(&inquest, &inquiries[i], &findings[i]);
    socket_questions_answer(&inquest.sockets, process, &inquest.arena);
    for (size_t i = 0; i < count; i++) {
        const char *texts[] = {findings[i].path, findings[i].peer, findings[i].process_name};
        buffer_add(packed, &findings[i], offsetof(struct finding, path));
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            buffer_add(packed, texts[j] ?: "", strlen(texts[j] ?: "") + 1);
    }
    free(findings);
    holder_search_free(&inquest.holders);
    vec_free(&inquest.text);
    arena_free(&inquest.arena);
}

void unpack_findings(struct bytes packed, struct finding *findings, size_t count,
                     struct arena *arena) {
    struct cursor cursor = cursor_at(packed, 0);
    for (struct finding *finding = findings; finding < findings + count && cursor_left(&cursor);
         finding++) {
        const char **texts[] = {&finding->path, &finding->peer, &finding->process_name};
        struct bytes numbers = cursor_bytes(&cursor, offsetof(struct finding, path));
        if (numbers.data)
            memcpy(finding, numbers.data, numbers.size);
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            const char *text = cursor_string(&cursor);
            *texts[i] = *text ? arena_text(arena, text) : NULL;
        }
    }
}
