// The breaker's sliding window of results.
#pragma once

#include <again/detail/duration.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

struct tally {
    void add(const tally& other, int sign = 1) noexcept {
        attempts += sign * other.attempts;
        failures += sign * other.failures;
        calls += sign * other.calls;
        failed_calls += sign * other.failed_calls;
    }

    std::int64_t attempts = 0;
    std::int64_t failures = 0;
    std::int64_t calls = 0; ///< these two count first attempts only
    std::int64_t failed_calls = 0;
};

class sliding_tally {
public:
    explicit sliding_tally(nanoseconds window) noexcept
        : slice_{longer(window / slices, nanoseconds{1})} {}

    [[nodiscard]] const tally& total() const noexcept { return total_; }

    void count(bool first, bool failed, time_point now) noexcept {
        for (int step = 0; now >= slice_end_ && step < slices; ++step) {
            newest_ = (newest_ + 1) % slices;
            total_.add(std::exchange(recent_[newest_], {}), -1);
            slice_end_ = add(step + 1 == slices ? now : slice_end_, slice_);
        }
        const tally one{1, failed ? 1 : 0, first ? 1 : 0, first && failed ? 1 : 0};
        recent_[newest_].add(one);
        total_.add(one);
    }

private:
    /// The window slides in this many steps.
    static constexpr int slices = 10;

    nanoseconds slice_;
    time_point slice_end_ = time_point::min();
    std::size_t newest_ = 0;
    tally total_;
    std::array<tally, slices> recent_{};
};

}}} // namespace again::AGAIN_ABI::detail
