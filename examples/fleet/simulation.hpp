// One run: a world, its processes, and the load that they offer.
#pragma once

#include "clients.hpp"

namespace fleet {

/// What is the same on every attempt of a call.
struct job {
    std::size_t number = 0;
    bool post = false;
    bool poisoned = false;
    bool stray = false;
    double cost = 1;
};

/// Makes one attempt at a job.
using service = std::function<void(const job&, double remaining, const answer&)>;

struct simulation {
    simulation(const setup& numbers, const std::string& strategy, std::uint64_t seed)
        : given{numbers}, time{std::make_unique<world>(seed)}, load_{~seed} {
        processes.reserve(static_cast<std::size_t>(given.processes));
        while (static_cast<double>(processes.size()) < std::floor(given.processes)) {
            processes.emplace_back(*time, given, strategy);
        }
    }

    /// Makes every call on this service, from the first `entries` processes.
    measures run(const service& target, std::size_t entries) {
        target_ = target;
        jobs_left_.assign(entries, given.jobs);
        if (given.arrivals > 0) {
            arrive();
        }
        for (int worker = 0; given.arrivals == 0 && worker < given.workers; ++worker) {
            for (std::size_t index = 0; index < entries; ++index) {
                work(index);
            }
        }
        time->run();
        return seen;
    }
    measures run(const service& target) { return run(target, processes.size()); }

    setup given;
    measures seen;
    std::vector<process> processes;
    std::unique_ptr<world> time; // After them, so that unfinished calls end before their guards.

private:
    void request(std::size_t index, bool by_worker) {
        const std::size_t number = seen.calls.size();
        const bool in_run = number >= 500 && static_cast<double>(number - 500) < given.poisoned_run;
        const job drawn{number, load_.uniform() < given.posts,
                        load_.uniform() < given.poisoned || in_run, load_.uniform() < given.stray,
                        given.cost > 0 ? std::round(given.cost * load_.log_uniform(1, 10)) : 1};
        seen.calls.push_back({.start = time->seconds(), .doomed = drawn.poisoned || drawn.stray});
        processes[index].start_call(
            [this, drawn](double remaining, const answer& reply) {
                target_(drawn, remaining, reply);
            },
            [this, index, number, by_worker](verdict said) {
                ending& ended = seen.calls[number];
                seen.seconds = time->seconds();
                ended = {ended.start, seen.seconds - ended.start, ended.doomed, said.is_success(),
                         said.hint().has_value()};
                if (by_worker) {
                    time->after(ended.doomed ? 0s : said.hint().value_or(0s),
                                [this, index] { work(index); });
                }
            },
            given.hides_cost > 0 ? 1 : drawn.cost);
    }

    void work(std::size_t index) {
        if (jobs_left_[index]-- >= 1 && (given.duration == 0 || time->seconds() < given.duration)) {
            request(index, true);
        }
    }

    void arrive() {
        time->after(1s * load_.exponential(given.arrivals), [this] {
            if (time->seconds() < given.duration) {
                request(static_cast<std::size_t>(load_.seed() % jobs_left_.size()), false);
                arrive();
            }
        });
    }

    world load_; // Draws the same calls whatever the strategy.
    service target_;
    std::vector<double> jobs_left_;
};

} // namespace fleet
