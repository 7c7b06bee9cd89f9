// The little of Windows that the targets use. They are linked with no C library.
#pragma once

using Handle = void *;
using Procedure = long long (*)(Handle, unsigned, unsigned long long, long long);

struct WindowClass {
    unsigned style;
    Procedure procedure;
    int extra[2];
    Handle handles[5];
    const char *name;
};

extern "C" {
void Sleep(unsigned milliseconds);
unsigned SleepEx(unsigned milliseconds, int is_alertable);
Handle GetStdHandle(int which);
Handle GetCurrentThread();
int WriteFile(Handle file, const void *data, unsigned size, unsigned *written, void *overlapped);
Handle CreateThread(void *security, unsigned long long stack, void (*run)(), void *argument,
                    unsigned flags, unsigned *id);
Handle AddVectoredExceptionHandler(unsigned is_first, void (*handler)());
unsigned QueueUserAPC(void (*run)(), Handle thread, void *argument);
Handle ConvertThreadToFiber(void *argument);
Handle CreateFiber(unsigned long long stack, void (*run)(), void *argument);
void SwitchToFiber(Handle fiber);
unsigned short RegisterClassA(const WindowClass *description);
Handle CreateWindowExA(unsigned more_style, const char *kind, const char *title, unsigned style,
                       int x, int y, int width, int height, Handle parent, Handle menu,
                       Handle instance, void *argument);
}
