#include "client/recording/screen.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <dlfcn.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/escape.h"

#define LIBRARY "libncursesw.so.6"
// clang-format off
#define EACH_FUNCTION(DO)                                                                     \
    DO(newterm) DO(endwin) DO(cbreak) DO(noecho) DO(curs_set) DO(newwin) DO(keypad)           \
    DO(nodelay) DO(wgetch) DO(werase) DO(wattrset) DO(mvwhline) DO(mvwaddnstr) DO(wrefresh)   \
    DO(getmaxx) DO(getmaxy) DO(resizeterm) DO(is_term_resized) DO(set_escdelay) \
    DO(tigetstr)
// clang-format on

#define DECLARE(name) __typeof__(name) *name;
static struct { EACH_FUNCTION(DECLARE) } curses;
static WINDOW *window;

static bool load(struct error *error) {
    void *library = dlopen(LIBRARY, RTLD_NOW);
    bool ok = library;
#define FIND(name) ok = ok && (curses.name = dlsym(library, #name));
    EACH_FUNCTION(FIND)
    return ok || fail(error, "cannot load ncurses: %s", dlerror());
}

bool screen_open(struct error *error) {
    if (!load(error))
        return false;
    setlocale(LC_CTYPE, "");
    if (!curses.newterm(NULL, stdout, stdin))
        return fail(error, "ncurses does not know the terminal \"%s\" that TERM names",
                    getenv("TERM") ?: "");
    if (!curses.tigetstr("cup")) {
        curses.endwin();
        return fail(error,
                    "the terminal \"%s\" that TERM names cannot move its cursor; stackpeek record "
                    "prints the same figures once",
                    getenv("TERM"));
    }
    curses.cbreak();
    curses.noecho();
    curses.curs_set(0);
    curses.set_escdelay(25);
    window = curses.newwin(0, 0, 0, 0);
    curses.keypad(window, true);
    curses.nodelay(window, true);
    return true;
}

void screen_close(void) {
    curses.endwin();
}

int screen_key(void) {
    int key = curses.wgetch(window);
    switch (key) {
    case ERR:
        return SCREEN_NO_KEY;
    case KEY_UP:
        return SCREEN_UP;
    case KEY_DOWN:
        return SCREEN_DOWN;
    case KEY_PPAGE:
        return SCREEN_PAGE_UP;
    case KEY_NPAGE:
        return SCREEN_PAGE_DOWN;
    case KEY_HOME:
        return SCREEN_HOME;
    default:
        return key;
    }
}

int screen_begin(void) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 &&
        curses.is_term_resized(size.ws_row, size.ws_col))
        curses.resizeterm(size.ws_row, size.ws_col);
    curses.werase(window);
    return curses.getmaxy(window);
}

void screen_row(int row, enum screen_style style, const char *text) {
    struct buffer shown = {0};
    escape_for_terminal(&shown, text);
    // No character is wider than it is long.
    int width = curses.getmaxx(window), length = (int)MIN(shown.count, (size_t)width);
    for (const char *all = buffer_string(&shown); (all[length] & 0xc0) == 0x80;)
        length--;
    chtype attributes = style == SCREEN_BAR ? A_REVERSE : style == SCREEN_BOLD ? A_BOLD : A_NORMAL;
    curses.wattrset(window, (int)attributes);
    curses.mvwhline(window, row, 0, ' ' | attributes, width);
    curses.mvwaddnstr(window, row, 0, shown.items, length);
    vec_free(&shown);
}

void screen_show(void) {
    curses.wrefresh(window);
}
