// The clocks for tests, with threads.
#include "support/catch.hpp"
#include "support/script.hpp"

#include <again/retry.hpp>
#include <again/testing.hpp>

#include <atomic>
#include <thread>

namespace {

/// Each thread makes a call that fails twice, and so waits one second and then two.
class callers {
public:
    callers(std::size_t count, const again::options& settings) : threads_(count) {
        for (std::thread& each : threads_) {
            each = std::thread{[this, settings] {
                const verdict retry = verdict::retry();
                const auto result = again::try_retry(verdicts{{retry, retry, verdict::success()}},
                                                     again::linear{1s, 1h}, as_said, settings);
                succeeded_ += result.ok() && result.waited() == 3s ? 1 : 0;
            }};
        }
    }

    /// How many succeeded.
    int join() {
        for (std::thread& each : threads_) {
            each.join();
        }
        return succeeded_;
    }

private:
    std::atomic<int> succeeded_ = 0;
    std::vector<std::thread> threads_;
};

} // namespace

TEST_CASE("threads' waits on a fake clock overlap, however they are scheduled") {
    again::fake_clock clock;
    const again::options settings{.time_limit = GENERATE(nanoseconds{4s}, nanoseconds::max()),
                                  .clock = &clock};
    CHECK(callers{8, settings}.join() == 8);
    CHECK(clock.now().time_since_epoch() == 3s);
    CHECK(callers{8, settings}.join() == 8);
    CHECK(clock.now().time_since_epoch() == 6s);
    CHECK(clock.sleeps().size() == 32);
}

TEST_CASE("a manual clock moves only when told, and wakes those whose time has come") {
    again::manual_clock clock;
    callers eight{8,
                  {.time_limit = GENERATE(nanoseconds{4s}, nanoseconds::max()), .clock = &clock}};
    CHECK(clock.wait_for_callers(8));
    CHECK_FALSE(clock.wait_for_callers(9, 5ms));
    clock.advance(999ms);
    CHECK(clock.wait_for_callers(8, 0s));
    clock.advance(1ms);
    CHECK(clock.wait_for_callers(8));
    clock.advance(2s);
    CHECK(eight.join() == 8);
    CHECK_FALSE(clock.wait_for_callers(1, 0s));
    CHECK(clock.now().time_since_epoch() == 3s);
}

#ifdef __cpp_lib_jthread
TEST_CASE("a stop ends a wait on a manual clock") {
    again::manual_clock clock;
    std::stop_source source;
    callers one{1, {.stop = source.get_token(), .clock = &clock}};
    CHECK(clock.wait_for_callers(1));
    source.request_stop();
    CHECK(one.join() == 0);
    CHECK_FALSE(clock.wait_for_callers(1, 0s));
}
#endif
