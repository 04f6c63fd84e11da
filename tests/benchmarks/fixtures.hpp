// What our own measurements share.
#pragma once

#include "harness.hpp"

#include <again/retry.hpp>

using namespace std::chrono_literals;

/// Takes sleeping out of a measurement.
struct skipping_clock final : again::clock_source {
    [[nodiscard]] again::time_point now() const noexcept override { return time; }
    again::nanoseconds begin_wait(again::nanoseconds delay) override {
        time += delay;
        return {};
    }
    again::time_point time;
};

inline constexpr auto call = [] { return operation(); };
inline constexpr auto negative = again::retry_if([](int value) { return value < 0; });
inline constexpr again::full_jitter jitter{1us, 1ms}; // short, so that the clock never runs out
