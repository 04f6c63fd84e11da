// The clocks for tests, with asynchronous calls.
#include "asio/fixture.hpp"

#include <again/pacer.hpp>

namespace {

/// Calls that each fail twice.
struct crowd {
    void start(int count, const again::options& settings, nanoseconds backoff) {
        const auto work = [](const again::attempt& attempt) -> awaitable<verdict> {
            co_return attempt.number < 3 ? verdict::retry().with_progress() : verdict::success();
        };
        for (; count > 0; --count) {
            again::async_try_retry(
                context.get_executor(), work, again::fixed{backoff}, as_said, settings,
                [this, clock = settings.clock](const std::exception_ptr&,
                                               const again::outcome<verdict>& result) {
                    ends.push_back(result.ok() ? clock->now().time_since_epoch() : -1s);
                });
        }
    }

    delays ends;
    asio::io_context context;
};

} // namespace

TEST_CASE("calls' waits on a fake clock overlap, and end in order") {
    again::fake_clock clock;
    crowd calls;
    calls.start(1, {.clock = &clock}, 10s);
    calls.start(30, {.time_limit = 8s, .clock = &clock}, 1s);
    calls.context.run_for(10s);
    delays expected(30, 2s);
    expected.emplace_back(20s);
    CHECK(calls.ends == expected);
    CHECK(clock.sleeps().size() == 62);
}

TEST_CASE("a paced crowd on a fake clock takes the time that its limit says") {
    again::fake_clock clock;
    again::pacer pacer{{.limit = 10}};
    crowd calls;
    calls.start(100, {.guards = {&pacer}, .clock = &clock}, 0s);
    calls.context.run_for(10s);
    REQUIRE(calls.ends.size() == 100);
    CHECK((calls.ends.back() > 29s && calls.ends.back() <= 30s));
}

TEST_CASE_METHOD(async_fixture,
                 "a virtual clock of the user's gives a running attempt its time for real") {
    struct jumping_clock final : again::clock_source {
        again::time_point now() const noexcept override { return time; }
        nanoseconds begin_wait(nanoseconds delay) override { return time += delay, 0s; }
        again::time_point time;
    } jumping;
    operation.steps = {{{1h, verdict::success()}, {1ms, verdict::success()}}};
    start(std::ref(operation), {.attempt_timeout = 200ms, .clock = &jumping}, 1h);
    CHECK(finish().attempts() == 2);
    CHECK(jumping.time.time_since_epoch() == 1h + 200ms);
}

TEST_CASE("calls on a manual clock wait until it is advanced") {
    again::manual_clock clock;
    crowd calls;
    calls.start(2, {.clock = &clock}, 1s);
    calls.start(1, {.clock = &clock}, 5s);
    calls.context.poll();
    CHECK(clock.wait_for_callers(3, 0s));
    for (int second = 0; second < 10; ++second) {
        clock.advance(1s);
        calls.context.poll();
    }
    CHECK(calls.ends == delays{2s, 2s, 10s});
}

TEST_CASE_METHOD(
    async_fixture,
    "on a manual clock an attempt times out, or is hedged, only when that is advanced") {
    again::manual_clock manual;
    operation.steps = {{{1h, verdict::success()}, {0s, verdict::success()}}};
    if (GENERATE(false, true)) {
        start(again::hedged{std::ref(operation), 10ms}, {.clock = &manual});
    } else {
        start(std::ref(operation), {.attempt_timeout = 10ms, .clock = &manual});
    }
    context.run_for(300ms);
    CHECK(operation.steps.calls == 1);
    CHECK_FALSE(manual.wait_for_callers(1, 0s));
    manual.advance(10ms);
    CHECK(finish().ok());
    CHECK(ended->attempts() == 2);
}
