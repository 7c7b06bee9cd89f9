#include "go/rule.h"

#include "go/machine.h"

enum { FRAME_SIZE_MAX = 1 << 30 };
// Not a role of its own: see find_saved_sp.
enum { SETS_SP_ASIDE = UINT8_MAX };

static uint8_t role_by_name(const struct go_layout *layout, const char *name) {
    static const struct {
        const char *name;
        uint8_t role;
    } roles[] = {
        {"goexit", GO_ROLE_GOROUTINE_END},
        {"mstart", GO_ROLE_THREAD_START},
        {"rt0_go", GO_ROLE_THREAD_START},
        {"clone", GO_ROLE_NEW_THREAD},
        {"schedule", GO_ROLE_SCHEDULER},
        {"execute", GO_ROLE_SCHEDULER},
        {"sigpanic", GO_ROLE_INJECTED},
        {"sigpanic0", GO_ROLE_INJECTED},
        {"asyncPreempt", GO_ROLE_INJECTED},
        {"debugCallV1", GO_ROLE_INJECTED},
        {"debugCallV2", GO_ROLE_INJECTED},
        {"sigreturn", GO_ROLE_SIGNAL_RETURN},
        {"sigreturn__sigaction", GO_ROLE_SIGNAL_RETURN},
        {"systemstack", GO_ROLE_SYSTEM_STACK},
        {"mcall", GO_ROLE_SUSPEND},
        {"morestack", GO_ROLE_GROW_STACK},
        {"morestack_noctxt", GO_ROLE_GROW_STACK},
        {"cgocall", GO_ROLE_ENTER_C},
        {"asmcgocall", GO_ROLE_CALL_C},
        {"cgocallbackg", GO_ROLE_CALLBACK_BODY},
        {"gogo", GO_ROLE_JUMP},
        {"jmpdefer", GO_ROLE_JUMP},
        {"stackBarrier", GO_ROLE_JUMP},
        {"nanotime", SETS_SP_ASIDE},
        {"nanotime1", SETS_SP_ASIDE},
        {"walltime", SETS_SP_ASIDE},
        {"walltime1", SETS_SP_ASIDE},
        {"sigfwd", SETS_SP_ASIDE},
        {"callCgoMmap", SETS_SP_ASIDE},
        {"callCgoMunmap", SETS_SP_ASIDE},
        {"callCgoSigaction", SETS_SP_ASIDE},
    };
    if (strcmp(name, "crosscall2") == 0)
        return GO_ROLE_FROM_C;
    if (strcmp(name, "gogo") == 0)
        return GO_ROLE_JUMP;
    if (!starts_with(name, "runtime."))
        return GO_ROLE_PLAIN;
    name += strlen("runtime.");
    if (strcmp(name, layout->cgo.callback) == 0)
        return GO_ROLE_CALLBACK;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strcmp(name, roles[i].name) == 0)
            return roles[i].role;
    return GO_ROLE_PLAIN;
}

static uint8_t role_of(const struct go_binary *binary, const struct go_function *function) {
    uint8_t role = role_by_name(binary->table.layout, function->name);
    // An adapter between calling conventions has the name of the function that it calls.
    if (role != GO_ROLE_PLAIN && role != GO_ROLE_CALLBACK_BODY && role != GO_ROLE_INJECTED &&
        go_function_is_generated(&binary->table.code, function))
        return GO_ROLE_PLAIN;
    return role;
}

static bool is_written_in(const struct go_binary *binary, const struct go_function *function,
                          const char *suffix) {
    const char *dot = strrchr(go_place_at(&binary->table.code, function, 0).file ?: "", '.');
    return dot && strcmp(dot, suffix) == 0;
}

// The function that a direct call at `address` leads to the start of.
static bool called_at(const struct go_binary *binary, const struct go_machine *machine,
                      uint64_t address, struct go_function *callee) {
    uint64_t target = machine->call_target(image_bytes_at(binary->data.image, address), address);
    return target && go_function_at(&binary->table.code, target, callee) == GO_FOUND &&
           callee->entry == target;
}

static void examine_call(const struct go_binary *binary, const struct go_machine *machine,
                         uint64_t pc, struct go_rule *rule) {
    struct go_function callee;
    // Up to Go 1.17 a deferred function returns to the call that ran it, which then runs the next.
    if ((binary->table.layout->reruns_deferreturn && called_at(binary, machine, pc, &callee) &&
         strcmp(callee.name, "runtime.deferreturn") == 0) ||
        !called_at(binary, machine, pc - machine->call_size, &callee))
        return;
    rule->callee_role = role_by_name(binary->table.layout, callee.name);
    // Wrappers and assembly may jump on to another function.
    if (!callee.id && is_written_in(binary, &callee, ".go"))
        rule->callee = callee.entry;
}

static bool starts_signal_return(const struct go_binary *binary, uint64_t pc) {
    struct go_function function;
    return go_function_at(&binary->table.code, pc, &function) == GO_FOUND && function.entry == pc &&
           role_of(binary, &function) == GO_ROLE_SIGNAL_RETURN;
}

// Goes by the copy of sp from when it is made until the frame is taken down.
static bool use_saved_sp(const struct go_binary *binary, const struct go_machine *machine,
                         const struct go_function *function, uint64_t offset, uint8_t *base,
                         int32_t *size) {
    uint64_t saved_at;
    uint8_t copy;
    int32_t size_then;
    if (!is_written_in(binary, function, ".s") ||
        !machine->find_saved_sp(go_data_bytes(&binary->data, function->entry, function->size),
                                &saved_at, &copy) ||
        !go_function_value(function, function->frame_sizes, saved_at, &size_then))
        return false;
    if (offset > saved_at && *size >= size_then) {
        *base = copy;
        *size = size_then;
    }
    return true;
}

enum go_found go_rule_at(const struct go_binary *binary, uint64_t pc, bool is_return_address,
                         struct go_rule *rule, struct cfi_row *row) {
    const struct go_machine *machine = go_machine_of(binary->data.image->arch);
    // The kernel makes a handler return to the very start of the trampoline.
    is_return_address = is_return_address && !starts_signal_return(binary, pc);
    struct go_function function;
    enum go_found found = go_function_at(&binary->table.code, pc - is_return_address, &function);
    if (found != GO_FOUND || !machine)
        return machine ? found : GO_NOT_FOUND;

    uint64_t offset = pc - is_return_address - function.entry;
    int32_t size, word = machine->arch->word_size;
    if (!go_function_value(&function, function.frame_sizes, offset, &size))
        return GO_DAMAGED;
    *rule = (struct go_rule){.role = role_of(binary, &function), .entry = function.entry};
    uint8_t base = machine->arch->sp;
    bool writes_sp = rule->role == GO_ROLE_PLAIN && function.flags & GO_FLAG_WRITES_SP;
    if (rule->role == SETS_SP_ASIDE || writes_sp) {
        bool is_saved = use_saved_sp(binary, machine, &function, offset, &base, &size);
        rule->role = writes_sp && !is_saved ? GO_ROLE_JUMP : GO_ROLE_PLAIN;
    }
    if (size % word || size < -2 * word || size > FRAME_SIZE_MAX)
        return GO_DAMAGED;
    // Around vfork, and at the end of an injected call, the return address is in a register.
    // Registers that C wants back are all in place only during a call.
    if (size < 0 || (rule->role == GO_ROLE_FROM_C && !is_return_address))
        rule->role = GO_ROLE_JUMP;
    machine->describe(binary->table.layout, base, (uint32_t)MAX(size, 0), rule, row);
    if (is_return_address)
        examine_call(binary, machine, pc, rule);
    return GO_FOUND;
}
