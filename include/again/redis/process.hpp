// What keeps the Redis guards safe from fork, signals and pthread_cancel.
#pragma once

#include <again/core/config.hpp>

#include <pthread.h>

#include <mutex>

namespace again::inline AGAIN_ABI::detail {

/// A mutex that is never copied locked into a child. It is shared, so hold it only briefly.
inline std::mutex& fork_safe_mutex() {
    static std::mutex mutex;
    [[maybe_unused]] static const int registered =
        ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
    return mutex;
}

/// Puts off `pthread_cancel`, which would abort the process inside a guard's `release`.
struct uninterrupted {
    uninterrupted() noexcept { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before); }
    uninterrupted(const uninterrupted&) = delete;
    uninterrupted& operator=(const uninterrupted&) = delete;
    ~uninterrupted() { ::pthread_setcancelstate(before, &before); }
    int before = 0;
};

} // namespace again::inline AGAIN_ABI::detail
