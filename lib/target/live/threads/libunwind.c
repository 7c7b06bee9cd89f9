#include "target/live/threads/libunwind.h"

#include <dlfcn.h>
#include <libunwind-ptrace.h>

#include "target/live/kernel/host.h"

// libunwind's header turns each unw_* name into the architecture's own.
#define LOAD(library, member, name) (unwind.member = dlsym(library, SPELL(name)))

static struct {
    __typeof__(unw_create_addr_space) *create_space;
    __typeof__(unw_set_caching_policy) *set_caching;
    __typeof__(unw_init_remote) *start;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_register;
    __typeof__(unw_get_proc_info) *get_function;
    __typeof__(unw_is_signal_frame) *is_interrupted;
    __typeof__(_UPT_create) *attach;
    __typeof__(_UPT_destroy) *detach;
    unw_accessors_t *accessors;
    unw_addr_space_t space;
} unwind;

bool libunwind_load(const struct arch *arch, struct error *error) {
    if (arch != host_arch)
        return fail_as(error, ERROR_UNSUPPORTED,
                       "--engine libunwind cannot read an %s process on %s", arch->name,
                       host_arch->name);
    if (unwind.accessors)
        return true;
    void *core = dlopen("libunwind-" SPELL_VALUE(UNW_TARGET) ".so.8", RTLD_NOW | RTLD_GLOBAL);
    void *remote = core ? dlopen("libunwind-ptrace.so.0", RTLD_NOW) : NULL;
    if (remote && LOAD(core, create_space, unw_create_addr_space) &&
        LOAD(core, set_caching, unw_set_caching_policy) && LOAD(core, start, unw_init_remote) &&
        LOAD(core, step, unw_step) && LOAD(core, get_register, unw_get_reg) &&
        LOAD(core, get_function, unw_get_proc_info) &&
        LOAD(core, is_interrupted, unw_is_signal_frame) && LOAD(remote, attach, _UPT_create) &&
        LOAD(remote, detach, _UPT_destroy) && LOAD(remote, accessors, _UPT_accessors))
        return true;
    return fail_as(error, ERROR_UNSUPPORTED, "--engine libunwind needs libunwind-ptrace: %s",
                   dlerror());
}

// libunwind also reports the end of the stack where it finds no unwind information.
static enum stack_end walk(unw_cursor_t *cursor, struct frame *frames, size_t room, size_t *count) {
    for (*count = 0; *count < room;) {
        unw_word_t pc;
        unw_proc_info_t function;
        if (unwind.get_register(cursor, UNW_REG_IP, &pc) < 0)
            return END_UNREADABLE_STACK;
        // libunwind calls the frame that a signal interrupted the signal frame.
        bool is_interrupted = !*count || unwind.is_interrupted(cursor) > 0;
        if (is_interrupted && *count)
            frames[*count - 1] =
                (struct frame){frames[*count - 1].pc, METHOD_LIBUNWIND, false, true};
        frames[*count] =
            (struct frame){pc, *count ? METHOD_LIBUNWIND : METHOD_REGISTERS, !is_interrupted};
        ++*count;
        unw_cursor_t before = *cursor;
        int result = unwind.step(cursor);
        if (result < 0)
            return END_NO_UNWIND_INFO;
        if (result == 0)
            return unwind.get_function(&before, &function) == 0 &&
                           function.end_ip > function.start_ip + 1
                       ? END_COMPLETE
                       : END_NO_UNWIND_INFO;
    }
    return END_FRAME_LIMIT;
}

void libunwind_walk(pid_t tid, struct stack_store *store, struct thread_copy *copy) {
    if (!unwind.space) {
        unwind.space = unwind.create_space(unwind.accessors, 0);
        unwind.set_caching(unwind.space, UNW_CACHE_GLOBAL);
    }
    size_t room =
        MIN((size_t)(store->end - store->next), LIBUNWIND_WALK_SIZE) / sizeof(struct frame);
    size_t count = 0;
    unw_cursor_t cursor;
    void *thread = unwind.attach(tid);
    copy->failure = thread && unwind.start(&cursor, unwind.space, thread) == 0
                        ? walk(&cursor, (struct frame *)store->next, room, &count)
                        : END_NO_UNWIND_INFO;
    if (thread)
        unwind.detach(thread);
    copy->ranges[0] = (struct memory_range){0, {store->next, count * sizeof(struct frame)}};
    copy->range_count = 1;
    store->next += count * sizeof(struct frame);
}
