// Starts a call, and hands its result to the completion handler.
#pragma once

#include <again/detail/asio/call.hpp>
#include <again/detail/asio/hedged_call.hpp>
#include <again/detail/asio/temporaries.hpp>
#include <again/detail/retry_state/retrier_parts.hpp>

#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail { inline namespace AGAIN_ASIO {

template <class Result>
struct signature_for {
    using type = void(std::exception_ptr, Result);
};

template <>
struct signature_for<void> {
    using type = void(std::exception_ptr);
};

/// `Result` is the operation's own type or its outcome.
template <class Result, class Handler, class T>
void complete(Handler& handler, std::exception_ptr&& escaped, outcome<T>&& ended) {
    if constexpr (!std::is_same_v<Result, T>) {
        std::move(handler)(std::move(escaped), std::move(ended));
    } else {
        if (!escaped) {
            escaped = ended.exception();
        }
        if constexpr (std::is_void_v<T>) {
            std::move(handler)(std::move(escaped));
        } else {
            static_assert(
                std::default_initializable<T>,
                "again: Asio needs a default value to pass beside an exception, so use again::async_try_retry for this result type");
            T value = escaped ? T() : std::move(ended).last();
            std::move(handler)(std::move(escaped), std::move(value));
        }
    }
}

/// Hands a call's ending to its handler, whose allocator it shows to Asio.
template <class Result, class Handler, class T>
struct delivery_of {
    using allocator_type = net::associated_allocator_t<Handler>;
    [[nodiscard]] allocator_type get_allocator() const noexcept {
        return net::get_associated_allocator(handler);
    }

    void operator()() {
        net::get_associated_cancellation_slot(handler).clear();
        complete<Result>(handler, std::move(escaped), std::move(ended));
    }

    Handler handler;
    std::exception_ptr escaped;
    outcome<T> ended;
};

/// Like `allocate_shared`, but a `weak_ptr` does not keep the allocator's memory in use.
template <class T, class Allocator, class... Arguments>
std::shared_ptr<T> allocate_apart(const Allocator& allocator, Arguments&&... arguments) {
    if constexpr (std::same_as<Allocator, std::allocator<void>>) {
        return std::make_shared<T>(std::forward<Arguments>(arguments)...);
    } else {
        auto owner = std::allocate_shared<std::optional<T>>(allocator);
        T* const object = &owner->emplace(std::forward<Arguments>(arguments)...);
        return {object, [owner = std::move(owner)](T* /*object*/) mutable { owner.reset(); }};
    }
}

/// A call with its handler. They are kept together because `co_spawn` makes room for several copies
/// of whatever it is given.
template <class Result, class Call, class Handler>
class handled_call final : public Call {
public:
    template <class Arguments>
    handled_call(const net::any_io_executor& given, Arguments&& arguments, bool concurrent,
                 Handler&& handler)
        : Call{given, std::forward<Arguments>(arguments), concurrent}, handler_{std::move(handler)},
          work_{net::get_associated_executor(handler_, given)} {}

    /// The call, with its permit and operation, is gone before the handler runs.
    static void finish(std::shared_ptr<handled_call> call, std::exception_ptr escaped) {
        if (call.use_count() >
            1) { // It ended inside one of its own handlers, which must return first.
            const net::any_io_executor executor = call->executor();
            net::post(executor, [call = std::move(call), escaped = std::move(escaped)]() mutable {
                finish(std::move(call), std::move(escaped));
            });
            return;
        }
        delivery_of<Result, Handler, typename Call::value_type> deliver{
            std::move(call->handler_), escaped, call->take_outcome(escaped)};
        const auto work = std::move(call->work_);
        call.reset();
        net::dispatch(work.get_executor(), std::move(deliver));
    }

private:
    Handler handler_;
    net::executor_work_guard<net::associated_executor_t<Handler, net::any_io_executor>> work_;
};

/// True if anything can happen beside a call's own coroutine.
inline bool can_interrupt(const options& settings) noexcept {
    return may_stop(settings) || !settings.guards.empty() || settings.clock != nullptr ||
           settings.attempt_timeout != nanoseconds::max() ||
           end_of_call(settings, {}) != time_point::max();
}

template <class Result>
struct initiation {
    using executor_type = net::any_io_executor;
    [[nodiscard]] executor_type get_executor() const noexcept { return executor; }

    template <class Handler, class Arguments>
    void operator()(Handler handler, Arguments arguments) const {
        using loop =
            std::conditional_t<Arguments::hedges, hedged_call<Arguments>, async_call<Arguments>>;
        using call_type = handled_call<Result, loop, Handler>;
        auto slot = net::get_associated_cancellation_slot(handler);
        const bool concurrent =
            Arguments::hedges || slot.is_connected() || can_interrupt(arguments.settings);
        auto call = allocate_apart<call_type>(net::get_associated_allocator(handler), executor,
                                              std::move(arguments), concurrent, std::move(handler));
        call_type& started = *call;
        started.listen_for_stop(started.settings());
        if (slot.is_connected()) {
            slot.assign([weak = started.weak_from_this()](net::cancellation_type type) {
                // The other types promise what a call cannot, once an attempt has had effects.
                if (const auto target = weak.lock();
                    target && !!(type & net::cancellation_type::terminal)) {
                    target->request_cancel();
                }
            });
        }
        auto finish = [call = std::move(call)](std::exception_ptr escaped) mutable {
            call_type::finish(std::move(call), std::move(escaped));
        };
        const net::cancellation_slot inner = concurrent ? started.slot() : net::cancellation_slot{};
        net::co_spawn(started.executor(), started.run(),
                      net::bind_cancellation_slot(inner, std::move(finish)));
    }

    executor_type executor;
};

/// A call that nothing can interrupt needs no coroutine of its own, if its caller's is on the right
/// executor.
template <class Result, class Arguments>
net::awaitable<Result> awaited_call(initiation<Result> spawn, Arguments arguments) {
    const net::any_io_executor callers = co_await net::this_coro::executor;
    const net::cancellation_state cancellation = co_await net::this_coro::cancellation_state;
    if (callers != spawn.executor || cancellation.slot().is_connected()) {
        co_return co_await net::async_initiate<const net::use_awaitable_t<>&,
                                               typename signature_for<Result>::type>(
            std::move(spawn), net::use_awaitable, std::move(arguments));
    }
    async_call<Arguments> call{callers, std::move(arguments), false};
    try {
        co_await call.run();
    } catch (...) {
        (void)call.take_outcome(std::current_exception());
        throw;
    }
    if constexpr (std::same_as<Result, typename Arguments::value_type>) {
        co_return call.take_outcome(nullptr).last();
    } else {
        co_return call.take_outcome(nullptr);
    }
}

/// Callbacks and futures have a handler type of their own; `use_awaitable` and `deferred` do not.
template <class Token>
concept never_awaited =
    requires { typename net::async_result<std::decay_t<Token>, void()>::completion_handler_type; };

template <class Token>
inline constexpr bool guards_temporaries = temporaries_are_unsafe && !never_awaited<Token>;

/// The type of options written in braces.
template <class Token>
using options_for = std::conditional_t<guards_temporaries<Token>, braced_options, options>;

template <class Token, retrier_like Retrier>
retrier_parts<std::remove_cvref_t<Retrier>> take_apart(Retrier&& retrier) {
    if constexpr (guards_temporaries<Token>) {
        refuse_owning_temporaries<Retrier>();
    }
    return {std::forward<Retrier>(retrier)};
}

template <class Result, class Executor, class Operation, class Backoff, class Classifier,
          class Options, class Token>
auto initiate(const Executor& executor, Operation&& operation, Backoff&& backoff,
              Classifier&& classifier, Options&& settings, Token&& token) {
    static_assert(
        std::constructible_from<net::any_io_executor, const Executor&>,
        "again: the first argument must be an executor, such as context.get_executor(), and Boost's need AGAIN_USE_BOOST_ASIO defined");
    if constexpr (guards_temporaries<Token>) {
        refuse_owning_temporaries<Operation, Backoff, Classifier, Options>();
    }
    async_arguments<std::decay_t<Operation>, std::decay_t<Backoff>, std::decay_t<Classifier>>
        arguments{std::forward<Operation>(operation), std::forward<Backoff>(backoff),
                  std::forward<Classifier>(classifier), std::forward<Options>(settings)};
    validate(arguments.settings);
    for (const guard* const each : arguments.settings.guards) {
        require(
            !each->blocks(),
            "again: options.guards holds a guard that blocks, such as a Redis one, which would stall the executor; use again::retry on a thread");
    }
    initiation<Result> spawn{net::any_io_executor{executor}};
    using signature = typename signature_for<Result>::type;
    if constexpr (std::same_as<std::decay_t<Token>, net::use_awaitable_t<>> &&
                  !decltype(arguments)::hedges) {
        if (!can_interrupt(arguments.settings)) {
            return awaited_call<Result>(std::move(spawn), std::move(arguments));
        }
    }
    return net::async_initiate<Token, signature>(std::move(spawn), token, std::move(arguments));
}

}}}} // namespace again::AGAIN_ABI::detail::AGAIN_ASIO
