// A verdict's decision and its evidence.
#include "support/catch.hpp"

#include <again/classifiers.hpp>

#include <limits>

using enum again::server_health;

static_assert(sizeof(verdict) <= 48 && std::is_trivially_copyable_v<verdict>);

TEST_CASE("verdicts compare by kind and hint") {
    CHECK(verdict::retry_after(1s) == verdict::retry_after(1000ms));
    CHECK(verdict::retry_after(1s) != verdict::throttled(1s));
    CHECK(verdict::throttled(0s) != verdict::throttled());
    CHECK(verdict::retry_after(-5s).hint() == 0s);
    CHECK(verdict::throttled(-1ns).hint() == 0s);
}

TEST_CASE("without_retry changes the decision and keeps the evidence") {
    for (const auto& [said, health] :
         {std::pair{verdict::fail(), healthy}, std::pair{verdict::retry_now(), healthy},
          std::pair{verdict::retry(), failing}, std::pair{verdict::retry_after(2s), failing},
          std::pair{verdict::timed_out(), slow}, std::pair{verdict::throttled(), throttling},
          std::pair{verdict::throttled(7s), throttling}}) {
        const verdict last = said.without_retry();
        CHECK(last == verdict::fail());
        CHECK_FALSE(last.is_retry());
        CHECK((said.health() == health && last.health() == health));
        CHECK(last.hint() == said.hint());
    }
    CHECK(verdict::success().without_retry().is_success());
}

TEST_CASE("a verdict carries what the attempt cost and what quota is left") {
    using unit = again::quota::unit;
    constexpr verdict said =
        verdict::retry().used(1200).with_quota({.limit = 60, .remaining = 5, .reset = 2s});
    STATIC_REQUIRE(said == verdict::retry());
    for (const verdict each : {said, said.without_retry()}) {
        CHECK(each.used() == 1200);
        CHECK(each.quota_in(unit::requests)->reset == 2s);
        CHECK_FALSE(each.quota_in(unit::cost));
    }
    CHECK(said.with_quota({.remaining = 9}).quota_in(unit::requests)->limit == 60);
    CHECK(said.with_quota({.remaining = 4}).quota_in(unit::requests)->limit == 0);

    const double nonsense = GENERATE(-1.0, 1e300, std::numeric_limits<double>::quiet_NaN());
    CHECK_FALSE(verdict::success().used(nonsense).used());
    CHECK_FALSE(verdict::success().with_quota({.remaining = nonsense}).quota_in(unit::requests));
}

TEST_CASE("| keeps the evidence of a side that says success") {
    const auto counted = [](int) { return verdict::success().used(7); };
    const auto read = [](int value) {
        return (value < 0 ? verdict::retry() : verdict::success()).with_quota({.remaining = 3});
    };
    const verdict said =
        (again::retry_if([](int) { return false; }) | counted | read)(GENERATE(1, -1));
    CHECK(said.used() == 7);
    CHECK(said.quota_in(again::quota::unit::requests)->remaining == 3);
}
