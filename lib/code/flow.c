// Nothing says which calls return, and the block after one that does not may belong to any frame.
// But compilers leave no dead code: unless something else leads to the next instruction, the call
// returns. The other calls are doubtful. They are followed last, and give way in a disagreement.
#include "code/flow.h"

enum { STEPS_MAX = 8 * 1024 * 1024, STATES_MAX = 48 * 1024 };

struct doubtful_return {
    uint32_t node;
    struct state state;
};

struct pass {
    const struct program *program;
    const struct arch *arch;
    const struct graph *graph;
    struct returns *returns;
    VEC(struct state) states;
    uint32_t *state_numbers; // for each node: its index in `states` plus one, or 0
    uint64_t *pending;       // a bit for each node whose state has changed
    size_t lowest_pending;
    VEC(struct doubtful_return) doubtful;
    // What holds at every jump to an unknown place that cannot be a tail call.
    struct state hidden;
    bool has_hidden, is_hidden_pending;
    size_t steps;
    bool failed;
    bool is_dynamic; // sp moves by amounts that only the frame pointer undoes
    // Evidence about a guessed entry.
    bool has_return, has_exit, has_aligned_call, has_misaligned_call;
    struct layout *layout; // set for the last round, which only records
};

static struct state *state_of(const struct pass *pass, size_t index) {
    uint32_t number = pass->state_numbers[index];
    return number ? &pass->states.items[number - 1] : NULL;
}

static struct value sp_of(const struct pass *pass, const struct state *state) {
    return state->registers[pass->arch->sp];
}

static bool has_frame_pointer(const struct pass *pass, const struct state *state) {
    struct value fp = state->registers[pass->arch->fp];
    return (value_is_from(fp, pass->arch->sp) || fp.kind == VALUE_ALIGNED) &&
           value_equal(fp, state->saves[pass->arch->fp].address);
}

static bool is_frameless(const struct pass *pass, const struct state *state) {
    return value_equal(sp_of(pass, state), value_initial(pass->arch->sp));
}

static bool disagree(const struct pass *pass, const struct state *a, const struct state *b) {
    struct value first = sp_of(pass, a), second = sp_of(pass, b);
    return first.kind && second.kind && !value_equal(first, second);
}

// Without a frame pointer, code cannot work unless every path brings the same sp. So a
// disagreement there means that the graph is wrong, and nothing that came of it can be trusted.
static bool merge(struct pass *pass, struct state *into, const struct state *state) {
    if (disagree(pass, into, state)) {
        pass->is_dynamic = true;
        pass->failed |= !has_frame_pointer(pass, into) || !has_frame_pointer(pass, state);
    }
    return state_merge(into, pass->arch, state);
}

static void reach(struct pass *pass, size_t index, const struct state *state) {
    if (pass->layout || pass->failed)
        return;
    pass->failed = ++pass->steps > STEPS_MAX || pass->states.count == STATES_MAX;
    struct state *known = state_of(pass, index);
    if (!known) {
        vec_push(&pass->states, *state);
        pass->state_numbers[index] = (uint32_t)pass->states.count;
    } else if (!merge(pass, known, state)) {
        return;
    }
    pass->pending[index / 64] |= UINT64_C(1) << index % 64;
    pass->lowest_pending = MIN(pass->lowest_pending, index / 64);
}

// The call did not return if it would bring another sp. The exception is a frame that alloca has
// grown by a constant, which unlike pushed arguments is never given back.
static void reach_doubtfully(struct pass *pass, uint32_t index, const struct state *state) {
    const struct state *known = state_of(pass, index);
    if (!known) {
        pass->failed |= pass->doubtful.count == STATES_MAX;
        vec_push(&pass->doubtful, {index, *state});
    } else if (!disagree(pass, known, state) ||
               (has_frame_pointer(pass, known) && has_frame_pointer(pass, state) &&
                !state->has_pushed)) {
        reach(pass, index, state);
    }
}

// Judges a call in a function whose extent is a guess. Compilers skip aligning the stack only for
// a callee that they have seen to be simple.
static enum verdict judge_call(struct pass *pass, const struct instruction *call,
                               const struct state *state) {
    enum verdict verdict = returns_from(pass->returns, call);
    struct value sp = sp_of(pass, state);
    if (pass->arch->link) { // where sp is always aligned, but a real frame holds the return address
        bool is_saved =
            value_equal(state->saves[pass->arch->link].content, value_initial(pass->arch->link));
        pass->has_aligned_call |= is_saved;
        pass->failed |= !is_saved;
    } else if (!value_is_from(sp, pass->arch->sp)) {
        pass->has_aligned_call |= has_frame_pointer(pass, state);
    } else if ((sp.offset - pass->arch->word_size) % CALL_ALIGNMENT == 0) {
        pass->has_aligned_call = true;
    } else {
        pass->has_misaligned_call = true;
        pass->failed |= verdict == RETURNS_NEVER;
    }
    return verdict;
}

// False if the path does not simply go on to the next instruction.
static bool pass_call(struct pass *pass, size_t index, const struct state *state) {
    const struct node *nodes = pass->graph->nodes.items;
    enum verdict verdict =
        pass->returns ? judge_call(pass, &nodes[index].instruction, state) : RETURNS_NORMALLY;
    if (verdict == RETURNS_NEVER || verdict == RETURNS_UNSURE)
        return false;
    do {
        if (nodes[index++].ends_part)
            return false;
    } while (nodes[index].instruction.effect == EFFECT_PADDING && !nodes[index].is_label);
    if (!nodes[index].is_label)
        return verdict == RETURNS_NORMALLY;
    if (!pass->layout) {
        reach_doubtfully(pass, (uint32_t)index, state);
        return false;
    }
    // A thread passes through the padding before a loop, so that is recorded too.
    const struct state *next = state_of(pass, index);
    return next && !disagree(pass, next, state);
}

// As endbr64 and bti, which mark where a pointer may lead.
static bool begins_with_landing(const struct pass *pass) {
    const struct instruction *first = &pass->graph->nodes.items->instruction;
    return first->effect == EFFECT_NONE && first->flow == FLOW_NEXT && !first->clobbers &&
           pass->program->set->is_prologue(pass->program->image, first->address);
}

static void pass_computed_jump(struct pass *pass, size_t index, const struct state *state) {
    struct value target = state->registers[pass->arch->pc];
    const struct jump_table *table =
        target.kind == VALUE_CASE ? graph_table_at(pass->graph, (uint64_t)target.offset) : NULL;
    for (size_t i = 0; table && i < table->count; i++)
        reach(pass, pass->graph->cases.items[table->first + i], state);
    if (table)
        return;
    // A function may do nothing but jump to its argument. No label inside one is that short.
    pass->has_exit |= target.kind != VALUE_INITIAL || index > begins_with_landing(pass);
    // With neither sp nor a frame pointer left, it is a jump to another stack.
    if (is_frameless(pass, state) || (!sp_of(pass, state).kind && !has_frame_pointer(pass, state)))
        return;
    if (!pass->has_hidden)
        pass->hidden = *state;
    pass->is_hidden_pending |= !pass->has_hidden || merge(pass, &pass->hidden, state);
    pass->has_hidden = true;
}

static void pass_jump(struct pass *pass, size_t index, struct state *state) {
    const struct node *node = &pass->graph->nodes.items[index];
    if (!node->instruction.target)
        return pass_computed_jump(pass, index, state);
    if (node->target == NO_NODE) {
        pass->has_exit = true;
    } else if (index && state_leave_probe_loop(state, pass->arch, &node[-1].instruction,
                                               &node->instruction)) {
        struct state looping = *state;
        looping.registers[pass->arch->sp] = (struct value){0};
        pass->is_dynamic |= !sp_of(pass, state).kind;
        reach(pass, node->target, &looping);
    } else {
        reach(pass, node->target, state);
    }
}

static void pass_exception(struct pass *pass, const struct node *node, const struct state *state) {
    struct state landed = *state;
    landed.registers[pass->arch->sp] = value_add(sp_of(pass, state), node->arguments_size);
    reach(pass, node->landing_pad, &landed);
}

// GCC may realign the stack before it sets up a frame. It then keeps the CFA in a spare register,
// which it soon pushes.
static struct value anchor_of(const struct arch *arch, const struct state *state,
                              const struct frame_shape *shape) {
    if (value_is_from(shape->sp, arch->sp) || value_is_from(shape->fp, arch->sp))
        return (struct value){0};
    struct value cfa = value_add(value_initial(arch->sp), arch_call_push(arch));
    const struct save *save = &state->saves[arch->sp];
    if (value_comparable(save->address, shape->fp) && value_equal(save->content, cfa))
        return (struct value){VALUE_LOADED, arch->fp, save->address.offset - shape->fp.offset};
    for (uint16_t number = 0; number < arch->register_count; number++)
        if (value_is_from(state->registers[number], arch->sp))
            return (struct value){VALUE_INITIAL, number,
                                  cfa.offset - state->registers[number].offset};
    return (struct value){0};
}

static struct frame_shape shape_of(const struct pass *pass, const struct state *state) {
    const struct arch *arch = pass->arch;
    struct frame_shape shape = {.is_reached = true};
    struct value sp = sp_of(pass, state);
    if (has_frame_pointer(pass, state))
        shape.fp = state->registers[arch->fp];
    if ((value_is_from(sp, arch->sp) || sp.kind == VALUE_ALIGNED) &&
        !(pass->is_dynamic && shape.fp.kind))
        shape.sp = sp;
    for (uint64_t left = arch_preserved(arch); left; left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctzll(left);
        const struct save *save = &state->saves[number];
        bool is_realigned = save->address.kind == VALUE_ALIGNED;
        bool is_findable =
            is_realigned ? shape.fp.kind == VALUE_ALIGNED : value_is_from(save->address, arch->sp);
        if (value_equal(save->content, value_initial(number)) && is_findable &&
            save->address.offset < 0 && save->address.offset >= INT16_MIN) {
            shape.saved[number] = (int16_t)save->address.offset;
            shape.realigned |= (uint32_t)is_realigned << number;
        } else if (value_equal(state->registers[number], value_initial(number))) {
            shape.kept |= 1u << number;
        }
    }
    shape.anchor = anchor_of(arch, state, &shape);
    return shape;
}

static void record(struct layout *layout, uint64_t address, struct frame_shape shape) {
    if (layout->runs.count && vec_last(&layout->runs)->address == address)
        layout->runs.count--;
    if (!layout->runs.count || memcmp(&vec_last(&layout->runs)->shape, &shape, sizeof shape) != 0)
        vec_push(&layout->runs, {address, shape});
}

// Runs one instruction and passes the state on to wherever it may jump. False if the path ends.
static bool step(struct pass *pass, size_t index, struct state *state) {
    const struct node *node = &pass->graph->nodes.items[index];
    const struct instruction *instruction = &node->instruction;
    struct value before = sp_of(pass, state);
    if (!state_step(state, pass->program, instruction))
        return false;
    struct value sp = sp_of(pass, state);
    bool is_in_frame = value_is_from(sp, pass->arch->sp);
    pass->is_dynamic |= before.kind && !is_in_frame && sp.kind != VALUE_ALIGNED;
    pass->failed |= is_in_frame && sp.offset > 0;
    if (node->landing_pad != NO_NODE)
        pass_exception(pass, node, state);
    if (instruction->flow == FLOW_CALL)
        return pass_call(pass, index, state);
    if (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH)
        pass_jump(pass, index, state);
    if (instruction->flow == FLOW_RETURN && is_in_frame) {
        uint8_t link = pass->arch->link;
        pass->has_return |= !link || value_equal(state->registers[link], value_initial(link));
        pass->failed |= sp.offset != 0;
    }
    pass->has_exit |=
        instruction->flow == FLOW_TRAP || (node->ends_part && instruction_continues(instruction));
    return instruction_continues(instruction) && !node->ends_part;
}

// Runs from a node that has a state up to the next label.
static void run(struct pass *pass, size_t index) {
    const struct node *nodes = pass->graph->nodes.items;
    struct state state = *state_of(pass, index);
    for (;; pass->steps++) {
        if (pass->layout)
            record(pass->layout, nodes[index].instruction.address, shape_of(pass, &state));
        if (!step(pass, index, &state))
            break;
        if (nodes[++index].is_label) {
            reach(pass, index--, &state);
            break;
        }
    }
    if (pass->layout)
        record(pass->layout, instruction_end(&nodes[index].instruction), (struct frame_shape){0});
}

static bool run_pending(struct pass *pass) {
    for (; pass->lowest_pending <= pass->graph->nodes.count / 64; pass->lowest_pending++) {
        uint64_t *word = &pass->pending[pass->lowest_pending];
        if (*word) {
            size_t index = pass->lowest_pending * 64 + (size_t)__builtin_ctzll(*word);
            *word &= *word - 1;
            run(pass, index);
            return true;
        }
    }
    return false;
}

// A jump whose table is not known may lead to any case, and to code that nothing else leads to.
static bool follow_hidden_jumps(struct pass *pass) {
    if (!pass->is_hidden_pending)
        return false;
    pass->is_hidden_pending = false;
    bool is_cut_off = false;
    vec_each (node, &pass->graph->nodes) {
        if (node->instruction.effect == EFFECT_PADDING && !node->is_label && is_cut_off)
            continue;
        size_t index = (size_t)(node - pass->graph->nodes.items);
        const struct state *known = state_of(pass, index);
        // After a guessed end, what nothing leads to is the next function.
        bool is_orphan = is_cut_off && !node->is_label && !pass->returns;
        if ((node->is_case || is_orphan) && !(known && disagree(pass, known, &pass->hidden)))
            reach(pass, index, &pass->hidden);
        is_cut_off = !instruction_continues(&node->instruction) || node->ends_part;
    }
    pass->steps += pass->graph->nodes.count;
    return true;
}

// Settles the calls whose next instruction has been reached by now. Failing that it trusts one of
// the others: the one with least on the stack, since a call that never returns leaves its
// arguments there.
static bool follow_doubtful_returns(struct pass *pass) {
    size_t count = pass->doubtful.count;
    struct doubtful_return *items = pass->doubtful.items, *best = items;
    pass->steps += count;
    for (size_t i = count; i--;)
        if (state_of(pass, items[i].node)) {
            reach_doubtfully(pass, items[i].node, &items[i].state);
            items[i] = items[--pass->doubtful.count];
        }
    if (!count || pass->doubtful.count < count)
        return count;
    vec_each (item, &pass->doubtful) {
        int order = COMPARE(sp_of(pass, &item->state).offset, sp_of(pass, &best->state).offset);
        if (order > 0 || (order == 0 && item->node < best->node))
            best = item;
    }
    reach(pass, best->node, &best->state);
    return true;
}

// Code entered in the middle of a frame would return with the wrong sp, and make its calls a word
// out of alignment. Code that does neither counts only if it goes nowhere else.
static bool confirms_entry(const struct pass *pass) {
    const struct program *program = pass->program;
    return pass->has_return ||
           (!pass->has_misaligned_call && (pass->has_aligned_call || !pass->has_exit)) ||
           pass->graph->parts[0].extent.start == program->set->first_callee(program->image);
}

static int by_start(const void *a, const void *b) {
    return COMPARE(((const struct part *)a)->extent.start, ((const struct part *)b)->extent.start);
}

static void record_layout(struct pass *pass, struct layout *layout) {
    struct part parts[PARTS_MAX];
    size_t count = pass->graph->part_count;
    memcpy(parts, pass->graph->parts, count * sizeof *parts);
    qsort(parts, count, sizeof *parts, by_start);
    pass->layout = layout;
    for (const struct part *part = parts; part < parts + count; part++)
        for (size_t i = part->first; i < part->first + part->count; i++)
            if (state_of(pass, i))
                run(pass, i);
}

void flow_analyse(const struct program *program, const struct graph *graph, struct returns *returns,
                  struct layout *layout) {
    struct pass pass = {.program = program,
                        .arch = program->arch,
                        .graph = graph,
                        .returns = returns,
                        .state_numbers = NEW_ARRAY(uint32_t, graph->nodes.count),
                        .pending = NEW_ARRAY(uint64_t, graph->nodes.count / 64 + 1)};
    struct state entry;
    state_init(&entry, program->arch);
    reach(&pass, 0, &entry);
    while (!pass.failed &&
           (run_pending(&pass) || follow_hidden_jumps(&pass) || follow_doubtful_returns(&pass)))
        pass.failed |= pass.steps > STEPS_MAX;
    if (!pass.failed && (!returns || confirms_entry(&pass)))
        record_layout(&pass, layout);
    if (pass.failed)
        vec_free(&layout->runs);
    vec_free(&pass.states);
    vec_free(&pass.doubtful);
    free(pass.state_numbers);
    free(pass.pending);
}

const struct frame_shape *layout_at(const struct layout *layout, uint64_t address) {
    size_t below = COUNT_UP_TO(layout->runs.items, layout->runs.count, address, address);
    const struct frame_shape *shape = below ? &layout->runs.items[below - 1].shape : NULL;
    return shape && shape->is_reached ? shape : NULL;
}
