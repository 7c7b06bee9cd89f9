// Parks threads below templates, lambdas, virtual calls and a destructor that runs for an
// exception.
#include <condition_variable>
#include <cstdio>
#include <functional>
#include <mutex>
#include <thread>

namespace shop {

template <typename Item> class Queue {
  public:
    __attribute__((noinline)) Item take() {
        std::unique_lock<std::mutex> held(lock);
        filled.wait(held, [this] { return item != Item(); });
        return item;
    }

  private:
    std::mutex lock;
    std::condition_variable filled;
    Item item = Item();
};

struct Clerk {
    virtual ~Clerk() = default;
    virtual long serve() = 0;
};

namespace {

Queue<long> orders;

struct Cashier : Clerk {
    long serve() override {
        return orders.take() + 1;
    }
};

struct Closing {
    ~Closing() {
        std::printf("%ld\n", orders.take());
    }
};

__attribute__((noinline)) void fail() {
    throw 1;
}

} // namespace
} // namespace shop

int main() {
    shop::Cashier cashier;
    std::function<long(shop::Clerk &)> work = [](shop::Clerk &clerk) { return clerk.serve() * 2; };
    std::thread serving([&] { std::printf("%ld\n", work(cashier)); });
    std::thread throwing([] {
        try {
            shop::Closing closing;
            shop::fail();
        } catch (int) {
        }
    });
    std::puts("ready");
    std::fflush(stdout);
    serving.join();
}
