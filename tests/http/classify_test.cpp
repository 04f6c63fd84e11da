#include "support/catch.hpp"

#include <again/http.hpp>

#include <map>
#include <set>

namespace http = again::http;

TEST_CASE("every status, for a safe and an unsafe method") {
    const std::set refused{425, 429};
    const std::set failed{408, 500, 502, 503, 504, 520, 521, 522, 523, 524, 525, 526, 529, 530};
    for (int status = -1; status <= 700; ++status) {
        INFO(status);
        const bool transport = status < 200 || status > 599;
        const verdict retry =
            status == 429 || status == 529 ? verdict::throttled() : verdict::retry();
        const verdict otherwise = status / 100 == 2 ? verdict::success() : verdict::fail();
        CHECK(http::classify("POST", status) == (refused.contains(status) ? retry : otherwise));
        CHECK(
            http::classify("GET", status) ==
            (refused.contains(status) || failed.contains(status) || transport ? retry : otherwise));
    }
}

TEST_CASE("idempotent methods are safe, and any request can be declared so") {
    for (const std::string method : {"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE", "get"}) {
        CHECK(http::classify(method, 500) == verdict::retry());
    }
    for (const char* method : {"POST", "PATCH", "CONNECT", "", "GETS"}) {
        CHECK(http::classify(method, 500, {{"Idempotency-Key", "1"}}) == verdict::fail());
    }
    CHECK(http::classify(http::replay::safe, 500) == verdict::retry());
    CHECK(http::classify(http::replay::unsafe, 0) == verdict::fail());
}

TEST_CASE("hints come from any range of headers, in any letter case") {
    using pairs = std::multimap<std::string, std::string>;
    CHECK(http::classify("POST", 429,
                         pairs{{"RETRY-AFTER", "7"}, {"retry-after", "9"}, {"Retry-After", "x"}}) ==
          verdict::throttled(9s));
    CHECK(http::classify("GET", 503, {{"Retry-After", "0"}}) == verdict::throttled(0s));
    CHECK(http::classify("GET", 503, {{"Retry-After", "soon"}}) == verdict::retry());
    CHECK(http::classify("GET", 500, {{"Retry-After", "7, 2"}}) == verdict::retry_after(7s));
    CHECK(http::classify("POST", 503, {{"Retry-After", "2"}}) == verdict::fail());
    CHECK(http::classify("GET", 301, {{"Retry-After", "2"}}) == verdict::fail());
    CHECK(http::classify("GET", 429, pairs{{"Retry-After", std::string(1025, '1')}}) ==
          verdict::throttled());

    struct field {
        const char* name;
        const char* value;
    };
    CHECK(http::classify("GET", 429, std::vector<field>{{"Retry-After", "3"}}) ==
          verdict::throttled(3s));
}

TEST_CASE("retry-after-ms comes first, if it is readable") {
    CHECK(http::classify("GET", 429, {{"Retry-After", "2"}, {"Retry-After-Ms", "1500.5"}}) ==
          verdict::throttled(1'500'500us));
    CHECK(http::classify("GET", 429, {{"retry-after-ms", "20, 30"}, {"retry-after-ms", "10"}}) ==
          verdict::throttled(30ms));
    CHECK(http::classify("GET", 429, {{"retry-after-ms", "-1"}, {"Retry-After", "2"}}) ==
          verdict::throttled(2s));
}

TEST_CASE("a date is measured from the response's Date, or else from our clock") {
    const char* const then = "Sun, 06 Nov 1994 08:49:37 GMT";
    for (const char* date : {"Sun, 06 Nov 1994 08:49:30 GMT", "Sun Nov  6 08:49:30 1994",
                             "Sun, 06 Nov 1994 08:49:30 GMT, Sun, 06 Nov 1994 08:49:30 GMT"}) {
        CHECK(http::classify("GET", 429, {{"Retry-After", then}, {"date", date}}) ==
              verdict::throttled(7s));
    }
    CHECK(http::classify("GET", 429, {{"Date", "today"}, {"Retry-After", then}}) ==
          verdict::throttled(0s));
    CHECK(http::classify("GET", 429, {{"Retry-After", "Fri, 01 Jan 2200 00:00:00 GMT"}}).hint() >
          24h);
}

TEST_CASE("x-should-retry: false always stops, and true overrides neither success nor safety") {
    const auto advised = [](const char* method, int status, const char* advice) {
        return http::classify(method, status, {{"X-Should-Retry", advice}});
    };
    CHECK(advised("GET", 429, "false") == verdict::fail());
    CHECK(advised("GET", 500, "true, False") == verdict::fail());
    CHECK(advised("GET", 200, "false") == verdict::success());
    CHECK(advised("GET", 200, "true") == verdict::success());
    CHECK(advised("GET", 409, " TRUE ") == verdict::retry());
    CHECK(advised("GET", 409, "maybe") == verdict::fail());
    CHECK(advised("GET", 302, "true") == verdict::fail());
    CHECK(advised("POST", 409, "true") == verdict::fail());
    CHECK(advised("POST", 500, "true") == verdict::fail());
}

TEST_CASE("statuses can be added and removed") {
    constexpr auto rules = http::rules{}.retry_if_safe(409).always_retry(503).never_retry(500);
    CHECK(rules.classify(http::replay::safe, 409) == verdict::retry());
    CHECK(rules.classify("POST", 409) == verdict::fail());
    CHECK(rules.classify("POST", 503) == verdict::retry());
    CHECK(rules.classify("GET", 500, {{"x-should-retry", "true"}}) == verdict::fail());
    CHECK(rules.classify("GET", 502) == verdict::retry());
    CHECK_THROWS_WITH(rules.never_retry(600), mentions("300 to 599"));
    CHECK_THROWS_WITH(rules.always_retry(299), mentions("300 to 599"));
}

TEST_CASE("the evidence is the same whatever the method, or whoever forbids a retry") {
    for (int status = 0; status < 600; ++status) {
        INFO(status);
        const http::header_list hinted{{"Retry-After", "7"}};
        const verdict get = http::classify("GET", status, hinted);
        const verdict post = http::classify("POST", status, hinted);
        const verdict told =
            http::classify("GET", status, {{"Retry-After", "7"}, {"x-should-retry", "false"}});
        CHECK((post.health() == get.health() && post.hint() == get.hint()));
        CHECK((told.health() == get.health() && !told.is_retry()));
        if (status >= 300) {
            const verdict never = http::rules{}.never_retry(status).classify("GET", status, hinted);
            CHECK((never.health() == get.health() && never == verdict::fail()));
        }
    }
    CHECK(http::classify("POST", 503).health() == again::server_health::failing);
    CHECK(http::classify("POST", 404).health() == again::server_health::healthy);
}

TEST_CASE("Azure's, AWS's, Stripe's and Envoy's advice") {
    for (const char* name : {"x-ms-retry-after-ms", "X-Amz-Retry-After"}) {
        CHECK(http::classify("GET", 503, {{"Retry-After", "9"}, {name, "1500"}}) ==
              verdict::throttled(1500ms));
    }
    CHECK(http::classify("GET", 500, {{"Stripe-Should-Retry", "false"}}) == verdict::fail());
    CHECK(http::classify("GET", 409, {{"Stripe-Should-Retry", "true"}}) == verdict::retry());
    CHECK(http::classify("POST", 409, {{"Stripe-Should-Retry", "true"}}) == verdict::fail());
    for (const char* name : {"x-envoy-overloaded", "x-envoy-ratelimited"}) {
        CHECK(http::classify("GET", 503, {{name, "true"}}) == verdict::throttled());
        CHECK(http::classify("POST", 503, {{name, "true"}}) == verdict::fail());
    }
}

TEST_CASE("an epoch in Retry-After is an instant, not fifty years") {
    const auto hint_of = [](const char* value) {
        return http::classify("GET", 429,
                              {{"Retry-After", value}, {"Date", "Wed, 18 Feb 2026 08:48:30 GMT"}})
            .hint();
    };
    CHECK(hint_of("1771404540") == 30s);
    CHECK(hint_of("1771404540.5") == 30.5s);
    CHECK(hint_of("1771404540250") == 30.25s);
    CHECK(hint_of("5, 1771404540") == 30s);
    CHECK(hint_of("1771400000") == 0s);
    CHECK(hint_of("999999999") == 999'999'999s);
}

TEST_CASE("only a spent window's reset is a hint, and only if there is no other") {
    using pairs = std::vector<std::pair<std::string, std::string>>;
    const pairs spent{{"x-ratelimit-remaining", "0"},
                      {"x-ratelimit-reset", "1771404540"},
                      {"Date", "Wed, 18 Feb 2026 08:48:30 GMT"}};
    const std::vector<std::pair<pairs, verdict>> rows{
        {spent, verdict::throttled(30s)},
        {{{"X-RateLimit-Remaining", "0.0"}, {"X-RateLimit-Reset-After", "64.57"}},
         verdict::throttled(64'570ms)},
        {{{"RateLimit", R"("minute";r=0;t=20, "hour";r=0;t=90, "day";r=5;t=9000)"}},
         verdict::throttled(90s)},
        {{{"RateLimit", R"("day";r=0;t=50)"}, {"Retry-After", "2"}}, verdict::throttled(2s)},
        {{{"x-ratelimit-remaining", "7"}, {"x-ratelimit-reset", "50"}}, verdict::throttled()},
        {{{"x-ratelimit-remaining", "0"}, {"x-ratelimit-reset", "0"}}, verdict::throttled()},
        {{{"ratelimit-remaining", "0;w=21600"}}, verdict::throttled()},
        {{{"x-ratelimit-remaining-requests", "0"}, {"x-ratelimit-reset-requests", "23h59m"}},
         verdict::throttled()}};
    for (const auto& [headers, expected] : rows) {
        CHECK(http::classify("POST", 429, headers) == expected);
    }
    CHECK(http::classify("GET", 500, spent) == verdict::retry_after(30s));
    CHECK_FALSE(http::classify("GET", 200, spent).hint());
    CHECK_FALSE(http::classify("GET", 404, spent).hint());
}

TEST_CASE("a 403 is a rate limit only if its headers say so") {
    const http::header_list spent{{"x-ratelimit-remaining", "0"}, {"x-ratelimit-reset", "40"}};
    CHECK(http::classify("GET", 403, spent) == verdict::throttled(40s));
    CHECK(http::classify("GET", 403, {{"Retry-After", "60"}, {"x-ratelimit-remaining", "9"}}) ==
          verdict::throttled(60s));
    CHECK(
        http::classify("GET", 403, {{"x-ratelimit-remaining", "9"}, {"x-ratelimit-reset", "40"}}) ==
        verdict::fail());
    CHECK(http::classify("GET", 403, {{"Retry-After", "0"}}) == verdict::fail());
    for (const verdict& said : {http::classify("POST", 403, spent),
                                http::rules{}.never_retry(403).classify("GET", 403, spent)}) {
        CHECK(said == verdict::fail());
        CHECK(said.health() == again::server_health::throttling);
        CHECK(said.hint() == 40s);
        CHECK(said.quota_in(again::quota::unit::requests));
    }
}

TEST_CASE("a status can be marked as throttling, which does not make it safe") {
    constexpr auto rules =
        http::rules{}.as_throttling(503).as_throttling(420).as_throttling(509).always_retry(509);
    CHECK(rules.classify("GET", 503) == verdict::throttled());
    CHECK(rules.classify("GET", 420) == verdict::throttled());
    CHECK(rules.classify("POST", 509) == verdict::throttled());
    CHECK(rules.classify("POST", 503) == verdict::fail());
    CHECK(rules.classify("POST", 503).health() == again::server_health::throttling);
    CHECK_THROWS_WITH(rules.as_throttling(200), mentions("300 to 599"));
}

TEST_CASE("a transport failure in place of a status") {
    using enum http::transport;
    CHECK(http::classify("POST", never_sent) == verdict::retry());
    CHECK(http::classify("GET", cut_short) == verdict::retry());
    CHECK(http::classify("GET", timed_out) == verdict::timed_out());
    CHECK(http::classify("POST", cut_short) == verdict::fail());
    CHECK(http::classify("POST", cut_short).health() == again::server_health::failing);
    CHECK(http::classify("POST", timed_out) == verdict::fail());
    CHECK(http::classify("POST", timed_out).health() == again::server_health::slow);
}
