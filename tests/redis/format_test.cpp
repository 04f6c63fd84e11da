// The stored form. These records were written by released versions: never change them.
#include "redis/fixture.hpp"

TEST_CASE_METHOD(with_redis, "version 1 ledger records") {
    const std::vector<std::tuple<std::string, stop_reason, int>> fixtures{
        {"1 open 3 1700000000000001 0 1700000000250000", stop_reason::attempts_exhausted, 2},
        {"1 open 4 1700000000000001 1700000060000001 0", stop_reason::attempts_exhausted, 1},
        {"1 open 1 1700000000000001 8000000000000000 0", stop_reason::out_of_time, 0},
        {"1 open 1 1700000000000001 0 8000000000000000", stop_reason::out_of_time, 0},
        {"1 done 2 1700000000000001 0 0", stop_reason::already_done, 0},
        {"1 failed 1 1700000000000001 0 0", stop_reason::permanent_failure, 0}};
    redis::ledger ledger{link, "job"};
    for (const auto& [stored, reason, attempts] : fixtures) {
        INFO(stored);
        server.text({"SET", "again:ledger:job", stored});
        const auto result =
            call(ledger, {verdict::retry()},
                 {.time_limit = attempts == 0 && reason == stop_reason::out_of_time ? 30ms : 1h});
        CHECK(result.reason() == reason);
        CHECK(result.attempts() == attempts);
    }
}

TEST_CASE_METHOD(with_redis, "version 2 ledger records") {
    redis::ledger ledger{link, "job"};
    server.text({"SET", "again:ledger:job", "2 held 1 1700000000000001 0 8000000000000000"});
    CHECK(call(ledger, {ok}).reason() == stop_reason::hint_too_long);
    server.text({"SET", "again:ledger:job", "2 held 3 1700000000000001 0 1700000000250000"});
    CHECK(call(ledger, {verdict::retry()}).attempts() == 2);
    CHECK(record().starts_with("1 open 5 "));
}

TEST_CASE_METHOD(with_redis, "version 3 ledger records") {
    redis::ledger ledger{link, "job"};
    server.text({"SET", "again:ledger:job", "3 held 9 1700000000000001 0 8000000000000000 8"});
    CHECK(call(ledger, {ok}).reason() == stop_reason::hint_too_long);
    server.text({"SET", "again:ledger:job", "3 open 43 1700000000000001 0 1700000000250000 40"});
    CHECK(call(ledger, {verdict::retry()}).attempts() == 2);
    CHECK(record().starts_with("3 open 45 "));
    CHECK(record().ends_with(" 40"));
}

TEST_CASE_METHOD(with_redis, "version 1 rate limit records") {
    redis::rate_limit limit{link, "api", {.rate = 1, .on_failure = redis::on_failure::refuse}};
    for (const auto& [stored, reason] :
         {std::pair{"1 1700000000100000 1700000000100000 0", stop_reason::succeeded},
          std::pair{"1 4000000000000000 1700000000100000 0", stop_reason::out_of_time},
          std::pair{"1 4000000000000000 0 4000000000000000", stop_reason::hint_too_long}}) {
        server.text({"SET", "again:rate:api", stored});
        CHECK(call(limit, {ok}, {.time_limit = 1h}).reason() == reason);
    }
}

TEST_CASE_METHOD(with_redis, "version 2 rate limit records") {
    redis::rate_limit limit{link, "api", {.rate = 1, .on_failure = redis::on_failure::refuse}};
    for (const auto& [stored, reason] :
         {std::pair{"2 4000000000000000 1700000000100000 0", stop_reason::out_of_time},
          std::pair{"2 4000000000000000 0 0 1700000000000000 1700000001000000",
                    stop_reason::out_of_time},
          std::pair{"2 4000000000000000 0 0 1700000000000000 3000000000000000",
                    stop_reason::succeeded},
          std::pair{"2 0 0 0 1", stop_reason::refused}}) {
        server.text({"SET", "again:rate:api", stored});
        CHECK(call(limit, {ok}, {.time_limit = 1h}).reason() == reason);
    }
}

TEST_CASE_METHOD(with_redis, "a record that cannot be read is reported and left as it is") {
    redis::ledger ledger{link, "x", {.on_error = note_errors()}};
    redis::rate_limit limit{link, "x", {.rate = 1, .on_error = note_errors()}};
    const std::string stored =
        GENERATE("2 open 1 1 0 0", "1 paused 1 1 0 0", "1 open 1 1 0 0 extra", "1 open 1 1 0 0 1",
                 "3 open 1 1 0 0", "1 1 -1 1", "", "a list");
    for (const std::string key : {"again:ledger:x", "again:rate:x"}) {
        server.text({stored == "a list" ? "LPUSH" : "SET", key, stored});
        const std::string before = server.text({"DUMP", key});
        CHECK(call(key == "again:rate:x" ? static_cast<again::guard&>(limit) : ledger, {ok})
                  .reason() ==
              (key == "again:rate:x" ? stop_reason::succeeded : stop_reason::ledger_unavailable));
        CHECK(server.text({"DUMP", key}) == before);
        CHECK(server.text({"TTL", key}) == "-1");
    }
    REQUIRE(errors.size() == 2);
    CHECK_THAT(errors[0], mentions(stored == "a list" ? "WRONGTYPE" : "version 1"));
}
