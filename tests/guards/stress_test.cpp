// All the guards together, from many threads, with cancellation and exceptions.
#include "guards/fixture.hpp"

#include <again/budget.hpp>
#include <again/circuit_breaker.hpp>
#include <again/pacer.hpp>

#include <random>
#include <set>
#include <thread>

#ifdef __cpp_lib_jthread
namespace {

/// Counts the tickets that a guard has not had back.
struct audited final : again::guard {
    explicit audited(again::guard& wrapped) : inner{wrapped} {}

    again::admission admit(again::ticket& caller, again::time_point now) override {
        const again::admission answer = inner.admit(caller, now);
        const std::scoped_lock lock{mutex};
        if (answer.what != action::stop) {
            held.insert(&caller);
        }
        return answer;
    }

    void release(again::ticket& caller, const again::report& result,
                 again::time_point now) noexcept override {
        inner.release(caller, result, now);
        const std::scoped_lock lock{mutex};
        strays += held.erase(&caller) == 1 ? 0 : 1;
    }

    again::guard& inner;
    std::mutex mutex;
    std::set<const again::ticket*> held;
    int strays = 0;
};

verdict erratic(std::minstd_rand& engine, std::stop_source& stop) {
    switch (engine() % 24) {
    case 0: throw std::logic_error{"unclassified"};
    case 1: stop.request_stop(); return verdict::retry();
    case 2:
    case 3: return verdict::retry();
    case 4: return verdict::timed_out();
    case 5: return verdict::fail();
    default: std::this_thread::sleep_for(50us); return ok;
    }
}

} // namespace

TEST_CASE("no permit leaks under threads, cancellation and exceptions") {
    again::budget budget{{.capacity = 5}};
    again::circuit_breaker breaker{
        {.failure_ratio = 0.3, .min_attempts = 10, .window = 5ms, .open_for = 200us}};
    again::pacer requests{{.limit = 20'000, .max_queue = 12}};
    again::pacer tokens;
    std::array<audited, 4> audits{audited{budget}, audited{breaker}, audited{requests},
                                  audited{tokens}};
    auto& [a, b, c, d] = audits;
    const std::array<again::guard_list, 2> orders{again::guard_list{&a, &b, &c, &d},
                                                  again::guard_list{&d, &c, &b, &a}};
    std::atomic<int> succeeded = 0;
    const auto work = [&](unsigned seed) {
        std::minstd_rand engine{seed};
        for (int call = 0; call < 150; ++call) {
            std::stop_source stop;
            const std::jthread canceller =
                call % 10 == 0 ? std::jthread{[&] { stop.request_stop(); }} : std::jthread{};
            try {
                const again::options settings{
                    .time_limit = 20ms, .stop = stop.get_token(), .guards = orders.at(seed % 2)};
                succeeded += again::try_retry([&] { return erratic(engine, stop); },
                                              again::full_jitter{50us, 1ms}, as_said, settings)
                                     .ok()
                                 ? 1
                                 : 0;
            } catch (const std::logic_error&) {
                (void)tokens.snapshot();
            }
        }
    };
    std::vector<std::jthread> threads(16);
    for (unsigned index = 0; index < threads.size(); ++index) {
        threads[index] = std::jthread{work, index + 1};
    }
    threads.clear();

    CHECK(succeeded > 0);
    for (const audited& each : audits) {
        CHECK(each.held.empty());
        CHECK(each.strays == 0);
    }
    for (const again::pacer* each : {&requests, &tokens}) {
        CHECK(each->snapshot().in_flight == 0);
        CHECK(each->snapshot().waiting == 0);
    }
}

TEST_CASE("threads behind two pacers, listed in either order, all get through") {
    again::pacer first{{.limit = 3000}};
    again::pacer second{{.limit = 2000}};
    std::atomic<int> succeeded = 0;
    std::vector<std::jthread> threads(16);
    for (int index = 0; std::jthread & each : threads) {
        each = std::jthread{[&, guards = index++ % 2 == 0 ? again::guard_list{&first, &second}
                                                          : again::guard_list{&second, &first}] {
            for (int call = 0; call < 20; ++call) {
                succeeded += again::try_retry(verdict::success, again::fixed{0s}, as_said,
                                              {.time_limit = 20s, .guards = guards})
                                     .ok()
                                 ? 1
                                 : 0;
            }
        }};
    }
    threads.clear();
    CHECK(succeeded == 320);
}
#endif
