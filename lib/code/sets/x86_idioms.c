// The hand-written sequences of x86 C libraries, which no data flow could explain.
#include "code/sets/x86.h"

enum { SYSCALL_SIGRETURN = 15, SYSCALL_EXIT = 60, SYSCALL_EXIT_GROUP = 231 };

static bool is_final_syscall(int64_t number) {
    return number == SYSCALL_SIGRETURN || number == SYSCALL_EXIT || number == SYSCALL_EXIT_GROUP;
}

static bool is_final_narrow_syscall(int64_t number) {
    enum { EXIT = 1, SIGRETURN = 119, RT_SIGRETURN = 173, EXIT_GROUP = 252 };
    return number == EXIT || number == SIGRETURN || number == RT_SIGRETURN || number == EXIT_GROUP;
}

static bool holds(const struct image *image, uint64_t address, const char *code, size_t size) {
    return bytes_equal(bytes_slice(image_bytes_at(image, address), 0, size),
                       (struct bytes){(const uint8_t *)code, size});
}

#define HOLDS(image, address, code) holds(image, address, code, sizeof(code) - 1)

// Decodes the instruction after this one in its place.
static void advance(const struct image *image, struct instruction *instruction) {
    x86_decode(image, instruction_end(instruction), instruction);
}

// Where the code at the ELF entry point ends; 0 if it is an ordinary function, as in some shared
// libraries. Real entry code aligns a stack that it has not pushed to, and makes a call that
// never returns. Only glibc's loader goes on, to restore sp and jump to the program.
static uint64_t end_of_process_start(const struct image *image, uint64_t *callee) {
    struct instruction at = {.address = image->entry};
    bool is_aligned = false, is_restored = false;
    uint64_t end = 0;
    for (int count = 0; count < 48; count++) {
        advance(image, &at);
        if (at.flow == FLOW_JUMP && !at.target && is_restored)
            return instruction_end(&at);
        if (at.flow == FLOW_CALL ? end : at.flow != FLOW_NEXT)
            break;
        if (at.effect == EFFECT_PUSH && !is_aligned)
            break;
        is_aligned |= at.effect == EFFECT_ALIGN;
        is_restored |=
            end && at.effect == EFFECT_MOVE && at.to == image->arch->sp && at.from != at.to;
        if (at.flow == FLOW_CALL && is_aligned) {
            end = instruction_end(&at);
            *callee = at.target;
        }
    }
    return end;
}

static uint64_t first_callee(const struct image *image) {
    uint64_t callee = 0;
    end_of_process_start(image, &callee);
    return callee;
}

struct clone {
    uint64_t parting; // the end of the last branch on the result
    uint64_t child, child_end;
};

// Whether a thread is made at `syscall`. After a test of the result, the child's side clears rbp,
// calls the thread's function through a register, and exits.
static bool find_clone(const struct image *image, uint64_t syscall, struct clone *clone) {
    if (!HOLDS(image, syscall, "\x0f\x05\x85\xc0") && !HOLDS(image, syscall, "\xcd\x80\x85\xc0") &&
        !HOLDS(image, syscall, "\x0f\x05\x48\x85\xc0"))
        return false;
    struct instruction at = {.address = syscall, .size = 2};
    advance(image, &at);
    for (int count = 0; count < 4; count++) {
        advance(image, &at);
        if (at.flow == FLOW_BRANCH)
            clone->parting = instruction_end(&at);
        else if (at.flow != FLOW_RETURN)
            break;
    }
    clone->child = at.address;
    if (at.effect == EFFECT_MOVE && at.from == image->arch->fp) // where i386 has the function
        advance(image, &at);
    if (at.effect != EFFECT_CONSTANT || at.to != image->arch->fp || at.value)
        return false;
    bool has_called = false;
    for (int count = 0; count < 12 && at.flow != FLOW_SYSCALL; count++) {
        advance(image, &at);
        if (at.flow == FLOW_CALL && at.effect == EFFECT_MOVE && !has_called)
            has_called = true;
        else if (at.flow != FLOW_NEXT && at.flow != FLOW_SYSCALL)
            return false;
    }
    clone->child_end = instruction_end(&at);
    return has_called && at.flow == FLOW_SYSCALL;
}

static bool find_clone_before(const struct image *image, uint64_t address, struct clone *clone) {
    *clone = (struct clone){0};
    for (uint64_t distance = 2; distance < 48; distance++)
        if (find_clone(image, address - distance, clone))
            return true;
    return false;
}

static bool follows_clone(const struct image *image, uint64_t pc) {
    struct clone clone;
    return find_clone_before(image, pc, &clone) && pc < clone.parting;
}

static bool is_outermost(const struct image *image, uint64_t pc, bool is_return_address) {
    uint64_t address = pc - is_return_address, callee;
    if (image->entry && address - image->entry < 256 &&
        address < end_of_process_start(image, &callee))
        return true;
    struct clone clone;
    return find_clone_before(image, address, &clone) && address >= clone.child &&
           address < clone.child_end;
}

// Visits the 32-bit operands that lie `skip` bytes after each `opcode`, relative to their end.
static void each_relative(struct bytes code, uint64_t address, uint8_t opcode, size_t skip,
                          reference_visitor *visit, void *context) {
    const uint8_t *end = code.data + code.size;
    for (const uint8_t *at = code.data; (at = memchr(at, opcode, (size_t)(end - at))); at++) {
        struct cursor cursor = cursor_at(code, (size_t)(at - code.data) + 1);
        if (skip && (cursor_u8(&cursor) & 0xc7) != 0x05) // a ModRM byte that means rip
            continue;
        int64_t distance = cursor_signed(&cursor, 4);
        if (distance)
            visit(context, address + cursor.offset + (uint64_t)distance);
    }
}

static void each_reference(const struct image *image, struct bytes code, uint64_t address,
                           reference_visitor *visit, void *context) {
    each_relative(code, address, 0xe8, 0, visit, context); // call
    each_relative(code, address, 0x8d, 1, visit, context); // lea
    if (image->type != ET_EXEC)
        return;
    // Code at a fixed address moves pointers into registers as constants.
    for (size_t i = 0; i + 6 <= code.size; i++) {
        bool is_short = (code.data[i + 1] & 0xf8) == 0xb8;
        if (is_short || (code.data[i] == 0xc7 && (code.data[i + 1] & 0xf8) == 0xc0)) {
            struct cursor cursor = cursor_at(code, i + 2);
            visit(context, cursor_u32(&cursor));
        }
    }
}

// Pointers are also pushed as constants, or formed from the address of the offset table.
static void each_narrow_reference(const struct image *image, struct bytes code, uint64_t address,
                                  reference_visitor *visit, void *context) {
    each_reference(image, code, address, visit, context);
    uint64_t table = x86_offset_table(image);
    for (size_t i = 0; i + 6 <= code.size; i++) {
        struct cursor cursor = cursor_at(code, i + 2);
        if (code.data[i] == 0x8d && code.data[i + 1] >> 6 == 2)
            visit(context, (uint32_t)(table + cursor_u32(&cursor)));
        else if (code.data[i + 1] == 0x68 && image->type == ET_EXEC)
            visit(context, cursor_u32(&cursor));
    }
}

// Only setting up a frame pointer is distinct enough to count where it is not aligned.
static bool is_prologue(const struct image *image, uint64_t address) {
    struct cursor cursor = cursor_at(image_bytes_at(image, address), 0);
    uint32_t word = cursor_u32(&cursor);
    uint8_t first = word & 0xff, second = word >> 8 & 0xff;
    bool is_endbr = (word & 0xfeffffff) == 0xfa1e0ff3;
    uint32_t frame = is_endbr ? cursor_u32(&cursor) : word;
    if (frame == 0xe5894855 || (frame & 0xffffff) == 0xe58955) // push rbp; mov rbp, rsp
        return true;
    bool is_push = (first & 0xf8) == 0x50 || (first == 0x41 && (second & 0xfc) == 0x54);
    bool lowers_sp = (word & 0xfffdff) == 0xec8148 || (word & 0xfffd) == 0xec81;
    return address % 16 == 0 &&
           (is_endbr || is_push || lowers_sp || HOLDS(image, address - 1, "\xcc"));
}

const struct instruction_set instruction_set_i386 = {
    .arch = &arch_i386,
    .syscall_number = RAX, // which has the same number there
    .syscall_result = RAX,
    .load = x86_load,
    .decode = x86_decode,
    .is_final_syscall = is_final_narrow_syscall,
    .is_outermost = is_outermost,
    .first_callee = first_callee,
    .follows_clone = follows_clone,
    .each_reference = each_narrow_reference,
    .is_prologue = is_prologue,
};

const struct instruction_set instruction_set_x86_64 = {
    .arch = &arch_x86_64,
    .syscall_number = RAX,
    .syscall_result = RAX,
    .load = x86_load,
    .decode = x86_decode,
    .is_final_syscall = is_final_syscall,
    .is_outermost = is_outermost,
    .first_callee = first_callee,
    .follows_clone = follows_clone,
    .each_reference = each_reference,
    .is_prologue = is_prologue,
};
