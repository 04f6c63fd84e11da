#include "guards/fixture.hpp"

#include <again/circuit_breaker.hpp>
#include <again/http.hpp>
#include <again/pacer.hpp>
#include <again/retry.hpp>
#include <again/testing.hpp>

#include <set>
#include <thread>

using again::circuit_state;

namespace {

struct breaker_bench : bench<again::circuit_breaker> {
    using bench::bench;

    [[nodiscard]] circuit_state state() const { return guard.snapshot().state; }

    void open_and_wait() {
        repeat(20, verdict::retry());
        clock.advance(*call({ok}).hint());
    }
};

struct one_probe_bench : breaker_bench {
    one_probe_bench() : breaker_bench{{.probes = 1}} {}
};

} // namespace

TEST_CASE_METHOD(breaker_bench, "it opens at the ratio or in an outage, given enough attempts") {
    SECTION("the minimum") { repeat(19, verdict::timed_out()); }
    SECTION("the ratio") {
        for (int round = 0; round < 4; ++round) {
            repeat(1, ok);
            repeat(round < 3 ? 8 : 11, verdict::retry());
        }
    }
    SECTION("an outage") {
        repeat(1000, ok);
        repeat(19, verdict::retry());
    }
    CHECK(state() == circuit_state::closed);
    repeat(1, verdict::retry());
    const auto refused = call({ok});
    CHECK(refused.reason() == stop_reason::circuit_open);
    CHECK(refused.attempts() == 0);
    CHECK(guard.snapshot().refused == 1);

    clock.advance(*refused.hint() - 1ns);
    CHECK(call({ok}).hint() == 1ns);
    clock.advance(1ns);
    CHECK(call({ok}).ok());
    CHECK(state() == circuit_state::closed);
}

TEST_CASE_METHOD(breaker_bench, "answers such as 404 and 429 do not trip it") {
    repeat(100, GENERATE(verdict::fail(), verdict::throttled(), verdict::retry_now()));
    CHECK(guard.snapshot().attempts == 100);
    CHECK(guard.snapshot().failures == 0);
}

TEST_CASE_METHOD(breaker_bench, "old attempts leave the window") {
    repeat(10, verdict::retry());
    repeat(1, ok);
    clock.advance(9s);
    repeat(5, verdict::retry());
    repeat(1, ok);
    CHECK(guard.snapshot().failures == 15);
    clock.advance(1s);
    repeat(5, verdict::retry());
    CHECK(guard.snapshot().failures == 10);
    clock.advance(1h);
    repeat(2, ok);
    CHECK(guard.snapshot().attempts == 2);
}

TEST_CASE("a success that completes the minimum changes nothing") {
    int transitions = 0;
    breaker_bench test{{.observer = [&](circuit_state) { ++transitions; }}};
    test.repeat(19, verdict::retry());
    test.repeat(1, ok);
    CHECK(transitions == 0);
    CHECK(test.guard.snapshot().failures == 19);
}

TEST_CASE("probes are limited, and a failed one reopens it") {
    journal states;
    breaker_bench test{{.probes = 2, .observer = [&](circuit_state state) {
                            states.emplace_back(to_string(state));
                            throw std::runtime_error{"dropped"};
                        }}};
    test.open_and_wait();
    std::array<again::ticket, 3> callers{};
    CHECK((test.goes(callers[0]) && test.goes(callers[1])));
    CHECK(test.ask(callers[2]).hint == 5s);
    test.finish(callers[0], verdict::retry());
    test.finish(callers[1], ok);
    CHECK(test.state() == circuit_state::open);
    test.clock.advance(8s);
    CHECK(test.call({verdict::fail()}).attempts() == 1);
    CHECK(states == journal{"open", "half_open", "open", "half_open", "closed"});
}

TEST_CASE_METHOD(one_probe_bench, "a probe that is abandoned, unsent or hung is replaced") {
    open_and_wait();
    again::ticket probe;
    again::ticket next;
    REQUIRE(goes(probe));
    CHECK_FALSE(goes(next));
    SECTION("abandoned") { drop(probe, fate::abandoned); }
    SECTION("unsent") { drop(probe); }
    SECTION("hung") { clock.advance(10s); }
    CHECK(goes(next));
    CHECK_FALSE(goes(probe));
}

TEST_CASE_METHOD(breaker_bench, "results from before it opened do not count") {
    std::array<again::ticket, 2> early{};
    REQUIRE((goes(early[0]) && goes(early[1])));
    open_and_wait();
    again::ticket probe;
    REQUIRE(goes(probe));
    finish(early[0], verdict::retry());
    CHECK(state() == circuit_state::half_open);
    finish(probe, ok);
    finish(early[1], verdict::retry());
    CHECK(guard.snapshot().attempts == 0);
}

TEST_CASE("breakers reopen at different times") {
    std::set<nanoseconds> times;
    for (std::uint64_t seed = 0; seed < 50; ++seed) {
        breaker_bench test{{.min_attempts = 1, .seed = seed}};
        test.repeat(1, verdict::retry());
        times.insert(*test.call({ok}).hint());
    }
    CHECK(times.size() == 50);
    CHECK((*times.begin() >= 5s && *times.rbegin() > 7s && *times.rbegin() <= 7.5s));
}

TEST_CASE("a breaker's wrong settings are named") {
    using again::circuit_breaker;
    CHECK_THROWS_WITH(circuit_breaker({.failure_ratio = 50}), mentions("failure_ratio"));
    CHECK_THROWS_WITH(circuit_breaker({.min_attempts = 0}), mentions("min_attempts"));
    CHECK_THROWS_WITH(circuit_breaker({.window = 0s}), mentions("window"));
    CHECK_THROWS_WITH(circuit_breaker({.open_for = -1s}), mentions("open_for"));
    CHECK_THROWS_WITH(circuit_breaker({.probes = 0}), mentions("probes"));
    CHECK_THROWS_WITH(circuit_breaker({.probe_lease = 0s}), mentions("probe_lease"));
}

TEST_CASE("POSTs that are not retried still teach the guards") {
    again::fake_clock clock;
    const auto post = [&](again::guard& guard, int status, again::http::header_list headers = {}) {
        return again::try_retry(
            [status] { return status; }, again::fixed{1s},
            [&](int got) { return again::http::classify("POST", got, headers); },
            {.guards = {&guard}, .clock = &clock});
    };
    again::circuit_breaker breaker;
    for (int call = 0; call < 20; ++call) {
        CHECK(post(breaker, 503).reason() == stop_reason::permanent_failure);
    }
    CHECK(post(breaker, 503).reason() == stop_reason::circuit_open);
    clock.advance(1min);
    CHECK(post(breaker, 503).attempts() == 1);
    CHECK(post(breaker, 200).reason() == stop_reason::circuit_open);

    again::pacer pacer;
    CHECK(post(pacer, 503, {{"Retry-After", "7"}}).hint() == 7s);
    CHECK(post(pacer, 503, {{"Retry-After", "7"}}).hint() == 7s);
    CHECK(post(pacer, 200).waited() >= 7s);
}

TEST_CASE("a call does not wait out a backoff only to be refused") {
    breaker_bench test{{.min_attempts = 1, .open_for = 40s}};
    const auto with_backoff = [&](nanoseconds delay) {
        return again::try_retry(verdicts{{verdict::retry(), ok}}, again::fixed{delay}, as_said,
                                {.guards = {&test.guard}, .clock = &test.clock});
    };
    CHECK(with_backoff(61s).ok());
    const auto result = with_backoff(6s);
    CHECK(result.reason() == stop_reason::circuit_open);
    CHECK(result.waited() == 0s);
    CHECK(result.hint() >= 40s);
    CHECK(result.last() == verdict::retry());
}

TEST_CASE("a caller in a pacer's queue leaves it once a breaker opens") {
    breaker_bench test{{.min_attempts = 1, .open_for = 1h}};
    again::pacer pacer{{.limit = 0.01}};
    const again::options settings{.guards = {&pacer, &test.guard}, .clock = &test.clock};
    again::retry_state first{again::fixed{0s}, settings};
    again::retry_state second{again::fixed{0s}, settings};
    std::array<again::permit, 2> permits;
    REQUIRE(first.admit(permits[0]).is_go());
    REQUIRE(second.admit(permits[1]).is_wait());
    first.report(permits[0], verdict::retry());
    CHECK(second.admit(permits[1]).is_stop());
    CHECK(second.reason() == stop_reason::circuit_open);
    CHECK(pacer.snapshot().waiting == 0);
}

TEST_CASE("after a sudden outage it rests briefly at first, unless told how long") {
    const auto open_for =
        GENERATE(std::optional<again::duration>{}, std::optional<again::duration>{30s});
    breaker_bench test{{.open_for = open_for}};
    test.repeat(1000, ok);
    test.repeat(20, verdict::retry());
    delays rests;
    while (rests.size() < 8) {
        rests.push_back(*test.call({ok}).hint());
        test.clock.advance(rests.back());
        test.repeat(1, verdict::retry());
    }
    CHECK((open_for ? rests.front() >= 30s : rests.front() <= 750ms));
    CHECK(rests.back() >= 5s);
}

TEST_CASE_METHOD(breaker_bench, "retries count only while nothing is answered") {
    const bool others_succeed = GENERATE(true, false);
    repeat(others_succeed ? 1 : 0, ok);
    (void)call({verdict::retry()}, {.max_attempts = 30});
    CHECK(state() == (others_succeed ? circuit_state::closed : circuit_state::open));
}

TEST_CASE_METHOD(breaker_bench, "quick failures that overtake slow successes do not open it") {
    std::array<again::ticket, 200> wave{};
    for (again::ticket& each : wave) {
        REQUIRE(goes(each));
    }
    clock.advance(1s);
    for (std::size_t index = 0; index < wave.size(); index += 3) {
        finish(wave[index], verdict::retry());
    }
    CHECK(state() == circuit_state::closed);
}

TEST_CASE_METHOD(breaker_bench,
                 "a probe's slow success closes it, though a poisoned one failed first") {
    repeat(1000, ok);
    open_and_wait();
    std::array<again::ticket, 2> probes{};
    REQUIRE((goes(probes[0]) && goes(probes[1])));
    finish(probes[1], verdict::retry());
    CHECK(state() == circuit_state::open);
    finish(probes[0], ok);
    CHECK(state() == circuit_state::closed);
}

TEST_CASE_METHOD(one_probe_bench, "calls nested in a probe, to any depth, let it close") {
    open_and_wait();
    const std::function<verdict(int)> nested = [&](int depth) {
        return again::retry([&] { return depth == 0 ? ok : nested(depth - 1); }, again::fixed{0s},
                            as_said, {.guards = {&guard}, .clock = &clock});
    };
    const auto outer = [&] {
        stop_reason elsewhere{};
        std::thread{[&] { elsewhere = call({ok}).reason(); }}.join();
        CHECK(elsewhere == stop_reason::circuit_open);
        return nested(3);
    };
    CHECK(again::try_retry(outer, again::fixed{0s}, as_said, {.guards = {&guard}, .clock = &clock})
              .ok());
    CHECK(state() == circuit_state::closed);
}

TEST_CASE_METHOD(breaker_bench, "a caller's impatience is no evidence, but a hung server is") {
    const auto taking = [&](nanoseconds time, nanoseconds limit) {
        const auto operation = [&] {
            clock.advance(std::min(time, limit));
            return time < limit ? ok : verdict::timed_out();
        };
        (void)again::try_retry(operation, again::fixed{0s}, as_said,
                               {.time_limit = limit, .guards = {&guard}, .clock = &clock});
    };
    if (GENERATE(true, false)) {
        taking(150ms, 1s);
    }
    for (int count = 0; count < 25; ++count) {
        taking(150ms, 20ms);
    }
    CHECK(guard.snapshot().failures == 0);
    for (int count = 0; count < 25; ++count) {
        taking(1h, 200ms);
    }
    CHECK(state() == circuit_state::open);
}

TEST_CASE_METHOD(breaker_bench, "beside a pacer, one caller still fails fast") {
    again::pacer pacer;
    int attempts = 0;
    while (state() == circuit_state::closed && attempts < 100) {
        attempts += again::try_retry(verdict::retry, again::full_jitter{100ms, 10s}, as_said,
                                     {.guards = {&pacer, &guard}, .clock = &clock})
                        .attempts();
    }
    CHECK(attempts <= 25);
}

TEST_CASE("with no traffic, a snapshot shows that it would take a probe") {
    again::circuit_breaker breaker{{.min_attempts = 1, .open_for = 1ms}};
    (void)again::try_retry(verdict::retry, again::fixed{0s}, as_said,
                           {.max_attempts = 1, .guards = {&breaker}});
    std::this_thread::sleep_for(5ms);
    CHECK(breaker.snapshot().state == circuit_state::half_open);
}

TEST_CASE("the observer hears states in order, though other calls change them meanwhile") {
    journal states;
    std::optional<breaker_bench> test;
    const auto observer = [&](circuit_state state) {
        if (state == circuit_state::open) {
            test->clock.advance(1min);
            std::thread{[&] { test->repeat(1, ok); }}.join();
        }
        states.emplace_back(to_string(state));
    };
    test.emplace(again::circuit_breaker::settings{.min_attempts = 1, .observer = observer});
    test->repeat(1, verdict::retry());
    CHECK(states == journal{"open", "half_open", "closed"});
}

TEST_CASE("opened by hand, it stays open until it is reset") {
    std::vector<circuit_state> told;
    breaker_bench test{{.observer = [&](circuit_state state) { told.push_back(state); }}};
    again::ticket in_flight;
    REQUIRE(test.goes(in_flight));
    test.guard.open();
    test.guard.open();
    test.finish(in_flight, ok);
    test.clock.advance(24h);
    const auto refused = test.call({ok});
    CHECK(refused.reason() == stop_reason::circuit_open);
    CHECK(refused.hint() == 5s);
    test.guard.reset();
    test.repeat(20, verdict::retry());
    CHECK(test.state() == circuit_state::open);
    test.guard.reset();
    test.repeat(19, verdict::retry());
    CHECK(test.call({ok}).ok());
    using enum circuit_state;
    CHECK(told == std::vector{open, closed, open, closed});
}
