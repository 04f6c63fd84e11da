// The blocking loop, and the short cut that makes an immediate success nearly free.
#pragma once

#include <again/core/retry_state.hpp>
#include <again/detail/judge.hpp>
#include <again/detail/operation.hpp>
#include <again/detail/sleeper.hpp>

#include <cerrno>
#include <optional>
#include <type_traits>
#include <utility>

namespace again::inline AGAIN_ABI::detail {

/// A plain policy is copied only on the way into the loop, so that a success need not store it.
/// A function becomes a pointer.
template <class Backoff>
using kept = std::conditional_t<std::is_trivially_copy_constructible_v<std::decay_t<Backoff>>,
                                std::decay_t<Backoff>, const Backoff&>;

/// Has no destructor to run on a success. If it is ever set, the loop empties it.
union handed_exception {
    handed_exception() noexcept : exception{} {}
    ~handed_exception() {} // NOLINT(modernize-use-equals-default): that would be deleted
    std::exception_ptr exception;
};

/// What the short cut hands to the loop.
template <class T, class Backoff, class Classifier>
struct handover {
    kept<Backoff> backoff;
    counts_for<Classifier> counts;
    std::optional<returned<T>> value;
    std::exception_ptr* exception; ///< null if the classifier claims none
    verdict first;                 ///< a success here means that no attempt was made yet
};

/// Runs `work`. An observer hears of an exception that escapes it. With none, nothing catches it,
/// so a core dump still shows where it was thrown.
template <class Work>
void reporting_escapes([[maybe_unused]] retry_state& state, [[maybe_unused]] permit& holder,
                       [[maybe_unused]] const options& settings, const Work& work) {
#ifdef __cpp_exceptions
    if (settings.observer) {
        try {
            return work();
        } catch (...) {
            state.fail(holder, std::current_exception());
            throw;
        }
    }
#endif
    work();
}

template <class Result, class T, class Operation, class Backoff, class Classifier>
AGAIN_NOINLINE Result loop(handover<T, Backoff, Classifier>&& call, Operation& operation,
                           const Classifier& classifier, const options* given) {
    errno_keeper last_errno;
    const options& settings = given != nullptr ? *given : default_options();
    const bool attempted = !call.first.is_success();
    result<T> last{std::move(call.value),
                   call.exception ? std::exchange(*call.exception, nullptr) : nullptr};
    retry_state state{borrow(call.backoff),
                      settings,
                      {.attempted = attempted, .prompt = true, .punctual = !may_stop(settings)}};
    sleeper waiter;
    permit holder{waiter};
    const auto produce = [&]() -> T {
        return call_operation(operation, [&] { return state.current(); });
    };

    reporting_escapes(state, holder, settings, [&] {
        for (bool made = attempted;; made = false) {
            step next = made ? step{step::action::go} : state.admit(holder, last.view());
            if (next.is_go()) {
                const verdict said =
                    made ? call.first : judge_into(last, produce, classifier, call.counts);
                last_errno.value = errno;
                next = state.report(holder, said, last.view());
            }
            if (next.is_stop()) {
                break;
            }
            waiter.sleep(next.delay, settings);
        }
    });
    if constexpr (std::is_same_v<Result, T>) {
        return checked(last, state.summary()).take();
    } else {
        return {state.summary(), std::move(last)};
    }
}

template <class Result, class T, class Backoff, class Operation, class Classifier>
AGAIN_NOINLINE Result loop_from_start(Operation& operation, const kept<Backoff>& backoff,
                                      const Classifier& classifier, const options* settings) {
    return loop<Result>(
        handover<T, Backoff, Classifier>{backoff, {}, {}, nullptr, verdict::success()}, operation,
        classifier, settings);
}

// g++ cannot always see that a success has a value.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

/// `Result` is the operation's own type or its `outcome`. Null options are the defaults.
///
/// Where the options could neither refuse nor watch the first attempt, it is made before any state
/// is built, and the loop takes over only if it fails.
template <class Result, class Operation, class Backoff, class Classifier>
AGAIN_INLINE Result run(Operation& operation, const Backoff& backoff, const Classifier& classifier,
                        const options* settings) {
    using T = result_of<Operation>;
    using call = handover<T, Backoff, Classifier>;
    static_assert(
        !requires(T& pending) { pending.await_ready(); },
        "again: the operation is a coroutine, so use again::async_retry from <again/asio.hpp>");
    if (settings != nullptr && !is_plain(*settings)) [[unlikely]] {
        return loop_from_start<Result, T, Backoff>(operation, kept<Backoff>(backoff), classifier,
                                                   settings);
    }
    std::optional<returned<T>> value;
    handed_exception thrown;
    counts_for<Classifier> counts{};
    const auto describe_first = [&] {
        return settings != nullptr ? describe(*settings, 1, verdict::success(), nanoseconds::max())
                                   : attempt{};
    };
    const auto produce = [&]() -> T { return call_operation(operation, describe_first); };
    const verdict said = judge(value, thrown.exception, produce, classifier, counts);
    if (!said.is_success()) [[unlikely]] {
        return loop<Result>(call{backoff, counts, std::move(value),
                                 can_claim<Classifier> ? &thrown.exception : nullptr, said},
                            operation, classifier, settings);
    }
    if constexpr (std::is_same_v<Result, T>) {
        return value->take();
    } else {
        return {summary{}, std::move(*value)};
    }
}

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

} // namespace again::inline AGAIN_ABI::detail
