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

TEST_CASE("limits on cost and on requests hold at once") {
    pacer_bench test{{.limit = 1000, .requests = 2}};
    for (const int cost : {100, 3000, 0, 1}) {
        CHECK(test.call({ok}, {.cost = cost}).ok());
    }
    CHECK(test.clock.sleeps() == delays{500ms, 3s, 500ms});
    CHECK_THROWS_WITH(again::pacer({.requests = 0}), mentions("requests"));
}

TEST_CASE("what a call really used is settled") {
    pacer_bench test{{.limit = 100}};
    SECTION("at once") {
        for (const double used : {50.0, 300.0, 1e20, 0.0}) {
            CHECK(test.call({ok.used(used)}, {.cost = 100}).ok());
        }
        CHECK(test.clock.sleeps() == delays{500ms, 3s, 2min + 1s});
    }
    SECTION("after its slot has passed, for those who are queued") {
        std::array<caller, 4> callers;
        callers[0].cost = 1000;
        callers[1].cost = callers[2].cost = callers[3].cost = 100;
        REQUIRE(test.goes(callers[0]));
        test.clock.advance(10s);
        REQUIRE(test.goes(callers[1]));
        REQUIRE_FALSE((test.goes(callers[2]) || test.goes(callers[3])));
        test.finish(callers[0], ok.used(100));
        CHECK((test.goes(callers[2]) && test.goes(callers[3])));
    }
}

TEST_CASE("a burst is saved up while idle, and no more") {
    pacer_bench test{{.requests = 10, .burst = 1s}};
    test.repeat(1, ok);
    test.clock.advance(1h);
    test.repeat(13, ok);
    CHECK(test.clock.sleeps() == delays{100ms, 100ms});
    CHECK_THROWS_WITH(again::pacer({.burst = -1s}), mentions("burst"));
}

TEST_CASE("callers go in order, each woken for its turn") {
    pacer_bench test{{.limit = 1}};
    std::array<caller, 4> callers;
    REQUIRE(test.goes(callers[0]));
    CHECK(test.ask(callers[1]).until == test.clock.now() + 1s);
    test.clock.advance(1s);
    CHECK_FALSE(test.goes(callers[2]));
    CHECK_FALSE(test.goes(callers[3]));
    CHECK(test.goes(callers[1]));
    test.drop(callers[2]);
    CHECK(callers[3].wakes == 0); // It will look up before its turn anyway.
    test.drop(callers[1]);        // Its slot is refunded.
    CHECK(callers[3].wakes == 1);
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
    CHECK(test.guard.snapshot().waiting == 0);
    test.drop(callers[1]);
    CHECK(test.guard.snapshot().in_flight == 3);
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

TEST_CASE("a caller leaves the queue while it still has time for two normal answers") {
    pacer_bench test{{.limit = 0.01}};
    caller first;
    REQUIRE(test.goes(first));
    test.clock.advance(2s);
    test.finish(first, ok);
    CHECK(test.call({ok}, {.time_limit = 30s}).waited() == 26s);
    const auto hurried = test.call({ok}, {.time_limit = 6s});
    CHECK(hurried.waited() == 3s);
    CHECK(hurried.hint() == 69s);
}

TEST_CASE("a caller that comes too late from another queue keeps no place") {
    pacer_bench test{{.limit = 0.5}};
    test.repeat(1, ok);
    test.clock.advance(950ms);
    again::ticket late{.deadline = again::time_point{1s}};
    test.clock.advance(50ms);
    CHECK(test.ask(late).reason == stop_reason::out_of_time);
    CHECK(test.guard.snapshot().waiting == 0);
}

TEST_CASE("a cost worth minutes of the limit is refused, unless max_hint allows for it") {
    pacer_bench test{{.limit = 100}};
    CHECK(test.call({ok}, {.cost = 12'001}).reason() == stop_reason::refused);
    CHECK(test.call({ok}, {.max_hint = 3min, .cost = 12'001}).ok());
}

TEST_CASE_METHOD(pacer_bench,
                 "two hints hold everyone for at most max_hint, and they come back paced") {
    (void)call({verdict::throttled(1h)}, {.max_hint = 20s});
    (void)call({verdict::throttled(1h)}, {.max_hint = 20s});
    const auto impatient = call({ok});
    CHECK(impatient.reason() == stop_reason::hint_too_long);
    CHECK(impatient.hint() == 1h);
    CHECK(call({ok}, {.time_limit = 15s, .max_hint = 2h}).reason() == stop_reason::out_of_time);
    CHECK(clock.sleeps().empty());
    CHECK(call({ok}, {.max_hint = 2h}).waited() == 20s);
    CHECK(call({ok}).waited() > 0s);
}

TEST_CASE_METHOD(pacer_bench, "one resource's hints hold nobody else") {
    repeat(1, verdict::throttled(90s));
    repeat(1, ok);
    repeat(3, verdict::throttled(90s));
    repeat(5, ok);
    CHECK(clock.sleeps().empty());
}

TEST_CASE_METHOD(pacer_bench, "after successes, a third call tests whether two hints were chance") {
    repeat(5, ok);
    repeat(2, verdict::throttled(90s));
    const bool chance = GENERATE(true, false);
    CHECK(call({chance ? ok : verdict::throttled(90s)}).waited() == 150ms);
    CHECK(call({ok}).waited() == (chance ? 0s : 90s));
}

TEST_CASE_METHOD(pacer_bench, "a hold sends away those in the queue who cannot wait for it") {
    std::array<caller, 5> callers;
    callers[4].max_hint = 1s;
    for (caller& each : callers) {
        ask(each);
    }
    finish(callers[0], verdict::throttled(10s));
    finish(callers[1], verdict::throttled(10s));
    CHECK((callers[3].wakes == 0 && callers[4].wakes == 1));
    CHECK(ask(callers[4]).reason == stop_reason::hint_too_long);
}

TEST_CASE_METHOD(pacer_bench, "hung or nested calls cannot block the rest") {
    std::array<caller, 2> hung;
    REQUIRE((goes(hung[0]) && goes(hung[1])));
    CHECK(call({ok}).waited() == 500ms);
}

TEST_CASE_METHOD(
    pacer_bench,
    "in an outage it probes at gaps that grow with the crowd, and stops pacing once calm") {
    repeat(4, verdict::retry());
    CHECK_FALSE(guard.snapshot().probing);
    repeat(1, verdict::retry());
    CHECK(guard.snapshot().probing);
    CHECK(call({verdict::retry()}).waited() <= 150ms);
    repeat(60, verdict::retry());
    CHECK(call({verdict::retry()}).waited() <= 300ms);
    {
        std::array<caller, 60> crowd;
        for (caller& each : crowd) {
            ask(each);
        }
        clock.advance(400ms);
        CHECK_FALSE(goes(crowd.back()));
        const nanoseconds gap = *call({ok}, {.time_limit = 100ms}).hint();
        CHECK((gap >= 3s && gap <= 5s));
        for (caller& each : crowd) {
            drop(each);
        }
    }
    repeat(1, ok);
    CHECK_FALSE(guard.snapshot().probing);
    CHECK(std::isfinite(guard.snapshot().rate));
    clock.advance(31s);
    repeat(1, ok);
    CHECK(std::isinf(guard.snapshot().rate));
}

TEST_CASE_METHOD(pacer_bench, "retries of a call that always fails are no outage") {
    CHECK(call({verdict::retry()}, {.max_attempts = 100}).waited() == 0s);
    CHECK_FALSE(guard.snapshot().probing);
}

TEST_CASE_METHOD(pacer_bench, "the probe is the newest first attempt") {
    repeat(5, verdict::retry());
    std::array<caller, 3> callers;
    callers[2].attempt = 2;
    for (caller& each : callers) {
        REQUIRE_FALSE(goes(each));
    }
    clock.advance(400ms);
    CHECK_FALSE(goes(callers[0]));
    CHECK_FALSE(goes(callers[2]));
    CHECK(goes(callers[1]));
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
    const auto one_call = [&](verdict said, nanoseconds takes = 1s) {
        caller only;
        const double before = guard.snapshot().window;
        REQUIRE(goes(only));
        clock.advance(takes);
        finish(only, said);
        return guard.snapshot().window - before;
    };
    CHECK(one_call(verdict::timed_out()) < 0);
    one_call(ok, 100ms);
    CHECK(one_call(ok) < 1);
    one_call(verdict::timed_out());
    clock.advance(2min);
    CHECK(one_call(ok) > 0.999);
}

TEST_CASE_METHOD(pacer_bench,
                 "an impatient caller's timeouts do not narrow the window for patient ones") {
    const auto one_call = [&](verdict said, nanoseconds takes) {
        caller only;
        REQUIRE(goes(only));
        clock.advance(takes);
        finish(only, said);
        return guard.snapshot().window;
    };
    const double narrowed = one_call(verdict::timed_out(), 1s);
    const double regrown = one_call(ok, 5s);
    CHECK(regrown > narrowed);
    CHECK(one_call(verdict::timed_out(), 1s) == regrown);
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

TEST_CASE("a long hold that refuses callers is tested, seldom") {
    bench<again::pacer> test;
    const again::options hurried{.max_attempts = 1, .time_limit = 10s, .max_hint = 2h};
    const verdict later = verdict::throttled(1h);
    const bool strays = GENERATE(false, true);
    int sent = 0;
    for (int call = 0; call < 3000; ++call) {
        sent += test.call({strays && call >= 2 ? ok : later}, hurried).attempts();
        test.clock.advance(call < 2 ? 0ms : 900ms);
    }
    CHECK((strays ? sent >= 2990 : sent <= 8));
}
