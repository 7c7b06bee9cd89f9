#include "code/state.h"

static const struct value unknown;

static struct value make(enum value_kind kind, unsigned base, int64_t offset) {
    // The margin lets users add and subtract offsets freely.
    bool fits = offset > INT32_MIN / 2 && offset < INT32_MAX / 2;
    return fits ? (struct value){kind, (uint16_t)base, (int32_t)offset} : unknown;
}

struct value value_add(struct value value, int64_t amount) {
    if (!amount)
        return value;
    if (value.kind != VALUE_INITIAL && value.kind != VALUE_ALIGNED)
        return unknown;
    return make(value.kind, value.base, (int64_t)((uint64_t)value.offset + (uint64_t)amount));
}

void state_init(struct state *state, const struct arch *arch) {
    *state = (struct state){0};
    for (unsigned number = 0; number < arch->register_count; number++)
        if (number != arch->pc)
            state->registers[number] = value_initial(number);
}

#define each_save(save, state, arch) \
    for (struct save *save = (state)->saves; save < (state)->saves + (arch)->register_count; save++)

static bool is_on_stack(const struct arch *arch, struct value address) {
    return address.kind == VALUE_ALIGNED || value_is_from(address, arch->sp) ||
           value_is_from(address, arch->fp);
}

static void store(struct state *state, const struct arch *arch, struct value address,
                  uint8_t from) {
    if (!is_on_stack(arch, address))
        return;
    each_save (save, state, arch)
        if (value_equal(save->address, address))
            *save = (struct save){0};
    if (from != NO_REGISTER && address.kind == VALUE_ALIGNED &&
        value_is_from(state->registers[from], arch->sp) && !state->saves[arch->sp].address.kind) {
        state->saves[arch->sp] = (struct save){address, state->registers[from]};
        return;
    }
    // Only the first copy is the save; later ones are spills and arguments.
    if (from != NO_REGISTER && arch_preserved(arch) >> from & 1 &&
        !state->saves[from].address.kind && state->registers[from].kind)
        state->saves[from] = (struct save){address, state->registers[from]};
}

static struct value load(struct state *state, const struct arch *arch, struct value address,
                         uint8_t to) {
    if (!is_on_stack(arch, address))
        return unknown;
    each_save (save, state, arch)
        if (value_equal(save->address, address)) {
            struct value content = save->content;
            if (save - state->saves == to)
                *save = (struct save){0};
            return content;
        }
    return address.kind == VALUE_INITIAL ? make(VALUE_LOADED, address.base, address.offset)
                                         : unknown;
}

static void set(struct state *state, const struct arch *arch, uint8_t number, struct value value) {
    if (number == arch->sp) {
        struct value old = state->registers[number];
        state->has_pushed = false;
        // What sp has risen past is free for other uses.
        if (value_comparable(old, value) && value.offset > old.offset)
            each_save (save, state, arch)
                if (value_comparable(save->address, value) && save->address.offset < value.offset)
                    *save = (struct save){0};
    }
    state->registers[number] = value;
}

static void pop(struct state *state, const struct arch *arch, uint8_t to) {
    struct value sp = state->registers[arch->sp], content = load(state, arch, sp, to);
    set(state, arch, arch->sp, value_add(sp, arch->word_size));
    if (to != NO_REGISTER) {
        set(state, arch, to, content);
        state->saves[to] = (struct save){0};
    }
}

static void push(struct state *state, const struct arch *arch, uint8_t from) {
    struct value sp = value_add(state->registers[arch->sp], -arch->word_size);
    store(state, arch, sp, from);
    state->registers[arch->sp] = sp;
    state->has_pushed = true;
}

static void realign(struct state *state, const struct arch *arch) {
    for (unsigned number = 0; number < arch->register_count; number++) {
        struct save *save = &state->saves[number];
        if (state->registers[number].kind == VALUE_ALIGNED)
            state->registers[number] = unknown;
        if (save->address.kind == VALUE_ALIGNED || save->content.kind == VALUE_ALIGNED)
            *save = (struct save){0};
    }
    set(state, arch, arch->sp, make(VALUE_ALIGNED, 0, 0));
}

// A table of offsets is used by adding its own address to one of them.
static struct value sum(struct value a, struct value b, unsigned sp) {
    if (b.kind == VALUE_CONSTANT && value_is_from(a, sp))
        return value_add(a, b.offset);
    if (a.kind == VALUE_CONSTANT || b.kind == VALUE_CONSTANT)
        return make(VALUE_CASE, 0, b.kind == VALUE_CONSTANT ? b.offset : a.offset);
    return unknown;
}

// The new value of `to`, for the effects that do nothing else.
static struct value evaluate(struct state *state, const struct arch *arch,
                             const struct instruction *instruction) {
    struct value to = state->registers[instruction->to];
    struct value from = instruction->from == NO_REGISTER ? make(VALUE_CONSTANT, 0, 0)
                                                         : state->registers[instruction->from];
    switch (instruction->effect) {
    case EFFECT_CONSTANT:
        return make(VALUE_CONSTANT, 0, instruction->value);
    case EFFECT_MOVE:
        return value_add(from, instruction->value);
    case EFFECT_ADD:
        return sum(to, from, arch->sp);
    case EFFECT_SUBTRACT:
        return from.kind == VALUE_CONSTANT ? value_add(to, -(int64_t)from.offset) : unknown;
    case EFFECT_SET_SECOND_HALF:
        return to.kind == VALUE_CONSTANT && to.offset >= 0
                   ? make(VALUE_CONSTANT, 0, (to.offset & 0xffff) | instruction->value << 16)
                   : unknown;
    default: // EFFECT_LOOKUP
        return from.kind == VALUE_CONSTANT ? make(VALUE_CASE, 0, from.offset + instruction->value)
                                           : unknown;
    }
}

static void transfer(struct state *state, const struct arch *arch,
                     const struct instruction *instruction) {
    bool loads = instruction->effect == EFFECT_LOAD;
    uint8_t base = loads ? instruction->from : instruction->to;
    uint8_t moved[] = {loads ? instruction->to : instruction->from, instruction->second};
    struct value start = base == NO_REGISTER ? unknown : state->registers[base];
    for (int i = 0; i <= instruction->is_pair; i++) {
        struct value address = value_add(start, instruction->value + i * arch->word_size);
        if (!loads)
            store(state, arch, address, moved[i]);
        else if (moved[i] != NO_REGISTER)
            set(state, arch, moved[i], load(state, arch, address, moved[i]));
    }
    if (instruction->advance)
        set(state, arch, base, value_add(start, instruction->advance));
}

bool state_step(struct state *state, const struct program *program,
                const struct instruction *instruction) {
    const struct arch *arch = program->arch;
    struct value number = state->registers[program->set->syscall_number];
    if (instruction->flow == FLOW_SYSCALL && number.kind == VALUE_CONSTANT &&
        program->set->is_final_syscall(number.offset))
        return false;
    switch (instruction->effect) {
    case EFFECT_NONE:
    case EFFECT_PADDING:
    case EFFECT_COMPARE:
        break;
    case EFFECT_ALIGN:
        realign(state, arch);
        break;
    case EFFECT_LOAD:
    case EFFECT_STORE:
        transfer(state, arch, instruction);
        break;
    case EFFECT_PUSH:
        push(state, arch, instruction->from);
        break;
    case EFFECT_LEAVE:
        set(state, arch, arch->sp, state->registers[arch->fp]);
        pop(state, arch, arch->fp);
        break;
    case EFFECT_POP:
        pop(state, arch, instruction->to);
        break;
    default:
        set(state, arch, instruction->to, evaluate(state, arch, instruction));
    }
    for (uint32_t left = instruction->clobbers; left; left &= left - 1)
        state->registers[__builtin_ctz(left)] = unknown;
    return true;
}

bool state_merge(struct state *state, const struct arch *arch, const struct state *other) {
    bool has_changed = state->has_pushed && !other->has_pushed;
    state->has_pushed &= other->has_pushed;
    for (unsigned number = 0; number < arch->register_count; number++) {
        struct value *value = &state->registers[number];
        struct save *save = &state->saves[number];
        if (value->kind && !value_equal(*value, other->registers[number])) {
            *value = unknown;
            has_changed = true;
        }
        if (save->address.kind && memcmp(save, &other->saves[number], sizeof *save) != 0) {
            *save = (struct save){0};
            has_changed = true;
        }
    }
    return has_changed;
}

bool state_leave_probe_loop(struct state *state, const struct arch *arch,
                            const struct instruction *compare, const struct instruction *branch) {
    if (!branch->if_unequal || branch->target >= branch->address ||
        compare->effect != EFFECT_COMPARE || (compare->to != arch->sp && compare->from != arch->sp))
        return false;
    uint8_t limit = compare->to == arch->sp ? compare->from : compare->to;
    state->registers[arch->sp] = state->registers[limit];
    return true;
}
