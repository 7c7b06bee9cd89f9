// A second module of the PDB.
#include "inlines.h"

volatile int sink;

KEEP static void hidden() {
    app::queue::drain(); // line of hidden
    sink = 1;
}

KEEP void app::park() {
    hidden(); // line of app::park
    sink = 2;
}

KEEP int app::churn(int value) {
    return queue::mix<40>(value);
}
