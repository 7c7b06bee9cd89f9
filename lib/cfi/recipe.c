#include "cfi/recipe.h"

static bool computes_value(const struct cfi_rule *rule) {
    return rule->kind >= RULE_AT_CFA_OFFSET;
}

struct cfi_recipe *cfi_recipe_new(struct arena *arena, const struct arch *arch,
                                  const struct cfi_row *row) {
    size_t count = 0;
    for (unsigned number = 0; number < arch->register_count; number++)
        count += computes_value(&row->registers[number]);
    struct cfi_recipe *recipe =
        arena_alloc(arena, 1, sizeof *recipe + count * sizeof *recipe->restores);
    recipe->cfa = row->cfa;
    recipe->return_register = row->return_register;
    recipe->is_signal_frame = row->is_signal_frame;
    recipe->is_outermost = row->registers[row->return_register].kind == RULE_UNDEFINED;
    for (uint8_t number = 0; number < arch->register_count; number++) {
        const struct cfi_rule *rule = &row->registers[number];
        uint64_t bit = UINT64_C(1) << number;
        if (computes_value(rule))
            recipe->restores[recipe->count++] = (struct cfi_restore){*rule, number};
        else if (rule->kind == RULE_SAME_VALUE)
            recipe->kept |= bit;
        else if (rule->kind == RULE_UNSPECIFIED)
            recipe->kept |= number == arch->link && arch->link ? bit : arch->callee_saved & bit;
    }
    return recipe;
}

static enum cfi_result load(const struct cfi_context *context, uint64_t address, uint64_t *value) {
    return memory_read_word(context->memory, address, context->word_size, value) ? CFI_OK
                                                                                 : CFI_UNREADABLE;
}

// `cfa` is NULL for the CFA's own rule.
static inline enum cfi_result follow(const struct cfi_rule *rule, const struct cfi_context *context,
                                     const uint64_t *cfa, uint64_t *value) {
    if (rule->kind == RULE_REGISTER || rule->kind == RULE_AT_REGISTER) {
        if (!registers_has(context->registers, rule->base))
            return CFI_UNKNOWN_REGISTER;
        *value = context->registers->values[rule->base] + (uint64_t)rule->offset;
        return rule->kind == RULE_REGISTER ? CFI_OK : load(context, *value, value);
    }
    if (rule->kind >= RULE_AT_EXPRESSION) {
        struct bytes expression = {rule->expression, rule->expression_size};
        enum cfi_result result = cfi_evaluate(expression, context, cfa, value);
        return result == CFI_OK && rule->kind == RULE_AT_EXPRESSION ? load(context, *value, value)
                                                                    : result;
    }
    if (!cfa)
        return CFI_DAMAGED;
    *value = *cfa + (uint64_t)rule->offset;
    return rule->kind == RULE_AT_CFA_OFFSET ? load(context, *value, value) : CFI_OK;
}

enum cfi_result cfi_recipe_apply(const struct cfi_recipe *recipe, const struct arch *arch,
                                 const struct cfi_context *context, struct registers *caller) {
    uint64_t cfa, value;
    enum cfi_result result = follow(&recipe->cfa, context, NULL, &cfa);
    if (result != CFI_OK)
        return result;
    memcpy(caller->values, context->registers->values, arch->register_count * sizeof cfa);
    caller->known = context->registers->known & recipe->kept;
    registers_set(caller, arch->sp, cfa);
    for (size_t i = 0; i < recipe->count; i++) {
        const struct cfi_restore *restore = &recipe->restores[i];
        result = follow(&restore->rule, context, &cfa, &value);
        if (result == CFI_OK)
            registers_set(caller, restore->number, value);
        else if (restore->number == recipe->return_register || restore->number == arch->sp)
            return result;
    }
    if (!registers_has(caller, recipe->return_register))
        return arch->link ? CFI_UNKNOWN_REGISTER : CFI_DAMAGED;
    registers_set(caller, arch->pc, caller->values[recipe->return_register]);
    if (arch->link && recipe->return_register == arch->link) // the call overwrote it
        registers_forget(caller, arch->link);
    return CFI_OK;
}
