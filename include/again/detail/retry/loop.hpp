// The blocking loop. It knows no operation's type, so a program holds one copy of it.
#pragma once

#include <again/detail/retry_state/judge.hpp>
#include <again/detail/sleeper.hpp>

#include <cerrno>
#include <exception>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// A call, as the loop sees it.
struct erased_call {
    /// Makes one attempt, sets `said`, and points `last` at its result.
    void (*attempt)(erased_call& self, const progress& state);
    backoff_ref backoff;
    const options* settings; ///< null for the defaults
    verdict said;            ///< on the latest attempt; a success before the first
    void* storage = nullptr; ///< of the latest result
    result_view last{};
};

/// Notes `errno` as it is destroyed, so also if an exception leaves.
struct errno_noter {
    ~errno_noter() { noted = live; }
    const int& live;
    int& noted;
};

AGAIN_NOINLINE inline void sleep(sleeper& waiter, nanoseconds real, const options& settings) {
    alarm wait{alarm::use::thread, real, &waiter};
    const alarm_scope scope{settings.clock, wait};
#ifdef __cpp_lib_jthread
    const std::stop_callback on_stop{settings.stop, [&waiter] { waiter.wake(); }};
#endif
    waiter.sleep(settings.clock != nullptr ? settings.clock->ask(wait) : real);
}

inline void wait(sleeper& waiter, nanoseconds delay, const options& settings) {
    if (const nanoseconds real =
            settings.clock != nullptr ? settings.clock->begin_wait(delay) : delay;
        real.count() > 0) {
        sleep(waiter, real, settings);
    }
}

inline void obey(erased_call& call, progress& state, tickets& holder, sleeper& waiter,
                 int& last_errno) {
    const int& own_errno = errno;
    const bool attempted = !call.said.is_success();
    step next = attempted ? state.begin_attempt() : state.admit(holder);
    next = attempted ? state.report(holder, call.said, call.last) : next;
    while (!next.is_stop()) {
        if (next.is_wait()) {
            wait(waiter, next.delay, *call.settings);
            next = state.admit(holder, call.last);
        } else {
            {
                const errno_noter noter{own_errno, last_errno};
                call.attempt(call, state);
            }
            next = state.report(holder, call.said, call.last);
        }
    }
}

AGAIN_NOINLINE inline summary loop(erased_call& call) {
    errno_keeper last_errno;
    call.settings = call.settings != nullptr ? call.settings : &default_options();
    progress state{call.backoff, *call.settings};
    if (may_stop(*call.settings)) {
        state.reset(); // A wait may be cut short, so it must be timed.
    }
    sleeper waiter;
    tickets holder{&waiter, true};
#ifdef __cpp_exceptions
    // Unless an observer or a guard must hear of it, nothing catches, so a core dump shows where
    // the exception was thrown.
    if (call.settings->observer || (may_stop(*call.settings) && !call.settings->guards.empty())) {
        try {
            obey(call, state, holder, waiter, last_errno.value);
        } catch (...) {
            state.fail(holder, std::current_exception());
            throw;
        }
        return state.ending();
    }
#endif
    obey(call, state, holder, waiter, last_errno.value);
    return state.ending();
}

}}} // namespace again::AGAIN_ABI::detail
