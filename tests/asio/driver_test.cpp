// Results, tokens and executors.
#include "asio/fixture.hpp"
#include "support/behaviour.hpp"

#include "support/loopback.hpp"
#include <again/budget.hpp>
#include <again/keyed.hpp>
#include <again/retrier.hpp>

TEST_CASE("the Asio driver follows the behaviour table") {
    const auto drive = [](auto operation, auto backoff, const again::options& settings) {
        asio::io_context context;
        auto future = again::async_try_retry(
            context.get_executor(), [&]() -> awaitable<verdict> { co_return operation(); }, backoff,
            as_said, settings, asio::use_future);
        context.run();
        return future.get();
    };
    check_behaviours(drive);
    check_last_event(drive);
}

TEST_CASE("so does a call that a coroutine awaits") {
    const auto drive = [](auto operation, auto backoff, const again::options& settings) {
        asio::io_context context;
        std::optional<again::outcome<verdict>> ended;
        const auto work = [&]() -> awaitable<verdict> { co_return operation(); };
        const auto user = [&]() -> awaitable<void> {
            ended = co_await again::async_try_retry(context.get_executor(), work, backoff, as_said,
                                                    settings, use_awaitable);
        };
        auto future = asio::co_spawn(context, user, asio::use_future);
        context.run();
        future.get();
        return std::move(*ended);
    };
    check_behaviours(drive);
    check_last_event(drive);
}

TEST_CASE_METHOD(
    async_fixture,
    "an awaited call runs on the executor given, and hears its caller's cancellation") {
    asio::any_io_executor given = context.get_executor();
    asio::cancellation_slot slot;
    SECTION("another executor") { given = asio::make_strand(context); }
    SECTION("a cancellation") { slot = signal.slot(); }
    const auto work = [&]() -> awaitable<verdict> {
        const asio::any_io_executor own = co_await asio::this_coro::executor;
        signal.emit(asio::cancellation_type::terminal);
        co_return slot.is_connected() || own == given ? verdict::retry() : verdict::fail();
    };
    const auto user = [&]() -> awaitable<void> {
        ended = co_await again::async_try_retry(given, work, again::fixed{0s}, as_said, {},
                                                use_awaitable);
    };
    asio::co_spawn(context, user,
                   asio::bind_cancellation_slot(slot, [](const std::exception_ptr&) {}));
    CHECK(finish().reason() ==
          (slot.is_connected() ? stop_reason::cancelled : stop_reason::attempts_exhausted));
}

TEST_CASE_METHOD(async_fixture,
                 "a coroutine gets the value, the last exception, or not_attempted") {
    const auto flaky = [](const again::attempt& current) -> awaitable<std::unique_ptr<int>> {
        co_await pause_for(1ms);
        co_return current.number < 3 ? throw std::range_error{"flaky"}
                                     : std::make_unique<int>(current.number);
    };
    const auto run = [&](int attempts, nanoseconds limit) {
        const auto user = [&]() -> awaitable<int> {
            co_return *co_await again::async_retry(
                context.get_executor(), flaky, again::fixed{1ms}, again::on<std::runtime_error>(),
                {.max_attempts = attempts, .time_limit = limit, .guards = {&guard}}, use_awaitable);
        };
        auto future = asio::co_spawn(context, user, asio::use_future);
        context.restart();
        context.run();
        return future.get();
    };
    CHECK(run(3, 1h) == 3);
    CHECK_THROWS_AS(run(2, 1h), std::range_error);
    CHECK_THROWS_AS(run(2, 0s), again::not_attempted);
}

TEST_CASE_METHOD(async_fixture, "named arguments that own memory survive a co_await") {
    std::string seen;
    const auto user = [&]() -> awaitable<void> {
        const auto append = [&seen, text = std::string(40, 'x')]() -> awaitable<void> {
            co_await pause_for(0s);
            seen += text;
            throw std::runtime_error{"again"};
        };
        const again::options settings{.max_attempts = 2,
                                      .observer = [&seen, text = std::string(40, 'y')](
                                                      const again::event&) { seen += text; }};
        const auto result =
            co_await again::async_try_retry(context.get_executor(), append, again::fixed{0s},
                                            again::on<std::exception>(), settings, use_awaitable);
        CHECK(result.attempts() == 2);
    };
    asio::co_spawn(context, user, asio::detached);
    context.run();
    CHECK(seen.size() == 160);
}

TEST_CASE_METHOD(async_fixture, "an exception that nobody claims reaches the handler") {
    start([]() -> awaitable<verdict> { co_return throw std::logic_error{"bug"}, verdict::retry(); },
          {.guards = {&guard}});
    finish();
    CHECK_THROWS_AS(std::rethrow_exception(escaped), std::logic_error);
    CHECK(log == journal{"g go", "g abandoned"});
}

TEST_CASE_METHOD(
    async_fixture,
    "the handler runs on its own executor, never inline, after the operation is gone") {
    asio::io_context other;
    auto owned = std::make_shared<int>(7);
    const std::weak_ptr<int> watched = owned;
    int got = 0;
    asio::post(context, [&] {
        again::async_retry(
            context.get_executor(),
            [kept = std::move(owned)]() -> awaitable<int> { co_return *kept; }, again::fixed{0s},
            again::on<std::exception>(), {},
            asio::bind_executor(other, [&](const std::exception_ptr&, int value) {
                got = watched.expired() ? value : -1;
            }));
        start([]() -> awaitable<verdict> { co_return verdict::success(); }, {.time_limit = 0s});
        again::async_retry(
            context.get_executor(), []() -> awaitable<void> { co_return; }, again::fixed{0s},
            again::on<std::exception>(), {},
            [&](const std::exception_ptr&) { log.emplace_back("handler"); });
        CHECK_FALSE(ended);
        CHECK(log.empty());
    });
    finish();
    CHECK(log.size() == 1);
    CHECK(got == 0);
    other.run();
    CHECK(got == 7);
}

TEST_CASE_METHOD(async_fixture, "an initiation is retried until a real port opens") {
    const bound_socket port;
    asio::ip::tcp::socket socket{context};
    const asio::ip::tcp::endpoint peer{asio::ip::address_v4::loopback(),
                                       static_cast<std::uint16_t>(port.port)};
    const auto connect = [&](const again::attempt& current, auto token) {
        if (current.number == 3) {
            ::listen(port.fd, 1);
        }
        socket.close();
        return socket.async_connect(peer, token);
    };
    auto connected =
        again::async_try_retry(context.get_executor(), connect, again::full_jitter{1ms, 5ms},
                               again::on<asio_error>(again::transient), {}, asio::use_future);
    context.run();
    CHECK(connected.get().attempts() == 3);

    char byte = 0;
    auto read = again::async_retry(
        context.get_executor(),
        [&](auto token) { return socket.async_read_some(asio::buffer(&byte, 1), token); },
        again::fixed{0s}, again::on<asio_error>(again::transient),
        {.max_attempts = 2, .attempt_timeout = 5ms}, asio::use_future);
    context.restart();
    context.run();
    CHECK_THROWS_WITH(read.get(), mentions("timed out"));
}

TEST_CASE_METHOD(async_fixture, "wrong options and blocking guards are refused at once") {
    struct slow_guard final : again::guard {
        again::admission admit(again::ticket&, again::time_point) override { return {}; }
        void release(again::ticket&, const again::report&, again::time_point) noexcept override {}
        bool blocks() const noexcept override { return true; }
    } slow;
    CHECK_THROWS_WITH(start(std::ref(operation), {.guards = {&slow}}),
                      mentions("guard that blocks"));
    CHECK_THROWS_WITH(start(std::ref(operation), {.max_attempts = 0}), mentions("max_attempts"));
}

TEST_CASE_METHOD(async_fixture, "many failures need no stack, and let other work run") {
    bool other_work_ran = false;
    const auto count = [&](const again::attempt& current) -> awaitable<verdict> {
        if (current.number == 1) {
            asio::post(context, [&] { other_work_ran = true; });
        }
        const verdict in_the_end = other_work_ran ? verdict::success() : verdict::fail();
        co_return current.number < 100'000 ? verdict::retry() : in_the_end;
    };
    auto future = again::async_try_retry(context.get_executor(), count, again::fixed{0s}, as_said,
                                         {.max_attempts = again::unlimited}, asio::use_future);
    context.run();
    CHECK(future.get().ok());
}

TEST_CASE_METHOD(async_fixture, "the operation's executor is the strand that was given") {
    const asio::any_io_executor plain = context.get_executor();
    const asio::any_io_executor typed = asio::make_strand(context);
    const std::array<asio::any_io_executor, 3> strands{
        typed, asio::make_strand(plain), asio::prefer(typed, asio::execution::blocking_t::never)};
    int same = 0;
    for (const asio::any_io_executor& strand : strands) {
        const auto compare = [&same, &strand]() -> awaitable<void> {
            const asio::any_io_executor own = co_await asio::this_coro::executor;
            same += own == strand ? 1 : 0;
        };
        const auto classifier = again::on<std::exception>();
        again::async_retry(strand, compare, again::fixed{0s}, classifier, {.attempt_timeout = 1h},
                           [](const std::exception_ptr&) {});
        again::async_retry(strand, again::hedged{compare, 1h}, again::fixed{0s}, classifier, {},
                           [](const std::exception_ptr&) {});
    }
    context.run();
    CHECK(same == 6);
}

namespace {

struct allocations {
    int made = 0;
    int live = 0;
};

template <class T>
struct counting_allocator {
    using value_type = T;

    explicit counting_allocator(allocations& into) : counts{&into} {}
    template <class Other>
    counting_allocator(const counting_allocator<Other>& other) : counts{other.counts} {}

    T* allocate(std::size_t size) {
        return ++counts->made, ++counts->live, std::allocator<T>{}.allocate(size);
    }
    void deallocate(T* memory, std::size_t size) {
        --counts->live, std::allocator<T>{}.deallocate(memory, size);
    }
    bool operator==(const counting_allocator&) const = default;

    allocations* counts;
};

struct allocating_handler {
    using allocator_type = counting_allocator<void*>;
    allocator_type get_allocator() const noexcept { return allocator_type{*counts}; }
    void operator()(const std::exception_ptr&, const again::outcome<verdict>&) const {
        *seen = *counts;
    }

    allocations* counts;
    std::optional<allocations>* seen;
};

} // namespace

TEST_CASE_METHOD(async_fixture,
                 "the handler's allocator is used, and all freed before the handler runs") {
    allocations counts;
    std::optional<allocations> seen;
    manual_answer manual;
    operation.steps = {{{0s, verdict::retry()}}};
    const auto run = [&](auto work, const again::options& settings) {
        again::async_try_retry(
            context.get_executor(), work, again::fixed{0s}, as_said, settings,
            asio::bind_cancellation_slot(signal.slot(), allocating_handler{&counts, &seen}));
        context.run();
    };
    SECTION("plain") { run(std::ref(operation), {}); }
    SECTION("timed") { run(std::ref(operation), {.attempt_timeout = 1h}); }
    SECTION("hedged") { run(again::hedged{std::ref(operation), 0s}, {}); }
    SECTION("ending inside its timeout") { run(std::ref(manual), {.attempt_timeout = 1ms}); }
    REQUIRE(seen);
    CHECK(seen->made > 0);
    CHECK(seen->live == 0);
}

TEST_CASE("transient retries a resolver's try-again, but not a name that does not exist") {
    CHECK(again::transient(asio_error{make_error_code(asio::error::host_not_found_try_again)}) ==
          verdict::retry());
    CHECK(again::transient(asio_error{make_error_code(asio::error::host_not_found)}) ==
          verdict::fail());
}

TEST_CASE_METHOD(async_fixture,
                 "an asynchronous call keeps its retrier and its keyed guard alive") {
    operation.steps = {{{0s, verdict::retry()}, {0s, verdict::success()}}};
    int events = 0;
    std::weak_ptr<again::budget> watched;
    std::future<int> value;
    std::future<again::outcome<verdict>> whole;
    {
        again::keyed<again::budget> budgets;
        watched = budgets.get("host");
        const again::retrier retrier{
            again::fixed{1ms}, as_said, {.observer = [&](const again::event&) { ++events; }}};
        const auto for_host = retrier.with({.guards = {budgets.get("host")}});
        whole =
            again::async_try_retry(context.get_executor(), operation, for_host, asio::use_future);
        const auto number = [](const again::attempt& attempt) -> awaitable<int> {
            co_return attempt.number;
        };
        const again::retrier counting{again::fixed{1ms},
                                      again::until([](int seen) { return seen == 3; })};
        value = again::async_retry(context.get_executor(), number, counting, asio::use_future);
    }
    CHECK_FALSE(watched.expired());
    context.run();
    CHECK(whole.get().attempts() == 2);
    CHECK(value.get() == 3);
    CHECK(events == 2);
    CHECK(watched.expired());
}
