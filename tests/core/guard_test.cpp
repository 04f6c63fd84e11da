// The contract between calls and guards.
#include "support/catch.hpp"
#include "support/script.hpp"

#include <again/retry.hpp>
#include <again/testing.hpp>

#include <deque>

using again::admission;

namespace {

const again::time_point zero{};

struct fixture {
    auto call(const std::vector<verdict>& said, const again::guard_list& guards) {
        return again::try_retry(verdicts{said}, again::fixed{1s}, as_said,
                                {.guards = guards, .clock = &clock});
    }

    again::fake_clock clock;
    journal log;
};

} // namespace

TEST_CASE_METHOD(fixture, "a stop refunds the guards before it, and asks none after it") {
    scripted_guard a{"a", log};
    scripted_guard b{"b", log, {admission::stop()}};
    scripted_guard c{"c", log};
    CHECK(call({verdict::success()}, {&a, &b, &c}).reason() == stop_reason::refused);
    CHECK(log == journal{"a go", "b stop", "a unsent"});
}

TEST_CASE_METHOD(fixture, "a stop wins over a wait that is listed before it") {
    scripted_guard a{"a", log, {admission::wait_until(zero + 2s)}};
    scripted_guard b{"b", log, {admission::stop()}};
    CHECK(call({verdict::success()}, {&a, &b}).reason() == stop_reason::refused);
    CHECK(log == journal{"a wait", "b stop", "a unsent"});
    CHECK(clock.sleeps().empty());
}

TEST_CASE_METHOD(fixture, "a waiting caller holds one place in one queue and nothing else") {
    scripted_guard a{
        "a", log, {admission::go(), admission::wait_until(zero + 2s), admission::go()}};
    scripted_guard b{"b", log, {admission::wait_until(zero + 1s), admission::go()}};
    CHECK(call({verdict::success()}, {&a, &b}).ok());
    CHECK(log == journal{"a go", "b wait", "a unsent", "b go", "a wait", "b unsent", "a go", "b go",
                         "a success", "b success"});
    CHECK(b.tickets.back().since == zero);
}

TEST_CASE_METHOD(fixture, "a guard learns the call's settings, the verdict and the next delay") {
    scripted_guard a{"a", log};
    (void)again::retry(verdicts{{verdict::throttled()}}, again::fixed{1s}, as_said,
                       {.max_attempts = 2,
                        .time_limit = 9s,
                        .max_hint = 4s,
                        .guards = {&a},
                        .cost = std::size_t{250},
                        .clock = &clock});
    REQUIRE(a.reports.size() == 2);
    CHECK(a.tickets[1].attempt == 2);
    CHECK(a.tickets[1].cost == 250);
    CHECK(a.tickets[1].max_hint == 4s);
    CHECK(a.tickets[1].deadline == zero + 9s);
    CHECK(a.tickets[1].since == zero + 1s);
    CHECK(a.reports[0].next_delay == 1s);
    CHECK_FALSE(a.reports[1].next_delay);
}

TEST_CASE_METHOD(fixture, "an exception releases every guard once") {
    struct broken_guard final : again::guard {
        admission admit(again::ticket&, again::time_point) override {
            throw std::logic_error{"broken"};
        }
        void release(again::ticket&, const again::report&, again::time_point) noexcept override {
            ++releases;
        }
        int releases = 0;
    } broken;
    scripted_guard a{"a", log};
    SECTION("from the operation") {
        CHECK_THROWS(again::retry([]() -> verdict { throw std::logic_error{"bug"}; },
                                  again::fixed{1s}, as_said, {.guards = {&a}}));
        CHECK(log == journal{"a go", "a abandoned"});
    }
    SECTION("from another guard") {
        CHECK_THROWS(call({verdict::success()}, {&a, &broken}));
        CHECK(log == journal{"a go", "a unsent"});
        CHECK(broken.releases == 0);
    }
}

TEST_CASE_METHOD(fixture, "a list holds eight distinct guards") {
    std::deque<scripted_guard> guards;
    again::guard_list list;
    for (int count = 0; count < 8; ++count) {
        list.push_back(&guards.emplace_back(
            "g", log, std::vector{admission::wait_until(zero), admission::go()}));
    }
    CHECK(call({verdict::retry(), verdict::success()}, list).ok());
    for (const scripted_guard& each : guards) { // The first is asked twice with one ticket.
        CHECK(each.reports.size() == each.tickets.size() - (&each == &guards.front() ? 1 : 0));
    }
    scripted_guard extra{"x", log};
    CHECK_THROWS_WITH(list.push_back(&extra), mentions("more than 8"));
    CHECK_THROWS_WITH((again::guard_list{&extra, &extra}), mentions("twice"));
    CHECK_THROWS_WITH((again::guard_list{nullptr}), mentions("null"));
}

TEST_CASE("a hold beyond the caller's patience is refused at once") {
    const again::ticket caller{.max_hint = 10s, .deadline = zero + 15s};
    CHECK(caller.hold_until(zero + 10s, zero).what == admission::action::wait);
    CHECK(caller.hold_until(zero + 11s, zero).reason == stop_reason::hint_too_long);
    CHECK(caller.hold_until(zero + 15s, zero + 9s).reason == stop_reason::out_of_time);
    CHECK(caller.hold_until(zero + 15s, zero + 9s).hint == 6s);
}

TEST_CASE_METHOD(fixture, "what happens while a guard blocks is noticed before the attempt") {
    struct slow_guard final : again::guard {
        admission admit(again::ticket&, again::time_point) override {
            meanwhile();
            return admission::go();
        }
        void release(again::ticket&, const again::report& result,
                     again::time_point) noexcept override {
            refunded = result.what == again::report::fate::unsent;
        }
        bool blocks() const noexcept override { return true; }
        std::function<void()> meanwhile;
        bool refunded = false;
    } slow;
    slow.meanwhile = [&] { clock.advance(700ms); };
    const auto call_with = [&](again::options settings) {
        settings.guards = {&slow};
        settings.clock = &clock;
        return again::try_retry([](const again::attempt& current) { return current.remaining; },
                                again::fixed{1s}, again::on<std::exception>(), settings);
    };
    CHECK(call_with({.time_limit = 1s}).last() == 300ms);
    CHECK_FALSE(slow.refunded);

    const auto late = call_with({.time_limit = 250ms});
    CHECK((late.reason() == stop_reason::out_of_time && late.attempts() == 0));
    CHECK(std::exchange(slow.refunded, false));
#ifdef __cpp_lib_jthread
    std::stop_source source;
    slow.meanwhile = [&] { source.request_stop(); };
    const auto stopped = call_with({.stop = source.get_token()});
    CHECK((stopped.reason() == stop_reason::cancelled && stopped.attempts() == 0));
    CHECK(slow.refunded);
#endif
}
