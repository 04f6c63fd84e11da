// retry, try_retry and retry_state, beside hand-written loops.
#include "fixtures.hpp"

#include <again/fmt.hpp>
#include <again/retrier.hpp>

#include <array>
#include <random>
#include <stop_token>

namespace {

skipping_clock no_sleep;
std::stop_source never_stopped;
again::options counts{.max_attempts = 3};
again::options endless{.max_attempts = again::unlimited, .clock = &no_sleep};

template <class Operation>
auto by_hand(const Operation& attempt) {
    static std::minstd_rand engine;
    for (int retry = 0;; ++retry) {
        if (auto value = attempt(); value >= 0) {
            return value;
        }
        const auto envelope = std::min(1'000'000L, 1000L << std::min(retry, 20));
        no_sleep.begin_wait(
            again::nanoseconds{std::uniform_int_distribution{0L, envelope}(engine)});
    }
}

int by_state(again::retry_state& state) {
    again::permit holder;
    int value = 0;
    while (state.admit(holder).is_go()) {
        value = operation();
        no_sleep.begin_wait(state.report(holder, negative(value)).delay);
    }
    return value;
}

void successes() {
    const std::string job = "success at once";
    measure(job, "the bare call", [] { return operation() + 1; });
    measure(job, "again retry", [] { return again::retry(call, jitter, negative) + 1; });
    measure(job, "again retry on<E>",
            [] { return again::retry(call, jitter, again::on<std::runtime_error>()) + 1; });
    measure(job, "again try_retry",
            [] { return again::try_retry(call, jitter, negative).last() + 1; });
    measure(job, "again stored counts",
            [] { return again::retry(call, jitter, negative, counts) + 1; });
    measure(job, "again inline counts",
            [] { return again::retry(call, jitter, negative, {.max_attempts = 3}) + 1; });
    measure(job, "again stop token",
            [settings = again::options{.stop = never_stopped.get_token()}] {
                return again::retry(call, jitter, negative, settings);
            });
    const again::retrier retrier{jitter, negative, counts};
    measure(job, "again retrier", [retrier] { return retrier.retry(call) + 1; });
    measure(job, "again retrier with a cost",
            [retrier] { return retrier.retry(call, {.cost = 2}) + 1; });
    measure(job, "again retrier any_classifier",
            [erased = again::retrier<again::any_classifier<int>>{jitter, negative, counts}] {
                return erased.retry(call) + 1;
            });
    measure(job, "again retrier start", [retrier] {
        auto started = retrier.start();
        return started.admit().is_go() && started.report(operation()).is_stop();
    });
    measure(job, "again retry_state", [state = again::retry_state{jitter, endless}]() mutable {
        state.reset();
        return by_state(state);
    });
    measure("success with a time limit", "again retry",
            [settings = again::options{.time_limit = 1s}] {
                return again::retry(call, jitter, negative, settings);
            });
}

template <class Result>
void results(const std::string& job, Result (*make)()) {
    const auto size_of = [](const Result& result) {
        benchmark::DoNotOptimize(result.data());
        return result.size();
    };
    measure(job, "the bare call", [=] { return size_of(make()); });
    measure(job, "again retry",
            [=] { return size_of(again::retry(make, jitter, again::on<std::runtime_error>())); });
    measure(job, "again try_retry", [=] {
        return size_of(again::try_retry(make, jitter, again::on<std::runtime_error>()).last());
    });
}

void retries(const std::string& job, int failures) {
    const auto add = [&](const char* who, auto work) {
        measure(
            job, who,
            [=]() mutable {
                fail_next(failures);
                return work();
            },
            failures);
    };
    add("the bare calls and waits", [] {
        while (operation() < 0) {
            endless.clock->begin_wait(1us);
        }
        return 0;
    });
    add("by hand", [] { return by_hand(call); });
    add("again retry", [] { return again::retry(call, jitter, negative, endless); });
    add("again try_retry",
        [] { return again::try_retry(call, jitter, negative, endless).attempts(); });
    add("again retry_state", [state = again::retry_state{jitter, endless}]() mutable {
        state.reset();
        return by_state(state);
    });
    add("again decorrelated",
        [] { return again::retry(call, again::decorrelated_jitter{1us, 1ms}, negative, endless); });
    add("again factor 1.5",
        [] { return again::retry(call, again::full_jitter{1us, 1ms, 1.5}, negative, endless); });
}

void exceptions() {
    const std::string job = "later retry, exception";
    measure(
        job, "by hand",
        [] {
            fail_next(100);
            return by_hand([] {
                try {
                    return throwing();
                } catch (const std::runtime_error&) {
                    return -1;
                }
            });
        },
        100);
    measure(
        job, "again retry",
        [] {
            fail_next(100);
            return again::retry(throwing, jitter, again::on<std::runtime_error>(), endless);
        },
        100);
}

void logging() {
    static const again::event seen{
        {}, 2, 183'456'789ns, 1'204'000'123ns, again::verdict::throttled(1s), 1s};
    measure("log line", "by hand with snprintf", [] {
        std::array<char, 200> line;
        const auto seconds = [](again::nanoseconds time) {
            return std::chrono::duration<double>{time}.count();
        };
        return std::snprintf(line.data(), line.size(),
                             "again: attempt=%d verdict=%s delay=%.3fs elapsed=%.3fs hint=%.3fs",
                             seen.attempt, "throttled", seconds(seen.delay), seconds(seen.elapsed),
                             seconds(*seen.hint));
    });
    measure("log line", "again logger", [logger = again::logger{.sink = [](std::string_view line) {
                                             benchmark::DoNotOptimize(line);
                                         }}] {
        logger(seen);
        return 0;
    });
}

const measurement_file file{[] {
    successes();
    results<std::string>("success, 1 MB string", [] { return std::string(1'000'000, 'x'); });
    results<std::array<char, 4096>>("success, 4 KiB array", [] {
        std::array<char, 4096> made{};
        made[0] = static_cast<char>(operation());
        return made;
    });
    retries("call with one retry", 1);
    retries("later retry", many_retries);
    exceptions();
    logging();
}};

} // namespace
