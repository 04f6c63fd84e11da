// folly's retryWithExponentialBackoff, on a timekeeper that never waits.
#include "../harness.hpp"

#include <folly/coro/BlockingWait.h>
#include <folly/coro/Retry.h>

using namespace std::chrono_literals;

namespace {

struct no_wait final : folly::Timekeeper {
    folly::SemiFuture<folly::Unit> after(folly::HighResDuration /*delay*/) override {
        return folly::makeSemiFuture();
    }
};

/// folly's failures are exceptions, but it can yield one without throwing it.
folly::coro::Task<int> yielding() {
    static const folly::exception_wrapper error{std::runtime_error{"failed"}};
    if (operation() < 0) {
        co_yield folly::coro::co_error(error);
    }
    co_return 1;
}

folly::coro::Task<int> async_throwing() { co_return throwing(); }

auto retried(folly::coro::Task<int> (*work)()) {
    static no_wait timekeeper;
    return folly::coro::retryWithExponentialBackoff(
        many_retries, 1ms, 2ms, 0.25, static_cast<folly::Timekeeper*>(&timekeeper), work);
}

void add(const char* job, folly::coro::Task<int> (*work)(), int failures) {
    measure(
        job, "peer folly",
        [=] {
            fail_next(failures);
            return folly::coro::blockingWait(retried(work));
        },
        std::max(failures, 1));
}

folly::coro::Task<int> many_calls() {
    int sum = 0;
    for (int call = 0; call < calls_a_coroutine; ++call) {
        sum += co_await retried(yielding);
    }
    co_return sum;
}

const measurement_file file{[] {
    measure(
        "async success at once, awaited", "peer folly",
        [] { return folly::coro::blockingWait(many_calls()); }, calls_a_coroutine);
    add("async success at once", yielding, 0);
    add("async retry, no wait", yielding, many_retries);
    add("async retry, exception", async_throwing, 100);
}};

} // namespace
