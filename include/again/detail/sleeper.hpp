// The blocking wait.
#pragma once

#include <again/guard.hpp>

#include <condition_variable>
#include <mutex>
#include <optional>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Sleeps until the time is up or it is woken.
class sleeper final : public waker {
public:
    sleeper() noexcept {} // NOLINT(modernize-use-equals-default): g++ would zero all of it, slowly

    void wake() noexcept override {
        const std::scoped_lock lock{mutex_};
        woken_ = true;
        if (changed_) {
            changed_->notify_one();
        }
    }

    /// Sleeps for a real time. A wake that came since the last sleep ends it at once.
    AGAIN_NOINLINE void sleep(nanoseconds delay) {
        std::unique_lock lock{mutex_};
        std::condition_variable& changed = changed_ ? *changed_ : changed_.emplace();
        time_point now = std::chrono::steady_clock::now();
        for (const time_point end = add(now, delay); !woken_ && now < end;
             now = std::chrono::steady_clock::now()) {
            changed.wait_until(lock, now + shorter(end - now, longest_piece));
        }
        woken_ = false;
    }

private:
    /// Condition variables overflow on very long waits.
    static constexpr std::chrono::hours longest_piece{24};

    std::mutex mutex_;
    std::optional<std::condition_variable> changed_; // A call that never waits builds none.
    bool woken_ = false;
};

}}} // namespace again::AGAIN_ABI::detail
