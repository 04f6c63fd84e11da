// What must not allocate or read the clock. A program of its own, since it replaces operator new.
#include "support/catch.hpp"

#include <again/budget.hpp>
#include <again/http.hpp>
#include <again/retry.hpp>

#include <cstdlib>
#include <new>

namespace {

long allocations = 0;

template <class Work>
long allocations_in(const Work& work) {
    const long before = allocations;
    work();
    return allocations - before;
}

struct counting_clock final : again::clock_source {
    again::time_point now() const noexcept override {
        ++reads;
        return time;
    }
    nanoseconds begin_wait(nanoseconds delay) override {
        time += delay;
        return {};
    }
    again::time_point time;
    mutable int reads = 0;
};

const auto negative = again::retry_if([](int value) { return value < 0; });

} // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
    ++allocations;
    return std::malloc(size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

TEST_CASE("a success reads no clock and allocates nothing") {
    counting_clock clock;
    CHECK(allocations_in([&] {
              (void)again::retry([] { return 1; }, again::full_jitter{1s, 9s}, negative,
                                 {.max_attempts = 9, .clock = &clock});
          }) == 0);
    CHECK(clock.reads == 0);
}

TEST_CASE("nor does one with a budget, though its retries read the clock") {
    counting_clock clock;
    again::budget budget{{.ratio = 0, .per_second = 1, .capacity = 1}};
    const again::options settings{.guards = {&budget}, .clock = &clock};
    CHECK(allocations_in([&] {
              (void)again::retry([] { return 1; }, again::fixed{1s}, negative, settings);
          }) == 0);
    CHECK(clock.reads == 0);
    CHECK(again::try_retry([] { return -1; }, again::fixed{1s}, negative, settings).attempts() ==
          5);
}

TEST_CASE("reading headers allocates nothing") {
    verdict said = verdict::fail();
    CHECK(allocations_in([&] {
              said = again::http::classify("GET", 503,
                                           {{"Date", "Sun Nov  6 08:49:30 1994"},
                                            {"Retry-After", "1, Sun, 06 Nov 1994 08:49:37 GMT"}});
          }) == 0);
    CHECK(said == verdict::throttled(7s));
    CHECK(allocations_in([&] {
              said = again::http::classify("GET", 200,
                                           {{"RateLimit", "\"day\";r=5;t=9"},
                                            {"x-ratelimit-remaining-tokens", "7"},
                                            {"x-ratelimit-reset-tokens", "1m2s"}});
          }) == 0);
    CHECK(said.quota_in(again::quota::unit::cost)->reset == 62s);
}

TEST_CASE("a million failures allocate nothing") {
    counting_clock clock;
    int events = 0;
    const again::options settings{.max_attempts = again::unlimited,
                                  .observer = [&](const again::event&) { ++events; },
                                  .clock = &clock};
    const auto operation = [](const again::attempt& current) { return current.number - 1'000'000; };
    CHECK(allocations_in([&] {
              (void)again::retry(operation, again::full_jitter{1ms, 1s}, negative, settings);
          }) == 0);
    CHECK(events == 1'000'000);
}
