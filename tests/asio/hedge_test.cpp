#include "asio/fixture.hpp"

#include <again/budget.hpp>

#include <thread>

namespace {

const verdict ok = verdict::success();

} // namespace

TEST_CASE_METHOD(async_fixture, "a quick attempt is not hedged") {
    operation.steps = {{{0s, verdict::retry()}, {0s, ok}}};
    start(again::hedged{std::ref(operation), 1h});
    CHECK(finish().attempts() == 2);
}

TEST_CASE_METHOD(async_fixture, "a copy that is unavailable leaves the decision to the others") {
    operation.steps = {{{30ms, ok}, {0s, verdict::unavailable()}}};
    start(again::hedged{std::ref(operation), 0s});
    CHECK(finish().ok());
    CHECK(ended->attempts() == 2);
}

TEST_CASE_METHOD(async_fixture, "the first success wins, and the rest are cancelled and awaited") {
    operation.steps = {{{1h, ok}, {1h, ok}, {0s, ok}}};
    const auto observer = [&](const again::event& seen) { CHECK(*seen.value<verdict>() == ok); };
    start(again::hedged{std::ref(operation), 1ms, 3}, {.guards = {&guard}, .observer = observer});
    while (!ended) {
        context.run_one();
    }
    CHECK(operation.running == 0);
    CHECK(ended->ok());
    CHECK(ended->attempts() == 3);
    CHECK(log == journal{"g go", "g go", "g go", "g success", "g abandoned", "g abandoned"});
}

TEST_CASE_METHOD(
    async_fixture,
    "a hedge is limited by copies, max_attempts and the budget, and the attempt carries on") {
    operation.steps = {{{50ms, ok}, {1h, ok}}};
    again::budget budget{{.per_second = 0, .capacity = 1}};
    SECTION("copies") { start(again::hedged{std::ref(operation), 0s}); }
    SECTION("max_attempts") {
        start(again::hedged{std::ref(operation), 0s, 9}, {.max_attempts = 2});
    }
    SECTION("budget") { start(again::hedged{std::ref(operation), 0s, 9}, {.guards = {&budget}}); }
    CHECK(finish().ok());
    CHECK(ended->attempts() == 2);
}

TEST_CASE_METHOD(async_fixture, "a failed copy leaves the decision to the other") {
    SECTION("which succeeds") {
        operation.steps = {{{50ms, ok}, {0s, verdict::retry()}}};
        start(again::hedged{std::ref(operation), 0s, 2}, {}, 1h);
        CHECK(finish().last() == ok);
    }
    SECTION("which fails, and then the hint is obeyed") {
        operation.steps = {{{50ms, verdict::retry()}, {0s, verdict::throttled(1min)}, {0s, ok}}};
        start(again::hedged{std::ref(operation), 0s}, {.max_attempts = 3, .clock = &clock});
        CHECK(finish().ok());
        CHECK(ended->waited() >= 1min);
    }
    SECTION("unless its failure is permanent") {
        operation.steps = {{{1h, ok}, {0s, verdict::fail()}}};
        start(again::hedged{std::ref(operation), 0s});
        CHECK(finish().reason() == stop_reason::permanent_failure);
    }
}

TEST_CASE_METHOD(async_fixture, "each copy has its own timeout") {
    operation.steps = {{{1h, ok}}};
    start(again::hedged{std::ref(operation), 0s}, {.max_attempts = 3, .attempt_timeout = 20ms});
    CHECK(finish().attempts() == 3);
    CHECK(is_timeout(ended->exception()));
}

TEST_CASE_METHOD(async_fixture, "an unclaimed exception waits for the other copies") {
    operation.steps = {{{1h, ok}}};
    const auto second_throws = [&](const again::attempt& current) -> awaitable<verdict> {
        if (current.number == 2) {
            throw std::logic_error{"bug"};
        }
        co_return co_await operation();
    };
    start(again::hedged{second_throws, 1ms}, {.guards = {&guard}});
    finish();
    CHECK_THROWS_AS(std::rethrow_exception(escaped), std::logic_error);
    CHECK(operation.running == 0);
    CHECK(log == journal{"g go", "g go", "g abandoned", "g abandoned"});
    CHECK_THROWS_WITH(again::hedged(second_throws, -1s), mentions("delay"));
    CHECK_THROWS_WITH(again::hedged(second_throws, 1s, 0), mentions("copies"));
}

TEST_CASE_METHOD(async_fixture, "a copy that completes inline is noticed at once") {
    manual_answer manual;
    SECTION("as the hedge starts") {
        const auto shared_connection = [&]() -> awaitable<verdict> {
            if (manual.waiting.empty()) {
                return manual();
            }
            std::exchange(manual.waiting.front(), {})(ok);
            return operation();
        };
        operation.steps = {{{1h, ok}}};
        start(again::hedged{shared_connection, 1ms});
        CHECK(finish().ok());
    }
    SECTION("as it loses") {
        operation.steps = {{{0s, ok}}};
        start(again::hedged{[&] { return manual.waiting.empty() ? manual() : operation(); }, 1ms});
        CHECK(finish().ok());
    }
    SECTION("as it times out") {
        const again::options settings{.max_attempts = 2, .attempt_timeout = 1ms};
        GENERATE(false, true) ? start(again::hedged{std::ref(manual), 1h}, settings)
                              : start(std::ref(manual), settings);
        CHECK(finish().attempts() == 2);
    }
}

TEST_CASE_METHOD(
    async_fixture,
    "an answer that comes while the thread is busy is noticed on a user's real clock") {
    struct real_clock final : again::clock_source {
        again::time_point now() const noexcept override { return std::chrono::steady_clock::now(); }
        nanoseconds begin_wait(nanoseconds delay) override { return delay; }
    } real;
    operation.steps = {{{100ms, ok}}};
    start(again::hedged{std::ref(operation), 1h}, {.clock = &real});
    context.run_for(20ms);
    std::this_thread::sleep_for(300ms);
    CHECK(finish().ok());
}

TEST_CASE_METHOD(async_fixture,
                 "the observer can count hedges and their failures, and tell which copy won") {
    std::array<int, 3> expected{};
    SECTION("the first copy") {
        operation.steps = {{{50ms, ok}, {0s, verdict::retry()}}};
        expected = {0, 1, 1};
    }
    SECTION("the hedge") {
        operation.steps = {{{1h, ok}, {0s, ok}}};
        expected = {1, 1, 0};
    }
    SECTION("a retry, after both have failed") {
        operation.steps = {{{10ms, verdict::retry()}, {50ms, verdict::retry()}, {0s, ok}}};
        expected = {0, 1, 1};
    }
    std::array<int, 3> last{};
    const auto observer = [&](const again::event& seen) {
        last = {seen.copy, seen.hedges, seen.failed_hedges};
    };
    start(again::hedged{std::ref(operation), 0s}, {.max_attempts = 3, .observer = observer});
    CHECK(finish().ok());
    CHECK(last == expected);
}
