// The hand-written sequences of arm64 C libraries, which no data flow could explain.
#include "code/sets/arm64.h"

enum { SIZE = 4, SYSCALL_NUMBER = 8 };
enum { SYSCALL_EXIT = 93, SYSCALL_EXIT_GROUP = 94, SYSCALL_SIGRETURN = 139 };
#define SVC 0xd4000001
#define SKIP_IF_CHILD 0xb4000040 // cbz x0, over the next instruction
#define RET 0xd65f03c0

static bool load(void) {
    return true;
}

static bool is_final_syscall(int64_t number) {
    return number == SYSCALL_SIGRETURN || number == SYSCALL_EXIT || number == SYSCALL_EXIT_GROUP;
}

// The instruction that leaves the code at the ELF entry point, which clears the link register
// first. Its address is 0 if that code is an ordinary function, as in some shared libraries.
static struct instruction end_of_process_start(const struct image *image) {
    struct instruction at = {.address = image->entry};
    bool is_cleared = false;
    for (int count = 0; count < 24 && at.flow == FLOW_NEXT; count++) {
        arm64_decode(image, instruction_end(&at), &at);
        is_cleared |= at.effect == EFFECT_CONSTANT && at.to == ARM64_LR && !at.value;
    }
    return is_cleared ? at : (struct instruction){0};
}

static uint64_t first_callee(const struct image *image) {
    return end_of_process_start(image).target;
}

// musl's: the parent returns at once, and the child calls its function and exits.
static bool is_clone(const struct image *image, uint64_t syscall) {
    return arm64_word_at(image, syscall) == SVC &&
           arm64_word_at(image, syscall + SIZE) == SKIP_IF_CHILD &&
           arm64_word_at(image, syscall + 2 * SIZE) == RET;
}

static bool follows_clone(const struct image *image, uint64_t pc) {
    return is_clone(image, pc - SIZE);
}

static bool is_outermost(const struct image *image, uint64_t pc, bool is_return_address) {
    uint64_t address = pc - (is_return_address ? SIZE : 0);
    if (image->entry && address >= image->entry && address <= end_of_process_start(image).address)
        return true;
    // Back through the child's few instructions, to the parent's return.
    for (uint64_t at = address - SIZE; address - at <= 6 * SIZE; at -= SIZE)
        if (arm64_word_at(image, at) == RET || arm64_word_at(image, at) == SVC)
            return is_clone(image, at - 2 * SIZE);
    return false;
}

static void each_reference(const struct image *image, struct bytes code, uint64_t address,
                           reference_visitor *visit, void *context) {
    (void)image;
    uint64_t pages[32] = {0}; // what adrp last put in each register
    for (struct cursor cursor = cursor_at(code, 0); cursor_left(&cursor); address += SIZE) {
        uint32_t word = cursor_u32(&cursor);
        if (word >> 26 == 0x25) // bl
            visit(context, address + (uint64_t)(bits_signed(word, 0, 26) * SIZE));
        else if ((word & 0x9f000000) == 0x90000000)
            pages[word & 31] = arm64_address_formed(word, address);
        else if ((word & 0xffc00000) == 0x91000000 && pages[bits_of(word, 5, 5)]) // add
            visit(context, pages[bits_of(word, 5, 5)] + bits_of(word, 10, 12));
        if (word == RET)
            memset(pages, 0, sizeof pages);
    }
}

static bool is_prologue(const struct image *image, uint64_t address) {
    struct cursor cursor = cursor_at(image_bytes_at(image, address), 0);
    uint32_t word = address % SIZE ? 0 : cursor_u32(&cursor);
    return word == 0xd503233f ||                // paciasp
           word == 0xd503245f ||                // bti c
           (word & 0xffe003e0) == 0xa9a003e0 || // stp _, _, [sp, #-_]!
           (word & 0xfff00fe0) == 0xf8100fe0 || // str _, [sp, #-_]!
           (word & 0xff8003ff) == 0xd10003ff;   // sub sp, sp, #_
}

const struct instruction_set instruction_set_arm64 = {
    .arch = &arch_arm64,
    .syscall_number = SYSCALL_NUMBER,
    .syscall_result = 0,
    .load = load,
    .decode = arm64_decode,
    .is_final_syscall = is_final_syscall,
    .is_outermost = is_outermost,
    .first_callee = first_callee,
    .follows_clone = follows_clone,
    .each_reference = each_reference,
    .is_prologue = is_prologue,
};
