// What the guards must achieve in the fleet simulator, with their default settings. Time is virtual
// and every run is seeded.
#include "../../examples/fleet/scenarios.hpp"
#include "support/catch.hpp"

namespace {

struct means {
    double calls = 0;
    double wasted = 0;
    double seconds = 0;
    double success_percent = 0;
    double calls_a_request = 0;
};

means simulate(std::string_view name, const std::string& strategy, int seeds = 10,
               void (*change)(fleet::setup&) = nullptr) {
    const fleet::scenario& chosen =
        *std::ranges::find(fleet::scenarios, name, &fleet::scenario::name);
    fleet::setup numbers = chosen.defaults;
    if (change != nullptr) {
        change(numbers);
    }
    means mean;
    for (int seed = 1; seed <= seeds; ++seed) {
        fleet::simulation once{numbers, strategy, static_cast<std::uint64_t>(seed)};
        const fleet::measures seen = chosen.run(once);
        mean.calls += seen.attempts / seeds;
        mean.wasted += seen.wasted() / seeds;
        mean.seconds += seen.seconds / seeds;
        mean.success_percent += (100 - seen.lost()) / seeds;
        mean.calls_a_request += seen.attempts / static_cast<double>(seen.calls.size()) / seeds;
    }
    return mean;
}

bool near(double value, double reference) { return std::abs(value / reference - 1) <= 0.1; }

} // namespace

TEST_CASE("contention among 100 clients matches the figures of AWS's simulator") {
    const auto [strategy, writes, time] =
        GENERATE(std::tuple{"none", 2425, 2.031}, std::tuple{"exponential", 1846, 63.309},
                 std::tuple{"equal", 812, 6.539}, std::tuple{"full", 796, 4.908},
                 std::tuple{"decorrelated", 998, 4.780});
    const means seen = simulate("contention", strategy, 100);
    CAPTURE(strategy, seen.calls, seen.seconds);
    CHECK((near(seen.calls, writes) && near(seen.seconds, time)));
}

TEST_CASE("a herd, a batch and an outage waste few calls and lose none") {
    const auto [name, most_wasted, most_time] =
        GENERATE(std::tuple{"herd", 32, 14.8}, std::tuple{"batch", 325, 108.0},
                 std::tuple{"outage", 260, 29.0}, std::tuple{"slow", 0, 31.5});
    const means seen = simulate(name, "pacer");
    CAPTURE(name);
    CHECK(seen.wasted <= most_wasted);
    CHECK(seen.seconds <= most_time);
    CHECK(seen.success_percent > 99.99999);
}

TEST_CASE("random 429s do not collapse the rate") {
    const auto noisy_batch = [](fleet::setup& numbers) { numbers.random_429 = 0.05; };
    CHECK(simulate("batch", "pacer", 3, noisy_batch).seconds <=
          simulate("batch", "aws-adaptive", 3, noisy_batch).seconds);
    CHECK(simulate("noise", "pacer", 5, [](fleet::setup& numbers) {
              numbers.random_503 = 0;
              numbers.random_429 = 0.05;
              numbers.duration = 1000;
          }).success_percent >= 99);
}

TEST_CASE("an overloaded server recovers") {
    CHECK(simulate("overload", "pacer").success_percent >= 98.5);
}

TEST_CASE("the model of AWS's adaptive mode has its retry quota") {
    CHECK(near(simulate("overload", "aws-adaptive").success_percent, 60));
}

TEST_CASE("budgets stop layers from multiplying calls") {
    CHECK(near(simulate("layers", "full", 1).calls_a_request, 27));
    CHECK(simulate("layers", "budget").calls_a_request <= 1.03);
}

TEST_CASE("no guard loses calls to ordinary noise") {
    const double plain = simulate("noise", "full").success_percent;
    for (const char* guard : {"budget", "breaker", "pacer"}) {
        CHECK(simulate("noise", guard).success_percent >= plain - 0.05);
    }
}
