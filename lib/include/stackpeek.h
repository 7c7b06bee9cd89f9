/* libstackpeek: stacks of other processes, for debuggers, profilers and crash reporters.
 *
 * Threads: any function may be called from any thread. Calls on one object take turns, and calls on
 * different objects run side by side. An object may not be in use while it is freed.
 *
 * The library prints nothing, installs no signal handler, raises no SIGPIPE and leaves the host no
 * child to wait for. Running out of memory is an error like any other, after which the object can
 * only be freed. The exception is libdw, which ends the process if memory runs out while a space
 * looks up lines. Sessions read all files in other processes and have no such exception.
 *
 * Text from a target is arbitrary bytes, and NULL where it is unknown. Each `error` may be NULL.
 * Structs that the library hands out by pointer may gain members at their ends. */
#ifndef STACKPEEK_H
#define STACKPEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

const char *stackpeek_version(void);

enum stackpeek_code {
    STACKPEEK_OTHER,
    STACKPEEK_NO_PROCESS,
    STACKPEEK_PERMISSION,
    STACKPEEK_UNSUPPORTED,
    STACKPEEK_TIMEOUT,
    STACKPEEK_BAD_REQUEST,
    STACKPEEK_CANCELLED,
    STACKPEEK_LIMIT
};

typedef struct stackpeek_error {
    enum stackpeek_code code;
    char message[508];
} stackpeek_error;

enum stackpeek_flag {
    STACKPEEK_NO_SOURCE = 1 << 0,  /* function names only: DWARF is not read */
    STACKPEEK_STOP_NEVER = 1 << 1, /* these three are as `--stop` and `--freeze` */
    STACKPEEK_STOP_ALWAYS = 1 << 2,
    STACKPEEK_FREEZE = 1 << 3,
    STACKPEEK_RETAIN =
        1 << 4 /* the server keeps registers and memory until the snapshot is freed */
};

/* Zero it for the defaults, or pass NULL. */
typedef struct stackpeek_options {
    uint32_t flags;                /* enum stackpeek_flag */
    uint32_t timeout_ms;           /* of a snapshot; 0 is 10 seconds */
    const char *const *debug_dirs; /* further places for debug files, ending with NULL */
    const char *sysroot;           /* where the paths in a core or a list of modules start */
    const char *executable;        /* for a core, in place of the one that it names */
    void *reserved[4];
} stackpeek_options;

/* By DWARF number. The program counter and the stack pointer are 16 and 7 on x86-64, 32 and 31 on
 * arm64, and 8 and 4 on i386. */
typedef struct stackpeek_registers {
    uint64_t known; /* bit N says that values[N] is known */
    uint64_t values[64];
} stackpeek_registers;

/* One function's part in a frame. */
typedef struct stackpeek_symbol {
    const char *function, *file;
    uint32_t line; /* 0 if unknown */
} stackpeek_symbol;

/* What an address stands for. */
typedef struct stackpeek_place {
    const char *module;              /* its path */
    uint64_t offset;                 /* the address in that file */
    const stackpeek_symbol *symbols; /* innermost first: all but the last are inlined */
    size_t symbol_count;
} stackpeek_place;

typedef struct stackpeek_frame {
    uint64_t address;
    uint64_t cfa;           /* the caller's stack pointer; 0 if unknown */
    const char *method;     /* how it was found, as in the JSON */
    bool is_return_address; /* if so, it is address - 1 that lies in the call */
    bool is_signal;         /* the trampoline between a handler and the interrupted code */
} stackpeek_frame;

typedef struct stackpeek_module {
    const char *path;
    const char *build_id; /* hexadecimal. In a list, NULL accepts any file at that path. */
    uint64_t start;       /* where the file's first byte is mapped */
} stackpeek_module;

/* A space is the code of one process. It unwinds and names in the calling process, with its rights,
 * and attaches to nothing, so the caller may be the tracer. */
typedef struct stackpeek_space stackpeek_space;

stackpeek_space *stackpeek_space_of_process(int pid, const stackpeek_options *options,
                                            stackpeek_error *error);
/* For a process that is gone or elsewhere. `arch` is as in the JSON, such as "x86_64". */
stackpeek_space *stackpeek_space_of_modules(const char *arch, const stackpeek_module *modules,
                                            size_t count, const stackpeek_options *options,
                                            stackpeek_error *error);
/* Call it after the process has unloaded code or called exec. New code is noticed without it. */
bool stackpeek_space_refresh(stackpeek_space *space, stackpeek_error *error);
void stackpeek_space_free(stackpeek_space *space);

/* A thread to unwind. Zero what does not apply. The callbacks may not use the space. */
typedef struct stackpeek_source {
    /* Either all the registers that are known, or a callback that is asked once for each. */
    const stackpeek_registers *registers;
    bool (*read_register)(void *context, unsigned number, uint64_t *value);
    /* A copy of the stack, and a callback that reads all of `size` bytes outside it or fails.
     * With neither, a space of a process reads that process. */
    uint64_t stack_address;
    const void *stack;
    size_t stack_size;
    bool (*read_memory)(void *context, uint64_t address, void *out, size_t size);
    void *context;
} stackpeek_source;

/* Fills up to `capacity` frames, innermost first, and their `registers` unless that is NULL.
 * Returns how many, or 0 on failure. `end`, unless NULL, gets "complete" or the reason why there
 * are no more, as in the JSON. */
size_t stackpeek_unwind(stackpeek_space *space, const stackpeek_source *source,
                        stackpeek_frame *frames, stackpeek_registers *registers, size_t capacity,
                        const char **end, stackpeek_error *error);

/* For a frame, pass `address - is_return_address`. The result lives as long as the space. */
const stackpeek_place *stackpeek_symbolize(stackpeek_space *space, uint64_t address,
                                           stackpeek_error *error);

/* A session takes snapshots through other processes. It does not survive a fork. */
typedef struct stackpeek_session stackpeek_session;

/* Starts a private server with the caller's rights: the `stackpeek` installed with this library,
 * or $STACKPEEK_PROGRAM. It keeps its caches until the session is closed. */
stackpeek_session *stackpeek_open(stackpeek_error *error);
/* Connects to a daemon. NULL stands for the socket that `stackpeek` would use. */
stackpeek_session *stackpeek_connect(const char *socket, stackpeek_error *error);
/* Free its snapshots first. */
void stackpeek_close(stackpeek_session *session);

typedef struct stackpeek_snapshot stackpeek_snapshot;

stackpeek_snapshot *stackpeek_snapshot_process(stackpeek_session *session, int pid,
                                               const stackpeek_options *options,
                                               stackpeek_error *error);
/* It is always retained. A daemon opens files only for root and its own user. */
stackpeek_snapshot *stackpeek_snapshot_core(stackpeek_session *session, const char *path,
                                            const stackpeek_options *options,
                                            stackpeek_error *error);
void stackpeek_snapshot_free(stackpeek_snapshot *snapshot);

/* The threads come first, and then the goroutines. */
typedef struct stackpeek_thread {
    int tid;                            /* for a goroutine, that of its thread, or 0 */
    const char *name, *state, *syscall; /* these and `end` are as in the JSON */
    const char *end;
    size_t frame_count;
    uint64_t goroutine; /* its id; 0 for a thread */
} stackpeek_thread;

/* Each gives NULL past the last. The results live as long as the snapshot. */
const stackpeek_thread *stackpeek_thread_at(const stackpeek_snapshot *snapshot, size_t thread);
const stackpeek_frame *stackpeek_frame_at(const stackpeek_snapshot *snapshot, size_t thread,
                                          size_t frame);
const stackpeek_place *stackpeek_place_at(const stackpeek_snapshot *snapshot, size_t thread,
                                          size_t frame);
const stackpeek_module *stackpeek_module_at(const stackpeek_snapshot *snapshot, size_t module);

/* These two are for a retained snapshot, whose frames have no `cfa` of their own. `cfa` may be
 * NULL. */
bool stackpeek_frame_registers(stackpeek_snapshot *snapshot, size_t thread, size_t frame,
                               stackpeek_registers *registers, uint64_t *cfa,
                               stackpeek_error *error);
/* Reads up to 4 MiB. Returns how many bytes were captured from `address` on; 0 is a failure. */
size_t stackpeek_snapshot_read(stackpeek_snapshot *snapshot, uint64_t address, void *out,
                               size_t size, stackpeek_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
