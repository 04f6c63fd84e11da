// Random services, loads and sets of guards, each compared with no guard.
#pragma once

#include "scenarios.hpp"

namespace fleet {

struct situation {
    setup numbers{.processes = 1, .base = 0.1, .cap = 10};
    std::string guards;
};

inline void add_fault(setup& to, world& draw, double demand) {
    const double kind = draw.uniform();
    const auto either = [&] { return draw.uniform() < 0.5 ? 1.0 : 0.0; };
    if (kind < 0.1) { // Healthy.
        to.random_404 = either() * draw.uniform(0, 0.7);
    } else if (kind < 0.35) { // Noisy.
        const std::array shares{&to.random_503, &to.random_503, &to.random_429, &to.random_429,
                                &to.random_hang};
        double* const share = shares.at(static_cast<std::size_t>(draw.uniform(0, 5)));
        *share = draw.log_uniform(0.01, 0.5);
        to.random_from = either() * trouble_begins;
        to.hints = either();
    } else if (kind < 0.5) { // Poisoned.
        (either() > 0 ? to.poisoned : to.stray) = draw.log_uniform(0.002, 0.3);
        to.poisoned_run = either() * 10;
    } else if (kind < 0.7) { // Limited.
        to.rate = std::max(1.0, demand * draw.log_uniform(0.3, 3));
        to.burst = std::ceil(to.rate * draw.log_uniform(0.1, 5));
        to.window = either() * std::round(draw.log_uniform(1, 10));
        to.hints = either();
    } else { // Down, or overloaded, and back.
        to.trouble = draw.log_uniform(0.5, 30);
        if (kind < 0.85) {
            to.down = 1;
            to.down_hint = draw.uniform() < 0.25 ? std::round(draw.uniform(1, 10)) : 0;
        } else if (kind < 0.92) {
            to.hung = 1;
        } else {
            to.capacity = demand * draw.uniform(1.3, 3);
            to.slowed = demand * draw.uniform(0.2, 0.8);
        }
    }
}

/// About a minute of calls to a service with one or two faults.
inline situation random_situation(std::uint64_t seed) {
    world draw{seed};
    situation drawn;
    setup& to = drawn.numbers;
    to.round_trip = draw.log_uniform(0.01, 0.3);
    to.work = draw.log_uniform(0.01, 5);
    to.spread = draw.uniform(0, 0.6);
    to.slow_failures = draw.uniform() < 0.25 ? 1 : 0;
    to.posts = draw.uniform() < 0.2 ? 1 : 0;
    to.processes = std::floor(draw.log_uniform(1, 5));
    to.attempts = std::round(draw.uniform(3, 8));
    const double latency = to.round_trip + to.work;
    double demand = draw.log_uniform(2, 200);
    if (draw.uniform() < 0.6) {
        to.arrivals = demand;
        to.duration = 60;
    } else {
        to.workers = std::ceil(demand * latency / to.processes);
        demand = to.workers * to.processes / latency;
        to.jobs = std::ceil(60 * demand / to.processes);
    }
    for (int faults = draw.uniform() < 0.7 ? 1 : 2; faults > 0; --faults) {
        add_fault(to, draw, demand);
    }
    to.time_limit = draw.uniform() < 0.6 ? std::max(draw.log_uniform(2, 60), 6 * latency) : 0;
    if (to.random_hang + to.hung + to.capacity > 0 || draw.uniform() < 0.3) {
        to.timeout = std::max(latency * draw.log_uniform(2, 10), 0.5);
    }
    std::vector<std::string> names{"budget", "breaker", "pacer"};
    for (int count = static_cast<int>(draw.uniform(1, 4)); count > 0; --count) {
        const auto picked = names.begin() + static_cast<std::ptrdiff_t>(draw.seed() % names.size());
        drawn.guards += (drawn.guards.empty() ? "" : "+") + *picked;
        names.erase(picked);
    }
    return drawn;
}

/// What guards cost their user, beside the same calls with none.
struct harm {
    harm(const situation& drawn, std::uint64_t seed) {
        simulation bare{drawn.numbers, "full", seed};
        simulation guarded{drawn.numbers, drawn.guards, seed};
        const measures without = plain(bare);
        const measures with = plain(guarded);
        // To fail calls while a service is down is what a budget and a breaker are for.
        const bool sheds = drawn.guards != "pacer" && drawn.numbers.trouble > 0;
        const double from = sheds ? trouble_begins + drawn.numbers.trouble : 0;
        const auto loss = [&](const measures& seen) {
            return seen.lost(from) *
                   seen.percent([&](const ending& each) { return each.start >= from; }) / 100;
        };
        const auto time = [&](const measures& seen) {
            return drawn.numbers.arrivals > 0 ? seen.latency(0.99) : seen.seconds;
        };
        lost = {loss(without), loss(with)};
        seconds = {time(without), time(with)};
        saved = without.lost() - with.lost();
    }

    /// In percentage points.
    [[nodiscard]] double more_lost() const { return lost[1] - lost[0]; }

    /// A wait that saves calls is what a pacer is for, and a second is not much.
    [[nodiscard]] double slowdown() const {
        return saved >= 1 ? 1 : (seconds[1] + 1) / (seconds[0] + 1);
    }

    [[nodiscard]] bool is_much() const { return more_lost() > 10 || slowdown() > 3; }

    std::array<double, 2> lost{};    ///< without and with the guards, in percent
    std::array<double, 2> seconds{}; ///< p99 latency, or a batch's whole time
    double saved = 0;
};

} // namespace fleet
