// The blocking wait.
#pragma once

#include <again/core/options.hpp>

#include <condition_variable>
#include <mutex>
#include <optional>

namespace again::inline AGAIN_ABI::detail {

/// Sleeps until the time is up, a guard wakes it, or a stop is requested.
class sleeper final : public waker {
public:
    sleeper() noexcept {} // NOLINT(modernize-use-equals-default): that would zero the whole object

    void wake() noexcept override {
        const std::scoped_lock lock{mutex_};
        woken_ = true;
        if (changed_) {
            changed_->notify_one();
        }
    }

    void sleep(nanoseconds delay, const options& settings) {
        if (const nanoseconds real = real_wait(settings.clock, delay); real.count() > 0) {
            block(real, settings);
        }
    }

private:
    AGAIN_NOINLINE void block(nanoseconds delay, [[maybe_unused]] const options& settings) {
#ifdef __cpp_lib_jthread
        const std::stop_callback on_stop{settings.stop, [this] { wake(); }};
#endif
        std::unique_lock lock{mutex_};
        changed_.emplace();
        time_point now = std::chrono::steady_clock::now();
        for (const time_point end = add(now, delay); !woken_ && now < end;
             now = std::chrono::steady_clock::now()) {
            changed_->wait_until(lock, now + shorter(end - now, longest_real_wait));
        }
        woken_ = false;
    }

    std::mutex mutex_;
    std::optional<std::condition_variable> changed_; // built only by a call that waits
    bool woken_ = false;
};

} // namespace again::inline AGAIN_ABI::detail
