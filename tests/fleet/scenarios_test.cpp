// Situations in which a guard could leave its user worse off than plain jitter. Each figure is the
// mean of 8 seeds; `-s` prints them all.
#include "../../examples/fleet/scenarios.hpp"
#include "support/catch.hpp"

#include <set>

namespace {

using fleet::ending;
using fleet::measures;
using fleet::setup;

/// One process, five attempts, and full jitter from 100 ms to 10 s, unless the set-up says
/// otherwise.
struct trial {
    explicit trial(const setup& numbers, fleet::measures (*how)(fleet::simulation&) = fleet::plain)
        : given{numbers}, run{how} {
        given.processes = given.processes == setup{}.processes ? 1 : given.processes;
        given.attempts = given.attempts == 0 ? 5 : given.attempts;
        given.base = given.base == 0 ? 0.1 : given.base;
        given.cap = std::min(given.cap, 10.0);
    }

    double operator()(const std::string& strategy,
                      const std::function<double(const measures&)>& figure) {
        std::vector<measures>& runs = seen[strategy];
        while (runs.size() < 8) {
            fleet::simulation once{given, strategy, runs.size() + 1};
            runs.push_back(run(once));
        }
        double mean = 0;
        for (const measures& each : runs) {
            mean += figure(each) / 8;
        }
        return mean;
    }

    setup given;
    fleet::measures (*run)(fleet::simulation&);
    std::map<std::string, std::vector<measures>> seen;
};

auto lost_from(double from) {
    return [=](const measures& seen) { return seen.lost(from); };
}
auto wasted_in(double from, double to) {
    return [=](const measures& seen) { return seen.wasted(from, to); };
}
const auto lost = lost_from(0);
const auto wasted = wasted_in(0, HUGE_VAL);
const auto seconds = [](const measures& seen) { return seen.seconds; };
const auto p99 = [](const measures& seen) { return seen.latency(0.99); };

const std::string all_three = "budget+breaker+pacer";
constexpr double many = 1000; // attempts

} // namespace

// clang-format off
TEST_CASE("calls with a time limit recover after an outage") {
    const double hangs = GENERATE(0, 1);
    trial test{{.arrivals = 30, .duration = 120, .work = 0.85, .spread = 0.1, .trouble = 30,
                .down = 1 - hangs, .hung = hangs, .time_limit = 6}};
    CHECK(test("pacer", lost_from(55)) <= 1);
    CHECK(test(all_three, lost_from(55)) <= 1);
}

TEST_CASE("calls with a time limit recover after an overload") {
    trial test{{.arrivals = 60, .duration = 120, .capacity = 90, .trouble = 25, .slowed = 20,
                .time_limit = 4, .timeout = 2}};
    CHECK(test("full", lost_from(50)) > 90);
    CHECK(test("pacer", lost_from(50)) <= 2);
}

TEST_CASE("at twice a rate limit, half of the calls succeed") {
    trial test{{.arrivals = 50, .duration = 120, .work = 0.85, .spread = 0.1, .rate = 25, .burst = 10, .time_limit = 6}};
    CHECK(test("pacer", lost) <= test("full", lost) + 8);
}

TEST_CASE("a breaker stops POSTs in an outage") {
    trial test{{.arrivals = 50, .duration = 100, .posts = GENERATE(1.0, 0.5), .round_trip = 0.15, .trouble = 90, .down = 1}};
    CHECK(test("breaker", wasted_in(25, 100)) <= 40);
}

TEST_CASE("a pacer keeps POSTs back from an outage") {
    trial test{{.arrivals = 50, .duration = 60, .posts = 1, .round_trip = 0.15, .trouble = 35, .down = 1}};
    CHECK(test("pacer", lost) <= 0.1 * test("full", lost));
}

TEST_CASE("a POST that is lost brings the server's hint") {
    trial test{{.arrivals = 50, .duration = 40, .posts = 1, .round_trip = 0.15, .trouble = 20, .down = 1, .down_hint = 7}};
    CHECK(test("pacer", [](const measures& seen) {
        return seen.percent([](const ending& each) { return !each.succeeded && !each.hinted; });
    }) == 0);
}

TEST_CASE("a breaker fails calls as fast beside a pacer as alone") {
    trial test{{.arrivals = 50, .duration = 70, .round_trip = 0.15, .trouble = GENERATE(30.0, 60.0), .down = 1, .time_limit = 30}};
    const auto kept = [&](const measures& seen) {
        return seen.percent([](const ending& each) { return each.latency > 1; }, 10, 10 + test.given.trouble);
    };
    CHECK(test("pacer+breaker", kept) <= test("breaker", kept) + 5);
    CHECK(test("breaker+pacer", kept) <= test("breaker", kept) + 5);
}

TEST_CASE("a breaker opens for a quiet client") {
    trial test{{.arrivals = 0.4, .duration = 900, .round_trip = 0.15, .trouble = 890, .down = 1, .attempts = 3}};
    CHECK(test("breaker", wasted) <= 0.2 * test("full", wasted));
}

TEST_CASE("a breaker closes under nested calls") {
    const auto nested = [](fleet::simulation& run) {
        fleet::server target{run, 0};
        return run.run([&](const fleet::job& asked, double /*remaining*/, const fleet::answer& reply) {
            run.processes[0].start_call(std::bind_front(std::ref(target), asked), reply);
        });
    };
    trial test{{.arrivals = 20, .duration = 90, .round_trip = 0.15, .trouble = 20, .down = 1, .attempts = 3, .timeout = 2}, nested};
    CHECK(test("breaker", lost_from(45)) <= 1);
    CHECK(test("pacer", lost_from(45)) <= 1);
}

TEST_CASE("one poisoned tenant does not open a breaker") {
    trial test{{.arrivals = 50, .duration = 100, .round_trip = 0.15, .poisoned = GENERATE(0.18, 0.6), .attempts = 8}};
    CHECK(test("breaker", lost) <= 1);
}

TEST_CASE("poisoned jobs do not slow a batch") {
    trial test{{.workers = 40, .jobs = 2000, .round_trip = 0.15, .poisoned = 0.05, .poisoned_run = 10,
                .attempts = 8, .base = 0.02, .cap = 0.5}};
    CHECK(test("pacer", seconds) <= 1.25 * test("full", seconds));
}

TEST_CASE("a run of poisoned jobs does not stall a few workers") {
    trial test{{.workers = GENERATE(1.0, 4.0), .jobs = 1000, .round_trip = 0.03, .poisoned = 0.05, .poisoned_run = 10,
                .attempts = 8, .base = 0.02, .cap = 0.5}};
    CHECK(test("pacer", seconds) <= 1.25 * test("full", seconds));
}

TEST_CASE("a long run of poisoned jobs costs a batch little") {
    trial test{{.workers = 8, .jobs = 1100, .poisoned_run = GENERATE(30.0, 100.0)}};
    CHECK(test("pacer", seconds) <= 2.5 * test("full", seconds));
}

TEST_CASE("poisoned calls do not slow the others") {
    trial test{{.arrivals = 30, .duration = 100, .round_trip = 0.15, .poisoned = 0.1, .attempts = 8}};
    CHECK(test("pacer", p99) <= 1.25 * test("full", p99));
}

TEST_CASE("one resource's long hint does not hold the others") {
    trial test{{.arrivals = 30, .duration = 300, .round_trip = 0.15, .stray = GENERATE(0.001, 0.05), .time_limit = 10}};
    CHECK(test("pacer", lost) <= 0.5);
    CHECK(test("pacer", p99) <= 1.25 * test("full", p99));
}

TEST_CASE("a stray's long hint does not lengthen a rate limit's hold") {
    trial test{{.arrivals = 100, .duration = 60, .rate = 50, .window = 8, .hints = 1, .stray = 0.1, .time_limit = 30}};
    CHECK(test("pacer", lost) <= test("full", lost) + 10);
}

TEST_CASE("workers sit out a pause, and come back paced") {
    trial test{{.workers = 300, .jobs = 12'000, .work = 2.45, .spread = 0.25, .rate = 160, .burst = 20,
                .rate_from = 50, .trouble = 40, .paused = 1}};
    CHECK(test("pacer", wasted_in(10, 50)) <= 12);
    CHECK(test("pacer", wasted_in(50, HUGE_VAL)) <= 20);
    CHECK(test("pacer", seconds) <= 1.15 * test("full", seconds));
}

TEST_CASE("random 500s are not an outage") {
    trial test{{.arrivals = 50, .duration = 100, .round_trip = 0.15, .random_503 = GENERATE(0.45, 0.55), .random_from = 10}};
    CHECK(test("pacer", p99) <= 1.25 * test("full", p99));
    CHECK(test("breaker", lost) <= test("full", lost) + 1);
}

TEST_CASE("a wave of slow calls with quick random 500s does not open a breaker") {
    trial test{{.workers = 800, .jobs = 4000, .round_trip = 0.02, .work = 4, .spread = 0.3, .random_503 = 0.35}};
    CHECK(test("breaker", lost) <= test("full", lost) + 1);
}

TEST_CASE("a service that fails every first attempt is not down") {
    static bool hints = false;
    hints = GENERATE(false, true);
    const auto cold_cache = [](fleet::simulation& run) {
        return run.run([&, seen = std::make_shared<std::set<std::size_t>>()](const fleet::job& asked, double /*remaining*/, const fleet::answer& reply) {
            const verdict miss = hints ? verdict::retry_after(2s) : verdict::retry();
            run.time->after(50ms, [reply, said = seen->insert(asked.number).second ? miss : verdict::success()] { reply(said); });
        });
    };
    trial test{{.arrivals = 10, .duration = 120, .time_limit = 30}, cold_cache};
    CHECK(test("pacer", lost) <= 1);
    CHECK(test("breaker", lost) <= 1);
}

TEST_CASE("a flood from cold is let through") {
    trial test{{.arrivals = 15'000, .duration = 3, .round_trip = 0.15}};
    CHECK(test("pacer", lost) == 0);
    CHECK(test("pacer", p99) <= test("full", p99) + 0.5);
}

TEST_CASE("a burst from cold with a short time limit is let through") {
    trial test{{.workers = 100, .jobs = 100, .round_trip = 0.2, .time_limit = 0.5}};
    CHECK(test("pacer", lost) == 0);
}

TEST_CASE("slow calls from cold are let through") {
    trial test{{.workers = 300, .jobs = 300, .work = 4, .spread = 0.1}};
    CHECK(test("pacer", seconds) <= 1.2 * test("full", seconds));
}

TEST_CASE("a few hangs are not an overload") {
    trial test{{.workers = 150, .jobs = 3000, .work = 0.35, .spread = 0.1, .random_hang = 0.04, .timeout = 1.5}};
    CHECK(test("pacer", seconds) <= 1.2 * test("full", seconds));
}

TEST_CASE("a huge cost does not hold the others") {
    const auto with_giant = [](fleet::simulation& run) {
        run.time->after(10s, [&] {
            const auto too_large = [](double /*remaining*/, const fleet::answer& reply) { reply(verdict::fail()); };
            run.processes[0].start_call(too_large, [](verdict /*said*/) {}, 50e6);
        });
        return fleet::plain(run);
    };
    trial told{{.arrivals = 20, .duration = 100, .time_limit = 30, .limit = 2000}, with_giant};
    CHECK(told("pacer", lost) <= 1);
    trial learned{{.arrivals = 30, .duration = 100, .rate = 25, .burst = 5, .time_limit = 30}, with_giant};
    CHECK(learned("pacer", lost) <= learned("full", lost) + 1);
}

TEST_CASE("callers whose loop has stopped do not hold up the queue") {
    static std::size_t stalled = 0;
    stalled = GENERATE(1U, 20U);
    const auto with_stalled = [](fleet::simulation& run) {
        std::vector<again::ticket> tickets(stalled);
        run.time->after(1s, [&] {
            for (again::ticket& each : tickets) {
                each.since = run.time->now();
                (*run.processes[0].guards().begin())->admit(each, run.time->now());
            }
        });
        return fleet::plain(run);
    };
    trial test{{.workers = 50, .jobs = 200, .limit = 40}, with_stalled};
    CHECK(test("pacer", seconds) <= 5 + 2);
}

TEST_CASE("an empty budget does not make looping workers spin") {
    trial test{{.workers = 24, .jobs = 1e6, .duration = 70, .round_trip = 0.15, .trouble = 60, .down = 1, .attempts = 7}};
    CHECK(test("budget", wasted) <= test("full", wasted));
}

TEST_CASE("random 529s lose no more calls than with no guard") {
    trial test{{.arrivals = 50, .duration = 200, .round_trip = 0.15, .random_429 = GENERATE(0.22, 0.3, 0.4, 0.6),
                .random_from = 10, .time_limit = 30}};
    CHECK(test("pacer", lost) <= test("full", lost) + 2);
}

TEST_CASE("a process that starts amid random 529s does not crawl for ever") {
    trial test{{.arrivals = 50, .duration = 400, .round_trip = 0.03, .work = 2.5, .random_429 = 0.3, .time_limit = 30}};
    CHECK(test("pacer", lost_from(120)) <= test("full", lost) + 2);
}

TEST_CASE("a batch finds a rate limit") {
    const auto [hints, most_wasted, most_seconds] = GENERATE(std::tuple{0.0, 61, 87}, std::tuple{1.0, 47, 100});
    trial test{{.processes = 2, .workers = 60, .jobs = 2500, .round_trip = 0.04, .work = 0.11, .rate = 75, .burst = 10,
                .hints = hints, .attempts = many}};
    CHECK(test("pacer", wasted) <= most_wasted);
    CHECK(test("pacer", seconds) <= most_seconds);
}

TEST_CASE("a backlog is cleared after an outage") {
    trial test{{.arrivals = 110, .duration = 80, .round_trip = 0.04, .work = 0.11, .rate = 260, .burst = 26, .trouble = 25,
                .down = 1, .attempts = many, .time_limit = 90}, fleet::outage};
    CHECK(test("pacer", wasted) <= 80);
    CHECK(test("pacer", seconds) <= 21);
}

TEST_CASE("an overload is ridden out") {
    trial test{{.arrivals = 90, .duration = 80, .capacity = 120, .trouble = 14, .slowed = 35, .attempts = 3,
                .time_limit = 15, .timeout = 1.2}};
    CHECK(test("pacer", lost) <= 1);
    CHECK(test("pacer", wasted) <= 120);
}

TEST_CASE("404s and a few 500s cost nothing with all three guards") {
    const auto [missing, failing] = GENERATE(std::pair{0.7, 0.0}, std::pair{0.0, 0.08});
    trial test{{.arrivals = 50, .duration = 100, .round_trip = 0.15, .random_404 = missing, .random_503 = failing}};
    CHECK(test(all_three, lost) <= test("full", lost) + 0.5);
    CHECK(test(all_three, p99) <= 1.25 * test("full", p99));
}

TEST_CASE("a quiet client loses nothing to a breaker through random 500s") {
    trial test{{.arrivals = GENERATE(0.4, 2.0), .duration = 900, .round_trip = 0.15, .random_503 = 0.25}};
    CHECK(test("breaker", lost) <= test("full", lost) + 0.1);
}

TEST_CASE("a budget lets retries get calls through random 500s") {
    trial test{{.arrivals = 50, .duration = 100, .round_trip = 0.15, .random_503 = GENERATE(0.3, 0.45)}};
    CHECK(test("budget", lost) <= test("full", lost) + 1);
}

TEST_CASE("a breaker costs little after a blip") {
    trial test{{.arrivals = 50, .duration = 30, .round_trip = 0.15, .trouble = 1, .down = 1}};
    CHECK(test("breaker", lost_from(13)) == 0);
}
// clang-format on
