#include "tests/unit/seeded.h"

#include <locale.h>
#include <wchar.h>

#include "base/escape.h"
#include "base/intern.h"
#include "report/text/fold.h"

TEST(a_map_agrees_with_an_array) {
    enum { KEYS = 3000 };
    static uintptr_t expected[KEYS];
    struct map map = {0};
    for (size_t i = 0; i < 20000; i++) {
        uint64_t key = number_below(KEYS);
        assert_int_equal(map_get(&map, key << 40), expected[key]);
        map_put(&map, key << 40, expected[key] = 1 + number_below(1000));
    }
    map_free(&map);
}

TEST(equal_texts_get_equal_numbers) {
    struct intern_table table = {0};
    for (size_t i = 0; i < 20000; i++) {
        uint8_t text[8];
        size_t size = number_below(sizeof text), before = table.values.count;
        for (size_t at = 0; at < size; at++)
            text[at] = (uint8_t)number_below(3);
        bool is_known = intern_has(&table, text, size);
        uint32_t number = intern(&table, text, size);
        assert_int_equal(number < before, is_known);
        assert_true(bytes_equal(table.values.items[number], (struct bytes){text, size}));
    }
    assert_in_range(table.values.count, 1000, 3280); // 3^0 + … + 3^7
    intern_free(&table);
}

TEST(leb128_survives_a_round_trip_and_fails_when_cut) {
    for (size_t i = 0; i < 20000; i++) {
        int64_t value = (int64_t)any_number() >> number_below(64), rest = value;
        uint8_t bytes[10];
        size_t size = 0;
        for (bool is_last = false; !is_last; rest >>= 7) {
            is_last = rest >= -64 && rest < 64;
            bytes[size++] = (uint8_t)((rest & 0x7f) | !is_last << 7);
        }
        struct cursor whole = cursor_at((struct bytes){bytes, size}, 0);
        struct cursor cut = cursor_at((struct bytes){bytes, size - 1}, 0);
        assert_int_equal(cursor_sleb(&whole), value);
        cursor_sleb(&cut);
        assert_true(!whole.failed && !cursor_left(&whole) && cut.failed);
    }
}

TEST(escaped_text_is_utf8_without_controls) {
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    static const uint8_t tricky[] = {'a',  '\n', 0x1b, 0x7f, 0x80, 0x9b, 0xae, 0xbf,
                                     0xc0, 0xc2, 0xe0, 0xe2, 0xed, 0xf0, 0xf4, 0xff};
    for (size_t i = 0; i < 50000; i++) {
        char text[7] = "";
        for (size_t at = number_below(sizeof text); at--;)
            text[at] = (char)tricky[number_below(sizeof tricky)];
        struct buffer out = {0};
        escape_for_terminal(&out, text);
        wchar_t letters[64];
        size_t count = mbstowcs(letters, buffer_string(&out), COUNT_OF(letters));
        assert_in_range(count, 0, 4 * strlen(text));
        while (count--) {
            wchar_t letter = letters[count];
            assert_false(letter < ' ' || (letter >= 0x7f && letter < 0xa0) || letter == 0x202e);
        }
        vec_free(&out);
    }
}

TEST(folds_stand_for_exactly_the_frames) {
    size_t folded = 0;
    for (size_t i = 0; i < 3000; i++) {
        uint32_t frames[80];
        size_t period = 1 + number_below(5);
        for (size_t at = 0; at < COUNT_OF(frames); at++)
            frames[at] = at < period || !number_below(20) ? number_below(4) : frames[at - period];
        for (size_t at = 0; at < COUNT_OF(frames);) {
            struct fold fold = fold_at(frames + at, COUNT_OF(frames) - at);
            assert_in_range(fold.period * fold.times, 1, COUNT_OF(frames) - at);
            for (size_t j = 0; j < fold.period * fold.times; j++)
                assert_int_equal(frames[at + j], frames[at + j % fold.period]);
            at += fold.period * fold.times;
            folded += fold.times > 1;
        }
    }
    assert_true(folded > 3000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(equal_texts_get_equal_numbers),
        cmocka_unit_test(leb128_survives_a_round_trip_and_fails_when_cut),
        cmocka_unit_test(escaped_text_is_utf8_without_controls),
        cmocka_unit_test(folds_stand_for_exactly_the_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
