#include "guards/fixture.hpp"

#include <again/budget.hpp>

#include <limits>

namespace {

int retries_granted(bench<again::budget>& test) {
    const auto result = test.call({verdict::retry()}, {.max_attempts = again::unlimited});
    CHECK(result.reason() == stop_reason::budget_exhausted);
    return result.attempts() - 1;
}

} // namespace

TEST_CASE("a budget runs out, but never refuses a first attempt") {
    bench<again::budget> test;
    CHECK(retries_granted(test) == 50);
    CHECK(retries_granted(test) == 0);
    CHECK(test.call({ok}).ok());
    CHECK(test.guard.snapshot().refused == 2);
}

TEST_CASE("successes earn a share of retries, up to the capacity") {
    bench<again::budget> test;
    retries_granted(test);
    test.repeat(100, verdict::fail());
    test.repeat(14, ok);
    CHECK(retries_granted(test) == 2);
    test.repeat(1, ok);
    CHECK(test.call({verdict::retry(), ok}, {}).ok());
    test.repeat(1000, ok);
    CHECK(test.guard.snapshot().tokens == 50);
}

TEST_CASE("retries that end in a success cost nothing") {
    bench<again::budget> test{{.ratio = 0, .per_second = 0, .capacity = 3}};
    for (int call = 0; call < 10; ++call) {
        CHECK(test.call({verdict::retry(), verdict::retry(), ok}, {}).ok());
    }
    CHECK(retries_granted(test) == 3);
}

TEST_CASE("time earns retries for a quiet client") {
    bench<again::budget> test;
    test.clock.advance(1h);
    CHECK(retries_granted(test) == 50);
    test.clock.advance(7s);
    CHECK(retries_granted(test) == 3);
    test.clock.advance(1s);
    CHECK(retries_granted(test) == 1);
    test.clock.advance(std::chrono::years{200});
    CHECK(retries_granted(test) == 50);
}

TEST_CASE("a refusal hints at the time that one token takes to earn") {
    const again::options endless{.max_attempts = again::unlimited};
    CHECK(bench<again::budget>{}.call({verdict::retry()}, endless).hint() == 2s);
    CHECK_FALSE(bench<again::budget>{{.per_second = 0}}.call({verdict::retry()}, endless).hint());
}

TEST_CASE("only an unsent retry is refunded") {
    bench<again::budget> test{{.capacity = 3}};
    again::ticket first;
    again::ticket retry{.attempt = 2};
    for (const fate what : {fate::abandoned, fate::unsent}) {
        REQUIRE((test.goes(retry) && test.goes(first)));
        test.drop(retry, what);
        test.drop(first, what);
        CHECK(test.guard.snapshot().tokens == 2);
    }
}

TEST_CASE("a budget's wrong settings are named") {
    CHECK_THROWS_WITH(again::budget({.ratio = -1}), mentions("ratio"));
    CHECK_THROWS_WITH(again::budget({.per_second = std::numeric_limits<double>::quiet_NaN()}),
                      mentions("per_second"));
    CHECK_THROWS_WITH(again::budget({.capacity = 0}), mentions("capacity"));
}

#ifdef __linux__
#include <sys/mman.h>

TEST_CASE("a success on a full budget writes nothing: it works in read-only memory") {
    void* const page =
        ::mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    auto* const budget = new (page) again::budget;
    REQUIRE(::mprotect(page, 4096, PROT_READ) == 0);
    CHECK(again::try_retry(verdict::success, again::fixed{0s}, as_said, {.guards = {budget}}).ok());
    ::munmap(page, 4096);
}
#endif

TEST_CASE("progress spends nothing, and gives back the retries that led to it") {
    bench<again::budget> test{{.ratio = 0, .per_second = 0, .capacity = 1}};
    const verdict further = verdict::retry().with_progress();
    CHECK(further.health() == again::server_health::healthy);
    CHECK(
        test.call({further, verdict::retry(), further, verdict::retry(), further, further, ok}, {})
            .ok());
    CHECK(test.guard.snapshot().tokens == 1);
}
