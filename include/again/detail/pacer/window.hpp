// How many calls the pacer lets be in flight. It keeps a first wave small, and an overloaded
// server's queue shorter than the callers' timeout.
#pragma once

#include <again/detail/pacer/call.hpp>

#include <algorithm>
#include <limits>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class window {
public:
    /// A known rate limit already restrains the first wave.
    explicit window(bool starts_small) noexcept
        : size_{starts_small ? 2 : std::numeric_limits<double>::infinity()} {}

    [[nodiscard]] int in_flight() const noexcept { return in_flight_; }
    [[nodiscard]] double size() const noexcept { return size_; }

    /// When the next call may go. A full window opens by itself, so slow, hung and nested calls
    /// hold their slots only for a while.
    [[nodiscard]] time_point opens_at() const noexcept {
        return full() ? add(last_send_, longer(slot_lease, add(timeout_, timeout_ / 2)))
                      : time_point::min();
    }

    void on_send(time_point now) noexcept {
        if (full()) {
            size_ = 2 * in_flight_;
        }
        ++in_flight_;
        last_send_ = now;
    }

    void on_return() noexcept { --in_flight_; }

    /// Doubles each round trip while it is in use, slowing as answers near a quarter of the
    /// timeout.
    void on_success(const sent_call& call, time_point now) noexcept {
        if (timeout_.count() > 0 && now - last_timeout_ > timeout_memory + timeout_) {
            timeout_ = {};
        }
        if (2 * (in_flight_ + 1) >= size_) {
            const double room = timeout_.count() == 0 ? 1
                                                      : 1 - growth_divisor * in_seconds(call.took) /
                                                                in_seconds(timeout_);
            size_ += std::max(room, 1 / size_);
        }
    }

    void on_timeout(const sent_call& call, time_point now) noexcept {
        size_ = std::max(1.0, std::min(size_, 2.0 * (in_flight_ + 1)) * kept_at_a_timeout);
        timeout_ = call.took;
        last_timeout_ = now;
    }

private:
    /// With nothing sent for this long, a full window doubles: 64 slow calls all start in 5 s.
    static constexpr std::chrono::seconds slot_lease{1};
    /// A timeout is forgotten after this long, so that one does not slow growth for ever.
    static constexpr std::chrono::seconds timeout_memory{60};
    static constexpr double kept_at_a_timeout = 0.8;
    /// Doubling stops well short of the timeout, since the server's queue shows only a round trip
    /// later.
    static constexpr double growth_divisor = 4;

    [[nodiscard]] bool full() const noexcept { return in_flight_ + 1 > size_; }

    double size_;
    int in_flight_ = 0;
    time_point last_send_;
    time_point last_timeout_;
    nanoseconds timeout_{}; // how long the latest call that timed out had taken
};

}}} // namespace again::AGAIN_ABI::detail
