#include "target/live/kernel/task_iterator.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <malloc.h>

#include "base/io.h"
#include "lib/target/task_object.h"

int task_program_load(void) {
    libbpf_print_fn_t printer = libbpf_set_print(NULL);
    size_t size;
    const void *code = tasks_bpf__elf_bytes(&size);
    struct bpf_object *object = bpf_object__open_mem(code, size, NULL);
    int program = -1;
    if (object && bpf_object__load(object) == 0)
        program =
            fcntl(bpf_program__fd(bpf_object__next_program(object, NULL)), F_DUPFD_CLOEXEC, 0);
    bpf_object__close(object);
    libbpf_set_print(printer);
    malloc_trim(0); // the kernel's type information was in memory
    return program;
}

bool task_records_read(int program, pid_t pid, struct task_records *records) {
    union bpf_iter_link_info only = {.task.pid = (__u32)pid};
    struct bpf_link_create_opts options = {
        .sz = sizeof options, .iter_info = &only, .iter_info_len = sizeof only};
    int link = bpf_link_create(program, 0, BPF_TRACE_ITER, &options);
    int reader = link < 0 ? -1 : bpf_iter_create(link);
    struct buffer *bytes = &records->bytes;
    bytes->count = 0;
    bool ok = reader >= 0 && read_to_end(reader, bytes);
    close_fd(&reader);
    close_fd(&link);
    records->read_at = clock_now();
    map_free(&records->by_tid);
    const struct task_record *all = (const void *)bytes->items;
    for (size_t i = 0; ok && i < bytes->count / sizeof *all; i++)
        map_put_pointer(&records->by_tid, (uint64_t)all[i].tid, &all[i]);
    return ok;
}

void task_records_free(struct task_records *records) {
    vec_free(&records->bytes);
    map_free(&records->by_tid);
}
