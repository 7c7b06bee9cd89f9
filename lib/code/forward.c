#include "code/forward.h"

#include "code/state.h"

// One return gives the answer. Other paths are followed for a while only to contradict it.
enum { STEPS_MAX = 4096, STEPS_AFTER_ANSWER = 256 };

struct path {
    struct instruction last;
    uint64_t next;
    struct state state;
    struct save pushed;   // the highest word that it has pushed
    struct value call_sp; // at the latest call, if there has been one
    bool has_forked;      // the latest of the waiting paths left this one
};

struct walk {
    const struct program *program;
    struct returns *returns;
    VEC(struct path) paths;
    VEC(struct value) sps;
    struct map seen; // an address's index in `sps`, plus one
    size_t steps_left;
    struct value cfa;
    struct cfi_row *row;
    bool failed;
};

// Calls are made with the stack aligned, so any two in a frame agree in that, and agree with the
// CFA. Running past a call into another function breaks this by a word.
static bool keeps_alignment(const struct path *path, struct value address) {
    return !value_comparable(path->call_sp, address) ||
           (address.offset - path->call_sp.offset) % CALL_ALIGNMENT == 0;
}

static struct cfi_rule rule_for(struct value value, unsigned number, struct value cfa) {
    if (value_equal(value, value_initial(number)))
        return (struct cfi_rule){.kind = RULE_SAME_VALUE};
    if (value.kind == VALUE_INITIAL && !value.offset)
        return (struct cfi_rule){.kind = RULE_REGISTER, .base = (uint8_t)value.base};
    if (value.kind == VALUE_LOADED && value.base == cfa.base && value.offset < cfa.offset)
        return (struct cfi_rule){.kind = RULE_AT_CFA_OFFSET, .offset = value.offset - cfa.offset};
    return (struct cfi_rule){.kind = RULE_UNDEFINED};
}

// What is loaded from below the first sp was stored on the way, by some other function's prologue.
static struct value kept_link(const struct arch *arch, const struct path *path) {
    struct value link = path->state.registers[arch->link];
    bool is_below = link.kind == VALUE_LOADED && link.base == arch->sp && link.offset < 0;
    return is_below ? (struct value){0} : link;
}

static void fill_row(struct walk *walk, const struct path *path, struct value cfa) {
    const struct arch *arch = walk->program->arch;
    struct cfi_row *row = walk->row;
    row->cfa =
        (struct cfi_rule){.kind = RULE_REGISTER, .base = (uint8_t)cfa.base, .offset = cfa.offset};
    for (unsigned number = 0; number < arch->register_count; number++)
        if (arch->callee_saved >> number & 1)
            row->registers[number] = rule_for(path->state.registers[number], number, cfa);
    struct cfi_rule *return_address = &row->registers[row->return_register];
    if (arch->link)
        *return_address = rule_for(kept_link(arch, path), arch->link, cfa);
    // vfork keeps its return address in a register, safe from the child, and pushes it to return.
    else if (value_equal(path->pushed.address, path->state.registers[arch->sp]))
        *return_address = rule_for(path->pushed.content, arch->pc, cfa);
    else if (cfa.offset >= arch->word_size)
        *return_address = (struct cfi_rule){.kind = RULE_AT_CFA_OFFSET, .offset = -arch->word_size};
    else
        *return_address = (struct cfi_rule){.kind = RULE_UNDEFINED};
    walk->failed |= return_address->kind == RULE_UNDEFINED;
}

static void arrive(struct walk *walk, const struct path *path) {
    const struct arch *arch = walk->program->arch;
    struct value cfa = value_add(path->state.registers[arch->sp], arch_call_push(arch));
    bool is_from_sp = value_is_from(cfa, arch->sp);
    if ((!is_from_sp && !value_is_from(cfa, arch->fp)) || !keeps_alignment(path, cfa))
        return;
    if (value_comparable(walk->cfa, cfa)) {
        walk->failed |= cfa.offset != walk->cfa.offset;
    } else if (!walk->cfa.kind || is_from_sp) { // sp is the one that every thread can give
        walk->cfa = cfa;
        walk->steps_left = MIN(walk->steps_left, STEPS_AFTER_ANSWER);
        fill_row(walk, path, cfa);
    }
}

static bool pass_call(struct walk *walk, struct path *path, const struct instruction *call) {
    const struct program *program = walk->program;
    struct value sp = path->state.registers[program->arch->sp];
    // The child's side of a clone is another thread's business.
    if (program->set->is_outermost(program->image, call->address, false))
        return false;
    walk->failed |= !walk->returns;
    if (walk->failed || !keeps_alignment(path, sp))
        return false;
    path->call_sp = sp;
    return returns_from(walk->returns, call) == RETURNS_NORMALLY;
}

static bool is_new(struct walk *walk, const struct path *path) {
    struct value sp = path->state.registers[walk->program->arch->sp];
    size_t number = map_get(&walk->seen, path->next);
    if (number) {
        struct value before = walk->sps.items[number - 1];
        walk->failed |= value_comparable(before, sp) && before.offset != sp.offset;
        return false;
    }
    vec_push(&walk->sps, sp);
    map_put(&walk->seen, path->next, walk->sps.count);
    return true;
}

static void note_push(const struct arch *arch, struct path *path, uint8_t from) {
    struct value address = value_add(path->state.registers[arch->sp], -arch->word_size);
    struct save *pushed = &path->pushed;
    if (value_comparable(pushed->address, address) && address.offset < pushed->address.offset)
        return;
    bool is_known = from != NO_REGISTER && !path->call_sp.kind;
    *pushed = (struct save){address, is_known ? path->state.registers[from] : (struct value){0}};
}

// A jump through a pointer leaves the function if that is an import's, or if an epilogue has just
// restored a register.
static bool is_tail_call(const struct arch *arch, const struct path *path,
                         const struct instruction *jump) {
    if (jump->flow != FLOW_JUMP || jump->target || instruction_uses_slot(jump))
        return jump->flow == FLOW_JUMP && !jump->target;
    uint8_t popped = path->last.to;
    return path->last.effect == EFFECT_POP && popped != NO_REGISTER &&
           arch->callee_saved >> popped & 1 &&
           value_equal(path->state.registers[popped], value_initial(popped));
}

// False if the path ends.
static bool step(struct walk *walk, struct path *path) {
    const struct program *program = walk->program;
    struct instruction at = program_decode(program, path->next);
    // A branch that cannot be taken may point at the padding after its function.
    if (at.effect == EFFECT_PADDING && at.size > 1 && path->last.target == at.address)
        return false;
    if (at.effect == EFFECT_PUSH)
        note_push(program->arch, path, at.from);
    if (at.flow == FLOW_TRAP || !state_step(&path->state, program, &at))
        return false;
    if (at.flow == FLOW_RETURN || is_tail_call(program->arch, path, &at)) {
        arrive(walk, path);
        return false;
    }
    // The range check before a jump table may be one that cannot fail, and then leads anywhere.
    if (at.flow == FLOW_JUMP && !at.target && path->has_forked && walk->paths.count)
        walk->paths.count--;
    if (at.flow == FLOW_CALL && !pass_call(walk, path, &at))
        return false;
    bool forks = at.flow == FLOW_BRANCH &&
                 !state_leave_probe_loop(&path->state, program->arch, &path->last, &at);
    path->last = at;
    if (forks) {
        path->next = at.target;
        path->has_forked = false;
        vec_push(&walk->paths, *path);
        path->has_forked = true;
    }
    path->next = at.flow == FLOW_JUMP ? at.target : instruction_end(&at);
    return path->next;
}

// The bytes before a return address may read as a call in several ways; all must return.
static bool pass_first_call(struct walk *walk, struct path *path) {
    bool is_found = false;
    for (uint64_t size = 2; size <= CALL_SIZE_MAX; size++) {
        struct instruction call = program_decode(walk->program, path->next - size);
        if (call.flow != FLOW_CALL || call.size != size)
            continue;
        if (!pass_call(walk, path, &call))
            return false;
        is_found = true;
    }
    return is_found;
}

bool forward_find_row(const struct program *program, struct returns *returns, uint64_t pc,
                      bool is_return_address, struct cfi_row *row) {
    struct walk walk = {
        .program = program, .returns = returns, .steps_left = STEPS_MAX, .row = row};
    struct path path = {.next = pc};
    state_init(&path.state, program->arch);
    if (is_return_address && program->arch->link)
        path.state.registers[program->arch->link] = (struct value){0};
    if (!is_return_address || pass_first_call(&walk, &path))
        vec_push(&walk.paths, path);
    while (walk.paths.count && walk.steps_left && !walk.failed) {
        path = walk.paths.items[--walk.paths.count];
        while (walk.steps_left && is_new(&walk, &path) && step(&walk, &path))
            walk.steps_left--;
    }
    vec_free(&walk.paths);
    vec_free(&walk.sps);
    map_free(&walk.seen);
    return walk.cfa.kind && !walk.failed;
}
