// What keeps the Redis guards safe from fork, signals and pthread_cancel.
#pragma once

#include <again/detail/config.hpp>

#include <pthread.h>

#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// A mutex that is never copied locked into a child. It is shared, so hold it only briefly.
inline std::mutex& fork_safe_mutex() {
    static std::mutex mutex;
    [[maybe_unused]] static const int registered =
        ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
    return mutex;
}

/// Puts off `pthread_cancel`, which would abort the process inside a guard's `release`.
struct uninterrupted : pinned {
    uninterrupted() noexcept { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before); }
    ~uninterrupted() { ::pthread_setcancelstate(before, &before); }
    int before = 0;
};

/// A thread that takes none of the process's signals.
template <class Work>
std::thread quiet_thread(Work work) {
    struct blocked_signals {
        blocked_signals() noexcept {
            sigset_t all;
            sigfillset(&all);
            ::pthread_sigmask(SIG_SETMASK, &all, &before);
        }
        ~blocked_signals() { ::pthread_sigmask(SIG_SETMASK, &before, nullptr); }
        sigset_t before{};
    } inherited;
    return std::thread{std::move(work)};
}

}}} // namespace again::AGAIN_ABI::detail
