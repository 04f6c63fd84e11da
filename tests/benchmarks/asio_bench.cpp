// The Asio driver beside a hand-written coroutine. Each call is spawned and run to its end.
#include "fixtures.hpp"

#include <again/asio.hpp>

#include <asio/io_context.hpp>

namespace {

asio::io_context shared_context{1};

asio::awaitable<int> async_operation() { co_return operation(); }

asio::awaitable<int> async_throwing() { co_return throwing(); }

asio::awaitable<int> by_hand(again::nanoseconds delay) {
    const auto executor = co_await asio::this_coro::executor;
    for (std::optional<asio::steady_timer> timer;;) {
        if (const int value = co_await async_operation(); value >= 0) {
            co_return value;
        }
        if (delay == 0s) {
            co_await asio::post(executor, asio::use_awaitable);
        } else {
            (timer ? *timer : timer.emplace(executor)).expires_after(delay);
            co_await timer->async_wait(asio::use_awaitable);
        }
    }
}

template <class Start>
void add(const std::string& job, const char* who, int failures, const Start& start) {
    measure(
        job, who,
        [=, context = std::make_shared<asio::io_context>(1)] {
            fail_next(failures);
            int got = 0;
            start(context->get_executor(),
                  [&](const std::exception_ptr&, int value) { got = value; });
            context->restart();
            context->run();
            return got;
        },
        std::max(failures, 1));
}

void compare(const std::string& job, int failures, again::nanoseconds delay) {
    add(job, "by hand", failures,
        [=](const auto& executor, auto done) { asio::co_spawn(executor, by_hand(delay), done); });
    const auto ours = [&](const char* variant, auto work, const again::options& settings) {
        add(job + variant, "again async_retry", failures, [=](const auto& executor, auto done) {
            again::async_retry(executor, work, again::fixed{delay}, negative, settings, done);
        });
    };
    ours("", async_operation, {.max_attempts = again::unlimited});
    if (delay > 0s) {
        return;
    }
    ours(", with a timeout", async_operation,
         {.max_attempts = again::unlimited, .attempt_timeout = 1s});
    ours(", hedged", again::hedged{async_operation, 1s}, {.max_attempts = again::unlimited});
}

/// Many calls from one running coroutine, so that its own spawning does not count.
template <class Await>
void awaited(const char* who, Await one) {
    const auto many = [one]() -> asio::awaitable<int> {
        int sum = 0;
        for (int call = 0; call < calls_a_coroutine; ++call) {
            sum += co_await one();
        }
        co_return sum;
    };
    measure(
        "async success at once, awaited", who,
        [many] {
            shared_context.restart();
            asio::co_spawn(shared_context, many, [](const std::exception_ptr&, int) {});
            return shared_context.run();
        },
        calls_a_coroutine);
}

const measurement_file file{[] {
    awaited("by hand", [] { return by_hand(0s); });
    awaited("again async_retry", [] {
        return again::async_retry(shared_context.get_executor(), async_operation, jitter, negative,
                                  {}, asio::use_awaitable);
    });
    compare("async success at once", 0, 0s);
    compare("async retry, no wait", many_retries, 0s);
    compare("async retry, timer", many_retries, 1ns);
    add("async retry, exception", "again async_retry", 100, [](const auto& executor, auto done) {
        again::async_retry(executor, async_throwing, again::fixed{0s},
                           again::on<std::runtime_error>(), {.max_attempts = again::unlimited},
                           done);
    });
}};

} // namespace
