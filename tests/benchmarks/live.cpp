// Measurements in real time: `live nginx`, `live redis` or `live waiting`.
#include "live.hpp"
#include "support/redis_server.hpp"

#include <again/asio.hpp>
#include <again/http.hpp>
#include <again/pacer.hpp>
#include <again/retry.hpp>

#include <asio/io_context.hpp>
#include <malloc.h>

using namespace std::chrono_literals;
using std::chrono::steady_clock;

namespace {

double seconds_since(steady_clock::time_point start) {
    return std::chrono::duration<double>{steady_clock::now() - start}.count();
}

/// `refusal` is the verdict on a rejected call.
strategy with(const again::guard_list& guards,
              const again::verdict& refusal = again::verdict::throttled()) {
    return [guards, refusal](const auto& send) {
        (void)again::retry(send, again::full_jitter{100ms, 20s},
                           [&](bool ok) { return ok ? again::verdict::success() : refusal; },
                           {.max_attempts = 1000, .guards = guards});
    };
}

void against_nginx() {
    const redis_server server;
    again::redis::connection link{server.address()};
    again::redis::rate_limit limit{link, "api", {.rate = live_rate}};
    run_batch("full jitter", 32, true, with({}));
    run_batch("again::redis::rate_limit", 32, true, with({&limit}));
    run_batch("full jitter", 64, false, with({}));
    for (const int threads : {64, 4}) {
        again::pacer pacer;
        run_batch("again::pacer", threads, false, with({&pacer}));
    }
    again::pacer pacer;
    run_batch("again::pacer, seeing a bare 503", 64, false,
              with({&pacer}, again::http::classify("GET", 503)));
}

/// One client, one command at a time, as for redis-benchmark.
void against_redis() {
    const redis_server server;
    again::redis::connection link{server.address()};
    constexpr int decisions = 100'000;
    const auto time = [&](const char* label, again::guard& guard, int per_attempt) {
        const auto start = steady_clock::now();
        for (int made = 0; made < decisions; made += per_attempt) {
            again::ticket caller{.max_attempts = again::unlimited};
            guard.admit(caller, {});
            guard.release(caller, {again::report::fate::finished, again::verdict::retry()}, {});
        }
        std::printf("| %s | %.0f decisions/s |\n", label, decisions / seconds_since(start));
    };
    again::redis::ledger ledger{link, "job"};
    again::redis::rate_limit limit{link, "api", {.rate = 1e6}};
    time("ledger", ledger, 2);
    time("rate_limit", limit, 1);
    std::fflush(stdout);
    child::running({"redis-benchmark", "-h", "127.0.0.1", "-p", std::to_string(server.port()), "-t",
                    "incr", "-c", "1", "-n", std::to_string(decisions), "--csv"})
        .wait();
}

/// Every call fails once and waits; then all are let go.
void hold_waiting(int calls, bool cancellable) {
    asio::io_context context{1};
    std::stop_source stop;
    const auto fail_once = [](const again::attempt& current) -> asio::awaitable<bool> {
        co_return current.number > 1;
    };
    const std::size_t before = ::mallinfo2().uordblks;
    const std::clock_t start = std::clock();
    int succeeded = 0;
    for (int call = 0; call < calls; ++call) {
        again::async_retry(
            context.get_executor(), fail_once, again::equal_jitter{4s, 4s},
            again::until([](bool done) { return done; }),
            {.stop = cancellable ? stop.get_token() : std::stop_token{}},
            [&](const std::exception_ptr&, bool done) { succeeded += done ? 1 : 0; });
    }
    context.poll();
    const std::size_t held = ::mallinfo2().uordblks - before;
    context.run();
    std::printf("| %d calls%s | %d succeeded | %zu bytes each | %.1f us of CPU each |\n", calls,
                cancellable ? " with a stop token" : "", succeeded,
                held / static_cast<std::size_t>(calls),
                1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / calls);
}

} // namespace

int main(int argc, char** argv) {
    const std::string_view which = argc > 1 ? argv[1] : "";
    if (which == "nginx") {
        against_nginx();
    } else if (which == "redis") {
        against_redis();
    } else if (which == "waiting") {
        for (const bool cancellable : {false, true}) {
            hold_waiting(10'000, cancellable);
            hold_waiting(100'000, cancellable);
        }
    } else {
        return 2;
    }
}
