// A call that its user's own loop drives. Like the other drivers, it only obeys `progress`.
#pragma once

#include <again/detail/retrier/policy.hpp>
#include <again/detail/retry_state/judge.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

template <class Classifier>
class started : pinned {
public:
    started(std::shared_ptr<const retry_policy<Classifier>> policy, const call_options& own,
            waker* wakes)
        : policy_{std::move(policy)}, limits_{policy_->limits.settings, own},
          state_{borrow(policy_->backoff), limits_.settings}, holder_{wakes} {
        state_.reset();
#ifdef __cpp_lib_jthread
        if (wakes != nullptr) {
            on_stop_.emplace(limits_.settings.stop, wake{wakes});
        }
#endif
    }

    ~started() { cancel(); }

    [[nodiscard]] const progress& state() const noexcept { return state_; }

    step admit() {
        if (running_) {
            return {step::action::wait, while_running};
        }
        const step next = state_.admit(holder_);
        running_ = next.is_go();
        return next;
    }

    void cancel() {
        running_ = false;
        state_.cancel(holder_);
    }

    template <class T>
    step report(const T& value) {
        static_assert(!std::derived_from<T, std::exception>,
                      "again: report a caught exception as std::current_exception()");
        return settle(result_view::of_value(std::addressof(value)), [&] {
            const rule_ref<Classifier> rule{policy_->classifier};
            const verdict said = final_verdict(rule, value, counts_.data());
            if constexpr (std::same_as<T, verdict>) { // One that the classifier ignores speaks for
                                                      // itself.
                return said.is_success() && !rule.vouches() ? value : said;
            }
            return said;
        });
    }

    step report(const std::exception_ptr& thrown) {
        return settle(thrown ? result_view::of_exception(&thrown) : result_view{}, [&] {
            return thrown ? judge_exception(thrown, policy_->classifier, counts_)
                          : verdict::success();
        });
    }

private:
    /// Any wait would do, since a report ends it. This one is neither a hot loop nor an overflow.
    static constexpr std::chrono::seconds while_running{1};

    template <class Judge>
    step settle(result_view last, const Judge& judge_it) {
        require(std::exchange(running_, false) || state_.reason(),
                "again: report() must follow an admit() that said go");
        if (state_.reason()) {
            return {step::action::stop};
        }
#ifdef __cpp_exceptions
        try {
            return state_.report(holder_, judge_it(), last);
        } catch (...) {
            state_.fail(holder_, std::current_exception());
            throw;
        }
#else
        return state_.report(holder_, judge_it(), last);
#endif
    }

    std::shared_ptr<const retry_policy<Classifier>> policy_;
    narrowed limits_;
    progress state_;
    tickets holder_;
    counts_for<Classifier> counts_{};
    bool running_ = false;
#ifdef __cpp_lib_jthread
    struct wake {
        void operator()() const noexcept { target->wake(); }
        waker* target;
    };
    std::optional<std::stop_callback<wake>> on_stop_; // Last, so that it is the first to go.
#endif
};

}}} // namespace again::AGAIN_ABI::detail
