// Steps through Windows code by .pdata and .xdata. Wine's Unix side has CFI that leads here.
#include <strings.h>

#include "pe/symbols.h"
#include "pe/unwind.h"
#include "unwind/step.h"

#define CALLBACK_MARK 0xdeadbabe

static enum pe_role role_of(const struct loaded_module *loaded, uint64_t address) {
    static const struct {
        const char *name;
        enum pe_role role;
    } known[] = {{"RtlUserThreadStart", PE_ENTRY},
                 {"LdrInitializeThunk", PE_ENTRY},
                 {"KiUserExceptionDispatcher", PE_DISPATCHER},
                 {"KiUserCallbackDispatcher", PE_CALLBACK}};
    const char *module = path_base(loaded->origin.path);
    if (strcasecmp(module, "kernelbase.dll") == 0)
        return PE_MAY_START_FIBER;
    if (strcasecmp(module, "ntdll.dll") != 0)
        return PE_FUNCTION;
    const char *name = pe_symbols_find(module_pe_symbols(loaded->module), address);
    for (size_t i = 0; name && i < COUNT_OF(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return known[i].role;
    return PE_FUNCTION;
}

void examine_pe(struct unwinder *unwinder, const struct frame *frame, struct site *site) {
    const struct loaded_module *loaded = site->loaded;
    struct cfi_row row;
    enum pe_row found =
        pe_row_at(loaded->module->pe, frame->pc - loaded->bias, frame->is_return_address, &row);
    site->pe_role = role_of(loaded, frame_lookup_pc(frame) - loaded->bias);
    if (found == PE_ROW_LEAF && site->pe_role != PE_ENTRY)
        site->pe_role = PE_LEAF;
    if (found != PE_ROW_DAMAGED)
        site->recipe = cfi_recipe_new(&unwinder->arena, loaded->module->image->arch, &row);
}

// Wine 8 enters a callback, such as a window procedure, with a mark for a return address. Above it
// are an id and the address and size of the arguments, which it copied to just below the return
// address of the system call. Later versions leave a machine frame, which needs none of this.
static enum step_result step_over_callback(struct step *step) {
    enum { WORD = 8, ALIGNMENT = 16 };
    uint64_t above = step->caller->values[step->arch->sp], arguments, size, pc;
    if (!memory_read_word(step->memory, above + WORD, WORD, &arguments) ||
        !memory_read_word(step->memory, above + WORD + WORD, 4, &size))
        return step_ends(step, END_UNREADABLE_STACK);
    uint64_t slot = arguments + size + (WORD - arguments - size) % ALIGNMENT;
    if (!memory_read_word(step->memory, slot, WORD, &pc))
        return step_ends(step, END_UNREADABLE_STACK);
    if (!follows_call(step->unwinder, pc))
        return step_ends(step, END_NO_UNWIND_INFO);
    step->caller->known = 0;
    registers_set(step->caller, step->arch->sp, slot + WORD);
    registers_set(step->caller, step->arch->pc, pc);
    return STEP_TAKEN;
}

enum step_result step_by_pe(struct step *step) {
    enum pe_role role = step->site->pe_role;
    if (role == PE_NONE)
        return STEP_DECLINED;
    if (role == PE_ENTRY)
        return step_ends(step, END_COMPLETE);
    if (!step->site->recipe)
        return step_ends(step, END_BAD_UNWIND_INFO);
    if (step_by_recipe(step, step->site->recipe, step->registers, METHOD_PE_TABLE) != STEP_TAKEN) {
        // Wine's system calls save all registers. Only a callback loses any, and no stop helps.
        bool is_lost = step->end == END_NEEDS_REGISTERS && step->frame.method == METHOD_PE_TABLE;
        return step_ends(step, is_lost ? END_NO_UNWIND_INFO : step->end);
    }
    uint64_t pc = step->caller->values[step->arch->pc];
    if (role == PE_MAY_START_FIBER && !pc)
        return step_ends(step, END_COMPLETE);
    if (role == PE_CALLBACK && pc == CALLBACK_MARK)
        return step_over_callback(step);
    // Assembly may push and still have no entry.
    if (role == PE_LEAF && !follows_call(step->unwinder, pc))
        return step_by_frame_pointer(step);
    // A dispatcher is a function with a name, unlike a signal's trampoline.
    step->was_injected = (step->caller_was_interrupted || role == PE_DISPATCHER) &&
                         !follows_call(step->unwinder, pc);
    step->caller_was_interrupted = false;
    return STEP_TAKEN;
}
