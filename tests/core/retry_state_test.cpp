// retry_state, driven by hand.
#include "support/catch.hpp"
#include "support/script.hpp"

#include <again/backoff.hpp>
#include <again/retry_state.hpp>
#include <again/testing.hpp>

namespace {

struct by_hand {
    again::fake_clock clock;
    journal log;
    scripted_guard guard{"g", log};
    again::retry_state state{
        again::exponential{1s, 1min},
        {.max_attempts = 4, .time_limit = 1min, .guards = {&guard}, .clock = &clock}};
    again::permit first;
    again::permit second;
};

} // namespace

TEST_CASE_METHOD(by_hand, "asking early gives the rest of the wait") {
    REQUIRE(state.admit(first).is_go());
    CHECK(state.report(first, verdict::retry()).delay == 1s);
    clock.advance(300ms);
    CHECK(state.admit(first).delay == 700ms);
    clock.advance(5s);
    CHECK(state.admit(first).is_go());
    CHECK(state.waited() == 1s);
    CHECK(state.current().number == 2);
}

TEST_CASE_METHOD(by_hand, "reset restarts the count, the backoff and the time limit") {
    for (const nanoseconds expected : {1s, 2s}) {
        REQUIRE(state.admit(first).is_go());
        CHECK(state.report(first, verdict::retry()).delay == expected);
        clock.advance(40s);
    }
    CHECK(state.admit(first).is_stop());
    CHECK(state.reason() == stop_reason::out_of_time);
    state.reset();
    CHECK_FALSE(state.reason());
    REQUIRE(state.admit(first).is_go());
    CHECK(state.attempts() == 1);
    CHECK(state.report(first, verdict::retry()).delay == 1s);
}

TEST_CASE_METHOD(by_hand, "an ended call stays ended") {
    REQUIRE(state.admit(first).is_go());
    CHECK(state.report(first, verdict::success()).is_stop());
    CHECK(state.admit(first).is_stop());
    CHECK(state.cancel(first).is_stop());
    CHECK(state.report(first, verdict::retry()).is_stop());
    CHECK_FALSE(state.admit_hedge(second));
    CHECK(state.reason() == stop_reason::succeeded);
}

TEST_CASE_METHOD(by_hand, "an attempt that was never reported is abandoned") {
    REQUIRE(state.admit(first).is_go());
    REQUIRE(state.admit(first).is_go());
    CHECK(log == journal{"g go", "g abandoned", "g go"});
}

TEST_CASE_METHOD(by_hand, "a permit with no waker polls a guard's queue") {
    guard.answers = {{again::admission::wait_until(clock.now() + 30s)}};
    CHECK(state.admit(first).delay == 10ms);
    clock.advance(4ms);
    CHECK(state.cancel(first).is_stop());
    CHECK(state.reason() == stop_reason::cancelled);
    CHECK(state.waited() == 4ms);
    CHECK(log == journal{"g wait", "g unsent"});
}

TEST_CASE_METHOD(by_hand, "a hedge is a second permit, and its refusal ends nothing") {
    using again::admission;
    guard.answers = {{admission::go(), admission::stop(), admission::wait_until(clock.now() + 1s),
                      admission::go()}};
    REQUIRE(state.admit(first).is_go());
    CHECK_FALSE(state.admit_hedge(second));
    CHECK_FALSE(state.admit_hedge(second));
    CHECK(state.admit_hedge(second));
    CHECK(state.attempts() == 2);
    CHECK(state.report_hedged(second, verdict::success()).is_stop());
    first.abandon();
    CHECK(log ==
          journal{"g go", "g stop", "g wait", "g unsent", "g go", "g success", "g abandoned"});
}

TEST_CASE_METHOD(by_hand, "a failed copy stops further hedges, and its hint outlasts it") {
    REQUIRE(state.admit(first).is_go());
    REQUIRE(state.admit_hedge(second));
    CHECK(state.report_hedged(second, verdict::throttled(20s)).is_go());
    CHECK_FALSE(state.admit_hedge(second));
    const again::step next = state.report(first, verdict::retry());
    CHECK(next.delay >= 20s);
    clock.advance(next.delay);
    REQUIRE(state.admit(first).is_go());
    CHECK(state.admit_hedge(second));
    again::permit third;
    CHECK_FALSE(state.admit_hedge(third));
}

TEST_CASE("a state owns its arguments, and can be moved") {
    std::vector<again::retry_state> states;
    states.emplace_back(again::any_backoff{again::fixed{2s}}, again::options{.max_attempts = 2});
    states.emplace_back(again::fixed{1s});
    again::permit holder;
    REQUIRE(states[0].admit(holder).is_go());
    CHECK(states[0].report(holder, verdict::retry()).delay == 2s);
}

TEST_CASE("a policy is given its own last delay, not the hint") {
    again::fake_clock clock;
    delays previous;
    const auto policy = [&](const again::backoff_context& context) {
        previous.push_back(context.previous);
        return 1s * context.retry;
    };
    again::retry_state state{policy, {.clock = &clock}};
    again::permit holder;
    while (state.admit(holder).is_go()) {
        clock.advance(state.report(holder, verdict::retry_after(1min)).delay);
    }
    CHECK(previous == delays{0s, 1s, 2s, 3s});
}

TEST_CASE_METHOD(by_hand, "a success drops a failed copy's hint") {
    REQUIRE(state.admit(first).is_go());
    REQUIRE(state.admit_hedge(second));
    state.report_hedged(second, verdict::throttled(20s));
    state.report(first, verdict::success());
    CHECK_FALSE(state.hint());
}

TEST_CASE_METHOD(by_hand, "a refusal with no hint of its own keeps the server's") {
    guard.answers = {{again::admission::go(), again::admission::stop()}};
    REQUIRE(state.admit(first).is_go());
    clock.advance(state.report(first, verdict::throttled(3s)).delay);
    CHECK(state.admit(first).is_stop());
    CHECK(state.hint() == 3s);
}

TEST_CASE("reset makes a policy's previous delay zero again") {
    again::retry_state state{
        [](const again::backoff_context& context) { return context.previous + 1s; }};
    again::permit holder;
    for (int round = 0; round < 2; ++round, state.reset()) {
        REQUIRE(state.admit(holder).is_go());
        CHECK(state.report(holder, verdict::retry()).delay == 1s);
    }
}

#ifdef __cpp_lib_jthread
TEST_CASE("no hedge starts after a stop") {
    std::stop_source source;
    again::retry_state state{again::fixed{1s}, {.stop = source.get_token()}};
    std::array<again::permit, 2> holders;
    REQUIRE(state.admit(holders[0]).is_go());
    source.request_stop();
    CHECK_FALSE(state.admit_hedge(holders[1]));
}
#endif
