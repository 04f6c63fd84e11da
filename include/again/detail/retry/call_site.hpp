// What each call of retry() compiles to: a first attempt in line, and a way into the loop.
#pragma once

#include <again/detail/retry/loop.hpp>

#include <concepts>
#include <cstddef>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Calls the operation. `describe()` makes its `attempt`, if it takes one.
template <class Operation, class Describe>
AGAIN_INLINE decltype(auto) call_operation(Operation& operation, const Describe& describe) {
    if constexpr (std::invocable<Operation&>) {
        return operation();
    } else if constexpr (std::invocable<Operation&, const attempt&>) {
        const attempt current = describe();
        return operation(current);
    } else {
        static_assert(
            never<Operation>,
            "again: the operation must be a callable taking nothing or const again::attempt&, as in [&] { return fetch(url); }");
        return 0;
    }
}

/// What an operation returns. A `const` on a value is dropped, so that it can be moved.
template <class Operation>
using result_of = std::remove_cv_t<decltype(call_operation(std::declval<Operation&>(),
                                                           std::declval<attempt (&)()>()))>;

template <class Operation>
using outcome_of = outcome<result_of<Operation>>;

template <class Operation, class Classifier>
struct typed_call : erased_call {
    static void make_attempt(erased_call& erased, const progress& state) {
        using T = result_of<Operation>;
        auto& self = static_cast<typed_call&>(erased);
        auto& last = *static_cast<result<T>*>(self.storage);
        const auto current = [&] { return state.current(); };
        const auto run = [&]() -> T { return call_operation(self.operation, current); };
        amend::assign(self.said,
                      judge(last.value, last.exception, run, self.classifier, self.counts));
        self.last = last.view();
    }

    Operation& operation;
    const Classifier& classifier;
    counts_for<Classifier> counts;
};

/// Shared by all call sites with one type of result. A move may copy, so it empties what it takes.
template <class Result, class T, class Thrown>
AGAIN_NOINLINE Result finish(erased_call& call, std::optional<returned<T>>& value, Thrown thrown) {
    result<T> last{.exception = std::exchange(thrown, nullptr)};
    if (value) {
        last.value.emplace(std::move(*value));
        value.reset();
    }
    call.storage = &last;
    call.last = last.view();
    const summary ending = loop(call);
    call.storage = nullptr;
    call.last = {};
    if constexpr (std::is_same_v<Result, T>) {
        return checked(last, ending).take();
    } else {
        return {ending, std::move(last)};
    }
}

/// `Result` is the operation's own type or its `outcome`. Null options are the defaults. Where they
/// could neither refuse nor watch the first attempt, it is made before any state is built.
template <class Result, class Operation, class Backoff, class Classifier>
AGAIN_INLINE Result run(Operation& operation, const Backoff& backoff, const Classifier& classifier,
                        const options* settings, bool known_plain = false) {
    using T = result_of<Operation>;
    static_assert(
        !requires(T& pending) { pending.await_ready(); },
        "again: the operation is a coroutine, so use again::async_retry from <again/asio.hpp>");
    std::optional<returned<T>> value;
    std::conditional_t<can_claim<Classifier>, std::exception_ptr, std::nullptr_t> thrown{};
    counts_for<Classifier> counts{};
    verdict said = verdict::success();
    if (known_plain || settings == nullptr || is_plain(*settings)) [[likely]] {
        const auto first = [&] {
            return settings != nullptr
                       ? describe(*settings, 1, verdict::success(), nanoseconds::max())
                       : attempt{};
        };
        const auto produce = [&]() -> T { return call_operation(operation, first); };
        std::optional<returned<T>> got; // Apart from `value`, so that it can stay in registers.
        said = judge(got, thrown, produce, classifier, counts);
        if (said.is_success()) [[likely]] {
            assume(got && thrown == nullptr);
            if constexpr (std::is_same_v<Result, T>) {
                return got->take();
            } else {
                return {summary{}, std::move(*got)};
            }
        }
        if (got) {
            value.emplace(std::move(*got));
        }
    }
    // The loop gets copies where it can, so that a success has stored nothing for it.
    using policy = std::decay_t<Backoff>;
    const std::conditional_t<std::is_trivially_copy_constructible_v<policy>, policy, const Backoff&>
        kept = backoff;
    using typed = typed_call<Operation, Classifier>;
    typed call{{&typed::make_attempt, borrow(kept), settings, said}, operation, classifier, counts};
    return finish<Result>(call, value, std::exchange(thrown, nullptr));
}

}}} // namespace again::AGAIN_ABI::detail
