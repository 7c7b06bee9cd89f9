// A library that puts one frame of its own on the stack.
int call_back(int (*function)(void));

int call_back(int (*function)(void)) {
    return function() != 0;
}
