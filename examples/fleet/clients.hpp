// Client processes, each with its own guards, and the strategies that they can follow.
#pragma once

#include "aws_model.hpp"
#include "call.hpp"
#include "setup.hpp"

#include <again/budget.hpp>
#include <again/circuit_breaker.hpp>
#include <again/pacer.hpp>

#include <ranges>
#include <stdexcept>
#include <string>

namespace fleet {

/// A strategy is names joined by +: a backoff policy (full jitter if there is none) and any guards.
class process {
public:
    process(world& where, const setup& given, const std::string& strategy) : world_{where} {
        options_.max_attempts =
            given.attempts > 0 ? static_cast<int>(given.attempts) : again::unlimited;
        options_.clock = &where;
        if (given.time_limit > 0) {
            options_.time_limit = 1s * given.time_limit;
        }
        // The pacer does the spacing, so its callers need only a short backoff. AWS's base is 1 s.
        const double usual_base = strategy.find("pacer") != std::string::npos ? 0.1 : 1;
        base_ = 1s * (given.base > 0 ? given.base : usual_base);
        cap_ = 1s * given.cap;
        add("full");
        for (const auto name : std::views::split(strategy, '+')) {
            add({name.begin(), name.end()});
        }
    }

    void start_call(operation attempt, answer done) {
        options_.seed = world_.seed();
        std::make_shared<call>(world_, backoff_, options_, std::move(attempt), std::move(done))
            ->start();
    }

private:
    template <class Guard, class... Settings>
    void add_guard(const Settings&... settings) {
        options_.guards.push_back(guards_.emplace_back(std::make_unique<Guard>(settings...)).get());
    }

    void add(const std::string& name) {
        const std::map<std::string, std::function<void()>> known{
            {"none", [&] { backoff_ = again::fixed{0s}; }},
            {"fixed", [&] { backoff_ = again::fixed{base_}; }},
            {"linear", [&] { backoff_ = again::linear{base_, cap_}; }},
            {"exponential", [&] { backoff_ = again::exponential{base_, cap_}; }},
            {"full", [&] { backoff_ = again::full_jitter{base_, cap_}; }},
            {"equal", [&] { backoff_ = again::equal_jitter{base_, cap_}; }},
            // Half the base, as in AWS's article: its first delay is then about the others'.
            {"decorrelated", [&] { backoff_ = again::decorrelated_jitter{base_ / 2, cap_}; }},
            {"budget", [&] { add_guard<again::budget>(); }},
            {"breaker",
             [&] {
                 add_guard<again::circuit_breaker>(
                     again::circuit_breaker::settings{.seed = world_.seed()});
             }},
            {"pacer",
             [&] { add_guard<again::pacer>(again::pacer::settings{.seed = world_.seed()}); }},
            {"aws-quota", [&] { add_guard<aws_quota>(); }},
            {"aws-adaptive", [&] { add_guard<aws_adaptive>(); }}};
        if (!known.contains(name)) {
            throw std::invalid_argument{"unknown strategy \"" + name + '"'};
        }
        known.at(name)();
    }

    world& world_;
    again::duration base_;
    again::duration cap_;
    again::any_backoff backoff_ = again::fixed{0s};
    again::options options_;
    std::vector<std::unique_ptr<again::guard>> guards_;
};

/// One run: a world, its processes, and the load that they offer.
struct simulation {
    simulation(const setup& numbers, const std::string& strategy, std::uint64_t seed)
        : given{numbers}, time{std::make_unique<world>(seed)} {
        processes.reserve(static_cast<std::size_t>(given.processes));
        while (static_cast<double>(processes.size()) < std::floor(given.processes)) {
            processes.emplace_back(*time, given, strategy);
        }
    }

    /// Makes every request with this operation, from the first `entries` processes.
    measures run(const operation& attempt, std::size_t entries) {
        attempt_ = attempt;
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
    measures run(const operation& attempt) { return run(attempt, processes.size()); }

    setup given;
    measures seen;
    double timed_if_before = HUGE_VAL; ///< later requests do not count towards `seen.seconds`
    std::vector<process> processes;
    std::unique_ptr<world> time; // Last, so that unfinished calls end before their guards.

private:
    void request(std::size_t index, const std::function<void()>& then) {
        ++seen.requests;
        processes[index].start_call(attempt_, [this, then, start = time->seconds()](verdict said) {
            seen.succeeded += said.is_success() ? 1 : 0;
            seen.latencies.push_back(time->seconds() - start);
            seen.seconds = start < timed_if_before ? time->seconds() : seen.seconds;
            if (then) {
                time->after(0s, then);
            }
        });
    }

    void work(std::size_t index) {
        if (jobs_left_[index]-- >= 1) {
            request(index, [this, index] { work(index); });
        }
    }

    void arrive() {
        time->after(1s * time->exponential(given.arrivals), [this] {
            if (time->seconds() < given.duration) {
                request(static_cast<std::size_t>(time->seed() % jobs_left_.size()), {});
                arrive();
            }
        });
    }

    operation attempt_;
    std::vector<double> jobs_left_;
};

} // namespace fleet
