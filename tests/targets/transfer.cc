// Two transfers in opposite directions, each holding its own account's lock.
#include <chrono>
#include <cstdio>
#include <mutex>
#include <thread>

namespace bank {
struct account {
    long balance = 0;
    std::mutex lock;
};
account savings, checking;

static void transfer(account *from, account *to) {
    std::lock_guard<std::mutex> first(from->lock);
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    std::lock_guard<std::mutex> second(to->lock);
    from->balance--, to->balance++;
}
} // namespace bank

int main() {
    std::thread one(bank::transfer, &bank::savings, &bank::checking);
    std::thread other(bank::transfer, &bank::checking, &bank::savings);
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    std::puts("ready");
    std::fflush(stdout);
    one.join();
    other.join();
}
