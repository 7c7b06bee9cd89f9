// A full-screen view on ncurses, which is loaded only when one is opened.
#pragma once

#include "base/error.h"

enum screen_key {
    SCREEN_NO_KEY = -1,
    // Others are characters.
    SCREEN_UP = 0x1000,
    SCREEN_DOWN,
    SCREEN_PAGE_UP,
    SCREEN_PAGE_DOWN,
    SCREEN_HOME,
};

enum screen_style { SCREEN_PLAIN, SCREEN_BOLD, SCREEN_BAR };

bool screen_open(struct error *error);
void screen_close(void);

// The next key that has been typed. It does not wait.
int screen_key(void);

// Clears it, and says how many rows it has by now.
int screen_begin(void);
// The text may come from a target, and is cut at the edge.
void screen_row(int row, enum screen_style style, const char *text);
void screen_show(void);
