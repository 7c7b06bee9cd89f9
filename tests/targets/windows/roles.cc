// Parks a thread below each kind of frame that Windows code has. Each prints a line.
#include "inlines.h"

extern "C" {
void with_frame_register(void (*next)());

KEEP void park_from_assembly() {
    app::park();
    sink = 0;
}

KEEP static void variable_frame() {
    auto *bytes = static_cast<volatile char *>(__builtin_alloca(sink + 100));
    bytes[0] = 1;
    app::park();
    sink = bytes[0] + app::churn(sink);
}

KEEP static void by_assembly() {
    with_frame_register(park_from_assembly);
    sink = 3;
}

KEEP static void on_exception() {
    app::park();
    sink = 4;
}

KEEP static void store(volatile int *where) {
    sink = 0;
    *where = 5; // line of store
}

KEEP static void by_exception() {
    static volatile int *volatile nowhere;
    AddVectoredExceptionHandler(1, on_exception);
    store(nowhere);
    sink = 6;
}

KEEP static void on_apc() {
    app::park();
    sink = 7;
}

KEEP static void by_apc() {
    QueueUserAPC(on_apc, GetCurrentThread(), nullptr);
    sink = static_cast<int>(SleepEx(~0U, 1));
}

KEEP static void on_fiber() {
    app::park();
    sink = 8;
}

KEEP static void by_fiber() {
    ConvertThreadToFiber(nullptr);
    SwitchToFiber(CreateFiber(0, on_fiber, nullptr));
}

KEEP static long long on_message(Handle, unsigned, unsigned long long, long long) {
    app::park();
    return sink;
}

KEEP static void by_window() {
    static const WindowClass kind = {0, on_message, {}, {}, "kind"};
    RegisterClassA(&kind);
    auto *messages_only = reinterpret_cast<Handle>(-3);
    sink = !CreateWindowExA(0, "kind", "", 0, 0, 0, 0, 0, messages_only, nullptr, nullptr, nullptr);
}

void start() {
    static void (*const roles[])() = {by_assembly, by_exception, by_apc, by_fiber, by_window};
    for (auto *role : roles)
        CreateThread(nullptr, 4 << 20, role, nullptr, 0, nullptr);
    variable_frame();
    sink = 9;
}
}
