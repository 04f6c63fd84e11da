// One policy for many calls.
#include "support/behaviour.hpp"

#include <again/fallback.hpp>
#include <again/retrier.hpp>

TEST_CASE("a retrier follows the behaviour table, in each of its forms") {
    const int form = GENERATE(0, 1, 2);
    const auto drive = [form](auto operation, auto backoff, const again::options& settings) {
        const again::retrier retrier{backoff, as_said, settings};
        const auto chosen = form == 1 ? retrier : retrier.with({});
        return form == 0 ? retrier.try_retry(operation, {}) : chosen.try_retry(operation);
    };
    check_behaviours(drive);
    check_last_event(drive);
}

TEST_CASE("one retrier takes operations of any result type, and checks its settings at once") {
    const again::retrier retrier{again::fixed{0s}, again::on<std::range_error>()};
    CHECK(retrier.retry([](const again::attempt& attempt) {
        return attempt.number < 3 ? throw std::range_error{""} : attempt.number;
    }) == 3);
    CHECK(retrier.retry([] { return std::string{"text"}; }, {.time_limit = 1s}) == "text");
    CHECK(retrier.try_retry([] {}).ok());
    CHECK_THROWS_WITH(again::retrier(again::fixed{1s}, as_said, {.max_attempts = 0}),
                      mentions("max_attempts"));
    CHECK_THROWS_WITH(retrier.try_retry([] {}, {.time_limit = -1s}), mentions("time_limit"));
}

TEST_CASE(
    "a call's limits apply beside the retrier's, its guards are added, and its cost replaces") {
    again::fake_clock clock;
    journal log;
    scripted_guard shared{"shared", log};
    scripted_guard own{"own", log};
    const again::retrier retrier{
        again::fixed{1s},
        as_said,
        {.time_limit = 2.5s, .guards = {&shared}, .cost = 7, .clock = &clock}};
    const verdicts failing{{verdict::retry()}};
    CHECK(retrier.try_retry(verdicts{failing}, {.time_limit = 1h}).attempts() == 3);
    CHECK(retrier.try_retry(verdicts{failing}, {.time_limit = 1.5s}).attempts() == 2);
    CHECK(retrier.try_retry(verdicts{failing}, {.deadline = clock.now() + 0.5s}).attempts() == 1);
    CHECK(
        retrier.try_retry(verdicts{failing}, {.deadline = std::chrono::system_clock::now() + 1.9s})
            .attempts() == 2);
    CHECK(shared.tickets.back().cost == 7);
    log.clear();
    CHECK(
        retrier.try_retry(verdicts{{verdict::success()}}, {.guards = {&own, &shared}, .cost = 1200})
            .ok());
    CHECK(log == journal{"shared go", "own go", "shared success", "own success"});
    CHECK(shared.tickets.back().cost == 1200);
}

#ifdef __cpp_lib_jthread
TEST_CASE("either stop ends a retrier's call") {
    std::array<std::stop_source, 2> sources;
    std::stop_source& used = sources.at(GENERATE(0U, 1U));
    const again::retrier retrier{again::fixed{1h}, as_said, {.stop = sources[0].get_token()}};
    const auto operation = [&] { return used.request_stop(), verdict::retry(); };
    CHECK(retrier.try_retry(operation, {.stop = sources[1].get_token()}).reason() ==
          stop_reason::cancelled);
}
#endif

TEST_CASE("a stage keeps its retrier, whose observer all calls share") {
    int seen = 0;
    const auto make_stage = [&](verdict said) {
        const auto count = [&seen, own = 0](const again::event&) mutable { seen = ++own; };
        const again::retrier retrier{
            again::fixed{0s}, as_said, {.max_attempts = 2, .observer = count}};
        return again::stage{verdicts{{said}}, retrier.with({.cost = 2})};
    };
    const auto failing = make_stage(verdict::retry());
    CHECK(again::fallback({failing, failing}).attempts() == 4);
    CHECK(seen == 4);
}

TEST_CASE("any_classifier keeps on<E>, at_most and the rule on unclaimed failures") {
    using any = again::any_classifier<std::error_code>;
    const auto attempts = [](const any& classifier, const std::vector<int>& codes) {
        script<int> next{codes};
        const again::retrier<any> retrier{again::fixed{0s}, classifier};
        const auto result = retrier.try_retry([&] {
            const int code = next();
            return code < 0 ? throw std::range_error{""}
                            : std::error_code{code, std::generic_category()};
        });
        return std::pair{result.attempts(), result.reason()};
    };
    any chosen = again::at_most(1, again::on<std::range_error>());
    CHECK(attempts(chosen, {-1, 0}) == std::pair{2, stop_reason::succeeded});
    CHECK(attempts(chosen, {-1}) == std::pair{2, stop_reason::attempts_exhausted});
    CHECK(attempts(chosen, {5}) == std::pair{1, stop_reason::permanent_failure});
    chosen = chosen | again::on_error();
    CHECK(attempts(chosen, {5, -1, 0}) == std::pair{3, stop_reason::succeeded});
    chosen = [](std::error_code) { return verdict::success(); };
    CHECK(attempts(chosen, {5}) == std::pair{1, stop_reason::succeeded});
    CHECK_THROWS_AS(attempts(chosen, {-1}), std::range_error);

    const again::retrier<again::any_classifier<void>> for_void{again::fixed{0s}, again::on<int>()};
    CHECK(for_void.try_retry([] { throw 1; }).attempts() == 5);
}

TEST_CASE("a stored deadline, and a fallback's time limit, follow the retrier's fake clock") {
    again::fake_clock clock;
    const again::retrier retrier{again::fixed{1s}, as_said, {.max_attempts = 4, .clock = &clock}};
    const auto failing = [] { return verdict::retry(); };
    const auto soon = retrier.with({.deadline = std::chrono::system_clock::now() + 1min});
    clock.advance(1h);
    CHECK(soon.try_retry(failing).attempts() == 0);
    const again::stage stage{failing, retrier};
    CHECK(again::fallback({stage, stage}, {.time_limit = 3.5s}).waited() == 3s);
}
