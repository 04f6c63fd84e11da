// Tries alternatives in order (another model, a replica, a cached value) under one time limit.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/retry.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace again::inline AGAIN_ABI {

namespace detail {

/// A first base, so that the operation outlives a result whose destructor uses it.
struct keeps_operation {
    std::shared_ptr<void> operation;
};

struct accept_all : rule_base<accept_all> {
    accept_all() = default;
};

} // namespace detail

/// One alternative: the arguments of a `try_retry`, kept for later. Copies share the operation.
template <class T>
class stage {
public:
    template <class Operation, backoff_policy Backoff, class Classifier>
    stage(Operation operation, Backoff backoff, Classifier classifier, options settings = {})
        : settings_{std::move(settings)},
          operation_{std::make_shared<Operation>(std::move(operation))},
          run_{[kept = static_cast<Operation*>(operation_.get()), backoff = std::move(backoff),
                classifier = std::move(classifier)](const options& narrowed) {
              return try_retry(*kept, backoff, classifier, narrowed);
          }} {}

    /// One attempt, whose value is the answer, such as a cached one.
    template <class Operation>
        requires(!std::same_as<Operation, stage>)
    explicit stage(Operation operation)
        : stage{std::move(operation), fixed{nanoseconds{}}, detail::accept_all{}} {}

private:
    friend detail::chain<T>;

    options settings_;
    std::shared_ptr<void> operation_;
    std::function<outcome<T>(const options&)> run_;
};

template <class Operation, class... Rest>
stage(Operation, Rest...) -> stage<detail::result_of<Operation>>;
template <class Operation, class Backoff, class Classifier>
stage(Operation, Backoff, Classifier, options) -> stage<detail::result_of<Operation>>;
template <class T>
stage(stage<T>) -> stage<T>;

/// What applies to all the stages together, beside each one's own options.
struct fallback_options {
    duration time_limit = nanoseconds::max();
#ifdef __cpp_lib_jthread
    std::stop_token stop{};
#endif
    clock_source* clock = nullptr; ///< also for stages that have none
};

/// `attempts()` and `waited()` are totals, `reason()` is that of the last stage tried, and `last()`
/// is the result of the last attempt made. It keeps that attempt's operation alive, since the
/// result may refer to what that owns.
template <class T>
class [[nodiscard]] fallback_outcome : detail::keeps_operation, public outcome<T> {
public:
    /// The index of the stage that `last()` comes from.
    [[nodiscard]] std::size_t stage() const noexcept { return stage_; }

    using outcome<T>::last;
    T last() && {
        static_assert(
            !detail::is_view<T>,
            "again: this result may refer to its stage, which the outcome keeps alive, so name the outcome and call last() on the name");
        return std::move(*this).outcome<T>::last();
    }

private:
    friend detail::chain<T>;

    fallback_outcome(const detail::summary& total, outcome<T>&& last, std::size_t index,
                     std::shared_ptr<void> source)
        : keeps_operation{std::move(source)}, outcome<T>{total, std::move(last)}, stage_{index} {}

    std::size_t stage_;
};

namespace detail {

/// True if the stage gave up on something that another stage may not suffer from.
constexpr bool moves_on(stop_reason reason) noexcept {
    using enum stop_reason;
    return reason == attempts_exhausted || reason == out_of_time || reason == hint_too_long ||
           reason == budget_exhausted || reason == circuit_open || reason == refused ||
           reason == unavailable;
}

constexpr std::optional<nanoseconds> sooner(std::optional<nanoseconds> a,
                                            std::optional<nanoseconds> b) noexcept {
    return a && (!b || *a < *b) ? a : b;
}

template <class T>
struct chain {
    static fallback_outcome<T> run(std::span<const stage<T>> stages,
                                   const fallback_options& shared) {
        require(!stages.empty(), "again: fallback needs at least one stage");
        require(shared.time_limit.count() >= 0,
                "again: fallback's time_limit must not be negative or NaN");
        const bool limited = shared.time_limit != nanoseconds::max();
        const time_point end =
            limited ? add(now(shared.clock), shared.time_limit) : time_point::max();
        summary total{.attempts = 0};
        std::optional<outcome<T>> kept;
        std::size_t kept_index = 0;
        bool goes_on = true;
        for (std::size_t index = 0; index < stages.size() && goes_on; ++index) {
            outcome<T> latest =
                run_stage(stages[index], shared,
                          limited ? until(end, now(shared.clock)) : nanoseconds::max());
            const summary& ending = latest.summary_;
            goes_on =
                moves_on(ending.reason) &&
                (ending.made_last_attempt || !bypasses(stages[index], stages.subspan(index + 1)));
            total = {.reason = ending.reason,
                     .attempts = total.attempts + ending.attempts,
                     .waited = add(total.waited, ending.waited),
                     .hint =
                         moves_on(ending.reason) ? sooner(total.hint, ending.hint) : ending.hint};
            if (latest.attempts() > 0 || total.attempts == 0) {
                kept.emplace(std::move(latest));
                kept_index = index;
            }
        }
        return {total, std::move(*kept), kept_index, stages[kept_index].operation_};
    }

    /// True if the next stage lacks an exclusive guard that this one has. Other calls may then be
    /// at the same job, now or later, and only the one that made its last attempt may take it
    /// further.
    static bool bypasses(const stage<T>& from, std::span<const stage<T>> rest) {
        const guard_list& own = from.settings_.guards;
        const guard_list& next = rest.empty() ? own : rest.front().settings_.guards;
        return std::any_of(own.begin(), own.end(), [&](const guard* each) {
            return each->is_exclusive() && std::find(next.begin(), next.end(), each) == next.end();
        });
    }

    static outcome<T> run_stage(const stage<T>& next, const fallback_options& shared,
                                nanoseconds left) {
        options settings = next.settings_;
        settings.time_limit = shorter(settings.time_limit, left);
        settings.clock = settings.clock != nullptr ? settings.clock : shared.clock;
#ifdef __cpp_lib_jthread
        if (settings.stop.stop_possible() && shared.stop.stop_possible()) {
            std::stop_source either;
            const auto pass_on = [&either] { either.request_stop(); };
            const std::stop_callback from_stage{std::exchange(settings.stop, either.get_token()),
                                                pass_on};
            const std::stop_callback from_call{shared.stop, pass_on};
            return next.run_(settings);
        }
        settings.stop = shared.stop.stop_possible() ? shared.stop : settings.stop;
#endif
        return next.run_(settings);
    }
};

} // namespace detail

/// Runs the stages in order. It moves on when one gives up on a transient failure or is refused by
/// a guard, and stops at a success, a permanent failure or a cancellation.
template <class T>
fallback_outcome<T> fallback(std::initializer_list<stage<T>> stages,
                             const fallback_options& shared = {}) {
    return detail::chain<T>::run(stages, shared);
}

template <class T>
fallback_outcome<T> fallback(const std::vector<stage<T>>& stages,
                             const fallback_options& shared = {}) {
    return detail::chain<T>::run(stages, shared);
}

} // namespace again::inline AGAIN_ABI

#include <again/detail/epilogue.hpp>
