// Random services, loads and sets of guards, each beside the same calls with no guard.
// `fleet --scenario harm` prints the worst.
#include "../../examples/fleet/harm.hpp"
#include "support/catch.hpp"

TEST_CASE("default guards seldom leave a user much worse off than none") {
    constexpr int draws = 400;
    int much_worse = 0;
    std::vector<double> more_lost;
    std::vector<double> slowdown;
    for (std::uint64_t seed = 1; seed <= draws; ++seed) {
        const fleet::harm seen{fleet::random_situation(seed), seed};
        much_worse += seen.is_much() ? 1 : 0;
        more_lost.push_back(seen.more_lost());
        slowdown.push_back(seen.slowdown());
    }
    CHECK(much_worse <= draws / 20);
    CHECK(fleet::quantile(more_lost, 0.9) <= 3);
    CHECK(fleet::quantile(slowdown, 0.9) <= 1.25);
    CHECK(fleet::quantile(more_lost, 1) <= 50);
}
