#include "support/catch.hpp"
#include "support/script.hpp"

#include <again/fallback.hpp>
#include <again/testing.hpp>

namespace {

auto saying(verdict said, again::options settings = {.max_attempts = 2}) {
    return again::stage{[said] { return said; }, again::fixed{1s}, as_said, std::move(settings)};
}

const again::stage cached{verdict::success};

} // namespace

TEST_CASE("fallback moves on from every transient ending") {
    again::fake_clock clock;
    journal log;
    using again::admission;
    scripted_guard guard{"g",
                         log,
                         {admission::stop(stop_reason::circuit_open),
                          admission::stop(stop_reason::budget_exhausted), admission::stop()}};
    const auto guarded = saying(verdict::success(), {.guards = {&guard}});
    const auto result = again::fallback({saying(verdict::retry()), saying(verdict::throttled(1h)),
                                         saying(verdict::retry(), {.time_limit = 1s}), guarded,
                                         guarded, guarded, cached, cached},
                                        {.clock = &clock});
    CHECK(result.ok());
    CHECK(result.stage() == 6);
    CHECK(result.attempts() == 5);
    CHECK(result.waited() == 1s);
}

TEST_CASE("fallback stops on a permanent failure, and on work already done") {
    const auto result = again::fallback({saying(verdict::fail()), cached});
    CHECK(result.reason() == stop_reason::permanent_failure);
    CHECK(result.stage() == 0);

    journal log;
    scripted_guard ledger{"g", log, {again::admission::stop(stop_reason::already_done)}};
    const auto done = again::fallback({saying(verdict::success(), {.guards = {&ledger}}), cached});
    CHECK(done.reason() == stop_reason::already_done);
    CHECK_THROWS_AS(done.last(), again::not_attempted);
}

TEST_CASE("an exhausted at_most is the failure that it is, and fallback moves on") {
    journal log;
    scripted_guard guard{"g", log};
    const again::stage limited{
        verdict::timed_out, again::fixed{0s}, again::at_most(1, as_said), {.guards = {&guard}}};
    CHECK(again::fallback({limited, cached}).stage() == 1);
    CHECK(log == journal{"g go", "g timed_out", "g go", "g timed_out"});
}

TEST_CASE("fallback moves on from what was not done, and never from what may have been") {
    CHECK(again::fallback({saying(verdict::unavailable()), cached}).stage() == 1);
    CHECK(again::fallback({saying(verdict::timed_out().without_retry()), cached}).stage() == 0);
}

TEST_CASE("if no stage makes an attempt, the last one answers for the call") {
    const auto late = saying(verdict::success(), {.time_limit = 0s});
    CHECK(again::fallback({late, late}).stage() == 1);
}

TEST_CASE("one time limit covers all stages, and the last failure is kept") {
    again::fake_clock clock;
    const auto hang = [&](const again::attempt& current) {
        clock.advance(current.remaining.value());
        return verdict::timed_out();
    };
    const std::vector stages{saying(verdict::retry()),
                             again::stage{hang, again::fixed{1s}, as_said}, cached};
    const auto result = again::fallback(stages, {.time_limit = 10s, .clock = &clock});
    CHECK(clock.now() == again::time_point{} + 10s);
    CHECK(result.reason() == stop_reason::out_of_time);
    CHECK(result.stage() == 1);
    CHECK(result.last() == verdict::timed_out());
}

TEST_CASE("stages may be void, throw, or own move-only state") {
    int calls = 0;
    const auto down = [] { throw std::runtime_error{"down"}; };
    const again::stage primary{
        down, again::fixed{0s}, again::on<std::runtime_error>(), {.max_attempts = 2}};
    CHECK(again::fallback({primary, again::stage{[&calls, step = std::make_unique<int>(1)] {
                               calls += *step;
                           }}})
              .stage() == 1);
    CHECK(calls == 1);
    CHECK_THROWS_WITH(again::fallback({primary, primary}).last(), "down");
    CHECK_THROWS_WITH(again::fallback({again::stage{down}, primary}), "down");
    CHECK_THROWS_WITH(again::fallback(std::vector<again::stage<int>>{}), mentions("at least one"));
    CHECK_THROWS_WITH(again::fallback({cached}, {.time_limit = -1s}),
                      mentions("fallback's time_limit"));
}

TEST_CASE("when every stage gives up, the hint is the soonest") {
    const auto soon = saying(verdict::throttled(200s));
    const auto late = saying(verdict::throttled(2h));
    CHECK(again::fallback({soon, late}).hint() == 200s);
    CHECK(again::fallback({late, soon, saying(verdict::retry(), {.max_attempts = 1})}).hint() ==
          200s);
    CHECK_FALSE(again::fallback({soon, cached}).hint());
}

TEST_CASE("a result may refer to what its stage owns") {
    auto owned = std::make_shared<std::string>(40, 'x');
    const std::weak_ptr<std::string> watched = owned;
    {
        const auto result = again::fallback(
            {again::stage{[text = std::move(owned)] { return std::string_view{*text}; }}});
        REQUIRE_FALSE(watched.expired());
        CHECK(result.last() == std::string(40, 'x'));
    }
    CHECK(watched.expired());

    const auto kept = again::fallback({again::stage{[n = 7]() -> const int& { return n; }}});
    CHECK(kept.last() == 7);
}

#ifdef __cpp_lib_jthread
TEST_CASE("either stop token cancels a fallback") {
    std::array<std::stop_source, 2> sources;
    const auto [stopped, stage_has_token] =
        GENERATE(std::pair{0U, false}, std::pair{0U, true}, std::pair{1U, true});
    const auto operation = [&, which = stopped] {
        sources.at(which).request_stop();
        return verdict::retry();
    };
    const again::stage first{
        operation,
        again::fixed{1h},
        as_said,
        {.stop = stage_has_token ? sources[1].get_token() : std::stop_token{}}};
    const auto result = again::fallback({first, cached}, {.stop = sources[0].get_token()});
    CHECK(result.reason() == stop_reason::cancelled);
    CHECK(result.attempts() == 1);
}
#endif
