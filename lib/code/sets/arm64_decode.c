// Decodes the arm64 instructions that matter to a stack frame. Of any other it needs only the
// registers that it may write, and errs towards too many.
#include "code/sets/arm64.h"

enum { SIZE = 4, ZERO_OR_SP = 31 };
enum {
    NOP = 0xd503201f,
    SAVE_FOR_RESOLVER = 0xa9bf7bf0
}; // the latter is stp x16, x30, [sp, #-16]!
#define CALL_CLOBBERS (((1u << 19) - 1) | 1u << ARM64_LR)

uint32_t arm64_word_at(const struct image *image, uint64_t address) {
    struct cursor cursor = cursor_at(image_bytes_at(image, address), 0);
    return address % SIZE ? 0 : cursor_u32(&cursor);
}

uint64_t arm64_address_formed(uint32_t word, uint64_t address) {
    uint64_t offset = (uint64_t)bits_signed(word, 5, 19) << 2 | bits_of(word, 29, 2);
    return word >> 31 ? (address & ~UINT64_C(0xfff)) + (offset << 12) : address + offset;
}

// Number 31 is sp in some places, and the zero register in the others.
static uint8_t field_or_sp(uint32_t word, unsigned low) {
    return (uint8_t)bits_of(word, low, 5);
}

static uint8_t field(uint32_t word, unsigned low) {
    return field_or_sp(word, low) == ZERO_OR_SP ? NO_REGISTER : field_or_sp(word, low);
}

static void clobber(struct instruction *out, uint8_t number) {
    if (number != NO_REGISTER)
        out->clobbers |= 1u << number;
}

static void describe_immediate(struct instruction *out, uint32_t word) {
    uint8_t to = field(word, 0), from = field_or_sp(word, 5);
    int64_t amount = (int64_t)bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1);
    if ((word & 0xbf800000) == 0x91000000) // add, sub
        instruction_set_effect(out, EFFECT_MOVE, field_or_sp(word, 0), from,
                               word >> 30 & 1 ? -amount : amount);
    else if ((word & 0xff80001f) == 0x9200001f) // and sp
        instruction_set_effect(out, EFFECT_ALIGN, ARM64_SP, ARM64_SP, 0);
    else if ((word & 0x7f800000) == 0x52800000 && to != NO_REGISTER) // movz
        instruction_set_effect(
            out, EFFECT_CONSTANT, to, NO_REGISTER,
            (int64_t)((uint64_t)bits_of(word, 5, 16) << 16 * bits_of(word, 21, 2)));
    else if ((word & 0xff800000) == 0xf2800000 && to != NO_REGISTER &&
             bits_of(word, 21, 2) == 1) // movk
        instruction_set_effect(out, EFFECT_SET_SECOND_HALF, to, NO_REGISTER, bits_of(word, 5, 16));
    else // the other sums may write sp too
        clobber(out, (word & 0x3f000000) == 0x11000000 ? field_or_sp(word, 0) : to);
}

static void describe_register_operation(struct instruction *out, uint32_t word) {
    uint8_t to = field(word, 0), first = field_or_sp(word, 5), second = field(word, 16);
    bool is_plain_sum =
        (word & 0x9fe0fc00) == 0x8b206000 && second != NO_REGISTER; // that may use sp
    bool subtracts = word >> 30 & 1, sets_flags = word >> 29 & 1;
    if ((word & 0xffe0ffe0) == 0xaa0003e0 && to != NO_REGISTER) // mov
        instruction_set_effect(out, second == NO_REGISTER ? EFFECT_CONSTANT : EFFECT_MOVE, to,
                               second, 0);
    else if (is_plain_sum && sets_flags && subtracts && to == NO_REGISTER)
        instruction_set_effect(out, EFFECT_COMPARE, first, second, 0);
    else if (is_plain_sum && !sets_flags && field_or_sp(word, 0) == first)
        instruction_set_effect(out, subtracts ? EFFECT_SUBTRACT : EFFECT_ADD, first, second, 0);
    else if ((word & 0x1fe00000) != 0x1a400000) // a conditional comparison has flags there
        clobber(out, (word & 0x3f200000) == 0x0b200000 ? field_or_sp(word, 0) : to);
}

struct transfer {
    uint8_t first, second; // the registers moved, or NO_REGISTER
    bool loads, is_pair, is_general, is_whole;
    int64_t offset, advance;
};

static void describe_transfer(struct instruction *out, uint8_t base, struct transfer transfer) {
    bool is_tracked = transfer.is_general && transfer.is_whole;
    if (transfer.loads && transfer.is_general && !is_tracked) {
        clobber(out, transfer.first);
        clobber(out, transfer.second);
    }
    uint8_t first = is_tracked ? transfer.first : NO_REGISTER;
    if (transfer.loads)
        instruction_set_effect(out, EFFECT_LOAD, first, base, transfer.offset);
    else
        instruction_set_effect(out, EFFECT_STORE, base, first, transfer.offset);
    out->is_pair = transfer.is_pair && is_tracked;
    out->second = transfer.second;
    out->advance = (int16_t)transfer.advance;
}

static void describe_memory(struct instruction *out, uint32_t word) {
    uint8_t base = field_or_sp(word, 5);
    unsigned size = word >> 30, operation = bits_of(word, 22, 2);
    struct transfer transfer = {field(word, 0), NO_REGISTER, .is_general = !(word >> 26 & 1)};
    enum { POST_INDEXED = 1, PRE_INDEXED = 3 };
    unsigned mode;
    if ((word & 0x3a000000) == 0x28000000) { // a pair
        mode = bits_of(word, 23, 2);
        transfer.second = field(word, 10);
        transfer.is_pair = true;
        transfer.loads = word >> 22 & 1;
        transfer.is_whole = size == 2;
        transfer.offset = bits_signed(word, 15, 7) * (4 << (transfer.is_general ? size / 2 : size));
    } else if ((word & 0x3b000000) == 0x39000000 || (word & 0x3b200000) == 0x38000000) {
        bool is_scaled = word >> 24 & 1, is_wide_vector = !transfer.is_general && operation > 1;
        mode = is_scaled ? 0 : bits_of(word, 10, 2);
        if (transfer.is_general && size == 3 && operation > 1) // a prefetch
            return;
        transfer.loads = transfer.is_general ? operation : operation & 1;
        transfer.is_whole = size == 3;
        transfer.offset = is_scaled ? bits_of(word, 10, 12) << (is_wide_vector ? 4 : size)
                                    : bits_signed(word, 12, 9);
    } else if ((word & 0x3f200c00) == 0x38200800) { // indexed by a register
        return clobber(out, operation ? transfer.first : NO_REGISTER);
    } else if (!transfer.is_general) { // a vector's base may move on
        return clobber(out, (word & 0xbe800000) == 0x0c800000 ? base : NO_REGISTER);
    } else if ((word & 0x3f000000) == 0x08000000) { // exclusive, ordered or compare-and-swap
        clobber(out, word >> 22 & 1 ? transfer.first : NO_REGISTER);
        clobber(out, field(word, 10));
        return clobber(out, field(word, 16));
    } else {
        return clobber(out, transfer.first);
    }
    transfer.advance = mode & 1 ? transfer.offset : 0;
    transfer.offset = mode == POST_INDEXED ? 0 : transfer.offset;
    describe_transfer(out, base, transfer);
}

// A stub is adrp x16; ldr x17, [x16, ...]; add x16, x16, ...; perhaps autia1716; br x17. The head
// of the PLT first saves two words, which the resolver that it jumps to drops.
static void describe_indirect_jump(const struct image *image, struct instruction *out,
                                   uint8_t from) {
    uint64_t start = out->address - 3 * SIZE;
    start -= arm64_word_at(image, out->address - SIZE) == 0xd503219f ? SIZE : 0;
    uint32_t page = arm64_word_at(image, start), load = arm64_word_at(image, start + SIZE);
    if (from != 17 || (page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return instruction_set_effect(out, EFFECT_MOVE, ARM64_PC, from, 0);
    instruction_set_effect(
        out, EFFECT_LOAD, ARM64_PC, NO_REGISTER,
        (int64_t)(arm64_address_formed(page, start) + bits_of(load, 10, 12) * UINT64_C(8)));
    if (arm64_word_at(image, start - SIZE) == SAVE_FOR_RESOLVER) {
        out->flow = FLOW_RETURN;
        instruction_set_effect(out, EFFECT_MOVE, ARM64_SP, ARM64_SP, 16);
    }
}

static void lead_to(struct instruction *out, enum flow flow, int64_t instructions) {
    out->flow = flow;
    out->target = out->address + (uint64_t)(instructions * SIZE);
}

static void describe_control(const struct image *image, struct instruction *out, uint32_t word) {
    if ((word & 0x7c000000) == 0x14000000) { // b, bl
        lead_to(out, word >> 31 ? FLOW_CALL : FLOW_JUMP, bits_signed(word, 0, 26));
    } else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { // b.cond, cbz, cbnz
        lead_to(out, FLOW_BRANCH, bits_signed(word, 5, 19));
        out->if_unequal = (word & 0xff00000f) == 0x54000001;
    } else if ((word & 0x7e000000) == 0x36000000) { // tbz, tbnz
        lead_to(out, FLOW_BRANCH, bits_signed(word, 5, 14));
    } else if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) { // ret, retaa, retab
        out->flow = FLOW_RETURN;
    } else if ((word & 0xfedff000) == 0xd61f0000) { // br, blr and their authenticating forms
        out->flow = word >> 21 & 1 ? FLOW_CALL : FLOW_JUMP;
        describe_indirect_jump(image, out, field(word, 5));
    } else if (word == 0xd4000001) {
        out->flow = FLOW_SYSCALL;
        clobber(out, 0);
    } else if (word >> 22 == 0x354) { // a hint, a barrier, or the use of a system register
        out->effect = word == NOP ? EFFECT_PADDING : EFFECT_NONE;
        clobber(out, word >> 21 & 1 ? field(word, 0) : NO_REGISTER);
    } else {
        out->flow = FLOW_TRAP;
    }
    if (out->flow == FLOW_CALL)
        out->clobbers = CALL_CLOBBERS;
}

// Moves and conversions from a vector register, and SVE's counts.
static void describe_vector(struct instruction *out, uint32_t word) {
    bool is_conversion = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
    unsigned operation = bits_of(word, 16, 3);
    bool reads_general = operation == 2 || operation == 3 || operation == 7;
    bool is_count = (word & 0xff20c000) == 0x0420c000 || (word & 0xff30c000) == 0x25208000;
    if ((word & 0xff20f800) == 0x04205000) // addvl, addpl, rdvl
        clobber(out, field_or_sp(word, 0));
    else if ((is_conversion && !reads_general) || is_count || (word & 0xbfe0ec00) == 0x0e002c00)
        clobber(out, field(word, 0));
}

void arm64_decode(const struct image *image, uint64_t address, struct instruction *out) {
    *out = (struct instruction){
        .address = address, .size = SIZE, .to = NO_REGISTER, .from = NO_REGISTER};
    uint32_t word = arm64_word_at(image, address), group = bits_of(word, 25, 4);
    if (group == 0) {
        out->flow = FLOW_TRAP;
        out->effect = word ? EFFECT_NONE : EFFECT_PADDING;
    } else if ((group & 0xe) == 0x8) {
        describe_immediate(out, word);
    } else if ((group & 0xe) == 0xa) {
        describe_control(image, out, word);
    } else if ((group & 0x5) == 0x4) {
        describe_memory(out, word);
    } else if ((group & 0x7) == 0x5) {
        describe_register_operation(out, word);
    } else {
        describe_vector(out, word);
    }
}
