#include "code/returns.h"

enum { DEPTH_MAX = 24 };

// An import can be judged by its name only.
static enum verdict judge_name(const char *name) {
    static const char *const final[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_Exit",
                                        "quick_exit",
                                        "pthread_exit",
                                        "thrd_exit",
                                        "err",
                                        "errx",
                                        "verr",
                                        "verrx",
                                        "__assert_fail",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "__stack_chk_fail",
                                        "__libc_start_main",
                                        "_Unwind_Resume"};
    static const char *const suspect[] = {"abort", "assert", "die",   "exit",   "fail",     "fatal",
                                          "jmp",   "panic",  "throw", "unwind", "terminate"};
    for (size_t i = 0; i < COUNT_OF(final); i++)
        if (strcmp(name, final[i]) == 0)
            return RETURNS_NEVER;
    if (strstr(name, "atexit") || strstr(name, "setjmp"))
        return RETURNS_NORMALLY;
    for (size_t i = 0; i < COUNT_OF(suspect); i++)
        if (strcasestr(name, suspect[i]))
            return RETURNS_UNSURE;
    bool is_c = !starts_with(name, "_Z") && !starts_with(name, "_R") && !starts_with(name, "__cxa");
    return is_c && !starts_with(name, "error") ? RETURNS_NORMALLY : RETURNS_UNSURE;
}

static enum verdict judge_slot(struct returns *returns, uint64_t slot) {
    const char *name = imports_name(&returns->imports, returns->entries->program->image, slot);
    return name ? judge_name(name) : RETURNS_UNSURE;
}

static enum verdict judge_call(struct returns *returns, const struct instruction *call, int depth);

struct search {
    struct returns *returns;
    VEC(uint64_t) starts;
    VEC(struct instruction) calls; // put off, since a path without any is cheaper
    struct map seen;
    enum verdict verdict;
};

static void conclude(struct search *search, enum verdict verdict) {
    if (verdict != RETURNS_NEVER)
        search->verdict = verdict;
}

static void explore(struct search *search, uint64_t address) {
    struct returns *returns = search->returns;
    while (!map_get(&search->seen, address)) {
        if (!returns->budget)
            return conclude(search, RETURNS_UNSURE);
        returns->budget--;
        map_put(&search->seen, address, 1);
        struct instruction at = program_decode(returns->entries->program, address);
        address = at.flow == FLOW_JUMP ? at.target : instruction_end(&at);
        if (at.flow == FLOW_RETURN)
            return conclude(search, RETURNS_NORMALLY);
        if (at.flow == FLOW_JUMP && !at.target)
            return conclude(search, instruction_uses_slot(&at)
                                        ? judge_slot(returns, (uint64_t)at.value)
                                        : RETURNS_UNSURE);
        if (at.flow == FLOW_BRANCH)
            vec_push(&search->starts, at.target);
        if (at.flow == FLOW_CALL)
            vec_push(&search->calls, at);
        if (at.flow == FLOW_CALL || at.flow == FLOW_TRAP)
            return;
    }
}

// Looks for one path to a return.
static enum verdict judge_function(struct returns *returns, uint64_t entry, int depth) {
    enum verdict known = map_get(&returns->functions, entry);
    if (known || depth == DEPTH_MAX)
        return known ?: RETURNS_UNSURE;
    map_put(&returns->functions, entry, RETURNS_UNSURE); // for recursive calls
    struct search search = {.returns = returns, .verdict = RETURNS_NEVER};
    vec_push(&search.starts, entry);
    while (search.verdict != RETURNS_NORMALLY && (search.starts.count || search.calls.count)) {
        if (search.starts.count) {
            explore(&search, search.starts.items[--search.starts.count]);
            continue;
        }
        struct instruction call = search.calls.items[--search.calls.count];
        enum verdict verdict = judge_call(returns, &call, depth + 1);
        if (verdict == RETURNS_NORMALLY)
            vec_push(&search.starts, instruction_end(&call));
        else if (verdict != RETURNS_NEVER)
            search.verdict = RETURNS_UNSURE;
    }
    vec_free(&search.starts);
    vec_free(&search.calls);
    map_free(&search.seen);
    map_put(&returns->functions, entry, search.verdict);
    return search.verdict;
}

static enum verdict judge_call(struct returns *returns, const struct instruction *call, int depth) {
    enum verdict verdict = RETURNS_NORMALLY;
    if (call->target)
        verdict = judge_function(returns, call->target, depth);
    else if (instruction_uses_slot(call))
        verdict = judge_slot(returns, (uint64_t)call->value);
    if (verdict != RETURNS_NORMALLY)
        return verdict;
    // The compiler may have known better, and made this the last instruction of a function.
    struct instruction next = program_decode(returns->entries->program, instruction_end(call));
    uint64_t start = next.address;
    while (next.effect == EFFECT_PADDING && next.address - start < 64)
        next = program_decode(returns->entries->program, instruction_end(&next));
    if (next.flow == FLOW_TRAP || entries_has(returns->entries, next.address))
        return RETURNS_UNSURE;
    return next.address != start && next.address % 8 == 0 ? RETURNS_TO_PADDING : RETURNS_NORMALLY;
}

enum verdict returns_from(struct returns *returns, const struct instruction *call) {
    return judge_call(returns, call, 0);
}

void returns_free(struct returns *returns) {
    map_free(&returns->functions);
    imports_free(&returns->imports);
}
