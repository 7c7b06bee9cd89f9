// Turns what Zydis decodes into the few effects that matter to a stack frame.
#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "code/sets/x86.h"

static ZydisDecoder wide_decoder, narrow_decoder;
static __typeof__(ZydisDecoderDecodeInstruction) *decode_instruction;
static __typeof__(ZydisDecoderDecodeOperands) *decode_operands;
static bool is_loaded;

// Linking Zydis would add its relocations to every start, and most snapshots decode nothing.
static void load_once(void) {
    char name[32];
    snprintf(name, sizeof name, "libZydis.so.%u.%u", (unsigned)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
             (unsigned)ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return;
    __typeof__(ZydisDecoderInit) *init = dlsym(library, "ZydisDecoderInit");
    decode_instruction = dlsym(library, "ZydisDecoderDecodeInstruction");
    decode_operands = dlsym(library, "ZydisDecoderDecodeOperands");
    is_loaded =
        init && decode_instruction && decode_operands &&
        ZYAN_SUCCESS(init(&wide_decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64)) &&
        ZYAN_SUCCESS(
            init(&narrow_decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32));
}

bool x86_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return is_loaded;
}

// In the order of their encodings, which is Zydis's order too.
static const uint8_t dwarf_numbers[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
                                        R8,  R9,  R10, R11, R12, R13, R14, R15};

static uint8_t whole_register(ZydisRegister name) {
    bool is_whole = name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15;
    return is_whole ? dwarf_numbers[name - ZYDIS_REGISTER_RAX] : NO_REGISTER;
}

// The general register that `name` is, or is a part of.
static uint8_t enclosing_register(ZydisRegister name) {
    if (name >= ZYDIS_REGISTER_EAX && name <= ZYDIS_REGISTER_R15D)
        return dwarf_numbers[name - ZYDIS_REGISTER_EAX];
    if (name >= ZYDIS_REGISTER_AX && name <= ZYDIS_REGISTER_R15W)
        return dwarf_numbers[name - ZYDIS_REGISTER_AX];
    if (name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_R15B)
        return dwarf_numbers[name - ZYDIS_REGISTER_AH];
    if (name >= ZYDIS_REGISTER_AL && name <= ZYDIS_REGISTER_BL)
        return dwarf_numbers[name - ZYDIS_REGISTER_AL];
    return whole_register(name);
}

static uint8_t register_of(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? whole_register(operand->reg.value)
                                                        : NO_REGISTER;
}

// The register that a write to `operand` replaces: one of 32 bits clears the upper half.
static uint8_t replaced_by(const ZydisDecodedOperand *operand) {
    bool replaces = operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32;
    return replaces ? enclosing_register(operand->reg.value) : NO_REGISTER;
}

static void set_effect(struct instruction *out, enum effect effect, uint8_t to, uint8_t from,
                       int64_t value) {
    instruction_set_effect(out, effect, to, from, value);
    if (to != NO_REGISTER)
        out->clobbers &= ~(1u << to);
}

struct address {
    uint8_t base;
    bool is_indexed;
    int64_t offset;
};

static bool address_of(const ZydisDecodedOperand *operand, const struct instruction *out,
                       struct address *address) {
    const ZydisDecodedOperandMem *memory = &operand->mem;
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || memory->segment == ZYDIS_REGISTER_FS ||
        memory->segment == ZYDIS_REGISTER_GS)
        return false;
    *address = (struct address){whole_register(memory->base), memory->index != ZYDIS_REGISTER_NONE,
                                memory->disp.value};
    if (memory->base != ZYDIS_REGISTER_RIP)
        return address->base != NO_REGISTER || memory->base == ZYDIS_REGISTER_NONE;
    address->offset = (int64_t)((uint64_t)address->offset + instruction_end(out));
    return true;
}

static void describe_copy(struct instruction *out, uint8_t to, const ZydisDecodedOperand *source) {
    struct address address;
    if (register_of(source) != NO_REGISTER)
        set_effect(out, EFFECT_MOVE, to, register_of(source), 0);
    else if (address_of(source, out, &address))
        set_effect(out, address.is_indexed ? EFFECT_LOOKUP : EFFECT_LOAD, to, address.base,
                   address.offset);
}

static void describe_mov(struct instruction *out, const ZydisDecodedOperand *operands) {
    struct address address;
    if (operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && replaced_by(operands) != NO_REGISTER)
        set_effect(out, EFFECT_CONSTANT, replaced_by(operands), NO_REGISTER,
                   operands->size == 32 ? (uint32_t)operands[1].imm.value.u
                                        : operands[1].imm.value.s);
    else if (register_of(operands) != NO_REGISTER)
        describe_copy(out, register_of(operands), &operands[1]);
    else if (address_of(operands, out, &address) && !address.is_indexed &&
             address.base != NO_REGISTER)
        set_effect(out, EFFECT_STORE, address.base, register_of(&operands[1]), address.offset);
}

static void describe_lea(struct instruction *out, const ZydisDecodedOperand *operands) {
    struct address address;
    uint8_t to = register_of(operands);
    if (to != NO_REGISTER && address_of(&operands[1], out, &address) && !address.is_indexed)
        set_effect(out, address.base == NO_REGISTER ? EFFECT_CONSTANT : EFFECT_MOVE, to,
                   address.base, address.offset);
}

static void describe_sum(struct instruction *out, const ZydisDecodedOperand *operands, bool adds) {
    uint8_t to = register_of(operands), from = register_of(&operands[1]);
    if (to == NO_REGISTER)
        return;
    if (operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        set_effect(out, EFFECT_MOVE, to, to, (adds ? 1 : -1) * operands[1].imm.value.s);
    else if (from != NO_REGISTER)
        set_effect(out, adds ? EFFECT_ADD : EFFECT_SUBTRACT, to, from, 0);
}

static void describe_transfer(struct instruction *out, enum flow flow,
                              const ZydisDecodedOperand *operand) {
    out->flow = flow;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) {
        out->target = instruction_end(out) + operand->imm.value.u;
    } else {
        out->clobbers |= 1u << RIP;
        describe_copy(out, RIP, operand);
    }
}

// The head of a PLT is `push GOT+8; jmp *GOT+16`. The resolver that it jumps to drops that word
// and the import's number, and then acts as the function that was called.
static bool enters_resolver(const struct image *image, const struct instruction *jump) {
    struct cursor push = cursor_at(image_bytes_at(image, jump->address - 6), 0);
    return instruction_uses_slot(jump) && cursor_u16(&push) == 0x35ff &&
           jump->address + (uint64_t)cursor_signed(&push, 4) + 8 == (uint64_t)jump->value;
}

// A stack probe (Rust's, or LLVM's `probe-stack`) is given a size in rax and leaves it there for
// the `sub %rax,%rsp` that follows.
static bool calls_stack_probe(struct bytes code, const struct instruction *call) {
    return bytes_equal(bytes_slice(code, call->size, 3),
                       (struct bytes){(const uint8_t *)"\x48\x29\xc4", 3});
}

static void describe_stack_word(struct instruction *out, enum effect effect, uint8_t to,
                                uint8_t from) {
    set_effect(out, effect, to, from, 0);
    out->clobbers = 0;
}

static void describe_data(struct instruction *out, const ZydisDecodedInstruction *in,
                          const ZydisDecodedOperand *operands) {
    switch (in->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return describe_mov(out, operands);
    case ZYDIS_MNEMONIC_LEA:
        return describe_lea(out, operands);
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        return describe_sum(out, operands, in->mnemonic == ZYDIS_MNEMONIC_ADD);
    case ZYDIS_MNEMONIC_XOR:
        if (replaced_by(operands) != NO_REGISTER &&
            replaced_by(operands) == replaced_by(&operands[1]))
            set_effect(out, EFFECT_CONSTANT, replaced_by(operands), NO_REGISTER, 0);
        break;
    case ZYDIS_MNEMONIC_AND:
        if (register_of(operands) == RSP)
            set_effect(out, EFFECT_ALIGN, RSP, RSP, 0);
        break;
    case ZYDIS_MNEMONIC_CMP:
        if (register_of(operands) != NO_REGISTER && register_of(&operands[1]) != NO_REGISTER)
            set_effect(out, EFFECT_COMPARE, register_of(operands), register_of(&operands[1]), 0);
        break;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        if (in->operand_width == 64)
            describe_stack_word(out, EFFECT_PUSH, NO_REGISTER, register_of(operands));
        break;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        if (in->operand_width == 64)
            describe_stack_word(out, EFFECT_POP,
                                in->operand_count_visible ? register_of(operands) : NO_REGISTER,
                                NO_REGISTER);
        break;
    case ZYDIS_MNEMONIC_LEAVE:
        if (in->operand_width == 64)
            describe_stack_word(out, EFFECT_LEAVE, RBP, NO_REGISTER);
        break;
    case ZYDIS_MNEMONIC_NOP:
        out->effect = EFFECT_PADDING;
        break;
    case ZYDIS_MNEMONIC_SYSCALL:
        out->flow = FLOW_SYSCALL;
        out->clobbers = 1 << RAX | 1 << RCX | 1 << R11;
        break;
    case ZYDIS_MNEMONIC_INT3:
        out->effect = EFFECT_PADDING;
        out->flow = FLOW_TRAP;
        break;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        out->flow = FLOW_TRAP;
        break;
    default:
        break;
    }
}

static uint32_t written_registers(const ZydisDecodedOperand *operands, size_t count) {
    uint32_t written = 0;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + count; operand++)
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            enclosing_register(operand->reg.value) != NO_REGISTER)
            written |= 1u << enclosing_register(operand->reg.value);
    return written;
}

static ZydisRegister widened(ZydisRegister name) {
    bool is_whole = name >= ZYDIS_REGISTER_EAX && name <= ZYDIS_REGISTER_EDI;
    return is_whole ? name - ZYDIS_REGISTER_EAX + ZYDIS_REGISTER_RAX : name;
}

// Makes a 32-bit instruction read like its 64-bit counterpart.
static void widen(ZydisDecodedInstruction *in, ZydisDecodedOperand *operands) {
    in->operand_width *= in->operand_width == 32 ? 2 : 1;
    if (in->mnemonic == ZYDIS_MNEMONIC_PUSHFD || in->mnemonic == ZYDIS_MNEMONIC_POPFD)
        in->mnemonic =
            in->mnemonic == ZYDIS_MNEMONIC_POPFD ? ZYDIS_MNEMONIC_POPFQ : ZYDIS_MNEMONIC_PUSHFQ;
    if (in->mnemonic == ZYDIS_MNEMONIC_INT && operands->imm.value.u == 0x80)
        in->mnemonic = ZYDIS_MNEMONIC_SYSCALL;
    for (ZydisDecodedOperand *operand = operands; operand < operands + in->operand_count; operand++)
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            operand->reg.value = widened(operand->reg.value);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            operand->mem.base = widened(operand->mem.base);
}

void x86_decode(const struct image *image, uint64_t address, struct instruction *out) {
    *out = (struct instruction){
        .address = address, .size = 1, .flow = FLOW_TRAP, .to = NO_REGISTER, .from = NO_REGISTER};
    struct bytes code = image_bytes_at(image, address);
    bool is_narrow = image->arch->word_size == 4;
    const ZydisDecoder *decoder = is_narrow ? &narrow_decoder : &wide_decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction in;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    operands[0].type = operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
    if (!code.size ||
        !ZYAN_SUCCESS(decode_instruction(decoder, &context, code.data, code.size, &in)) ||
        !ZYAN_SUCCESS(decode_operands(decoder, &context, &in, operands, in.operand_count)))
        return;
    if (is_narrow)
        widen(&in, operands);
    out->size = in.length;
    out->flow = FLOW_NEXT;
    out->clobbers = written_registers(operands, in.operand_count);
    if (in.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) {
        out->flow = FLOW_TRAP;
    } else if (in.meta.category == ZYDIS_CATEGORY_RET) {
        out->clobbers = 0;
        out->flow = in.opcode == 0xc3 || (is_narrow && in.opcode == 0xc2) ? FLOW_RETURN : FLOW_TRAP;
    } else if (in.mnemonic == ZYDIS_MNEMONIC_CALL) {
        out->clobbers = ~(arch_x86_64.callee_saved | 1 << RSP) & ((1 << RIP) - 1);
        if (calls_stack_probe(code, out))
            out->clobbers &= ~(1u << RAX);
        describe_transfer(out, FLOW_CALL, operands);
    } else if (in.mnemonic == ZYDIS_MNEMONIC_JMP) {
        describe_transfer(out, FLOW_JUMP, operands);
        if (enters_resolver(image, out)) {
            out->flow = FLOW_RETURN;
            set_effect(out, EFFECT_MOVE, RSP, RSP, 16);
        }
    } else if (in.meta.category == ZYDIS_CATEGORY_COND_BR && in.raw.imm[0].is_relative) {
        describe_transfer(out, FLOW_BRANCH, operands);
        out->if_unequal = in.mnemonic == ZYDIS_MNEMONIC_JNZ;
    } else {
        describe_data(out, &in, operands);
    }
    // Assemblers pad 32-bit code with lea 0(%esi),%esi.
    if (is_narrow && out->effect == EFFECT_MOVE && out->to == out->from && !out->value)
        out->effect = EFFECT_PADDING;
    if (is_narrow)
        x86_narrow(image, out);
}
