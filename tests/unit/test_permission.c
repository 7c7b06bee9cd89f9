#include "tests/unit/seeded.h"

#include <string.h>

#include "target/live/kernel/permission.h"

static void expect(struct access_facts facts, const char *words) {
    struct error error;
    explain_refusal(&facts, &error);
    assert_int_equal(error.code, ERROR_PERMISSION);
    assert_non_null(strstr(error.message, words));
}

#define OURS .our_uid = 5, .our_gid = 5, .target_gids = {5, 5, 5}, .target_is_dumpable = true

TEST(the_rule_that_refuses_is_named) {
    expect((struct access_facts){OURS, .target_uids = {5, 5, 5}, .yama_scope = 1},
           "ptrace_scope is 1; run stackpeek with sudo");
    expect((struct access_facts){OURS, .has_ptrace_capability = true, .yama_scope = 3},
           "forbids this even to root");
    expect((struct access_facts){OURS, .target_uids = {6, 6, 6}, .yama_scope = 1},
           "belongs to uid 6");
    expect((struct access_facts){OURS, .target_uids = {5, 0, 0}}, "set-user-ID");
    expect((struct access_facts){OURS, .target_uids = {5, 5, 5}, .target_has_more_capabilities = 1},
           "capabilities that you lack");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_rule_that_refuses_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
