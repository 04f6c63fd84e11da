// Retries inside a coroutine type of your own, with no Asio. Two calls share one thread.
// Build: c++ -std=c++20 -Iinclude coroutine.cpp -o coroutine
#include <again/retrier.hpp>

#include <coroutine>
#include <iostream>
#include <map>
#include <thread>

using namespace std::chrono_literals;

namespace {

// Your code base's scheduler, timer and task would be here.
std::multimap<again::time_point, std::coroutine_handle<>> timers;

// NOLINTBEGIN(readability-convert-member-functions-to-static): the compiler calls them on objects
struct sleep_for : std::suspend_always {
    explicit sleep_for(std::chrono::nanoseconds given) : delay{given} {}
    void await_suspend(std::coroutine_handle<> sleeper) const {
        timers.emplace(std::chrono::steady_clock::now() + delay, sleeper);
    }

    std::chrono::nanoseconds delay;
};

struct task {
    struct promise_type {
        task get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::terminate(); }
    };
};
// NOLINTEND(readability-convert-member-functions-to-static)

// Stands in for a request that takes 10 ms, and throws while the service is down.
struct fetch : sleep_for {
    explicit fetch(bool is_down) : sleep_for{10ms}, down{is_down} {}
    [[nodiscard]] std::string await_resume() const {
        return down ? throw std::runtime_error{"down"} : "hello";
    }

    bool down;
};

const again::retrier retrier{
    again::full_jitter{20ms, 1s}, again::on<std::runtime_error>(), {.max_attempts = 4}};

task greet(int failures) {
    std::string page;
    auto call = retrier.start();
    for (again::step next = call.admit(); !next.is_stop(); next = call.admit()) {
        if (next.is_wait()) {
            co_await sleep_for{next.delay};
            continue;
        }
        try {
            page = co_await fetch{call.current().number <= failures};
        } catch (...) {
            call.report(std::current_exception()); // It rethrows one that is not to be retried.
            continue;
        }
        call.report(page);
    }
    std::cout << to_string(*call.reason()) << " after " << call.attempts() << " attempts " << page
              << '\n';
}

} // namespace

int main() {
    greet(1);
    greet(9);
    while (!timers.empty()) {
        const auto next = timers.extract(timers.begin());
        std::this_thread::sleep_until(next.key());
        next.mapped().resume();
    }
}
