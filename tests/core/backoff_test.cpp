// Backoff policies: exact delays, distributions, bounds and settings.
#include "support/catch.hpp"

#include <again/backoff.hpp>
#include <again/retry.hpp>
#include <again/testing.hpp>

#include <array>
#include <cmath>
#include <limits>
#include <random>

namespace {

nanoseconds delay_at(const again::any_backoff& policy, int retry, std::uint64_t seed = 1,
                     nanoseconds previous = {}) {
    again::random_source random{seed};
    return policy({retry, previous, random});
}

delays first(int count, const again::any_backoff& policy, std::uint64_t seed = 1) {
    again::random_source random{seed};
    delays result;
    for (int retry = 1; retry <= count; ++retry) {
        result.push_back(policy({retry, result.empty() ? 0ns : result.back(), random}));
    }
    return result;
}

/// A chi-squared test, at p = 0.001, that the delays are uniform over [low, high].
void check_uniform(const again::any_backoff& policy, int retry, nanoseconds low, nanoseconds high,
                   nanoseconds previous = {}) {
    std::array<double, 20> bins{};
    constexpr double per_bin = 500;
    for (std::uint64_t seed = 0; seed < 10'000; ++seed) {
        const nanoseconds delay = delay_at(policy, retry, seed, previous);
        REQUIRE((low <= delay && delay <= high));
        ++bins.at(static_cast<std::size_t>((delay - low) * 20 / (high - low + 1ns)));
    }
    double chi_squared = 0;
    for (const double count : bins) {
        chi_squared += (count - per_bin) * (count - per_bin) / per_bin;
    }
    CHECK(chi_squared < 43.8);
}

} // namespace

TEST_CASE("policies without jitter give exact delays") {
    CHECK(first(3, again::fixed{0.25s}) == delays{250ms, 250ms, 250ms});
    CHECK(first(4, again::linear{100ms, 350ms}) == delays{100ms, 200ms, 300ms, 350ms});
    CHECK(first(5, again::exponential{100ms, 1s}) == delays{100ms, 200ms, 400ms, 800ms, 1s});
    CHECK(first(4, again::exponential{100ms, 1s, 1.5}) == delays{100ms, 150ms, 225ms, 337500us});
    CHECK(first(4, again::exponential{1s, 1h, 1.1}) == delays{1s, 1100ms, 1210ms, 1331ms});
    CHECK(first(3, again::exponential{7ns, 1h, 1}) == delays{7ns, 7ns, 7ns});
}

TEST_CASE("exponential growth stays at the cap for ever") {
    const double factor = GENERATE(2.0, 1.5, 3.0, 1e300, std::numeric_limits<double>::infinity());
    for (const int retry : {32, 37, 63, 64, 65, 1025, std::numeric_limits<int>::max()}) {
        CHECK(delay_at(again::exponential{100ms, 1s, factor}, retry) == 1s);
    }
    CHECK(delay_at(again::exponential{1ns, std::chrono::hours::max()}, 63) ==
          nanoseconds{1LL << 62});
    CHECK(delay_at(again::exponential{1ns, std::chrono::hours::max()}, 64) == nanoseconds::max());
}

TEST_CASE("each jitter is uniform over its range, at the cap too") {
    check_uniform(again::full_jitter{100ms, 1s}, 3, 0ms, 400ms);
    check_uniform(again::full_jitter{100ms, 1s}, 500, 0ms, 1s);
    check_uniform(again::equal_jitter{100ms, 1s, 3}, 2, 150ms, 300ms);
    check_uniform(again::equal_jitter{100ms, 1s}, 500, 500ms, 1s);
    check_uniform(again::decorrelated_jitter{100ms, 10s}, 1, 100ms, 300ms);
    check_uniform(again::decorrelated_jitter{100ms, 10s}, 2, 100ms, 6s, 2s);
    check_uniform(again::additive_jitter{1s, 60s, 1s}, 3, 4s, 5s);
    check_uniform(again::additive_jitter{1s, 60s, 1s}, 500, 59s, 60s);
    check_uniform(again::jittered{again::linear{1s, 9s}, 0.25}, 4, 3s, 4s);
}

TEST_CASE("a seed gives the same delays on every platform") {
    CHECK(first(3, again::full_jitter{100ms, 20s}, 42) ==
          delays{74156488ns, 31982078ns, 111440452ns});
    CHECK(first(3, again::decorrelated_jitter{1s, 60s}, 42) ==
          delays{2483129758ns, 2031324372ns, 2419186667ns});
    CHECK(first(3, again::jittered{again::exponential{0.1s, 1h, 1.7}, 0.3}, 42) ==
          delays{92246947ns, 127155430ns, 226454718ns});
}

TEST_CASE("between includes both ends, in either order") {
    again::random_source random{1};
    std::array<int, 3> seen{};
    for (int draw = 0; draw < 300; ++draw) {
        ++seen.at(static_cast<std::size_t>(random.between(1ns, -1ns).count() + 1));
    }
    CHECK((seen[0] > 50 && seen[1] > 50 && seen[2] > 50));
    CHECK(random.between(5s, 5s) == 5s);
    CHECK(random.between(nanoseconds::min(), nanoseconds::max()) != nanoseconds::min());
}

TEST_CASE("no delay is negative or above the cap, whatever the settings") {
    std::mt19937_64 engine{2027};
    const auto any_size = [&] {
        return nanoseconds{static_cast<std::int64_t>((engine() >> 1) >> (engine() % 63))};
    };
    for (int round = 0; round < 3000; ++round) {
        const nanoseconds base = std::max(any_size(), 1ns);
        const nanoseconds cap = round % 5 == 0 ? nanoseconds::max() : std::max(any_size(), base);
        const double factor = 1 + std::ldexp(1.0, static_cast<int>(engine() % 120) - 55);
        const double ratio = static_cast<double>(engine() % 101) / 100;
        const int retry = std::max(1, static_cast<int>((engine() >> 33) >> (engine() % 31)));
        const again::exponential growing{base, cap, factor};
        for (const again::any_backoff& policy : std::initializer_list<again::any_backoff>{
                 again::linear{base, cap}, growing, again::full_jitter{base, cap, factor},
                 again::equal_jitter{base, cap, factor}, again::decorrelated_jitter{base, cap},
                 again::additive_jitter{base, cap, std::min(any_size(), cap)},
                 again::jittered{growing, ratio}}) {
            const nanoseconds delay =
                delay_at(again::any_backoff{policy}, retry, engine(), std::min(any_size(), cap));
            REQUIRE((delay >= 0ns && delay <= cap));
        }
        const double exact =
            std::min(static_cast<double>(cap.count()),
                     static_cast<double>(base.count()) * std::pow(factor, retry - 1));
        REQUIRE(std::abs(static_cast<double>(delay_at(growing, retry).count()) - exact) <=
                0.5 + exact * 1e-6);
    }
}

TEST_CASE("a wrong setting is named") {
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    constexpr std::chrono::duration<double> nan_seconds{nan};
    CHECK_THROWS_AS(again::fixed(-1ms), std::invalid_argument);
    CHECK_THROWS_WITH(again::fixed(nan_seconds), mentions("delay"));
    CHECK_THROWS_WITH(again::linear(0s, 1s), mentions("base must"));
    CHECK_THROWS_WITH(again::full_jitter(nan_seconds, 1s), mentions("base must"));
    CHECK_THROWS_WITH(again::decorrelated_jitter(2s, 1s), mentions("cap"));
    CHECK_THROWS_WITH(again::equal_jitter(1s, nan_seconds), mentions("cap"));
    CHECK_THROWS_WITH(again::exponential(1s, 2s, 0.99), mentions("factor"));
    CHECK_THROWS_WITH(again::exponential(1s, 2s, nan), mentions("factor"));
    CHECK_THROWS_WITH(again::additive_jitter(1s, 2s, 3s), mentions("amount"));
    CHECK_THROWS_WITH(again::additive_jitter(1s, 2s, -1s), mentions("amount"));
    for (const double ratio : {-0.1, 1.1, nan}) {
        CHECK_THROWS_WITH(again::jittered(again::fixed{1s}, ratio), mentions("ratio"));
    }
}

TEST_CASE("a user's policy may return any duration; a negative one means zero") {
    CHECK(first(3, [](const again::backoff_context& context) {
              return 1.5s * (context.retry - 2);
          }) == delays{0s, 0s, 1500ms});
}

TEST_CASE("durations saturate, and read back as chrono durations") {
    using again::duration;
    STATIC_REQUIRE(duration{std::chrono::hours::max()} == nanoseconds::max());
    STATIC_REQUIRE(duration{std::chrono::hours::min()} == nanoseconds::min());
    STATIC_REQUIRE(duration{1e30s} == nanoseconds::max());
    STATIC_REQUIRE(duration{std::chrono::duration<std::uint64_t, std::nano>::max()} ==
                   nanoseconds::max());
    STATIC_REQUIRE(duration{std::chrono::duration<int, std::pico>{2600}} == 3ns);
    STATIC_REQUIRE(duration{0.503s} == 503ms);
    STATIC_REQUIRE(std::chrono::duration_cast<std::chrono::seconds>(duration{2min}) == 120s);
    STATIC_REQUIRE_FALSE(std::is_constructible_v<duration, int>);
}

TEST_CASE("delays gives the numbers that a call would wait, and starts again when reset") {
    const again::decorrelated_jitter policy{100ms, 20s};
    again::fake_clock clock;
    (void)again::try_retry([] { return verdict::retry(); }, policy,
                           [](verdict said) { return said; }, {.clock = &clock, .seed = 7});
    again::delays numbers{policy, 7};
    CHECK(delays{numbers.next(), numbers.next(), numbers.next(), numbers.next()} == clock.sleeps());
    numbers.reset();
    CHECK(numbers.next() <= 300ms);
}

TEST_CASE("a policy sees the last verdict") {
    const auto policy = [](const again::backoff_context& context) {
        return again::exponential{context.verdict == verdict::throttled() ? 1s : 10ms,
                                  1min}(context);
    };
    again::fake_clock clock;
    const auto operation = [](const again::attempt& attempt) {
        return attempt.number == 2 ? verdict::throttled() : verdict::retry();
    };
    (void)again::try_retry(operation, policy, [](verdict said) { return said; },
                           {.max_attempts = 4, .clock = &clock});
    CHECK(clock.sleeps() == delays{10ms, 2s, 40ms});
    CHECK(again::delays{policy}.next(verdict::throttled()) == 1s);
}
