// A default pacer against servers that announce their quotas. Each figure is the mean of 5 seeds;
// `-s` prints them all.
#include "../../examples/fleet/quota_server.hpp"
#include "support/catch.hpp"

namespace {

struct row {
    const char* name;
    fleet::setup numbers;
    double most_wasted; ///< per 100 jobs
    double most_time;   ///< over the least possible
};

// clang-format off
const std::vector<row> rows{
    {"OpenAI, requests", {.processes = 1, .workers = 80, .jobs = 2600, .cost = 150, .work = 3, .style = 1, .requests = 500, .tokens = 1.5e6}, 0.1, 1.04},
    {"OpenAI, tokens", {.processes = 4, .workers = 20, .jobs = 550, .cost = 250, .work = 2.5, .style = 1, .requests = 3000, .tokens = 4e5}, 0.1, 1.08},
    {"OpenAI, tokens, no cost set", {.processes = 4, .workers = 20, .jobs = 550, .cost = 250, .hides_cost = 1, .work = 2.5, .style = 1, .requests = 3000, .tokens = 4e5}, 0.5, 1.12},
    {"OpenAI, both", {.processes = 10, .workers = 16, .jobs = 520, .cost = 200, .work = 2.5, .style = 1, .requests = 1000, .tokens = 8e5}, 0.1, 1.08},
    {"Anthropic, 1 process", {.processes = 1, .workers = 40, .jobs = 1400, .cost = 200, .work = 3, .style = 2, .requests = 2000, .tokens = 2e5}, 0.1, 1.04},
    {"Anthropic, 50 processes", {.processes = 50, .workers = 8, .jobs = 92, .cost = 300, .work = 2.5, .style = 2, .requests = 5000, .tokens = 1e6}, 0.2, 1.10},
    {"an outsider takes half", {.processes = 4, .workers = 16, .jobs = 500, .cost = 200, .work = 2.5, .style = 2, .requests = 3000, .tokens = 4.5e5, .outsider = 0.5}, 0.1, 1.12},
    {"GitHub, hour", {.processes = 4, .workers = 10, .jobs = 2250, .work = 0.4, .style = 3, .requests = 4000, .period = 3600, .left = 0.5}, 0.1, 1.01},
    {"GitHub, minute", {.processes = 10, .workers = 8, .jobs = 160, .work = 0.5, .style = 3, .requests = 300}, 0.2, 1.02},
    {"IETF, window, 1 process", {.processes = 1, .workers = 32, .jobs = 550, .work = 0.4, .style = 4, .requests = 100}, 0.1, 1.02},
    {"IETF, window, 50 processes", {.processes = 50, .workers = 5, .jobs = 108, .work = 0.5, .style = 4, .requests = 1000}, 0.3, 1.03},
    {"IETF, bucket", {.processes = 4, .workers = 16, .jobs = 650, .work = 1, .style = 5, .requests = 500}, 0.1, 1.05},
    {"older IETF", {.processes = 4, .workers = 8, .jobs = 325, .work = 0.4, .style = 6, .requests = 200, .period = 20}, 0.1, 1.02},
    {"express, legacy, loopback", {.processes = 5, .workers = 12, .jobs = 180, .round_trip = 0.002, .work = 0.06, .style = 7, .requests = 160, .period = 5}, 1, 1.25},
    {"express, draft 8, loopback", {.processes = 5, .workers = 12, .jobs = 180, .round_trip = 0.002, .work = 0.06, .style = 9, .requests = 160, .period = 5}, 1, 1.07},
    {"express, legacy", {.processes = 10, .workers = 6, .jobs = 220, .work = 0.2, .style = 7, .requests = 250, .period = 8}, 0.3, 1.17},
    {"express, calls outlast the window", {.processes = 4, .workers = 30, .jobs = 875, .work = 4, .style = 8, .requests = 50, .period = 3}, 16, 1.20},
    {"short batch", {.processes = 1, .workers = 50, .jobs = 300, .cost = 150, .work = 2.5, .style = 1, .requests = 600, .tokens = 5e5, .left = 0.8}, 0, 1.05},
    {"says plenty", {.processes = 4, .workers = 10, .jobs = 900, .work = 0.4, .style = 3, .requests = 3000, .hidden = 1000 / 60.0}, 16, 1.20},
    {"says none", {.processes = 1, .workers = 10, .jobs = 2000, .work = 0.5, .style = 3, .requests = 4000, .period = 3600, .says_none = 1}, 0, 1.02},
};
// clang-format on

} // namespace

TEST_CASE("a pacer that reads quotas is seldom refused, and takes little longer than it must") {
    for (const row& each : rows) {
        fleet::setup numbers = each.numbers;
        numbers.round_trip = std::min(numbers.round_trip, 0.04);
        double wasted = 0;
        double time = 0;
        for (std::uint64_t seed = 1; seed <= 5; ++seed) {
            fleet::simulation once{numbers, "pacer", seed};
            const fleet::measures seen = fleet::announced(once);
            wasted += 100 * seen.wasted() / static_cast<double>(seen.calls.size()) / 5;
            time += seen.seconds / fleet::least_time(numbers, seed) / 5;
            REQUIRE(seen.lost() == 0);
        }
        INFO(each.name);
        CHECK(wasted <= each.most_wasted);
        CHECK(time <= each.most_time);
    }
}
