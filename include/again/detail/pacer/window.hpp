// How many calls the pacer lets be in flight. It keeps a first wave small, and an overloaded
// server's queue shorter than the callers' timeout.
#pragma once

#include <again/detail/health/call.hpp>

#include <algorithm>
#include <limits>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class window {
public:
    /// A known rate limit already restrains the first wave.
    explicit window(bool starts_small) noexcept
        : size_{starts_small ? 2 : std::numeric_limits<double>::infinity()} {}

    [[nodiscard]] double size() const noexcept { return size_; }
    [[nodiscard]] bool has_timeouts() const noexcept { return timeout_.count() > 0; }

    /// When a caller may go. A full window opens by itself, so slow, hung and nested calls
    /// hold their slots only for a while.
    [[nodiscard]] time_point opens_at(const ticket& caller, int in_flight,
                                      std::int64_t waiting) const noexcept {
        if (!is_full(in_flight)) {
            return time_point::min();
        }
        return has_timeouts()
                   ? add(last_send_, longer(slot_lease, add(timeout_, timeout_ / 2)))
                   : add(caller.since, std::min({longest_caution, caution / (waiting + 1),
                                                 until(caller.deadline, caller.since) / 10}));
    }

    void on_send(int in_flight, time_point now) noexcept {
        if (is_full(in_flight)) {
            size_ = 2 * in_flight;
        }
        last_send_ = now;
    }

    /// Doubles each round trip while it is in use, slowing as answers go a quarter of the way from
    /// the fastest to the timeout.
    void on_success(const sent_call& call, int in_flight, time_point now) noexcept {
        // A caller that can wait longer shows that the timeout was not the server's measure.
        if (has_timeouts() &&
            (call.took > 2 * timeout_ || now - last_timeout_ > timeout_memory + timeout_)) {
            timeout_ = {};
        }
        if (2 * (in_flight + 1) >= size_) {
            fastest_ = shorter(fastest_, call.took);
            const double queued = in_seconds(call.took - fastest_) /
                                  in_seconds(longer(timeout_ - fastest_, nanoseconds{1}));
            const double room = has_timeouts() ? 1 - growth_divisor * queued : 1;
            size_ += std::max(room, 1 / size_);
        }
    }

    /// For a timeout after which no later call has been answered, as in a queue that is too long.
    void on_timeout(const sent_call& call, int in_flight, time_point now) noexcept {
        size_ = std::max(1.0, std::min(size_, 2.0 * (in_flight + 1)) * kept_at_a_timeout);
        timeout_ = longer(call.took, nanoseconds{1});
        last_timeout_ = now;
        fastest_ = nanoseconds::max();
    }

private:
    /// Until an attempt times out the window is mere caution. It costs no caller more than
    /// the first of these or a tenth of its time, and all those waiting no more than the second
    /// together, so that a flood gets through.
    static constexpr nanoseconds longest_caution = std::chrono::milliseconds{500};
    static constexpr nanoseconds caution = std::chrono::seconds{200};
    /// After a timeout, a full window doubles once nothing has been sent for at least this long.
    static constexpr std::chrono::seconds slot_lease{1};
    /// A timeout is forgotten after this long, so that one does not slow growth for ever.
    static constexpr std::chrono::seconds timeout_memory{60};
    static constexpr double kept_at_a_timeout = 0.8;
    /// Doubling stops well short of the timeout, since the server's queue shows only a round trip
    /// later.
    static constexpr double growth_divisor = 4;

    [[nodiscard]] bool is_full(int in_flight) const noexcept { return in_flight + 1 > size_; }

    double size_;
    time_point last_send_;
    time_point last_timeout_;
    nanoseconds timeout_{}; // how long the latest call that timed out had taken
    nanoseconds fastest_{}; // answer since then
};

}}} // namespace again::AGAIN_ABI::detail
