// The blocking wait.
#pragma once

#include <again/options.hpp>

#include <condition_variable>
#include <mutex>

namespace again::inline AGAIN_ABI::detail {

/// Sleeps until the time is up, a guard wakes it, or a stop is requested.
class sleeper final : public waker {
public:
    void wake() noexcept override {
        const std::scoped_lock lock{mutex_};
        woken_ = true;
        if (changed_ != nullptr) {
            changed_->notify_one();
        }
    }

    void sleep(nanoseconds delay, const options& settings) {
        if (const nanoseconds real = real_wait(settings.clock, delay); real.count() > 0) {
            block(real, settings);
        }
    }

private:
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

    AGAIN_NOINLINE void block(nanoseconds delay, [[maybe_unused]] const options& settings) {
#ifdef __cpp_lib_jthread
        const std::stop_callback on_stop{settings.stop, [this] { wake(); }};
#endif
        std::unique_lock lock{mutex_};
        listening scope{changed_};
        time_point now = std::chrono::steady_clock::now();
        for (const time_point end = add(now, delay); !woken_ && now < end;
             now = std::chrono::steady_clock::now()) {
            scope.changed.wait_until(lock, now + shorter(end - now, longest_real_wait));
        }
        woken_ = false;
    }

    std::mutex mutex_;
    std::condition_variable* changed_ = nullptr;
    bool woken_ = false;
};

} // namespace again::inline AGAIN_ABI::detail
