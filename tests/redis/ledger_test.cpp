#include "redis/fixture.hpp"

#include <map>

using fate = again::report::fate;

TEST_CASE_METHOD(with_redis,
                 "16 processes on one job make exactly the allowed attempts, one at a time") {
    const int succeeds_at = GENERATE(1, 4, 99);
    redis::ledger warm{link, "other"};
    REQUIRE(call(warm, {ok}).ok()); // The children inherit a connection, which they must not use.
    std::vector<child> workers;
    workers.reserve(16);
    while (workers.size() < 16) {
        workers.emplace_back([&] {
            redis::ledger ledger{link, "job"};
            const auto work = [&] {
                if (server.text({"INCR", "running"}) != "1") {
                    server.text({"SET", "overlapped", "yes"});
                }
                const int run = std::stoi(server.text({"INCR", "runs"}));
                server.text({"DECR", "running"});
                return run == succeeds_at ? ok : verdict::retry();
            };
            return static_cast<int>(again::try_retry(work, again::full_jitter{1ms, 5ms}, as_said,
                                                     {.max_attempts = 7, .guards = {&ledger}})
                                        .reason());
        });
    }
    std::map<stop_reason, int> reasons;
    for (child& each : workers) {
        ++reasons[static_cast<stop_reason>(each.wait())];
    }
    using enum stop_reason;
    CHECK(reasons == (succeeds_at > 7 ? decltype(reasons){{attempts_exhausted, 16}}
                                      : decltype(reasons){{succeeded, 1}, {already_done, 15}}));
    CHECK(server.text({"GET", "runs"}) == std::to_string(std::min(succeeds_at, 7)));
    CHECK(server.text({"GET", "overlapped"}).empty());
}

TEST_CASE_METHOD(with_redis, "a job that kills its workers runs only as often as allowed") {
    for (int worker = 0; worker < 5; ++worker) {
        const int status =
            child{[&] {
                redis::ledger ledger{link, "poison", {.lease = 30ms}};
                const auto die = [] { return ::raise(SIGKILL) == 0 ? ok : verdict::fail(); };
                return static_cast<int>(again::try_retry(die, again::fixed{0s}, as_said,
                                                         {.max_attempts = 3, .guards = {&ledger}})
                                            .reason());
            }}.wait();
        CHECK(status == (worker < 3 ? -1 : static_cast<int>(stop_reason::attempts_exhausted)));
    }
}

TEST_CASE_METHOD(with_redis, "a restart waits for the next allowed attempt") {
    redis::ledger ledger{link, "job"};
    SECTION("after a backoff") {
        again::ticket crashed{.max_attempts = 5};
        const auto start = real_now();
        ledger.admit(crashed, {});
        ledger.release(crashed, {fate::finished, verdict::retry(), 80ms}, {});
        CHECK(call(ledger, {ok}, {.max_hint = 1ms}).ok());
        CHECK(real_now() - start >= 79ms);
    }
    SECTION("after a hint that ended the call, which those who are refused learn, up to a day") {
        const auto hint = GENERATE(5h, 5000h);
        CHECK(call(ledger, {verdict::throttled(hint)}).reason() == stop_reason::hint_too_long);
        const auto result = call(ledger, {ok});
        CHECK((result.reason() == stop_reason::hint_too_long && result.attempts() == 0));
        CHECK((result.hint() > std::min(hint, 24h) - 1min && result.hint() <= std::min(hint, 24h)));
        CHECK(record().starts_with("2 held 1 "));
    }
}

TEST_CASE_METHOD(
    with_redis,
    "an unsent attempt is refunded, an abandoned one counts, and a permanent failure is final") {
    redis::ledger ledger{link, "job"};
    journal log;
    scripted_guard closed{"g", log, {again::admission::stop()}};
    (void)again::try_retry(verdict::success, again::fixed{0s}, as_said,
                           {.guards = {&ledger, &closed}});
    CHECK(record().starts_with("1 open 0 "));
    CHECK_THROWS(again::retry([]() -> verdict { throw std::logic_error{"bug"}; }, again::fixed{0s},
                              as_said, {.guards = {&ledger}}));
    CHECK(record().starts_with("1 open 1 "));
    CHECK(call(ledger, {verdict::fail()}).attempts() == 1);
    const auto later = call(ledger, {ok});
    CHECK(later.reason() == stop_reason::permanent_failure);
    CHECK(later.attempts() == 0);
}

TEST_CASE_METHOD(with_redis,
                 "the TTL runs from the later of the lease's end and the next attempt") {
    redis::ledger ledger{link, "job", {.lease = 1h, .ttl = 50ms}};
    const auto minutes_to_live = [&] {
        return (std::stol(server.text({"PTTL", "again:ledger:job"})) + 30'000) / 60'000;
    };
    again::ticket caller;
    ledger.admit(caller, {});
    CHECK(minutes_to_live() == 60);
    ledger.release(caller, {fate::finished, verdict::retry(), 2h}, {});
    CHECK(minutes_to_live() == 120);

    redis::ledger brief{link, "brief", {.ttl = 50ms}};
    CHECK(call(brief, {ok}).ok());
    eventually([&] { return call(brief, {ok}).ok(); });

    redis::ledger endless{
        link, "endless", {.lease = std::chrono::hours::max(), .ttl = std::chrono::hours::max()}};
    CHECK(call(endless, {verdict::retry(), ok}).ok());
    CHECK(call(endless, {ok}).reason() == stop_reason::already_done);
}

TEST_CASE_METHOD(with_redis, "job keys are bytes") {
    using namespace std::string_literals;
    for (const std::string& job : {"a"s, "a b"s, "a\r\nFLUSHALL\r\n"s, "a\0b"s, "a\0c"s, "%s'\"]]"s,
                                   std::string(100'000, 'k')}) {
        redis::ledger ledger{link, job, {.prefix = "app:"}};
        CHECK(call(ledger, {ok}).ok());
        CHECK(call(ledger, {ok}).reason() == stop_reason::already_done);
        CHECK(server.text({"EXISTS", "app:ledger:" + job}) == "1");
    }
    CHECK_THROWS_WITH(redis::ledger(link, ""), mentions("job key"));
    CHECK_THROWS_WITH(redis::ledger(link, "a", {.lease = 0s}), mentions("lease"));
    CHECK_THROWS_WITH(redis::ledger(link, "a", {.ttl = -1s}), mentions("ttl"));
}

TEST_CASE_METHOD(with_redis, "the count and the backoff continue from the stored count") {
    redis::ledger ledger{link, "job"};
    const auto first_delay = [&](const std::string& made, const again::any_backoff& backoff) {
        server.text({"SET", "again:ledger:job", "1 open " + made + " 1 0 0"});
        again::retry_state state{backoff, {.max_attempts = again::unlimited, .guards = {&ledger}}};
        again::permit holder;
        REQUIRE(state.admit(holder).is_go());
        return state.report(holder, verdict::retry()).delay;
    };
    CHECK(first_delay("5", again::exponential{50ms, 1min}) == 1600ms);
    CHECK(first_delay("2000000000", again::linear{1ns, 1min}) == 2'000'000'001ns);
    CHECK(first_delay("3", [](const again::backoff_context& context) {
              return context.previous + 1s;
          }) == 4s);

    server.text({"SET", "again:ledger:job", "1 open 4 1 0 0"});
    const auto last = call(ledger, {verdict::retry()}, {.time_limit = 1min}, 1h);
    CHECK(last.reason() == stop_reason::attempts_exhausted);
    CHECK(last.attempts() == 1);
}

TEST_CASE_METHOD(with_redis, "a job stays open unless its failure is permanent") {
    redis::ledger ledger{link, "job"};
    CHECK(call(ledger, {verdict::unavailable()}).reason() == stop_reason::unavailable);
    CHECK(again::try_retry(verdict::retry, again::fixed{0s}, again::at_most(0, as_said),
                           {.guards = {&ledger}})
              .attempts() == 1);
    CHECK(record().starts_with("1 open 2 "));
    CHECK(call(ledger, {verdict::retry().without_retry()}).attempts() == 1);
    CHECK(record().starts_with("1 failed 3 "));
}

TEST_CASE_METHOD(with_redis, "progress restores a job's attempts, for other workers too") {
    redis::ledger ledger{link, "job"};
    const verdict retry = verdict::retry();
    const verdict further = retry.with_progress();
    const again::options three{.max_attempts = 3};
    CHECK(call(ledger, {retry, verdict::unavailable()}, three).attempts() == 2);
    CHECK(
        call(ledger, {further, retry, retry, further, verdict::unavailable()}, three).attempts() ==
        5);
    const auto rest = call(ledger, {retry}, three);
    CHECK(rest.reason() == stop_reason::attempts_exhausted);
    CHECK(rest.attempts() == 2);
    CHECK(call(ledger, {ok}, three).attempts() == 0);
}

TEST_CASE_METHOD(with_redis, "a cancelled attempt is refunded only if the ledger is told to") {
    const bool refunds = GENERATE(false, true);
    redis::ledger ledger{link, "job", {.refund_cancelled = refunds}};
    const auto run = [&](bool stops, bool throws) {
        std::stop_source source;
        const auto work = [&] {
            if (stops) {
                source.request_stop();
            }
            return throws ? throw std::runtime_error{"stopped"} : verdict::retry();
        };
        return again::try_retry(work, again::fixed{0s}, as_said,
                                {.stop = source.get_token(), .guards = {&ledger}});
    };
    CHECK(run(true, false).reason() == stop_reason::cancelled);
    CHECK_THROWS(run(true, true));
    CHECK_THROWS(run(false, true));
    CHECK(run(false, false).attempts() == (refunds ? 4 : 2));
}
