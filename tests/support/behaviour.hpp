// The behaviour that every driver must share. Each runs this one table, on the fake clock.
#pragma once

#include "support/catch.hpp"
#include "support/script.hpp"

#include <again/backoff.hpp>
#include <again/options.hpp>
#include <again/testing.hpp>

struct behaviour {
    std::string name;
    std::vector<verdict> said;
    again::options settings{};
    std::vector<again::admission> guard{}; ///< a guard's answers, if there is one
    nanoseconds attempt_takes{};

    stop_reason reason;
    int attempts;
    delays sleeps{}; ///< under a backoff of 1, 2, 4, 8... seconds
    std::optional<nanoseconds> hint{};
    journal guard_log{};
};

inline std::vector<behaviour> behaviours() {
    using again::admission;
    using enum stop_reason;
    const verdict ok = verdict::success();
    const verdict retry = verdict::retry();
    const verdict now = verdict::retry_now();
    const again::time_point start{};
    // clang-format off
    return {
        {.name = "success at once", .said = {ok}, .reason = succeeded, .attempts = 1},
        {.name = "success after two failures", .said = {retry, verdict::timed_out(), ok},
         .reason = succeeded, .attempts = 3, .sleeps = {1s, 2s}},
        {.name = "permanent at once", .said = {verdict::fail()},
         .reason = permanent_failure, .attempts = 1},
        {.name = "permanent later", .said = {verdict::throttled(), verdict::fail()},
         .reason = permanent_failure, .attempts = 2, .sleeps = {1s}},
        {.name = "without_retry keeps its hint", .said = {verdict::throttled(1h).without_retry()},
         .reason = permanent_failure, .attempts = 1, .hint = 1h},
        {.name = "unavailable is not retried", .said = {verdict::unavailable()},
         .reason = unavailable, .attempts = 1},
        {.name = "five attempts by default", .said = {retry},
         .reason = attempts_exhausted, .attempts = 5, .sleeps = {1s, 2s, 4s, 8s}},
        {.name = "one attempt never waits", .said = {retry}, .settings = {.max_attempts = 1},
         .reason = attempts_exhausted, .attempts = 1},
        {.name = "success on the last attempt", .said = {retry, ok}, .settings = {.max_attempts = 2},
         .reason = succeeded, .attempts = 2, .sleeps = {1s}},
        {.name = "a wait past the limit is not begun", .said = {retry}, .settings = {.time_limit = 5s},
         .reason = out_of_time, .attempts = 3, .sleeps = {1s, 2s}},
        {.name = "nor one that just reaches it", .said = {retry}, .settings = {.time_limit = 3s},
         .reason = out_of_time, .attempts = 2, .sleeps = {1s}},
        {.name = "attempts use up the limit", .said = {retry}, .settings = {.time_limit = 5s},
         .attempt_takes = 2s, .reason = out_of_time, .attempts = 2, .sleeps = {1s}},
        {.name = "a late success is kept", .said = {ok}, .settings = {.time_limit = 1s},
         .attempt_takes = 2s, .reason = succeeded, .attempts = 1},
        {.name = "the count applies beside a limit", .said = {retry},
         .settings = {.max_attempts = 2, .time_limit = 1h},
         .reason = attempts_exhausted, .attempts = 2, .sleeps = {1s}},
        {.name = "an earlier deadline wins", .said = {retry},
         .settings = {.time_limit = 1h, .deadline = start + 2.5s},
         .reason = out_of_time, .attempts = 2, .sleeps = {1s}},
        {.name = "an earlier limit wins", .said = {retry},
         .settings = {.time_limit = 2s, .deadline = start + 1h},
         .reason = out_of_time, .attempts = 2, .sleeps = {1s}},
        {.name = "a past deadline", .said = {ok}, .settings = {.deadline = start - 1s},
         .reason = out_of_time, .attempts = 0},
        {.name = "a zero limit", .said = {ok}, .settings = {.time_limit = 0s},
         .reason = out_of_time, .attempts = 0},
        {.name = "retry_now does not advance the backoff", .said = {now, retry, now, retry, ok},
         .reason = succeeded, .attempts = 5, .sleeps = {0s, 1s, 0s, 2s}},
        {.name = "retry_now in a row waits", .said = {now},
         .reason = attempts_exhausted, .attempts = 5, .sleeps = {0s, 1s, 2s, 4s}},
        {.name = "progress restores the count and the backoff", .said = {retry, retry, retry.with_progress(), retry},
         .settings = {.max_attempts = 3}, .reason = attempts_exhausted, .attempts = 6, .sleeps = {1s, 2s, 1s, 2s, 4s}},
        {.name = "progress leaves the time limit running", .said = {retry.with_progress()},
         .settings = {.max_attempts = 1, .time_limit = 3.5s}, .reason = out_of_time, .attempts = 4, .sleeps = {1s, 1s, 1s}},
        {.name = "progress keeps its decision", .said = {now.with_progress(), now.with_progress(), verdict::fail().with_progress()},
         .reason = permanent_failure, .attempts = 3, .sleeps = {0s, 0s}},
        {.name = "progress leaves unlimited so", .said = {retry.with_progress(), retry, ok},
         .settings = {.max_attempts = again::unlimited}, .reason = succeeded, .attempts = 3, .sleeps = {1s, 2s}},
        {.name = "a short hint leaves the backoff", .said = {verdict::retry_after(10ms), ok},
         .reason = succeeded, .attempts = 2, .sleeps = {1s}},
        {.name = "a zero hint is no hot loop", .said = {verdict::throttled(0s)},
         .settings = {.time_limit = 2s}, .reason = out_of_time, .attempts = 2, .sleeps = {1s}, .hint = 0s},
        {.name = "a long hint is returned", .said = {verdict::throttled(121s)},
         .reason = hint_too_long, .attempts = 1, .hint = 121s},
        {.name = "a hint of max_hint is obeyed", .said = {verdict::retry_after(1ms), ok},
         .settings = {.max_hint = 1ms}, .reason = succeeded, .attempts = 2, .sleeps = {1s}},
        {.name = "a hint that reaches the limit", .said = {verdict::retry_after(30s)},
         .settings = {.time_limit = 30s}, .reason = out_of_time, .attempts = 1, .hint = 30s},
        {.name = "a guard hears every verdict", .said = {retry, ok}, .guard = {admission::go()},
         .reason = succeeded, .attempts = 2, .sleeps = {1s},
         .guard_log = {"g go", "g retry", "g go", "g success"}},
        {.name = "a guard refuses the first attempt", .said = {ok},
         .guard = {admission::stop(circuit_open, 7s)},
         .reason = circuit_open, .attempts = 0, .hint = 7s, .guard_log = {"g stop"}},
        {.name = "a guard refuses a retry", .said = {retry},
         .guard = {admission::go(), admission::stop(budget_exhausted)},
         .reason = budget_exhausted, .attempts = 1, .sleeps = {1s},
         .guard_log = {"g go", "g retry", "g stop"}},
        {.name = "queueing uses no attempts", .said = {ok}, .settings = {.max_attempts = 1},
         .guard = {admission::wait_until(start + 3s), admission::wait_until(start + 4s), admission::go()},
         .reason = succeeded, .attempts = 1, .sleeps = {3s, 1s},
         .guard_log = {"g wait", "g wait", "g go", "g success"}},
        {.name = "a place is given up at the limit", .said = {ok}, .settings = {.time_limit = 5s},
         .guard = {admission::wait_until(start + 1h)},
         .reason = out_of_time, .attempts = 0, .sleeps = {5s}, .guard_log = {"g wait", "g unsent"}},
        {.name = "a guard refuses a waiting caller", .said = {ok},
         .guard = {admission::wait_until(start + 1s), admission::stop()},
         .reason = refused, .attempts = 0, .sleeps = {1s}, .guard_log = {"g wait", "g stop", "g unsent"}},
    };
    // clang-format on
}

/// `drive(operation, backoff, options)` makes the call and returns its outcome.
template <class Driver>
void check_behaviours(const Driver& drive) {
    for (const behaviour& row : behaviours()) {
        for (const bool observed : {false, true}) {
            INFO(row.name << (observed ? ", observed" : ""));
            again::fake_clock clock;
            journal log;
            scripted_guard guard{"g", log, row.guard};
            std::vector<std::optional<stop_reason>> events;
            int timed = 0;
            nanoseconds accounted{};
            again::options settings = row.settings;
            settings.clock = &clock;
            if (!row.guard.empty()) {
                settings.guards = {&guard};
            }
            if (observed) {
                settings.observer = [&](const again::event& seen) {
                    events.push_back(seen.reason);
                    timed += seen.took ? 1 : 0;
                    accounted += seen.took.value_or(0s) + seen.queued + seen.delay;
                    CHECK(seen.took.value_or(row.attempt_takes) == row.attempt_takes);
                };
            }
            verdicts next{row.said};
            const auto operation = [&] {
                clock.advance(row.attempt_takes);
                return next();
            };

            const auto result = drive(operation, again::exponential{1s, 1min}, settings);

            CHECK(result.reason() == row.reason);
            CHECK(result.ok() == (row.reason == stop_reason::succeeded));
            CHECK(result.attempts() == row.attempts);
            CHECK(static_cast<int>(next.calls) == row.attempts);
            CHECK(clock.sleeps() == row.sleeps);
            CHECK(result.waited() ==
                  clock.now() - again::time_point{} - row.attempt_takes * row.attempts);
            CHECK(result.hint() == row.hint);
            CHECK(log == row.guard_log);
            if (observed) {
                CHECK(timed == row.attempts);
                CHECK(accounted == clock.now() - again::time_point{});
                REQUIRE_FALSE(events.empty());
                CHECK(events.back() == row.reason);
                events.pop_back();
                CHECK(events == decltype(events)(events.size()));
            }
        }
    }
}

/// `drive` lets an exception that nobody claims escape.
template <class Driver>
void check_last_event(const Driver& drive) {
    for (const int throws_at : {1, 2}) {
        int calls = 0;
        const auto operation = [&] {
            return ++calls == throws_at ? throw std::logic_error{"bug"} : verdict::retry();
        };
        journal events;
        const auto observer = [&](const again::event& seen) {
            events.emplace_back(seen.reason ? to_string(*seen.reason) : "retry");
            CHECK(seen.attempt == calls);
            CHECK((seen.exception() != nullptr) == seen.reason.has_value());
        };
        CHECK_THROWS_AS(drive(operation, again::fixed{0s}, again::options{.observer = observer}),
                        std::logic_error);
        CHECK(events == (throws_at == 1 ? journal{"permanent_failure"}
                                        : journal{"retry", "permanent_failure"}));
    }
}
