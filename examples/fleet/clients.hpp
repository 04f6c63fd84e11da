// A client process, with its own guards, and the strategies that it can follow.
#pragma once

#include "aws_model.hpp"
#include "call.hpp"
#include "reader_model.hpp"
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
        options_.max_hint = std::max<again::duration>(options_.max_hint, 2s * given.period);
        if (given.time_limit > 0) {
            options_.time_limit = 1s * given.time_limit;
        }
        if (given.timeout > 0) {
            options_.attempt_timeout = 1s * given.timeout;
        }
        limit_ = given.limit > 0 ? given.limit : HUGE_VAL;
        // The pacer does the spacing, so its callers need only a short backoff. AWS's base is 1 s.
        const double usual_base = strategy.find("pacer") != std::string::npos ? 0.1 : 1;
        base_ = 1s * (given.base > 0 ? given.base : usual_base);
        cap_ = 1s * given.cap;
        add("full");
        for (const auto name : std::views::split(strategy, '+')) {
            add({name.begin(), name.end()});
        }
    }

    [[nodiscard]] const again::guard_list& guards() const { return options_.guards; }

    void start_call(operation attempt, answer done, double cost = 1) {
        options_.seed = world_.seed();
        options_.cost = cost;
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
             [&] {
                 add_guard<again::pacer>(
                     again::pacer::settings{.limit = limit_, .seed = world_.seed()});
             }},
            {"wait-at-zero", [&] { add_guard<wait_at_zero>(); }},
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
    double limit_;
    again::any_backoff backoff_ = again::fixed{0s};
    again::options options_;
    std::vector<std::unique_ptr<again::guard>> guards_;
};

} // namespace fleet
