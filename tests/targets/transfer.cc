// Two transfers in opposite directions, each holding its own account's lock.
#include <atomic>
#include <cstdio>
#include <mutex>
#include <thread>

namespace bank {
struct account {
    long balance = 0;
    std::mutex lock;
};
account savings, checking;
static std::atomic<int> begun;

static void transfer(account *from, account *to) {
    std::lock_guard<std::mutex> first(from->lock);
    for (begun++; begun < 2;)
        std::this_thread::yield();
    std::lock_guard<std::mutex> second(to->lock);
    from->balance--, to->balance++;
}
} // namespace bank

int main() {
    std::thread one(bank::transfer, &bank::savings, &bank::checking);
    std::thread other(bank::transfer, &bank::checking, &bank::savings);
    std::puts("ready");
    std::fflush(stdout);
    one.join();
    other.join();
}
