// Real threads, processes and waits.
#include "support/catch.hpp"
#include "support/script.hpp"

#include <again/retry.hpp>
#include <again/testing.hpp>

#include <atomic>
#include <future>
#include <set>
#include <thread>

#ifdef __linux__
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace {

const again::fixed for_ever{std::chrono::hours::max()};

nanoseconds unseeded_delay() {
    static const again::full_jitter shared{1h, 1h};
    again::fake_clock clock;
    return again::try_retry(verdict::retry, shared, as_said, {.max_attempts = 2, .clock = &clock})
        .waited();
}

} // namespace

TEST_CASE("a real wait lasts at least its delay") {
    const auto start = std::chrono::steady_clock::now();
    CHECK(again::try_retry(verdict::retry, again::fixed{5ms}, as_said).waited() == 20ms);
    CHECK(std::chrono::steady_clock::now() - start >= 20ms);
}

TEST_CASE("a guard wakes its caller") {
    struct gate final : again::guard {
        again::admission admit(again::ticket& caller, again::time_point) override {
            if (open) {
                return again::admission::go();
            }
            if (!std::exchange(asked, true)) {
                waiting.set_value(&caller);
            }
            return again::admission::wait_until(again::time_point::max());
        }
        void release(again::ticket&, const again::report&, again::time_point) noexcept override {
            const std::scoped_lock lock{waking};
        }
        std::promise<again::ticket*> waiting;
        std::mutex waking;
        std::atomic<bool> open = false;
        bool asked = false;
    } guard;
    auto waiting = guard.waiting.get_future();
    auto call = std::async(std::launch::async, [&] {
        return again::try_retry(verdict::success, for_ever, as_said, {.guards = {&guard}});
    });
    const again::ticket* const caller = waiting.get();
    {
        const std::scoped_lock lock{guard.waking};
        guard.open = true;
        caller->wake();
    }
    CHECK(call.get().ok());
}

TEST_CASE("calls and threads that share a policy draw different delays") {
    std::vector<std::future<nanoseconds>> threads(8);
    for (auto& each : threads) {
        each = std::async(std::launch::async, unseeded_delay);
    }
    std::set<nanoseconds> seen{unseeded_delay(), unseeded_delay()};
    for (auto& each : threads) {
        seen.insert(each.get());
    }
    CHECK(seen.size() == 10);
}

TEST_CASE("threads can share a fake clock") {
    again::fake_clock clock;
    std::vector<std::future<int>> threads(4);
    for (auto& each : threads) {
        each = std::async(std::launch::async, [&] {
            return again::try_retry(verdict::retry, again::fixed{1s}, as_said,
                                    {.max_attempts = 101, .clock = &clock})
                .attempts();
        });
    }
    for (auto& each : threads) {
        CHECK(each.get() == 101);
    }
    CHECK(clock.sleeps() == delays(400, 1s));
    CHECK(clock.now() == again::time_point{} + 100s);
}

#ifdef __cpp_lib_jthread
TEST_CASE("a stop before the call prevents any attempt") {
    std::stop_source source;
    source.request_stop();
    const auto result =
        again::try_retry(verdict::success, for_ever, as_said, {.stop = source.get_token()});
    CHECK(result.reason() == stop_reason::cancelled);
    CHECK(result.attempts() == 0);
}

TEST_CASE("the longest wait really waits, and a stop ends it with the last failure") {
    std::stop_source source;
    std::promise<void> attempted;
    auto first_attempt = attempted.get_future();
    const auto operation = [&] {
        attempted.set_value();
        return verdict::timed_out();
    };
    auto call = std::async(std::launch::async, [&] {
        return again::try_retry(operation, for_ever, as_said, {.stop = source.get_token()});
    });
    first_attempt.wait();
    CHECK(call.wait_for(50ms) == std::future_status::timeout);
    source.request_stop();
    const auto result = call.get();
    CHECK(result.reason() == stop_reason::cancelled);
    CHECK(result.attempts() == 1);
    CHECK(result.last() == verdict::timed_out());
    CHECK(result.waited() < 1h);
}

TEST_CASE("a stop during an attempt keeps a success, and blames no server for a failure") {
    const verdict said =
        GENERATE(verdict::success(), verdict::retry(), verdict::fail(), verdict::throttled(1s));
    std::stop_source source;
    journal log;
    scripted_guard guard{"g", log};
    const auto operation = [&](const again::attempt& current) {
        source.request_stop();
        CHECK(current.stop.stop_requested());
        return said;
    };
    const auto result = again::try_retry(operation, for_ever, as_said,
                                         {.stop = source.get_token(), .guards = {&guard}});
    CHECK(result.reason() == (said.is_success() ? stop_reason::succeeded : stop_reason::cancelled));
    const bool from_server = said.is_success() || said.hint();
    CHECK(log.back() == "g " + std::string{from_server ? to_string(said.kind()) : "abandoned"});
}
#endif

#ifdef __linux__
TEST_CASE("forked children draw different delays") {
    std::set<nanoseconds> seen{unseeded_delay()};
    for (int child = 0; child < 4; ++child) {
        std::array<int, 2> ends{};
        REQUIRE(::pipe(ends.data()) == 0);
        nanoseconds delay{};
        const pid_t pid = ::fork();
        if (pid == 0) {
            delay = unseeded_delay();
            ::_exit(::write(ends[1], &delay, sizeof delay) > 0 ? 0 : 1);
        }
        REQUIRE(::read(ends[0], &delay, sizeof delay) == sizeof delay);
        ::waitpid(pid, nullptr, 0);
        ::close(ends[0]);
        ::close(ends[1]);
        seen.insert(delay);
    }
    CHECK(seen.size() == 5);
}

// libc++ aborts on any pthread_cancel, and the sanitizers lose track of a cancelled thread's stack.
#if defined(__GLIBCXX__) && !defined(AGAIN_SANITIZED)
TEST_CASE("pthread_cancel unwinds an attempt or a wait") {
    const bool in_attempt = GENERATE(true, false);
    journal log;
    scripted_guard guard{"g", log};
    bool returned = false;
    std::thread{[&] {
        const auto operation = [&] {
            ::pthread_cancel(::pthread_self());
            if (in_attempt) {
                ::pthread_testcancel();
            }
            return verdict::retry();
        };
        (void)again::retry(operation, for_ever, again::on<std::exception>() | as_said,
                           {.guards = {&guard}});
        returned = true;
    }}.join();
    CHECK_FALSE(returned);
    CHECK(log == journal{"g go", in_attempt ? "g abandoned" : "g retry"});
}
#endif
#endif

#ifdef __cpp_lib_jthread
TEST_CASE("a graceful stop spares the attempt, whose verdict stands and reaches the guards") {
    const auto [answer, reason] =
        GENERATE(std::pair{verdict::success(), stop_reason::succeeded},
                 std::pair{verdict::fail(), stop_reason::permanent_failure},
                 std::pair{verdict::retry(), stop_reason::cancelled});
    std::stop_source source;
    journal log;
    scripted_guard guard{"g", log};
    const auto operation = [&, said = answer](const again::attempt& attempt) {
        source.request_stop();
        CHECK_FALSE(attempt.stop.stop_requested());
        return said;
    };
    const again::options settings{
        .stop = source.get_token(), .guards = {&guard}, .graceful_stop = true};
    CHECK(again::try_retry(operation, again::fixed{1h}, as_said, settings).reason() == reason);
    CHECK(guard.reports.at(0).what == again::report::fate::finished);
    CHECK(again::try_retry(operation, again::fixed{1h}, as_said, settings).attempts() == 0);
}
#endif
