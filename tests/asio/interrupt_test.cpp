// Cancellation, timeouts, shutdown and threads.
#include "asio/fixture.hpp"

#include <again/budget.hpp>
#include <again/pacer.hpp>

#include <thread>

TEST_CASE_METHOD(async_fixture, "a cancellation ends a wait, a place in a queue, or an attempt") {
    again::options settings{.guards = {&guard}};
    std::function<void()> cancel = [&] { signal.emit(asio::cancellation_type::terminal); };
#ifdef __cpp_lib_jthread
    std::stop_source source;
    if (GENERATE(false, true)) {
        settings.stop = source.get_token();
        cancel = [&] { source.request_stop(); };
    }
#endif
    const bool hedging = GENERATE(false, true);
    journal expected;
    SECTION("a wait") {
        operation.steps = {{{0s, verdict::retry()}}};
        expected = {"g go", "g retry"};
    }
    SECTION("a queue") {
        guard.answers = {{again::admission::wait_until(again::time_point::max())}};
        expected = {"g wait", "g unsent"};
    }
    SECTION("an attempt") {
        operation.steps = {{{1h, verdict::success()}}};
        expected = {"g go", "g abandoned"};
    }
    hedging ? start(again::hedged{std::ref(operation), 1h}, settings, nanoseconds::max())
            : start(std::ref(operation), settings, nanoseconds::max());
    while (log.size() < (expected[1] == "g retry" ? 2 : 1)) {
        context.run_one();
    }
    context.poll();
    cancel();
    CHECK(finish().reason() == stop_reason::cancelled);
    CHECK(ended->waited() < 1h);
    CHECK_FALSE(escaped);
    CHECK(log == expected);
}

TEST_CASE_METHOD(async_fixture, "only terminal cancellation ends a call") {
    using enum asio::cancellation_type;
    const asio::cancellation_type type = GENERATE(partial, total, all);
    operation.steps = {{{20ms, verdict::retry()}, {0s, verdict::success()}}};
    start(std::ref(operation));
    while (operation.running == 0) {
        context.run_one();
    }
    signal.emit(type);
    CHECK(finish().reason() == (type == all ? stop_reason::cancelled : stop_reason::succeeded));
}

TEST_CASE_METHOD(async_fixture, "a cancellation between two steps is remembered") {
    const verdict said = GENERATE(verdict::retry(), verdict::success());
    start(
        [&]() -> awaitable<verdict> {
            signal.emit(asio::cancellation_type::terminal);
            co_return said;
        },
        {}, GENERATE(0h, 1h));
    CHECK(finish().reason() ==
          (said.is_success() ? stop_reason::succeeded : stop_reason::cancelled));
    CHECK(ended->attempts() == 1);
}

TEST_CASE_METHOD(async_fixture, "attempt_timeout cancels an attempt, and the next is unharmed") {
    operation.steps = {
        {{1h, verdict::success()}, {0s, verdict::retry()}, {1ms, verdict::success()}}};
    start(std::ref(operation), {.attempt_timeout = 100ms, .guards = {&guard}}, 1ms);
    CHECK(finish().ok());
    CHECK(log == journal{"g go", "g timed_out", "g go", "g retry", "g go", "g success"});
}

TEST_CASE_METHOD(async_fixture, "a last attempt that is cut short fails with timed_out") {
    operation.steps = {{{1h, verdict::success()}}};
    SECTION("by its timeout") {
        start(std::ref(operation), {.max_attempts = 2, .attempt_timeout = 1ms});
        CHECK(finish().reason() == stop_reason::attempts_exhausted);
    }
    SECTION("by the time limit") {
        start(std::ref(operation), {.time_limit = 50ms});
        CHECK(finish().reason() == stop_reason::out_of_time);
        CHECK(ended->attempts() == 1);
    }
    SECTION("on the fake clock, which jumps") {
        start(std::ref(operation), {.time_limit = 20min, .clock = &clock});
        CHECK(finish().reason() == stop_reason::out_of_time);
        CHECK(clock.now() == again::time_point{} + 20min);
    }
    CHECK(is_timeout(ended->exception()));
}

TEST_CASE_METHOD(async_fixture, "an attempt that succeeds despite its timeout is not repeated") {
    start(
        []() -> awaitable<verdict> {
            try {
                co_await pause_for(1h);
            } catch (const asio_error&) {
                co_return verdict::success();
            }
            co_return verdict::fail();
        },
        {.attempt_timeout = 1ms});
    CHECK(finish().ok());
    CHECK(ended->attempts() == 1);
}

TEST_CASE_METHOD(async_fixture, "an answer that comes after the timeout stands") {
    const verdict said = GENERATE(verdict::fail(), verdict::throttled(1h), verdict::success());
    int calls = 0;
    const auto stubborn = [&]() -> awaitable<verdict> {
        ++calls;
        asio::steady_timer timer{co_await asio::this_coro::executor, 20ms};
        co_await timer.async_wait(
            asio::bind_cancellation_slot(asio::cancellation_slot{}, use_awaitable));
        co_return said.is_success() ? throw std::logic_error{"conflict"} : said;
    };
    const again::options settings{.attempt_timeout = 1ms};
    GENERATE(false, true) ? start(again::hedged{stubborn, 1h}, settings)
                          : start(stubborn, settings);
    finish();
    CHECK(calls == 1);
    if (said.is_success()) {
        CHECK_THROWS_AS(std::rethrow_exception(escaped), std::logic_error);
    } else {
        CHECK(ended->last() == said);
    }
}

TEST_CASE_METHOD(async_fixture,
                 "a timed-out attempt that is not safe to repeat is slow, and sent once") {
    const auto post = []() -> awaitable<verdict> {
        try {
            co_await pause_for(1h);
        } catch (const asio_error&) {
            co_return verdict::retry().without_retry();
        }
        co_return verdict::success();
    };
    start(post, {.attempt_timeout = 1ms, .guards = {&guard}});
    CHECK(finish().reason() == stop_reason::permanent_failure);
    CHECK(guard.reports.at(0).verdict.health() == again::server_health::slow);
}

TEST_CASE_METHOD(async_fixture, "an attempt that gives way is a timeout, however it says so") {
    const auto attempts = [&](auto work, auto classifier) {
        auto future =
            again::async_try_retry(context.get_executor(), work, again::fixed{0s}, classifier,
                                   {.max_attempts = 2, .attempt_timeout = 1ms}, asio::use_future);
        context.restart();
        context.run();
        const auto result = future.get();
        return is_timeout(result.exception()) ? result.attempts() : 0;
    };
    const auto as_code = []() -> awaitable<again::detail::net_error> {
        asio::steady_timer timer{co_await asio::this_coro::executor, 1h};
        again::detail::net_error error;
        co_await timer.async_wait(asio::redirect_error(use_awaitable, error));
        co_return error;
    };
    const auto wrapped = []() -> awaitable<void> {
        try {
            co_await pause_for(1h);
        } catch (const asio_error&) {
            std::throw_with_nested(std::logic_error{"while reading"});
        }
    };
    CHECK(attempts(as_code, again::on_error(again::transient)) == 2);
    CHECK(attempts(wrapped, again::on<timed_script>()) == 2);
}

TEST_CASE_METHOD(async_fixture,
                 "a timeout that fires just after its attempt ended does not hit the next") {
    operation.steps = {{{1ms, verdict::retry()}, {10ms, verdict::success()}}};
    start(std::ref(operation), {.attempt_timeout = 200ms});
    while (operation.running == 0) {
        context.run_one();
    }
    std::this_thread::sleep_for(210ms); // Both timers are now due together.
    CHECK(finish().ok());
    CHECK(ended->attempts() == 2);
}

TEST_CASE("destroying the io_context mid-call leaks nothing") {
    again::pacer pacer;
    const auto alive = std::make_shared<int>();
    {
        asio::io_context context;
        const auto hang = [alive]() -> awaitable<verdict> {
            co_await pause_for(1h);
            co_return verdict::success();
        };
        const auto fail = [alive]() -> awaitable<verdict> { co_return verdict::retry(); };
        const again::options settings{.attempt_timeout = 1h, .guards = {&pacer}};
        const auto handler = [alive](const std::exception_ptr&, const again::outcome<verdict>&) {
            FAIL("completed");
        };
        again::async_try_retry(context.get_executor(), fail, again::fixed{1h}, as_said, settings,
                               handler);
        again::async_try_retry(context.get_executor(), again::hedged{hang, 0s}, again::fixed{1h},
                               as_said, settings, handler);
        for (int call = 0; call < 5; ++call) {
            again::async_try_retry(context.get_executor(), hang, again::fixed{1h}, as_said,
                                   settings, handler);
        }
        context.poll();
        again::async_try_retry(context.get_executor(), hang, again::fixed{1h}, as_said, settings,
                               handler);
        CHECK(pacer.snapshot().in_flight == 2);
        CHECK(pacer.snapshot().waiting >= 3);
    }
    CHECK(alive.use_count() == 1);
    CHECK(pacer.snapshot().in_flight == 0);
    CHECK(pacer.snapshot().waiting == 0);
}

#ifdef __cpp_lib_jthread
TEST_CASE("the io_context may be destroyed while another thread stops or wakes its calls") {
    const auto work = []() -> awaitable<verdict> { co_return verdict::retry(); };
    for (int round = 0; round < 100; ++round) {
        again::pacer pacer{{.limit = 1e-3}};
        std::stop_source source;
        const again::options settings{.stop = source.get_token(), .guards = {&pacer}};
        again::ticket sent;
        again::ticket ahead;
        pacer.admit(sent, std::chrono::steady_clock::now());
        pacer.admit(ahead, std::chrono::steady_clock::now());
        std::jthread other;
        {
            asio::io_context context;
            const asio::steady_timer older_service{context};
            for (int call = 0; call < 20; ++call) {
                again::async_try_retry(
                    context.get_executor(), work, again::fixed{1h}, as_said, settings,
                    [](const std::exception_ptr&, const again::outcome<verdict>&) {});
            }
            context.poll();
            std::atomic<bool> started = false;
            other = std::jthread{[&] {
                started = true;
                pacer.release(ahead, {}, std::chrono::steady_clock::now());
                source.request_stop();
            }};
            while (!started) {
                std::this_thread::yield();
            }
        }
        other.join();
        CHECK(pacer.snapshot().waiting == 0);
    }
}

TEST_CASE("calls share guards on a multi-threaded io_context") {
    asio::io_context context;
    again::pacer pacer{{.limit = 20'000}};
    again::budget budget{{.capacity = 10'000}};
    std::vector<std::stop_source> stops(400);
    std::atomic<int> ended = 0;
    std::atomic<int> wrong = 0;
    for (std::size_t index = 0; index < stops.size(); ++index) {
        const auto operation = [index](const again::attempt& current) -> awaitable<verdict> {
            co_await pause_for(100us * (index % 16));
            co_return index % 9 == 0 && current.number == 1 ? verdict::retry_now()
                                                            : verdict::success();
        };
        const again::options settings{.attempt_timeout = index % 50 == 15 ? 1ms : 1h,
                                      .stop = stops[index].get_token(),
                                      .guards = {&budget, &pacer}};
        const auto handler = [&, index](const std::exception_ptr& thrown,
                                        const again::outcome<verdict>& result) {
            ++ended;
            wrong += thrown || (!result.ok() && index % 5 != 0) ? 1 : 0;
        };
        if (index % 2 == 0) {
            again::async_try_retry(context.get_executor(), operation, again::fixed{100us}, as_said,
                                   settings, handler);
        } else {
            again::async_try_retry(context.get_executor(), again::hedged{operation, 500us},
                                   again::fixed{100us}, as_said, settings, handler);
        }
    }
    {
        std::vector<std::jthread> threads(4);
        for (auto& each : threads) {
            each = std::jthread{[&] { context.run(); }};
        }
        for (std::size_t index = 0; index < stops.size(); index += 5) {
            std::this_thread::sleep_for(200us);
            stops[index].request_stop();
        }
    }
    CHECK(ended == 400);
    CHECK(wrong == 0);
    CHECK(pacer.snapshot().in_flight == 0);
    CHECK(pacer.snapshot().waiting == 0);
}
#endif

TEST_CASE_METHOD(async_fixture,
                 "a classifier can forbid or limit the resend of a timed-out attempt") {
    operation.steps = {{{1h, verdict::success()}}};
    const auto start_with = [&](const auto& classifier) {
        again::async_try_retry(context.get_executor(), std::ref(operation), again::fixed{0s},
                               classifier, {.attempt_timeout = 1ms, .guards = {&guard}},
                               [this](const std::exception_ptr&, again::outcome<verdict> result) {
                                   ended = std::move(result);
                               });
    };
    SECTION("without_retry") {
        start_with(again::on<asio_error>(
            [](const asio_error&) { return verdict::retry().without_retry(); }));
        CHECK(finish().reason() == stop_reason::permanent_failure);
        CHECK(ended->attempts() == 1);
    }
    SECTION("at_most") {
        start_with(again::at_most(1, again::on<asio_error>()));
        CHECK(finish().reason() == stop_reason::attempts_exhausted);
        CHECK(ended->attempts() == 2);
    }
    CHECK(is_timeout(ended->exception()));
    CHECK(guard.reports.back().verdict.health() == again::server_health::slow);
}

TEST_CASE_METHOD(async_fixture,
                 "a graceful stop wakes waits, and spares attempts but not from their timeout") {
    std::stop_source source;
    again::options settings{.stop = source.get_token(), .graceful_stop = true};
    stop_reason expected = stop_reason::cancelled;
    int attempts = 1;
    bool hedges = false;
    SECTION("a wait") { operation.steps = {{{0s, verdict::retry()}}}; }
    SECTION("an attempt") {
        operation.steps = {{{100ms, verdict::success()}}};
        expected = stop_reason::succeeded;
    }
    SECTION("an attempt that hangs") {
        operation.steps = {{{1h, verdict::success()}}};
        settings.attempt_timeout = 100ms;
    }
    SECTION("a race in which one copy fails") {
        operation.steps = {{{150ms, verdict::success()}, {80ms, verdict::retry()}}};
        expected = stop_reason::succeeded;
        attempts = 2;
        hedges = true;
    }
    hedges ? start(again::hedged{std::ref(operation), 0s}, settings, 1h)
           : start(std::ref(operation), settings, 1h);
    while (std::cmp_less(operation.steps.calls, attempts)) {
        context.run_one();
    }
    context.run_for(10ms);
    source.request_stop();
    CHECK(finish().reason() == expected);
    CHECK(ended->attempts() == attempts);
}
