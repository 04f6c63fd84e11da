// The blocking driver: limits, hints, results and observers.
#include "support/behaviour.hpp"

#include <again/retry.hpp>

#include <cerrno>
#include <limits>
#include <memory>
#include <set>

namespace {

const again::fixed one_second{1s};
const auto negative = again::retry_if([](int value) { return value < 0; });

} // namespace

TEST_CASE("the blocking driver follows the behaviour table") {
    const auto drive = [](auto operation, auto backoff, const again::options& settings) {
        return again::try_retry(operation, backoff, as_said, settings);
    };
    check_behaviours(drive);
    check_last_event(drive);
}

TEST_CASE("the defaults give five attempts, and retry returns the last value") {
    int calls = 0;
    CHECK(again::retry([&] { return -++calls; }, again::fixed{0s}, negative) == -5);
    const auto result = again::try_retry([] { return 7; }, one_second, negative);
    CHECK(result.ok());
    CHECK(result.last() == 7);
    CHECK(result.attempts() == 1);
    CHECK(result.waited() == 0s);
    CHECK_FALSE(result.hint());
}

TEST_CASE("a call that made no attempt throws not_attempted") {
    journal log;
    scripted_guard guard{"g", log, {again::admission::stop(stop_reason::circuit_open, 3s)}};
    const auto operation = [] { return 1; };
    CHECK_THROWS_AS(again::try_retry(operation, one_second, negative, {.guards = {&guard}}).last(),
                    again::not_attempted);
    try {
        (void)again::retry(operation, one_second, negative, {.guards = {&guard}});
        FAIL("no exception");
    } catch (const again::not_attempted& error) {
        CHECK(error.reason() == stop_reason::circuit_open);
        CHECK(error.hint() == 3s);
        CHECK_THAT(error.what(), mentions("circuit_open"));
    }
}

TEST_CASE("a wrong option is named before any attempt") {
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    const std::vector<std::pair<again::options, std::string>> wrong{
        {{.max_attempts = 0}, "max_attempts"},
        {{.max_attempts = -1}, "max_attempts"},
        {{.time_limit = -1s}, "time_limit"},
        {{.time_limit = std::chrono::duration<double>{nan}}, "time_limit"},
        {{.attempt_timeout = 0s}, "attempt_timeout"},
        {{.attempt_timeout = -1s}, "attempt_timeout"},
        {{.max_hint = -1s}, "max_hint"}};
    for (const double cost : {-1.0, nan, std::numeric_limits<double>::infinity()}) {
        CHECK_THROWS_WITH(again::options{.cost = cost}, mentions("cost"));
    }
    int calls = 0;
    for (const auto& [settings, name] : wrong) {
        CHECK_THROWS_WITH(again::retry([&] { return ++calls; }, one_second, negative, settings),
                          mentions(name));
    }
    CHECK(calls == 0);
}

TEST_CASE("a hint is never undercut, and spreads its clients over a fifth more") {
    const auto limit = GENERATE(nanoseconds::max(), nanoseconds{30s});
    const auto backoff = GENERATE(1s, 29s, 60s);
    std::set<nanoseconds> waits;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        again::fake_clock clock;
        REQUIRE(again::try_retry(verdicts{{verdict::throttled(28s), verdict::success()}},
                                 again::fixed{backoff}, as_said,
                                 {.time_limit = limit, .clock = &clock, .seed = seed})
                    .ok());
        waits.insert(clock.sleeps().at(0));
    }
    CHECK(*waits.begin() >= 28s);
    if (limit == 30s) {
        CHECK(*waits.rbegin() <= 29s);
        CHECK(waits.size() == (backoff == 29s ? 1 : 200));
    } else if (backoff == 60s) {
        CHECK(waits == std::set<nanoseconds>{60s});
    } else {
        CHECK(*waits.rbegin() > 33s);
        CHECK(*waits.rbegin() <= 33600ms);
    }
}

TEST_CASE("the operation sees its number, the previous verdict and the time left") {
    again::fake_clock clock;
    std::vector<again::attempt> seen;
    const auto operation = [&](const again::attempt& current) {
        seen.push_back(current);
        return verdict::timed_out();
    };
    SECTION("with limits") {
        (void)again::retry(operation, again::fixed{4s}, as_said,
                           {.time_limit = 10s, .attempt_timeout = 7s, .clock = &clock});
        REQUIRE(seen.size() == 3);
        CHECK(seen[0].remaining == 7s);
        CHECK(seen[1].remaining == 6s);
        CHECK(seen[2].remaining == 2s);
    }
    SECTION("with only a timeout") {
        (void)again::retry(operation, one_second, as_said,
                           {.attempt_timeout = 7s, .clock = &clock});
        CHECK(seen[0].remaining == 7s);
    }
    SECTION("without") {
        (void)again::retry(operation, one_second, as_said, {.clock = &clock});
        CHECK_FALSE(seen[0].remaining);
        CHECK_FALSE(seen[1].remaining);
    }
    CHECK(seen[0].number == 1);
    CHECK(seen[0].previous == verdict::success());
    CHECK(seen[2].number == 3);
    CHECK(seen[2].previous == verdict::timed_out());
}

TEST_CASE("operations may return void, references and move-only types") {
    const again::fixed no_wait{0s};
    int calls = 0;
    again::retry(
        [&] {
            if (++calls < 3) {
                throw std::runtime_error{"flaky"};
            }
        },
        no_wait, again::on<std::runtime_error>());
    CHECK(calls == 3);

    const auto count = [&]() -> int& { return ++calls; };
    CHECK(&again::retry(count, no_wait, again::until([](int n) { return n == 5; })) == &calls);
    CHECK(&again::try_retry(count, no_wait, negative).last() == &calls);

    struct handle {
        explicit handle(int number) : owned{std::make_unique<int>(number)} {}
        const std::unique_ptr<int>& get() const { return owned; }
        std::unique_ptr<int> owned;
    };
    const auto open = [&] { return handle{++calls}; };
    const auto even = again::until([](const handle& made) { return *made.get() % 2 == 0; });
    CHECK(*again::retry(open, no_wait, even).owned == 8);
    CHECK(*again::try_retry(open, no_wait, even).last().owned == 10);
}

TEST_CASE("an operation keeps what it owns, and is never copied") {
    std::vector<std::string> seen;
    auto operation = [&seen, text = std::make_unique<std::string>("payload")]() mutable {
        seen.push_back(*text);
        return -1;
    };
    CHECK(again::retry(operation, again::fixed{0s}, negative, {.max_attempts = 3}) == -1);
    CHECK(seen == std::vector<std::string>(3, "payload"));
}

TEST_CASE("a failed result lives through the wait, and dies before the next attempt") {
    struct watching_clock final : again::clock_source {
        again::time_point now() const noexcept override { return time; }
        nanoseconds begin_wait(nanoseconds delay) override {
            CHECK_FALSE(previous.expired());
            time += delay;
            return {};
        }
        again::time_point time;
        std::weak_ptr<int> previous;
    } clock;
    const bool throws = GENERATE(false, true);
    const auto operation = [&] {
        CHECK(clock.previous.expired());
        auto made = std::make_shared<int>(0);
        clock.previous = made;
        if (throws) {
            throw std::move(made); // NOLINT(misc-throw-by-value-catch-by-reference)
        }
        return made;
    };
    const auto always =
        again::on<std::shared_ptr<int>>() | again::retry_if([](const auto&) { return true; });
    CHECK(again::try_retry(operation, one_second, always, {.clock = &clock}).attempts() == 5);

    struct copy_only {
        const std::shared_ptr<int> held;
    };
    const auto copied = [&] { return copy_only{operation()}; };
    CHECK(again::try_retry(copied, one_second, always, {.clock = &clock}).attempts() == 5);
}

TEST_CASE("errno is as the last attempt left it") {
    again::fake_clock clock;
    const auto operation = [] {
        errno = EAGAIN;
        return -1;
    };
    const auto classify = [](int) {
        return std::exchange(errno, EIO) == EAGAIN ? verdict::retry() : verdict::fail();
    };
    const int returned =
        again::retry(operation, one_second, classify,
                     {.observer = [](const again::event&) { errno = ENOSPC; }, .clock = &clock});
    const int error = errno;
    CHECK(returned == -1);
    CHECK(error == EAGAIN);
    CHECK(clock.sleeps().size() == 4);

    int escaped_with = 0;
    try {
        (void)again::retry(
            [] {
                errno = EIO;
                throw 1;
            },
            one_second, again::on<long>(),
            {.observer = [](const again::event&) { errno = ENOSPC; }});
    } catch (int) {
        escaped_with = errno;
    }
    CHECK(escaped_with == EIO);
}

TEST_CASE("an observer hears each retry and the end, and can reach the failure") {
    again::fake_clock clock;
    std::vector<again::event> events;
    journal failures;
    const auto observer = [&](const again::event& seen) {
        events.push_back(seen);
        CHECK(seen.value<long>() == nullptr);
        failures.push_back(seen.exception() ? "threw" : std::to_string(*seen.value<int>()));
    };
    const auto operation = [&](const again::attempt& current) {
        clock.advance(10ms);
        return current.number == 2 ? throw std::runtime_error{"down"} : current.number - 3;
    };
    CHECK(again::retry(operation, again::linear{1s, 9s}, again::on<std::runtime_error>() | negative,
                       {.observer = observer, .clock = &clock}) == 0);
    REQUIRE(failures == journal{"-2", "threw", "0"});
    CHECK(events[1].attempt == 2);
    CHECK(events[1].delay == 2s);
    CHECK(events[1].elapsed == 1020ms);
    CHECK(events[1].verdict == verdict::retry());
    CHECK(events[2].delay == 0s);
    CHECK(events[2].reason == stop_reason::succeeded);
}

TEST_CASE("an observer that throws loses nothing and repeats nothing") {
    script<int> operation{{-1, 4}};
    const auto observer = [](const again::event&) { throw std::runtime_error{"disk full"}; };
    CHECK(again::retry(operation, again::fixed{0s}, again::on<std::exception>() | negative,
                       {.observer = observer}) == 4);
    CHECK(operation.calls == 2);
}

TEST_CASE("a wait as long as time itself ends on the fake clock") {
    again::fake_clock clock;
    const auto result = again::try_retry([] { return -1; }, again::fixed{std::chrono::hours::max()},
                                         negative, {.max_attempts = 3, .clock = &clock});
    CHECK(clock.sleeps() == delays(2, nanoseconds::max()));
    CHECK(result.waited() == nanoseconds::max());
    CHECK_THROWS_AS(clock.advance(-1s), std::invalid_argument);
}

TEST_CASE("every stop reason has its own name") {
    std::set<std::string_view> names;
    for (int reason = 0; reason <= static_cast<int>(stop_reason::unavailable); ++reason) {
        CHECK(names.insert(to_string(static_cast<stop_reason>(reason))).second);
    }
    CHECK(to_string(stop_reason::unavailable) == "unavailable");
    CHECK(to_string(stop_reason::hint_too_long) == "hint_too_long");
}

TEST_CASE("a deadline may be a time of day, on any clock") {
    using std::chrono::system_clock;
    again::fake_clock fake;
    const auto attempts_by = [](auto deadline, again::clock_source* clock, nanoseconds wait) {
        return again::try_retry([] { return -1; }, again::fixed{wait}, negative,
                                {.deadline = deadline, .clock = clock})
            .attempts();
    };
    CHECK(attempts_by(system_clock::now() + 150s, &fake, 1min) == 3);
    CHECK(attempts_by(system_clock::now() + 1min, nullptr, 2min) == 1);
    CHECK(attempts_by(system_clock::now() - 1s, nullptr, 0s) == 0);
    CHECK(attempts_by(system_clock::time_point::min(), &fake, 0s) == 0);
    CHECK(attempts_by(system_clock::time_point::max(), &fake, 1h) == 5);
    CHECK(attempts_by(std::chrono::sys_days{std::chrono::year{9999} / 1 / 1}, nullptr, 0s) == 5);
}
