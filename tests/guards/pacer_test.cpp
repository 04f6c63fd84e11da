// The pacer's promises to a caller. How well it finds a rate is tested in the fleet simulator.
#include "guards/fixture.hpp"

#include <again/pacer.hpp>

#include <cmath>

namespace {

using pacer_bench = bench<again::pacer>;

struct caller final : again::waker, again::ticket {
    caller() { ticket::waker = this; }
    void wake() noexcept override { ++wakes; }
    int wakes = 0;
};

} // namespace

TEST_CASE_METHOD(pacer_bench, "healthy calls never wait, nor do those with rare 429s") {
    for (int round = 0; round < 50; ++round) {
        repeat(1, verdict::throttled());
        repeat(9, ok);
    }
    CHECK(clock.sleeps().empty());
    CHECK(std::isinf(guard.snapshot().rate));
}

TEST_CASE("a known limit spaces calls by their cost, and is never exceeded") {
    pacer_bench test{{.limit = 100}};
    for (const int cost : {50, 200, 0, 10, 1}) {
        CHECK(test.call({ok}, {.max_attempts = 1, .cost = cost}).ok());
    }
    CHECK(test.clock.sleeps() == delays{500ms, 2s, 100ms});
    test.repeat(2000, ok);
    CHECK(test.guard.snapshot().rate == 100);
}

TEST_CASE("callers go in order, each woken for its turn") {
    pacer_bench test{{.limit = 1}};
    std::array<caller, 4> callers;
    REQUIRE(test.goes(callers[0]));
    CHECK(test.ask(callers[1]).until == test.clock.now() + 1s);
    CHECK(test.ask(callers[2]).until > test.clock.now() + 10s);
    CHECK_FALSE(test.goes(callers[3]));
    test.clock.advance(1s);
    CHECK_FALSE(test.goes(callers[2]));
    CHECK(test.goes(callers[1]));
    CHECK((callers[2].wakes == 1 && callers[3].wakes == 0));

    test.drop(callers[2]);
    CHECK(callers[3].wakes == 1);
    CHECK_FALSE(test.goes(callers[3]));
    test.drop(callers[1]); // Its slot is refunded.
    CHECK(callers[3].wakes == 2);
    CHECK(test.goes(callers[3]));
    CHECK(test.guard.snapshot().waiting == 0);
    CHECK(test.guard.snapshot().in_flight == 2);
}

TEST_CASE("a caller that has waited elsewhere keeps its turn, and a stalled one can be passed") {
    pacer_bench test{{.limit = 1}};
    std::array<caller, 4> callers;
    callers[2].since -= 1s;
    REQUIRE(test.goes(callers[0]));
    REQUIRE_FALSE(test.goes(callers[1]));
    test.clock.advance(1s);
    CHECK(test.goes(callers[2]));
    test.clock.advance(1.5s);
    CHECK(test.goes(callers[3]));
}

TEST_CASE("the queue is bounded, and a caller leaves it at its time limit") {
    pacer_bench test{{.limit = 0.01, .max_queue = 1}};
    test.repeat(1, ok);
    const auto hurried = test.call({ok}, {.time_limit = 5s});
    CHECK(hurried.reason() == stop_reason::out_of_time);
    CHECK(hurried.waited() == 5s);
    caller waiting;
    CHECK(test.ask(waiting).what == action::wait);
    CHECK(test.call({ok}).reason() == stop_reason::refused);
    CHECK(test.guard.snapshot().refused == 1);
    CHECK_THROWS_WITH(again::pacer({.limit = 0}), mentions("limit"));
    CHECK_THROWS_WITH(again::pacer({.max_queue = -1}), mentions("max_queue"));
}

TEST_CASE_METHOD(pacer_bench,
                 "a hint holds everyone for at most max_hint, and they come back paced") {
    (void)call({verdict::throttled(1h)}, {.max_hint = 20s});
    const auto impatient = call({ok}, {.max_hint = 10s});
    CHECK(impatient.reason() == stop_reason::hint_too_long);
    CHECK(impatient.hint() == 20s);
    CHECK(call({ok}, {.time_limit = 15s}).reason() == stop_reason::out_of_time);
    CHECK(clock.sleeps().empty());
    CHECK(call({ok}).waited() == 20s);
    CHECK(call({ok}).waited() > 0s);
}

TEST_CASE_METHOD(pacer_bench, "a hint sends away those in the queue who cannot wait for it") {
    std::array<caller, 5> callers;
    callers[4].max_hint = 1s;
    for (caller& each : callers) {
        ask(each);
    }
    finish(callers[0], verdict::throttled(10s));
    CHECK((callers[3].wakes == 0 && callers[4].wakes == 1));
    CHECK(ask(callers[4]).reason == stop_reason::hint_too_long);
}

TEST_CASE_METHOD(pacer_bench, "hung or nested calls cannot block the rest") {
    std::array<caller, 2> hung;
    REQUIRE((goes(hung[0]) && goes(hung[1])));
    CHECK(call({ok}).waited() == 1s);
}

TEST_CASE_METHOD(pacer_bench,
                 "in an outage it probes at growing gaps, and stops pacing once calm") {
    repeat(4, verdict::retry());
    CHECK_FALSE(guard.snapshot().probing);
    repeat(8, verdict::retry());
    CHECK(guard.snapshot().probing);
    const delays gaps = clock.sleeps();
    REQUIRE(gaps.size() == 7);
    CHECK((gaps[0] <= 1.25s && gaps[1] >= 1.5s && gaps[6] >= 3s && gaps[6] < 6s));
    repeat(1, ok);
    CHECK_FALSE(guard.snapshot().probing);
    CHECK(std::isfinite(guard.snapshot().rate));
    clock.advance(31s);
    repeat(1, ok);
    CHECK(std::isinf(guard.snapshot().rate));
}

TEST_CASE_METHOD(pacer_bench, "a slow success ends probing before it returns") {
    repeat(5, verdict::throttled());
    std::array<caller, 2> slow;
    for (caller& each : slow) {
        clock.advance(10s);
        REQUIRE(goes(each));
    }
    CHECK_FALSE(guard.snapshot().probing);
}

TEST_CASE_METHOD(pacer_bench, "a timeout slows the window's growth, but not for ever") {
    const auto one_call = [&](verdict said) {
        caller only;
        const double before = guard.snapshot().window;
        REQUIRE(goes(only));
        clock.advance(1s);
        finish(only, said);
        return guard.snapshot().window - before;
    };
    CHECK(one_call(verdict::timed_out()) < 0);
    CHECK(one_call(ok) < 1);
    one_call(verdict::timed_out());
    clock.advance(2min);
    CHECK(one_call(ok) > 0.999);
}

TEST_CASE_METHOD(pacer_bench, "a shorter hint does not shorten a hold") {
    std::array<caller, 2> callers;
    REQUIRE((goes(callers[0]) && goes(callers[1])));
    finish(callers[0], verdict::throttled(20s));
    finish(callers[1], verdict::throttled(1s));
    CHECK(call({ok}).waited() == 20s);
}

TEST_CASE("a refund does not free a later caller's slot") {
    pacer_bench test{{.limit = 1}};
    std::array<caller, 2> callers;
    for (caller& each : callers) {
        test.clock.advance(1s);
        REQUIRE(test.goes(each));
    }
    test.drop(callers[0]);
    CHECK(test.call({ok}).waited() == 1s);
}

TEST_CASE("noise never lifts the rate over a known limit") {
    pacer_bench test{{.limit = 2}};
    double highest = 0;
    for (int round = 0; round < 100; ++round) {
        test.repeat(19, ok);
        test.repeat(1, verdict::throttled());
        highest = std::max(highest, test.guard.snapshot().rate);
    }
    CHECK(highest == 2);
}

TEST_CASE_METHOD(pacer_bench, "a success from before an outage does not end probing") {
    caller early;
    REQUIRE(goes(early));
    repeat(5, verdict::retry());
    finish(early, ok);
    CHECK(guard.snapshot().probing);
}
