#include "target/core/notes.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>

#include "base/intern.h"

#define WINDOW_SIZE (64 * KIB)
#define NOTE_SIZE_MAX (64 * MIB)
#define NOTES_SIZE_MAX (1024 * MIB)

// A call that was interrupted has EINTR or one of the kernel's ERESTART* codes as its result.
static bool is_interrupted(int64_t result) {
    return result == -EINTR || (result <= -512 && result >= -516);
}

// struct elf_prstatus
static void read_thread(struct core_layout *layout, struct bytes note) {
    const struct arch *arch = layout->arch;
    size_t word = arch->word_size, registers = 32 + 10 * word;
    struct cursor id = cursor_at(note, 16 + 2 * word);
    struct core_thread thread = {(pid_t)cursor_u32(&id), NO_SYSCALL};
    for (unsigned i = 0; i < arch->register_count; i++) {
        struct cursor slot = cursor_at(note, registers + arch->core.slots[i] * word);
        registers_set(&thread.registers, i, cursor_unsigned(&slot, word));
        id.failed |= slot.failed;
    }
    struct cursor call = cursor_at(note, registers + arch->core.syscall_slot * word);
    struct cursor result = cursor_at(note, registers + arch->core.result_slot * word);
    int64_t number = cursor_signed(&call, word);
    if (number >= 0 && number <= INT32_MAX && is_interrupted(cursor_signed(&result, word)))
        thread.syscall = (int32_t)number;
    if (id.failed || thread.tid <= 0)
        return;
    int32_t signal_number = (int32_t)bytes_number(note, 12, 2);
    // SIGSTOP is how gdb attaches.
    if (!layout->threads.count && signal_number && signal_number != SIGSTOP)
        layout->crash = (struct crash){thread.tid, signal_number};
    vec_push(&layout->threads, thread);
}

// siginfo_t
static void read_signal(struct core_layout *layout, struct bytes note) {
    struct crash *crash = &layout->crash;
    struct cursor cursor = cursor_at(note, 0);
    if (!crash->tid || layout->threads.count != 1 || (int32_t)cursor_u32(&cursor) != crash->signal)
        return;
    cursor_u32(&cursor);
    crash->code = (int32_t)cursor_u32(&cursor);
    cursor = cursor_at(note, roundup(12, layout->arch->word_size));
    bool is_fault = crash->signal == SIGSEGV || crash->signal == SIGBUS ||
                    crash->signal == SIGILL || crash->signal == SIGFPE;
    if (is_fault && crash->code > 0 && crash->code != SI_KERNEL) {
        crash->address = cursor_unsigned(&cursor, layout->arch->word_size);
        crash->has_address = !cursor.failed;
    } else if (crash->code == SI_USER || crash->code == SI_TKILL || crash->code == SI_QUEUE) {
        crash->sender = (pid_t)cursor_u32(&cursor);
    }
}

// struct elf_prpsinfo, whose start differs between architectures. It ends with four ids, the name,
// and 80 bytes of the command line.
static void read_identity(struct core_layout *layout, struct bytes note) {
    struct cursor cursor = cursor_at(note, note.size - (16 + THREAD_NAME_SIZE + 80));
    layout->pid = (pid_t)cursor_u32(&cursor);
    cursor_bytes(&cursor, 12);
    struct bytes name = cursor_bytes(&cursor, THREAD_NAME_SIZE - 1);
    if (name.data)
        memcpy(layout->name, name.data, name.size);
}

static void read_auxiliary_vector(struct core_layout *layout, struct bytes note) {
    for (struct cursor cursor = cursor_at(note, 0); cursor_left(&cursor);) {
        uint64_t type = cursor_unsigned(&cursor, layout->arch->word_size);
        uint64_t value = cursor_unsigned(&cursor, layout->arch->word_size);
        if (type == AT_ENTRY)
            layout->entry = value;
        else if (type == AT_SYSINFO_EHDR)
            layout->vdso = value;
    }
}

// A count and a page size; a start, an end and an offset in pages for each; then their paths.
static void read_files(struct core_layout *layout, struct bytes note) {
    size_t word = layout->arch->word_size;
    struct mappings *files = &layout->files;
    struct cursor paths = cursor_at(note, 0);
    uint64_t count = cursor_unsigned(&paths, word), page_size = cursor_unsigned(&paths, word);
    struct cursor ranges = cursor_at(cursor_bytes(&paths, MIN(count, note.size) * 3 * word), 0);
    struct intern_table numbers = {0};
    VEC(uint32_t) offsets = {0};
    while (cursor_left(&ranges) && cursor_left(&paths)) {
        struct mapping mapping = {.start = cursor_unsigned(&ranges, word)};
        mapping.end = cursor_unsigned(&ranges, word);
        mapping.offset = cursor_unsigned(&ranges, word) * page_size;
        const char *path = cursor_string(&paths);
        size_t size = strlen(path) + 1, number = intern(&numbers, path, size);
        if (number == offsets.count) {
            vec_push(&offsets, (uint32_t)files->paths.count);
            vec_reserve(&files->paths, size);
            memcpy(files->paths.items + files->paths.count, path, size);
            files->paths.count += size;
        }
        mapping.inode = number + 1;
        mapping.path = offsets.items[number];
        if (mapping.start < mapping.end &&
            (!files->all.count || mapping.start >= vec_last(&files->all)->end))
            vec_push(&files->all, mapping);
    }
    layout->file_count = offsets.count;
    vec_free(&offsets);
    intern_free(&numbers);
}

static void read_note(struct core_layout *layout, uint32_t type, struct bytes note) {
    if (type == NT_PRSTATUS)
        read_thread(layout, note);
    else if (type == NT_SIGINFO)
        read_signal(layout, note);
    else if (type == NT_PRPSINFO)
        read_identity(layout, note);
    else if (type == NT_AUXV)
        read_auxiliary_vector(layout, note);
    else if (type == NT_FILE && !layout->file_count)
        read_files(layout, note);
}

// The notes of many threads come to megabytes, so they pass through a window.
struct window {
    struct core_file *file;
    uint64_t offset;
    struct buffer bytes;
};

static struct bytes window_at(struct window *window, uint64_t offset, size_t size) {
    if (offset < window->offset || offset + size > window->offset + window->bytes.count) {
        size_t wanted = MAX(size, WINDOW_SIZE);
        window->offset = offset;
        window->bytes.count = 0;
        vec_reserve(&window->bytes, wanted);
        window->bytes.count = core_file_read(window->file, offset, window->bytes.items, wanted);
    }
    return bytes_slice(buffer_bytes(&window->bytes), offset - window->offset, size);
}

void core_notes_read(struct core_file *file, struct file_span segment, struct core_layout *layout) {
    static const uint8_t owner[] = "CORE";
    struct window window = {file};
    uint64_t end = segment.offset + MIN(segment.size, NOTES_SIZE_MAX);
    for (uint64_t at = segment.offset; at < end;) {
        struct cursor head = cursor_at(window_at(&window, at, 12 + sizeof owner), 0);
        uint64_t name_size = cursor_u32(&head), size = cursor_u32(&head);
        uint32_t type = cursor_u32(&head);
        if (head.failed || !name_size)
            break;
        at += 12 + roundup(name_size, 4);
        if (bytes_equal(cursor_bytes(&head, name_size), (struct bytes){owner, sizeof owner}) &&
            size <= NOTE_SIZE_MAX)
            read_note(layout, type, window_at(&window, at, size));
        at += roundup(size, 4);
    }
    vec_free(&window.bytes);
}
