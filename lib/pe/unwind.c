#include "pe/unwind.h"

#include "pe/epilogue.h"

enum {
    PUSH_REGISTER,
    ALLOCATE_LARGE,
    ALLOCATE_SMALL,
    SET_FRAME_REGISTER,
    SAVE_REGISTER,
    SAVE_REGISTER_FAR,
    EPILOGUE, // in version 1, an old way to save a vector register
    SPARE,
    SAVE_VECTOR,
    SAVE_VECTOR_FAR,
    PUSH_MACHINE_FRAME,
};

// As the processor numbers them.
enum { RSP = 4, RSI = 6, RDI = 7, REGISTER_COUNT = 16 };
enum { WORD = 8, MACHINE_FRAME_SP = 3 * WORD };

static uint8_t dwarf_number(size_t number) {
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return number < 8 ? first_eight[number] : (uint8_t)number;
}

// A frame as its prologue is undone. A place is an offset from sp as the prologue left it.
struct layout {
    int64_t top; // the place up to which it has been undone
    struct slot {
        enum { NOT_SAVED, AT_PLACE, ABOVE_BASE } kind;
        int64_t offset;
    } slots[REGISTER_COUNT];
    int64_t base; // where sp was when the frame register was set
    bool has_frame_register, has_machine_frame;
    uint8_t frame_register;
    int64_t frame_place;
};

static void pop(struct layout *layout, uint8_t number) {
    layout->slots[number] = (struct slot){AT_PLACE, layout->top};
    layout->top += WORD;
}

// In bytes; negative if there is no such operation.
static int operand_size(const struct unwind_info *info, uint8_t operation, uint8_t detail) {
    static const int sizes[] = {
        [SAVE_REGISTER] = 2, [SAVE_REGISTER_FAR] = 4, [SPARE] = 4,
        [SAVE_VECTOR] = 2,   [SAVE_VECTOR_FAR] = 4,   [PUSH_MACHINE_FRAME] = 0};
    if (operation == ALLOCATE_LARGE)
        return detail ? 4 : 2;
    if (operation == EPILOGUE)
        return info->version == 1 ? 2 : 0;
    return operation < COUNT_OF(sizes) ? sizes[operation] : -1;
}

static void undo(struct layout *layout, const struct unwind_info *info, uint8_t operation,
                 uint8_t detail, int64_t operand) {
    switch (operation) {
    case PUSH_REGISTER:
        return pop(layout, detail);
    case ALLOCATE_LARGE:
        layout->top += detail ? operand : operand * WORD;
        break;
    case ALLOCATE_SMALL:
        layout->top += (detail + INT64_C(1)) * WORD;
        break;
    case SET_FRAME_REGISTER:
        layout->has_frame_register = true;
        layout->frame_register = info->frame_register;
        layout->base = layout->top;
        layout->frame_place = layout->top + info->frame_offset * INT64_C(16);
        break;
    case SAVE_REGISTER:
    case SAVE_REGISTER_FAR:
        layout->slots[detail] =
            (struct slot){ABOVE_BASE, operation == SAVE_REGISTER ? operand * WORD : operand};
        break;
    case PUSH_MACHINE_FRAME:
        layout->top += detail ? WORD : 0; // an error code
        layout->slots[RSP] = (struct slot){AT_PLACE, layout->top + MACHINE_FRAME_SP};
        layout->has_machine_frame = true;
        break;
    default:
        break;
    }
}

// The codes run from the prologue's last instruction to its first, and each says where its
// instruction ends.
static bool undo_codes(struct layout *layout, const struct unwind_info *info, uint64_t executed) {
    struct cursor codes = cursor_at(info->codes, 0);
    while (cursor_left(&codes)) {
        uint8_t end = cursor_u8(&codes), both = cursor_u8(&codes);
        int size = operand_size(info, both & 15, both >> 4);
        if (size < 0)
            return false;
        int64_t operand = (int64_t)cursor_unsigned(&codes, (size_t)size);
        if (executed >= info->prologue_size || end <= executed)
            undo(layout, info, both & 15, both >> 4, operand);
    }
    return !codes.failed;
}

static bool undo_prologue(const struct pe_file *pe, struct pe_function function, uint64_t pc,
                          struct layout *layout) {
    uint64_t executed = pc - function.start;
    for (int i = 0; i < CHAIN_LENGTH_MAX; i++) {
        struct unwind_info info;
        if (!pe_unwind_info(pe, function, &info) || !undo_codes(layout, &info, executed))
            return false;
        if (!info.is_chained)
            return true;
        function = info.parent;
        executed = UINT64_MAX;
    }
    return false;
}

// A jump changes no frame. So if there is none at its target, there is none at the jump.
static bool has_no_frame(const struct pe_file *pe, uint64_t pc) {
    struct pe_function function;
    struct layout layout = {0};
    return !pe_function_at(pe, pc, &function) ||
           (undo_prologue(pe, function, pc, &layout) && !layout.top);
}

static bool finish_epilogue(const struct pe_file *pe, uint64_t pc, struct layout *layout) {
    struct epilogue epilogue;
    if (!match_epilogue(image_bytes_at(pe->image, pc), &epilogue) ||
        (epilogue.is_bare_jump && !has_no_frame(pe, pc + (uint64_t)epilogue.target)))
        return false;
    for (size_t i = 0; i < epilogue.pop_count; i++)
        pop(layout, epilogue.pops[i]);
    return true;
}

static void make_row(const struct layout *layout, struct cfi_row *row) {
    const struct arch *arch = &arch_x86_64;
    int64_t cfa = layout->top + WORD;
    *row = (struct cfi_row){
        .cfa = {.kind = RULE_REGISTER,
                .base = dwarf_number(layout->has_frame_register ? layout->frame_register : RSP),
                .offset = cfa - layout->frame_place},
        .return_register = arch->pc,
        .is_signal_frame = layout->has_machine_frame};
    // Windows preserves these two beside those that Linux does.
    row->registers[dwarf_number(RSI)].kind = RULE_SAME_VALUE;
    row->registers[dwarf_number(RDI)].kind = RULE_SAME_VALUE;
    row->registers[arch->pc] = (struct cfi_rule){RULE_AT_CFA_OFFSET, .offset = -WORD};
    for (size_t number = 0; number < REGISTER_COUNT; number++) {
        struct slot slot = layout->slots[number];
        int64_t place = slot.offset + (slot.kind == ABOVE_BASE ? layout->base : 0);
        if (slot.kind != NOT_SAVED)
            row->registers[dwarf_number(number)] =
                (struct cfi_rule){RULE_AT_CFA_OFFSET, .offset = place - cfa};
    }
}

bool pe_prologue_row(const struct pe_file *pe, struct pe_function function, uint64_t pc,
                     struct cfi_row *row) {
    struct layout layout = {0};
    bool is_sound = undo_prologue(pe, function, pc, &layout);
    make_row(&layout, row);
    return is_sound;
}

enum pe_row pe_row_at(const struct pe_file *pe, uint64_t pc, bool is_return_address,
                      struct cfi_row *row) {
    struct pe_function function;
    struct layout layout = {0};
    bool has_entry = pe_function_at(pe, pc - is_return_address, &function);
    bool is_leaving = !is_return_address && finish_epilogue(pe, pc, &layout);
    if (has_entry && !is_leaving)
        return pe_prologue_row(pe, function, pc, row) ? PE_ROW_FOUND : PE_ROW_DAMAGED;
    make_row(&layout, row);
    return has_entry ? PE_ROW_FOUND : PE_ROW_LEAF;
}
