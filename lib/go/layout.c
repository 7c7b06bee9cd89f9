#include "go/layout.h"

#define NO GO_ABSENT

// clang-format off
//                        names units files pc_tables functions
#define HEADER_2         {NO,   NO,   NO,   NO,       NO}
#define HEADER_16        {2,    3,    4,    5,        6}
#define HEADER_18        {3,    4,    5,    6,        7}

//                        size addresses unit start_line id  flags data_count inline: table data
#define FUNCTION_2       {32,  true,     NO,  NO,        NO, NO,   28,                NO,   NO}
#define FUNCTION_9       {32,  true,     NO,  NO,        NO, NO,   28,                1,    2}
#define FUNCTION_12      {32,  true,     NO,  NO,        28, NO,   31,                1,    2}
#define FUNCTION_13      {32,  true,     NO,  NO,        28, NO,   31,                2,    4}
#define FUNCTION_16      {36,  true,     28,  NO,        32, NO,   35,                2,    3}
#define FUNCTION_17      {36,  true,     28,  NO,        32, 33,   35,                2,    3}
#define FUNCTION_18      {36,  false,    28,  NO,        32, 33,   35,                2,    3}
#define FUNCTION_20      {40,  false,    28,  32,        36, 37,   39,                2,    3}

//                        size name id  parent_pc start_line parent file line
#define CALL_2           {0,   NO,  NO, NO,       NO,        NO,    NO,  NO}
#define CALL_9           {16,  12,  NO, NO,       NO,        0,     4,   8}
#define CALL_12          {20,  12,  2,  16,       NO,        NO,    NO,  NO}
#define CALL_20          {16,  4,   0,  8,        12,        NO,    NO,  NO}

//                        text types function_data text_sections
#define MODULE_2         {12,  25,   NO,           27}
#define MODULE_16        {22,  35,   NO,           37}
#define MODULE_18        {22,  35,   38,           39}
#define MODULE_20        {22,  37,   40,           41}
#define MODULE_26        {22,  37,   40,           42}

//                        callback              rbx r12 depth
#define CGO_2            {"cgocallback_gofunc", 24, 40, 40}
#define CGO_16           {"cgocallback",        24, 40, 40}
#define CGO_17           {"cgocallback",        24, 32, 40}
#define CGO_22           {"cgocallback",        24, 32, 0}

#define BY_ID   GO_WRAPPERS_BY_ID
#define BY_FILE GO_WRAPPERS_BY_FILE
#define PLAIN   GO_WRAPPERS_UNMARKED

#define NEW_IN_9  "runtime.skipPleaseUseCallersFrames"
#define NEW_IN_12 "runtime.(*stackScanState).addObject"

// Each argument is the version in which that part took the form used.
#define PARTS(header, function, call, module, cgo) \
    HEADER_##header, FUNCTION_##function, CALL_##call, MODULE_##module, CGO_##cgo

static const struct go_layout layouts[] = {
    // The last four: has_short_names, field_shift, label_map_filled, reruns_deferreturn.
    {26, 0xfffffff1, NULL,      PARTS(18, 20, 20, 26, 22), BY_ID,   1, 0, 0, 0},
    {24, 0xfffffff1, NULL,      PARTS(18, 20, 20, 20, 22), BY_ID,   1, 0, 0, 0},
    {22, 0xfffffff1, NULL,      PARTS(18, 20, 20, 20, 22), BY_ID,   1, 0, 5, 0},
    {20, 0xfffffff1, NULL,      PARTS(18, 20, 20, 20, 17), BY_ID,   1, 0, 5, 0},
    {19, 0xfffffff0, NULL,      PARTS(18, 18, 12, 18, 17), BY_ID,   1, 0, 5, 0},
    {18, 0xfffffff0, NULL,      PARTS(18, 18, 12, 18, 17), BY_ID,   1, 1, 5, 0},
    {17, 0xfffffffa, NULL,      PARTS(16, 17, 12, 16, 17), BY_ID,   1, 1, 5, 1},
    {16, 0xfffffffa, NULL,      PARTS(16, 16, 12, 16, 16), BY_ID,   0, 1, 5, 1},
    {13, 0xfffffffb, NULL,      PARTS( 2, 13, 12,  2,  2), BY_ID,   0, 1, 5, 1},
    {12, 0xfffffffb, NEW_IN_12, PARTS( 2, 12, 12,  2,  2), BY_ID,   0, 1, 5, 1},
    {9,  0xfffffffb, NEW_IN_9,  PARTS( 2,  9,  9,  2,  2), BY_FILE, 0, 1, 4, 1},
    {2,  0xfffffffb, "",        PARTS( 2,  2,  2,  2,  2), PLAIN,   0, 0, 4, 1},
};

static const struct go_object_layout object_layouts[] = {
    //          names_block has_flags has_start_line has_table_lists
    {"go120ld", 17,         true,     true,          false},
    {"go118ld", 17,         true,     false,         false},
    {"go117ld", 18,         true,     false,         true},
    {"go116ld", 18,         false,    false,         true},
};
// clang-format on

const struct go_layout *go_layout_at(size_t index) {
    return index < COUNT_OF(layouts) ? &layouts[index] : NULL;
}

const struct go_object_layout *go_object_layout_of(const char *magic) {
    for (size_t i = 0; i < COUNT_OF(object_layouts); i++)
        if (strcmp(object_layouts[i].magic, magic) == 0)
            return &object_layouts[i];
    return NULL;
}
