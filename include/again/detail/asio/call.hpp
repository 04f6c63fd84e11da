// The asynchronous loop. Like the blocking one, it only obeys retry_state.
#pragma once

#include <again/detail/asio/aborted.hpp>
#include <again/detail/asio/interrupts.hpp>
#include <again/detail/asio/operation.hpp>
#include <again/detail/retry_state/judge.hpp>
#include <again/detail/retry_state/progress.hpp>

#include <exception>
#include <memory>
#include <system_error>
#include <type_traits>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail { inline namespace AGAIN_ASIO {

/// The arguments of a call, which it owns.
template <class Operation, class Backoff, class Classifier>
struct async_arguments {
    using value_type = async_result_of<Operation>;
    static constexpr bool hedges = is_hedged<Operation>;

    Operation operation;
    Backoff backoff;
    Classifier classifier;
    options settings;
};

template <class T>
void store(result<T>& into, std::type_identity_t<T>&& value) {
    into.value.emplace(std::in_place, [&]() -> T { return std::move(value); });
}

inline void store(result<void>& into) {
    into.value.emplace(std::in_place, [] {});
}

template <class Arguments>
class async_call : public interrupts {
public:
    using value_type = typename Arguments::value_type;

    async_call(const net::any_io_executor& given, Arguments&& arguments, bool concurrent)
        : interrupts{given, arguments.settings.clock, concurrent}, given_{std::move(arguments)},
          state_{borrow(given_.backoff), given_.settings} {
        state_.reset();
    }

    /// The attempt is awaited in line: a coroutine of its own would double a retry's cost.
    net::awaitable<void> run() {
        for (step next = admit(); !next.is_stop(); next = admit()) {
            if (next.is_go()) {
                const attempt current = state_.current();
                last_.value.reset();
                last_.exception = nullptr;
                watch(current.remaining);
                try {
                    if constexpr (std::is_void_v<value_type>) {
                        co_await start_operation(given_.operation, current);
                        store(last_);
                    } else {
                        store(last_, co_await start_operation(given_.operation, current));
                    }
                } catch (...) { // `settle` rethrows one that nobody claims.
                    last_.exception = std::current_exception();
                }
                if (unwatch()) {
                    co_await net::this_coro::reset_cancellation_state();
                }
                next = settle(held(), timed_out(), true);
                if (next.delay.count() > 0) {
                    holder_.reset(); // An eighth of the call's memory, and empty in a backoff.
                }
            }
            if (next.is_wait()) {
                co_await wait(next.delay);
            }
        }
    }

    [[nodiscard]] const options& settings() const noexcept { return given_.settings; }
    outcome<value_type> take_outcome(const std::exception_ptr& escaped) {
        if (escaped) {
            state_.fail(held(), escaped);
            return {};
        }
        return {state_.ending(), std::move(last_)};
    }

protected:
    tickets& held() {
        if (!holder_) {
            holder_ = std::make_unique<tickets>(this);
        }
        return *holder_;
    }

    step admit() {
        return cancelled() ? state_.cancel(held(), last_.view())
                           : state_.admit(held(), last_.view());
    }

    verdict judge_last() {
        return last_.value ? judge_value(*last_.value, given_.classifier, counts_)
                           : judge_exception(last_.exception, given_.classifier, counts_);
    }

    /// A classifier that calls the abort the server's trouble is obeyed. To any other it is merely
    /// an error that it does not know.
    verdict judge_abort() {
        try {
            const verdict said = judge_last();
            return said.health() == server_health::healthy ? verdict::retry() : said;
        } catch (...) {
            if (!was_aborted(result<void>{.exception = std::current_exception()})) {
                throw;
            }
            return verdict::retry();
        }
    }

    /// Classifies and reports the attempt whose result is in `last_`. One that is `late` has timed
    /// out if it gave way or merely failed. Any other answer stands, since the server has given it.
    step settle(tickets& holder, bool late, bool alone) {
        const bool stopped = cancelled();
        const bool gave_way = late && was_aborted(last_);
        verdict said = verdict::retry();
        if (gave_way) {
            said = judge_abort();
        } else if (last_.value || !stopped) {
            said = judge_last();
        }
        if (stopped && !said.is_success() && !said.hint()) {
            holder.abandon(true);
            return alone ? state_.cancel(holder, last_.view()) : step{step::action::go};
        }
        const bool merely_failed = gave_way || said == verdict::retry();
        said = late ? amend::as_timeout(said) : said;
        if (late && merely_failed) {
            last_.value.reset();
            last_.exception = std::make_exception_ptr(
                std::system_error{std::make_error_code(std::errc::timed_out)});
        }
        return alone ? state_.report(holder, said, last_.view())
                     : state_.report_hedged(holder, said, last_.view());
    }

    Arguments given_;
    progress state_;
    result<value_type> last_;
    std::unique_ptr<tickets> holder_;
    counts_for<decltype(Arguments::classifier)> counts_{};
};

}}}} // namespace again::AGAIN_ABI::detail::AGAIN_ASIO
