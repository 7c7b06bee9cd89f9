#include "dwarf/call_site.h"

#include <dwarf.h>

#include "dwarf/types.h"

enum { TAIL_CALLS_MAX = 64 };

// DWARF 5 took over GNU's extension under other names.
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned name, unsigned older,
                               Dwarf_Attribute *attribute) {
    return dwarf_attr(die, name, attribute) ?: dwarf_attr(die, older, attribute);
}

static bool origin_of(Dwarf_Die *die, Dwarf_Die *origin) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(either(die, DW_AT_call_origin, DW_AT_abstract_origin, &attribute),
                             origin);
}

typedef bool site_test(Dwarf_Die *site, void *context);

static bool find_site(Dwarf_Die *scope, site_test *test, void *context, Dwarf_Die *found,
                      int depth) {
    die_each_child (die, scope) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) {
            *found = die;
            if (test(&die, context))
                return true;
        } else if (tag != DW_TAG_subprogram && depth < NESTING_MAX &&
                   find_site(&die, test, context, found, depth + 1)) {
            return true;
        }
    }
    return false;
}

static bool returns_to(Dwarf_Die *site, void *address) {
    Dwarf_Attribute attribute;
    Dwarf_Addr after;
    return dwarf_formaddr(either(site, DW_AT_call_return_pc, DW_AT_low_pc, &attribute), &after) ==
               0 &&
           after == *(uint64_t *)address;
}

static bool has_code(Dwarf_Die *function) {
    return dwarf_hasattr(function, DW_AT_low_pc) || dwarf_hasattr(function, DW_AT_ranges);
}

// A function of another unit is known by its name alone.
static bool is_function_of(const struct dwarf_frame *frame, Dwarf_Die *named) {
    if (has_code(named))
        return named->addr == frame->function.addr;
    Dwarf_Die function = frame->function;
    Dwarf_Attribute attribute;
    const char *names[2];
    Dwarf_Die *both[] = {named, &function};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        names[i] = dwarf_formstring(dwarf_attr_integrate(both[i], DW_AT_linkage_name, &attribute))
                       ?: dwarf_diename(both[i]);
    return !frame->is_clone && names[0] && names[1] && strcmp(names[0], names[1]) == 0;
}

struct tail_search {
    const struct dwarf_frame *frame;
    int budget;
};

// Tail calls are followed within the unit. One that leaves it is taken not to come back.
static bool may_come_back(Dwarf_Die *site, void *context) {
    struct tail_search *search = context;
    Dwarf_Attribute attribute;
    Dwarf_Die callee, found;
    if (!either(site, DW_AT_call_tail_call, DW_AT_GNU_tail_call, &attribute))
        return false;
    return !origin_of(site, &callee) || search->budget-- <= 0 ||
           is_function_of(search->frame, &callee) ||
           find_site(&callee, may_come_back, search, &found, 0);
}

bool call_site_of(const struct dwarf_frame *frame, Dwarf_Die *site, Dwarf_Attribute *target) {
    if (!frame->caller)
        return false;
    Dwarf_Die function = frame->function, other;
    uint64_t after_call = frame->caller->address + 1;
    if (!find_site(&frame->caller->function, returns_to, &after_call, site, 0) ||
        find_site(&function, may_come_back, &(struct tail_search){frame, TAIL_CALLS_MAX}, &other,
                  0))
        return false;
    target->valp = NULL;
    return origin_of(site, &other)
               ? is_function_of(frame, &other)
               : either(site, DW_AT_call_target, DW_AT_GNU_call_site_target, target) != NULL;
}

bool is_register_location(const Dwarf_Op *operation, uint64_t *number) {
    *number = operation->atom == DW_OP_regx ? operation->number
                                            : (uint64_t)(operation->atom - DW_OP_reg0);
    return operation->atom == DW_OP_regx || *number < 32;
}

static bool is_passed_in(Dwarf_Die *argument, uint64_t wanted) {
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    uint64_t number;
    return dwarf_attr(argument, DW_AT_location, &attribute) &&
           dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1 &&
           is_register_location(operations, &number) && number == wanted;
}

static bool is_passed_as(Dwarf_Die *argument, const Dwarf_Die *parameter) {
    Dwarf_Attribute attribute;
    Dwarf_Die named;
    return dwarf_formref_die(
               either(argument, DW_AT_call_parameter, DW_AT_abstract_origin, &attribute), &named) &&
           named.addr == parameter->addr;
}

bool call_site_argument(Dwarf_Die *site, Dwarf_Die *parameter, uint64_t register_number,
                        Dwarf_Attribute *value) {
    die_each_child (argument, site)
        if (parameter ? is_passed_as(&argument, parameter)
                      : is_passed_in(&argument, register_number))
            return either(&argument, DW_AT_call_value, DW_AT_GNU_call_site_value, value);
    return false;
}
