// A fallback never takes a job past its ledger twice.
#include "redis/fixture.hpp"

#include <again/fallback.hpp>

namespace {

struct two_stages : with_redis {
    auto deliver(verdict said, const again::options& first, const again::options& second = {}) {
        return again::fallback(
            {again::stage{[said] { return said; }, again::fixed{0s}, as_said, first},
             again::stage{[this] { return ++second_runs, ok; }, again::fixed{0s}, as_said,
                          second}});
    }

    redis::ledger ledger{link, "job"};
    int second_runs = 0;
};

} // namespace

TEST_CASE_METHOD(two_stages, "only the call that made the ledger's last attempt moves on") {
    for (int delivery = 0; delivery < 4; ++delivery) {
        CHECK(deliver(verdict::retry(), {.max_attempts = 2, .guards = {&ledger}}).ok() ==
              (delivery == 0));
    }
    CHECK(second_runs == 1);
}

TEST_CASE_METHOD(two_stages, "a job that is still open, or another worker's, is not passed on") {
    journal log;
    scripted_guard breaker{"g", log, {again::admission::stop(stop_reason::circuit_open)}};
    CHECK(deliver(ok, {.guards = {&breaker, &ledger}}).reason() == stop_reason::circuit_open);
    CHECK(deliver(verdict::throttled(1h), {.guards = {&ledger}}).reason() ==
          stop_reason::hint_too_long);
    server.text({"SET", "again:ledger:job", "1 open 1 1 8000000000000000 0"});
    CHECK(deliver(ok, {.time_limit = 30ms, .guards = {&ledger}}).reason() ==
          stop_reason::out_of_time);
    CHECK(second_runs == 0);
}

TEST_CASE_METHOD(two_stages, "stages that share a ledger leave the decision to it") {
    journal log;
    scripted_guard breaker{"g", log, {again::admission::stop(stop_reason::circuit_open)}};
    const again::options guarded{.guards = {&breaker, &ledger}};
    CHECK(deliver(ok, guarded, {.guards = {&ledger}}).ok());
    CHECK(deliver(ok, guarded, {.guards = {&ledger}}).reason() == stop_reason::already_done);
    CHECK(second_runs == 1);
}

TEST_CASE_METHOD(two_stages, "a stage whose ledger this call has already spent is passed over") {
    const again::stage failing{verdict::retry, again::fixed{0s}, as_said, {.guards = {&ledger}}};
    const again::stage plain{verdict::success};
    CHECK(again::fallback({failing, failing, plain}).stage() == 2);
    CHECK_FALSE(again::fallback({failing, failing, plain}).ok());
}
