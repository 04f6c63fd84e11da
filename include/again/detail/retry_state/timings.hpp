// What a watched call keeps only in order to tell its observer.
#pragma once

#include <again/options.hpp>

#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class timings {
public:
    void on_queued(nanoseconds span) noexcept { queued_ = add(queued_, span); }

    void on_attempt(time_point now) noexcept {
        began_ = now;
        copies_ = 0;
    }

    /// Numbers a hedge within its race.
    int on_hedge() noexcept {
        ++hedges_;
        return ++copies_;
    }

    void on_verdict(int copy, const verdict& said) noexcept {
        failed_hedges_ += copy > 0 && !said.is_success() ? 1 : 0;
    }

    /// Hands over what has happened since the last time. `copy` gave the latest verdict.
    void fill(event& next, int copy, time_point now) noexcept {
        if (const time_point began = std::exchange(began_, none); began != none) {
            next.took = longer(now - began, {});
            next.copy = copy;
            on_verdict(copy, next.verdict);
        }
        next.queued = std::exchange(queued_, {});
        next.hedges = hedges_;
        next.failed_hedges = failed_hedges_;
    }

private:
    static constexpr time_point none = time_point::min();

    time_point began_ = none;
    nanoseconds queued_{};
    int copies_ = 0;
    int hedges_ = 0;
    int failed_hedges_ = 0;
};

}}} // namespace again::AGAIN_ABI::detail
