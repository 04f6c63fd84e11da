// A verdict's decision and its evidence.
#include "support/catch.hpp"

using enum again::server_health;

static_assert(sizeof(verdict) <= 16 && std::is_trivially_copyable_v<verdict>);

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
