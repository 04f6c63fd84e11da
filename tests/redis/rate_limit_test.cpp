#include "redis/fixture.hpp"

#include <future>

using action = again::admission::action;
using fate = again::report::fate;

namespace {

/// The wait that a new caller is given, to the nearest minute.
long minutes_for(redis::rate_limit& limit, again::ticket& caller) {
    const again::admission answer = limit.admit(caller, {});
    return answer.what == action::go
               ? 0
               : std::chrono::round<std::chrono::minutes>(answer.until.time_since_epoch()).count();
}

constexpr double one_a_minute = 1.0 / 60;

} // namespace

TEST_CASE_METHOD(with_redis,
                 "slots are evenly spaced across instances, weighted by cost, and refunded") {
    redis::connection other_link{server.address()};
    redis::rate_limit here{link, "api", {.rate = one_a_minute}};
    redis::rate_limit there{other_link, "api", {.rate = one_a_minute}};
    std::array<again::ticket, 6> callers{};
    CHECK(minutes_for(here, callers[0]) == 0);
    here.release(callers[0], {fate::unsent}, {});
    callers[2].cost = 5;
    CHECK(minutes_for(there, callers[1]) == 0);
    CHECK(minutes_for(here, callers[2]) == 1);
    CHECK(minutes_for(there, callers[3]) == 6);
    there.release(callers[3], {fate::unsent}, {});
    CHECK(minutes_for(here, callers[4]) == 6);

    const auto hurried = call(here, {ok}, {.time_limit = 5min});
    CHECK(hurried.reason() == stop_reason::out_of_time);
    CHECK(hurried.waited() == 0s);
    CHECK(minutes_for(here, callers[5]) == 7);
    CHECK_THROWS_WITH(redis::rate_limit(link, "api", {}), mentions("rate must"));
}

TEST_CASE_METHOD(with_redis,
                 "a hint holds everyone for at most max_hint, and they come back paced") {
    redis::rate_limit limit{link, "api", {.rate = one_a_minute}};
    again::ticket reporter{.max_hint = 10min};
    again::ticket already_waiting;
    again::ticket newcomer;
    minutes_for(limit, reporter);
    CHECK(minutes_for(limit, already_waiting) == 1);
    limit.release(reporter, {fate::finished, verdict::throttled(1h)}, {});
    CHECK(minutes_for(limit, newcomer) == 10);
    already_waiting.noted_at = {}; // Its slot has come.
    CHECK(minutes_for(limit, already_waiting) == 11);
    CHECK(call(limit, {ok}).reason() == stop_reason::hint_too_long);
}

TEST_CASE_METHOD(with_redis,
                 "threads behind two limits all get through, no faster than the tighter") {
    redis::rate_limit requests{link, "requests", {.rate = 300}};
    redis::rate_limit tokens{link, "tokens", {.rate = 2000}};
    const auto start = real_now();
    std::vector<std::future<int>> threads(16);
    for (auto& each : threads) {
        each = std::async(std::launch::async, [&] {
            int succeeded = 0;
            for (int job = 0; job < 5; ++job) {
                succeeded += again::try_retry(
                                 verdict::success, again::fixed{0s}, as_said,
                                 {.time_limit = 20s, .guards = {&requests, &tokens}, .cost = 10})
                                     .ok()
                                 ? 1
                                 : 0;
            }
            return succeeded;
        });
    }
    for (auto& each : threads) {
        CHECK(each.get() == 5);
    }
    CHECK(real_now() - start >= 78 * 5ms);
}

TEST_CASE_METHOD(with_redis, "a caller who has queued elsewhere may take a refunded slot") {
    redis::rate_limit limit{link, "api", {.rate = one_a_minute}};
    std::array<again::ticket, 4> callers{};
    callers[2].since = callers[3].since = again::time_point{-1s};
    minutes_for(limit, callers[0]);
    minutes_for(limit, callers[1]);
    limit.release(callers[0], {fate::unsent}, {});
    CHECK(minutes_for(limit, callers[2]) == 0);
    CHECK(minutes_for(limit, callers[3]) > 0);
}

TEST_CASE_METHOD(with_redis, "slots that are given back in any order are used again") {
    redis::rate_limit limit{link, "api", {.rate = one_a_minute}};
    std::array<again::ticket, 51> callers{};
    for (again::ticket& each : callers) {
        minutes_for(limit, each);
    }
    const auto next_wait = [&](double cost) {
        again::ticket newcomer{.cost = cost};
        return minutes_for(limit, newcomer);
    };
    SECTION("all of them") {
        const std::size_t stride = GENERATE(1U, 7U, 49U);
        for (std::size_t count = 0; count < 50; ++count) {
            limit.release(callers[1 + count * stride % 50], {fate::unsent}, {});
        }
        CHECK(next_wait(1) == 1);
        CHECK(next_wait(1) == 2);
    }
    SECTION("some of them") {
        for (const std::size_t index : {20U, 5U, 21U}) {
            limit.release(callers[index], {fate::unsent}, {});
        }
        CHECK(next_wait(2) == 20);
        CHECK(next_wait(1) == 5);
        CHECK(next_wait(1) == 51);
    }
}

TEST_CASE_METHOD(with_redis,
                 "callers are shed early enough that those admitted have time to work") {
    redis::rate_limit limit{link, "api", {.rate = one_a_minute}};
    const again::time_point zero{};
    again::ticket first;
    minutes_for(limit, first);
    const auto [took, longest_wait] =
        GENERATE(std::pair{0min, 20}, std::pair{3min, 14}, std::pair{60min, 10});
    limit.release(first, {fate::finished, ok}, zero + took);
    int booked = 0;
    for (int count = 0; count < 30; ++count) {
        again::ticket caller{.deadline = zero + 20min + 30s};
        booked += limit.admit(caller, zero).what == action::wait ? 1 : 0;
    }
    CHECK(booked == longest_wait);
}

TEST_CASE_METHOD(with_redis, "an absurd cost is refused, and the others carry on") {
    redis::rate_limit limit{link, "api", {.rate = 25, .on_error = note_errors()}};
    CHECK(call(limit, {ok}, {.cost = 4e9}).reason() == stop_reason::refused);
    CHECK_THAT(errors.at(0), mentions("cost"));
    CHECK(call(limit, {ok}, {.time_limit = 1s}).ok());
    CHECK(call(limit, {ok}, {.max_hint = 2h, .cost = 25 * 3600}).ok());

    redis::rate_limit daily{link, "daily", {.rate = 1.0 / 86'400}};
    CHECK(call(daily, {ok}).ok());
}

TEST_CASE_METHOD(with_redis, "what a call really used is settled, unless requests are counted") {
    const auto [requests, used, next_wait] =
        GENERATE(std::tuple{false, 4, 4}, std::tuple{false, 15, 15}, std::tuple{true, 15, 1});
    redis::rate_limit limit{
        link,
        "api",
        {.rate = requests ? 0 : one_a_minute, .requests = requests ? one_a_minute : 0}};
    CHECK(call(limit, {ok.used(used)}, {.max_hint = 1h, .cost = 10}).ok());
    again::ticket next;
    CHECK(minutes_for(limit, next) == next_wait);
    CHECK_THROWS_WITH(redis::rate_limit(link, "api", {.rate = 1, .requests = 1}),
                      mentions("one for each"));
}
