// One policy for many calls, with any driver.
//
//     const again::retrier retrier{again::full_jitter{100ms, 20s}, classify, {.max_attempts = 8}};
//     reply answer = retrier.try_retry(submit, {.time_limit = 30s}).value();
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/classifiers/erased.hpp>
#include <again/detail/retrier/started.hpp>
#include <again/detail/retry_state/retrier_parts.hpp>
#include <again/retry.hpp>

#include <memory>
#include <utility>

namespace again { inline namespace AGAIN_ABI {

/// Holds any classifier for operations that return `T`, for one chosen at run time.
template <class T>
class any_classifier : public detail::any_rule<T> {
public:
    template <class Classifier>
        requires(!std::same_as<Classifier, any_classifier> && !detail::retrier_like<Classifier>)
    any_classifier(Classifier classifier)
        : detail::any_rule<T>{std::in_place, detail::rule_for<Classifier>{std::move(classifier)}} {}
};

/// A backoff, a classifier and options. It never changes, so threads may share it, and its copies
/// share what it holds.
template <class Classifier>
class retrier {
public:
    /// A call for a loop of your own: ask `admit`, obey the answer, and `report` each attempt. It
    /// can be moved, which leaves a cancelled one behind, and is cancelled when destroyed. Not
    /// thread-safe.
    class call {
    public:
        /// Asking early is harmless, and so is asking while an attempt runs: both say wait.
        [[nodiscard]] step admit() {
            return started_ ? started_->admit() : step{step::action::stop};
        }

        /// Takes the attempt's value or `std::exception_ptr`, and answers wait or stop. An
        /// exception that the classifier does not claim ends the call, and is rethrown.
        template <class Result>
        step report(const Result& result) {
            return started_ ? started_->report(result) : step{step::action::stop};
        }

        /// For an attempt that returned `void`.
        step report() { return report(detail::no_value{}); }

        void cancel() {
            if (started_) {
                started_->cancel();
            }
        }

        /// Describes the attempt that was just admitted.
        [[nodiscard]] attempt current() const noexcept {
            return started_ ? started_->state().current() : attempt{};
        }

        // As in an `outcome`, but `reason()` is empty until the end.
        [[nodiscard]] std::optional<stop_reason> reason() const noexcept {
            return started_ ? started_->state().reason() : stop_reason::cancelled;
        }
        [[nodiscard]] int attempts() const noexcept {
            return started_ ? started_->state().attempts() : 0;
        }
        [[nodiscard]] std::optional<nanoseconds> hint() const noexcept {
            return started_ ? started_->state().hint() : std::nullopt;
        }

    private:
        friend retrier;

        call(const retrier& from, const call_options& own, waker* wakes)
            : started_{std::make_unique<detail::started<Classifier>>(from.policy_, own, wakes)} {}

        std::unique_ptr<detail::started<Classifier>> started_;
    };

    /// A wrong setting throws from here.
    retrier(any_backoff backoff, Classifier classifier, options settings = {})
        : policy_{std::make_shared<const policy>(std::move(backoff), std::move(classifier),
                                                 std::move(settings))} {}

    // A move copies, so that no retrier is ever empty.
    retrier(const retrier&) = default;
    retrier& operator=(const retrier&) = default;

    /// As `again::retry`.
    template <class Operation>
    [[nodiscard]] AGAIN_INLINE detail::result_of<Operation> retry(Operation&& operation) const {
        return run<detail::result_of<Operation>>(operation);
    }

    template <class Operation>
    [[nodiscard]] detail::result_of<Operation> retry(Operation&& operation,
                                                     const call_options& own) const {
        return again::retry(operation, policy_->backoff, policy_->classifier,
                            detail::narrowed{settings(), own}.settings);
    }

    /// As `again::try_retry`.
    template <class Operation>
    AGAIN_INLINE detail::outcome_of<Operation> try_retry(Operation&& operation) const {
        return run<detail::outcome_of<Operation>>(operation);
    }

    template <class Operation>
    detail::outcome_of<Operation> try_retry(Operation&& operation, const call_options& own) const {
        return again::try_retry(operation, policy_->backoff, policy_->classifier,
                                detail::narrowed{settings(), own}.settings);
    }

    /// The call's time starts now. In a guard's queue it is told to ask again every 10 ms.
    [[nodiscard]] call start(const call_options& own = {}) const { return {*this, own, nullptr}; }

    /// The same, but a guard or a stop wakes it. The waker must outlive the call.
    [[nodiscard]] call start(waker& wakes, const call_options& own = {}) const {
        return {*this, own, &wakes};
    }

    /// A retrier that applies these to each of its calls, as for `async_retry` or a `stage`.
    [[nodiscard]] retrier with(const call_options& own) const {
        return retrier{std::make_shared<const policy>(policy_, own)};
    }

private:
    friend detail::retrier_parts<retrier>;
    using policy = detail::retry_policy<Classifier>;

    explicit retrier(std::shared_ptr<const policy> shared) noexcept : policy_{std::move(shared)} {}

    template <class Result, class Operation>
    AGAIN_INLINE Result run(Operation& operation) const {
        return detail::run<Result>(operation, policy_->backoff, policy_->classifier, &settings(),
                                   policy_->plain);
    }

    [[nodiscard]] const options& settings() const noexcept { return policy_->limits.settings; }

    std::shared_ptr<const policy> policy_;
};

template <class Classifier>
inline constexpr bool detail::is_retrier<retrier<Classifier>> = true;

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
