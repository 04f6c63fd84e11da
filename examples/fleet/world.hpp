// Virtual time, and the events that happen in it.
#pragma once

#include <again/backoff.hpp>
#include <again/clock.hpp>
#include <again/verdict.hpp>

#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <numbers>
#include <utility>

namespace fleet {

using namespace std::chrono_literals;
using again::nanoseconds;
using again::verdict;

inline double in_seconds(nanoseconds span) { return std::chrono::duration<double>{span}.count(); }

class world final : public again::clock_source {
public:
    explicit world(std::uint64_t seed) : random_{seed} {}

    [[nodiscard]] again::time_point now() const noexcept override {
        return again::time_point{now_};
    }
    [[nodiscard]] double seconds() const { return in_seconds(now_); }
    nanoseconds begin_wait(nanoseconds /*delay*/) override { return {}; } // Nothing here blocks.

    void after(again::duration delay, std::function<void()> event) {
        events_.emplace(now_ + delay, std::move(event));
    }

    /// Runs until nothing is left to happen, or for a virtual day.
    void run() {
        while (!events_.empty() && events_.begin()->first < 24h) {
            const auto next = events_.extract(events_.begin());
            now_ = next.key();
            next.mapped()();
        }
    }

    // The library's generator, since <random>'s distributions differ between platforms.
    std::uint64_t seed() {
        return static_cast<std::uint64_t>(random_.between({}, nanoseconds::max()).count());
    }
    double uniform(double low = 0, double high = 1) {
        return low + (high - low) * std::ldexp(static_cast<double>(seed() >> 10), -53);
    }
    double log_uniform(double low, double high) { return low * std::pow(high / low, uniform()); }
    double exponential(double rate) { return -std::log(1 - uniform()) / rate; }
    double normal(double mean, double deviation) {
        const double radius = std::sqrt(2 * exponential(1));
        return mean + deviation * radius * std::cos(uniform(0, 2 * std::numbers::pi));
    }

private:
    again::random_source random_;
    nanoseconds now_{};
    std::multimap<nanoseconds, std::function<void()>> events_;
};

} // namespace fleet
