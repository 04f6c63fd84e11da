// These tests are built for standalone Asio and for Boost.Asio.
#pragma once

#include "support/catch.hpp"
#include "support/script.hpp"

#include <again/asio.hpp>
#include <again/testing.hpp>

#ifdef AGAIN_USE_BOOST_ASIO
#include <boost/asio.hpp>
namespace asio = boost::asio;
using asio_error = boost::system::system_error;
#else
#include <asio.hpp>
using asio_error = std::system_error;
#endif

#include <list>

using asio::awaitable;
using asio::use_awaitable;

inline awaitable<void> pause_for(nanoseconds time) {
    asio::steady_timer timer{co_await asio::this_coro::executor, time};
    co_await timer.async_wait(use_awaitable);
}

/// An operation whose nth attempt takes some real time and then gives a verdict. The last repeats.
struct timed_script {
    awaitable<verdict> operator()() {
        const auto [time, said] = steps();
        ++running;
        const std::shared_ptr<void> leave{nullptr, [this](void*) { --running; }};
        co_await pause_for(time);
        co_return said;
    }

    script<std::pair<nanoseconds, verdict>> steps;
    int running = 0;
};

struct async_fixture {
    /// Starts a call. Its outcome arrives in `ended`.
    template <class Operation>
    void start(Operation work, const again::options& settings = {}, nanoseconds backoff = 0s) {
        again::async_try_retry(
            context.get_executor(), work, again::fixed{backoff}, as_said, settings,
            asio::bind_cancellation_slot(
                signal.slot(), [this](std::exception_ptr thrown, again::outcome<verdict> result) {
                    escaped = std::move(thrown);
                    ended = std::move(result);
                }));
    }

    /// Fails instead of hanging.
    const again::outcome<verdict>& finish() {
        context.run_for(10s);
        REQUIRE(context.stopped());
        REQUIRE(ended);
        return *ended;
    }

    journal log;
    scripted_guard guard{"g", log};
    again::fake_clock clock;
    timed_script operation;
    asio::cancellation_signal signal;
    asio::io_context context;
    std::exception_ptr escaped;
    std::optional<again::outcome<verdict>> ended;
};

inline bool is_timeout(const std::exception_ptr& thrown) {
    try {
        std::rethrow_exception(thrown);
    } catch (const std::system_error& error) {
        return error.code() == std::errc::timed_out;
    }
}

/// An operation that waits until the test, or its own cancellation, completes it inline.
struct manual_answer {
    awaitable<verdict> operator()() {
        const auto keep = [this](auto handler) {
            auto slot = asio::get_associated_cancellation_slot(handler);
            auto shared = std::make_shared<decltype(handler)>(std::move(handler));
            auto& complete = waiting.emplace_back(
                [shared](verdict said) { std::move (*shared)(static_cast<int>(said.kind())); });
            slot.assign([&complete](asio::cancellation_type) {
                if (complete) {
                    std::exchange(complete, {})(verdict::retry());
                }
            });
        };
        const int kind =
            co_await asio::async_initiate<decltype(use_awaitable), void(int)>(keep, use_awaitable);
        co_return kind == 0 ? verdict::success() : verdict::retry();
    }

    std::list<std::function<void(verdict)>> waiting;
};
