#include "unwind/site.h"

#include "go/rule.h"

// Reads the bytes before `address` from the module's file, or else from the process.
static bool code_ends_with_call(struct address_space *space, uint64_t address) {
    const struct arch *arch = space->target->arch;
    const struct mapping *mapping = mappings_find(&space->mappings, address - 1);
    if (!mapping || !(mapping->access & MAPPING_EXECUTE))
        return false;
    size_t size = MIN(CALL_SIZE_MAX, address - mapping->start);
    const struct loaded_module *loaded = address_space_module(space, address - 1);
    if (loaded && loaded->module) {
        struct bytes code = image_bytes_at(loaded->module->image, address - size - loaded->bias);
        if (code.size >= size && arch->ends_with_call(bytes_slice(code, 0, size)))
            return true;
    }
    uint8_t code[CALL_SIZE_MAX];
    return target_read(space->target, address - size, code, size) &&
           arch->ends_with_call((struct bytes){code, size});
}

bool follows_call(struct unwinder *unwinder, uint64_t address) {
    enum { NO = 1, YES };
    uintptr_t answer = map_get(&unwinder->call_checks, address);
    if (!answer) {
        answer = code_ends_with_call(unwinder->space, address) ? YES : NO;
        map_put(&unwinder->call_checks, address, answer);
    }
    return answer == YES;
}

// False if the address is in no Go function.
static bool examine_go(struct unwinder *unwinder, const struct frame *frame, struct site *site) {
    const struct module *module = site->loaded->module;
    struct go_rule rule;
    struct cfi_row row;
    enum go_found found = go_rule_at(module->go, frame->pc - site->loaded->bias,
                                     frame->is_return_address, &rule, &row);
    if (found == GO_FOUND) {
        site->go = arena_copy(&unwinder->arena, &rule, sizeof rule);
        site->recipe = cfi_recipe_new(&unwinder->arena, module->image->arch, &row);
    }
    site->has_damaged_cfi = found == GO_DAMAGED;
    return found != GO_NOT_FOUND;
}

static void examine(struct unwinder *unwinder, const struct frame *frame, struct site *site) {
    struct loaded_module *loaded = site->loaded;
    uint64_t pc = frame->pc - loaded->bias, address = frame_lookup_pc(frame) - loaded->bias;
    struct fde fde, next;
    bool has_fde = module_find_fde(loaded->module, &loaded->origin, address, &fde);
    // makecontext plants such an address. One after a noreturn call can look the same.
    if (frame->is_return_address && (!has_fde || fde.end == pc) &&
        module_find_fde(loaded->module, &loaded->origin, pc, &next) &&
        !follows_call(unwinder, frame->pc)) {
        site->is_planted = !next.cie.is_signal_frame;
        fde = next;
        address = pc;
        has_fde = true;
    }
    struct cfi_row row;
    const struct arch *arch = loaded->module->image->arch;
    if (!has_fde || !cfi_row_at(&fde, address, &row))
        site->has_damaged_cfi = has_fde;
    // Before Linux 5.8 the CFI of arm64's trampoline skips the interrupted function.
    else if (!row.is_signal_frame || !arch->link || row.return_register != arch->link)
        site->recipe = cfi_recipe_new(&unwinder->arena, arch, &row);
}

const struct site *site_of(struct unwinder *unwinder, const struct frame *frame) {
    static const struct site no_code = {0}, generated_code = {.is_code = true};
    uint64_t key = frame->pc << 1 | frame->is_return_address;
    struct site *site = map_get_pointer(&unwinder->sites, key);
    if (site)
        return site;
    struct loaded_module *loaded = address_space_module(unwinder->space, frame_lookup_pc(frame));
    if (!loaded || !loaded->module)
        return address_space_is_code(unwinder->space, frame_lookup_pc(frame)) ? &generated_code
                                                                              : &no_code;
    site = ARENA_NEW(&unwinder->arena, struct site, 1);
    *site = (struct site){.loaded = loaded, .is_code = true};
    if (loaded->module->pe)
        examine_pe(unwinder, frame, site);
    else if (!loaded->module->go || !examine_go(unwinder, frame, site))
        examine(unwinder, frame, site);
    map_put_pointer(&unwinder->sites, key, site);
    return site;
}

void unwinder_forget_generated_code(struct unwinder *unwinder) {
    map_free(&unwinder->call_checks);
}

void unwinder_forget_all(struct unwinder *unwinder) {
    unwinder_forget_generated_code(unwinder);
    map_free(&unwinder->sites);
    map_free(&unwinder->code_sites);
    arena_free(&unwinder->arena);
}
