// The blocking wait.
#pragma once

#include <again/guard.hpp>

#include <condition_variable>
#include <mutex>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Sleeps until the time is up or it is woken.
class sleeper final : public waker {
public:
    void wake() noexcept override {
        const std::scoped_lock lock{mutex_};
        woken_ = true;
        if (changed_ != nullptr) {
            changed_->notify_one();
        }
    }

    /// Sleeps for a real time. A wake that came since the last sleep ends it at once.
    AGAIN_NOINLINE void sleep(nanoseconds delay) {
        std::unique_lock lock{mutex_};
        listening scope{changed_};
        time_point now = std::chrono::steady_clock::now();
        for (const time_point end = add(now, delay); !woken_ && now < end;
             now = std::chrono::steady_clock::now()) {
            scope.changed.wait_until(lock, now + shorter(end - now, longest_piece));
        }
        woken_ = false;
    }

private:
    /// Condition variables overflow on very long waits.
    static constexpr std::chrono::hours longest_piece{24};

    /// The condition variable exists only during a wait, so that a call that never waits builds
    /// none.
    struct listening {
        explicit listening(std::condition_variable*& where) : published{where} {
            published = &changed;
        }
        listening(const listening&) = delete;
        listening& operator=(const listening&) = delete;
        ~listening() { published = nullptr; }

        std::condition_variable changed;
        std::condition_variable*& published;
    };

    std::mutex mutex_;
    std::condition_variable* changed_ = nullptr;
    bool woken_ = false;
};

}}} // namespace again::AGAIN_ABI::detail
