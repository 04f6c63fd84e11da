// What a pacer does with a server's word. How well it keeps to a quota is tested in the simulator.
#include "guards/fixture.hpp"

#include <again/pacer.hpp>

#include <cmath>
#include <functional>

namespace {

struct quota_bench : bench<again::pacer> {
    using bench::bench;

    static verdict left(double remaining, again::duration reset, std::uint16_t resource = 0) {
        return ok.with_quota(
            {.limit = 100, .remaining = remaining, .reset = reset, .resource = resource});
    }

    void spend_all(again::duration reset, std::uint16_t resource = 0) {
        repeat(1, left(99, reset, resource));
        repeat(1, left(0, reset, resource));
    }
};

} // namespace

TEST_CASE_METHOD(quota_bench, "a spent window is waited out, within the caller's patience") {
    spend_all(90s);
    const auto impatient = call({ok}, {.max_hint = 1min});
    CHECK((impatient.reason() == stop_reason::hint_too_long && impatient.hint() == 90s));
    const auto hurried = call({ok}, {.time_limit = 1min});
    CHECK((hurried.reason() == stop_reason::out_of_time && hurried.hint() == 90s));
    CHECK(clock.sleeps().empty());
    CHECK(call({left(99, 90s)}).waited() == 90s + 50ms);
    CHECK(call({left(98, 90s)}).waited() == 0s);
}

TEST_CASE_METHOD(quota_bench, "a spent bucket is waited for only until it has some to spare") {
    for (const double remaining : {1.0, 0.0}) {
        repeat(1, ok.with_quota(
                      {.limit = 100, .remaining = remaining, .reset = 100s, .is_bucket = true}));
    }
    const nanoseconds waited = call({ok}).waited();
    CHECK((waited > 1s && waited < 25s));
}

TEST_CASE_METHOD(quota_bench, "a call that takes most of a bucket waits until it fits") {
    for (const double remaining : {11.0, 10.0}) {
        repeat(1, ok.with_quota({100, remaining, 90s, again::quota::unit::cost, true}));
    }
    CHECK(call({ok}, {.cost = 85}).waited() >= 75s);
}

TEST_CASE_METHOD(quota_bench,
                 "a caller in a hurry gets the last of a window, and the next is refused at once") {
    for (const double remaining : {3.0, 2.0, 1.0, 0.0}) {
        CHECK(call({left(remaining, 60s)}, {.time_limit = 10s}).ok());
    }
    CHECK(call({ok}, {.time_limit = 10s}).hint() == 60s);
    CHECK(clock.sleeps().empty());
}

TEST_CASE_METHOD(quota_bench, "a count that never moves holds nobody") {
    repeat(100, left(GENERATE(0.0, 2.0), 60s));
    CHECK(clock.sleeps().empty());
    CHECK(guard.snapshot().limits.empty());
}

TEST_CASE_METHOD(quota_bench, "a far reset is tested after max_hint, and dropped if it was false") {
    spend_all(std::chrono::years{50});
    CHECK(call({ok}).reason() == stop_reason::hint_too_long);
    clock.advance(121s);
    repeat(1, left(0, std::chrono::years{50} - 121s));
    clock.advance(121s);
    repeat(20, left(0, std::chrono::years{50} - 242s));
    CHECK(clock.sleeps().empty());
    CHECK(call({ok}).ok());
}

TEST_CASE_METHOD(quota_bench, "false or missing readings cost at most a few waits") {
    using story = std::function<verdict(double number, nanoseconds time)>;
    const auto tell = GENERATE(
        story{[](double number, nanoseconds time) {
            return ok.with_quota({5000, 400 - number, 1h - time + (number == 10 ? 100s : 0s)});
        }},
        story{[](double number, nanoseconds) {
            return ok.with_quota({100'000, 9000 - number, 3000s});
        }},
        story{[](double number, nanoseconds) {
            return ok.with_quota({5000, std::max(11 - number, 1.0), 1h});
        }},
        story{[](double number, nanoseconds) { return left(std::fmod(number, 2), 60s); }},
        story{[](double number, nanoseconds) {
            return ok.with_quota(
                {5, std::max(4 - number, 0.0), 100s, again::quota::unit::requests, true});
        }},
        story{[](double number, nanoseconds time) {
            return number < 5 ? ok.with_quota({5, 4 - number, 60s - time}) : ok;
        }});
    for (int number = 0; number < 300; ++number) {
        const auto operation = [&] {
            const verdict said = tell(number, clock.now().time_since_epoch());
            clock.advance(50ms);
            return said;
        };
        REQUIRE(again::try_retry(operation, again::fixed{0s}, as_said,
                                 {.guards = {&guard}, .clock = &clock})
                    .ok());
    }
    CHECK(clock.now().time_since_epoch() < 15s + 3 * 2min);
}

TEST_CASE_METHOD(quota_bench, "one resource's spent quota does not hold another's calls") {
    repeat(1, left(50, 1h, 1));
    spend_all(60s, 2);
    CHECK(call({left(49, 1h, 1)}).waited() == 0s);
}

TEST_CASE_METHOD(quota_bench, "a refusal that the quota explains does not lower the learned rate") {
    for (int window = 0; window < 20; ++window) {
        repeat(1, left(99, 10s));
        repeat(1, verdict::throttled().with_quota({.limit = 100, .reset = 10s}));
    }
    CHECK(std::isinf(guard.snapshot().rate));
}

TEST_CASE("a snapshot shows each limit and its source") {
    using origin = again::pacer::limit::origin;
    quota_bench test{{.requests = 50}};
    test.repeat(1, quota_bench::left(99, 10s));
    test.repeat(1, quota_bench::left(98, 10s));
    for (int round = 0; round < 4; ++round) {
        test.repeat(3, verdict::throttled());
        test.repeat(1, ok);
    }
    const auto limits = test.guard.snapshot().limits;
    REQUIRE(limits.size() == 3);
    CHECK((limits[0].source == origin::told && limits[0].per_second == 50));
    CHECK(limits[1].source == origin::learned);
    CHECK((limits[2].source == origin::announced && limits[2].reading->remaining == 98));
}

TEST_CASE_METHOD(quota_bench, "no readings, however wild, hold a caller beyond its max_hint") {
    again::random_source random{7};
    const auto pick = [&](const auto& choices) {
        return choices[static_cast<std::size_t>(
            random.between(0ns, nanoseconds{choices.size() - 1}).count())];
    };
    const std::array amounts{0.0, 0.5, 1.0, 100.0, 1e9, 1e29};
    const std::array<nanoseconds, 5> resets{0ns, 1ns, 1s, 1h, nanoseconds::max()};
    const std::array flags{false, true};
    for (int round = 0; round < 5000; ++round) {
        const again::quota wild{
            pick(amounts), pick(amounts),
            pick(resets),  pick(flags) ? again::quota::unit::cost : again::quota::unit::requests,
            pick(flags),   pick(flags)};
        const auto result = call({ok.with_quota(wild)}, {.max_attempts = 1, .cost = pick(amounts)});
        REQUIRE(result.waited() <= 2min);
        clock.advance(result.ok() ? 0min : 2min);
    }
}
