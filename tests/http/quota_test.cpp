// Quota headers, as each service spells them.
#include "support/catch.hpp"

#include <again/http.hpp>

#include <cmath>

namespace {

using unit = again::quota::unit;
using headers = std::vector<std::pair<std::string, std::string>>;

/// "LIMIT REMAINING MILLISECONDS", with any flags; or "none". The server's clock reads 1800000000.
std::string read(headers given, unit counts = unit::requests, int status = 200) {
    given.emplace_back("Date", "Fri, 15 Jan 2027 08:00:00 GMT");
    const auto found = again::http::classify("POST", status, given).quota_in(counts);
    if (!found) {
        return "none";
    }
    return std::to_string(std::llround(found->limit)) + ' ' +
           std::to_string(std::llround(found->remaining)) + ' ' +
           std::to_string(
               std::chrono::round<std::chrono::milliseconds>(nanoseconds{found->reset}).count()) +
           (found->is_bucket ? " bucket" : "") + (found->from_reply ? " instant" : "");
}

headers trio(const std::string& prefix, const char* limit, const char* remaining, const char* reset,
             const std::string& suffix = "") {
    return {{prefix + "-Limit" + suffix, limit},
            {prefix + "-Remaining" + suffix, remaining},
            {prefix + "-Reset" + suffix, reset}};
}

headers operator+(headers some, const headers& more) {
    some.insert(some.end(), more.begin(), more.end());
    return some;
}

} // namespace

TEST_CASE("model APIs announce buckets of requests and tokens") {
    const headers openai = trio("x-ratelimit", "5000", "4999", "12ms", "-requests") +
                           trio("x-ratelimit", "160000", "159976", "6m0s", "-tokens");
    const int status = GENERATE(200, 400, 429, 503);
    CHECK(read(openai, unit::requests, status) == "5000 4999 12 bucket");
    CHECK(read(openai, unit::cost, status) == "160000 159976 360000 bucket");
    CHECK(read(openai + trio("x-ratelimit", "900", "5", "1s", "-project-tokens"), unit::cost) ==
          "900 5 1000 bucket");
    CHECK(read(trio("x-ratelimit", "14400", "14370", "2m59.56s", "-requests")) ==
          "14400 14370 179560 bucket");
    CHECK(read({{"x-ratelimit-remaining-tokens", "70"}, {"x-rate-limit-reset-tokens", "55"}},
               unit::cost) == "0 70 55000 bucket");
    const headers anthropic =
        trio("anthropic-ratelimit-requests", "50", "49", "2027-01-15T08:00:02Z") +
        trio("anthropic-ratelimit-input-tokens", "40000", "9000", "2027-01-15T09:00:30.5+01:00") +
        trio("anthropic-ratelimit-output-tokens", "80000", "70000", "2027-01-15T07:59:58Z");
    CHECK(read(anthropic) == "50 49 2000 bucket instant");
    CHECK(read(anthropic, unit::cost) == "40000 9000 30500 bucket instant");
}

TEST_CASE("a reset is told apart by its size and form") {
    const std::string prefix = GENERATE("X-RateLimit", "x-rate-limit", "RATELIMIT");
    CHECK(read(trio(prefix, "60", "7", "45")) == "60 7 45000");
    CHECK(read(trio(prefix, " 60 ", "7, 7", "45, 45")) == "60 7 45000");
    for (const char* instant :
         {"1800000060", "1800000060.000", "1800000060000", "2027-01-15T08:01Z"}) {
        CHECK(read(trio(prefix, "60", "7", instant)) == "60 7 60000 instant");
    }
    CHECK(read(trio(prefix, "60", "7", "1700000000")) == "60 7 0 instant");
}

TEST_CASE("gateways and sites have dialects of their own") {
    CHECK(read(trio("x-ratelimit", "5", "0", "1800000999") +
               headers{{"X-RateLimit-Reset-After", "64.57"}}) == "5 0 64570");
    CHECK(read({{"x-ratelimit-used", "1"},
                {"x-ratelimit-remaining", "599.0"},
                {"x-ratelimit-reset", "599"}}) == "600 599 599000");
    CHECK(read({{"ratelimit-limit", "100;w=21600"}, {"ratelimit-remaining", "76;w=21600"}}) ==
          "100 76 0");
    CHECK(read(trio("x-ratelimit", R"(10, 10;w=1;name="per-ip", 1000;w=3600)", "9", "1")) ==
          "10 9 1000");
    CHECK(read(trio("RateLimit", "6", "4", "45") + headers{{"X-RateLimit-Remaining-Hour", "90"}}) ==
          "6 4 45000");
    CHECK(read(trio("x-ratelimit", "1, 15000", "1, 0", "1, 14000")) == "15000 0 14000000");
    CHECK(read({{"X-Shopify-Shop-Api-Call-Limit", "32/40"}}) == "40 8 0");
}

TEST_CASE("each draft of the RateLimit field is read") {
    CHECK(read({{"RateLimit", "limit=100, remaining=0, reset=50"},
                {"RateLimit-Policy", "100;w=60"}}) == "100 0 50000");
    CHECK(read({{"RateLimit", R"("day"; r=50; t=30)"},
                {"RateLimit-Policy", R"("day"; q=1000; w=86400; pk=:YQ==:)"}}) == "1000 50 30000");
    CHECK(read({{"RateLimit", "Default;a=50;w=30;c=2"},
                {"RateLimit-Policy", R"("default";q=70;w=60)"}}) == "70 50 30000");
    CHECK(read({{"RateLimit", R"("api";r=0;t=55)"},
                {"RateLimit-Policy", R"("fixed window";"api";q=500;w=300)"}}) == "0 0 55000");
    CHECK(read({{"RateLimit-Policy", R"("a";q=10;w=1, "b";q=99;w=60)"},
                {"RateLimit-Policy", R"("c";q=5;qu="content-bytes")"},
                {"RateLimit", R"("a";r=9;t=1, "c";r=1;t=1)"},
                {"RateLimit", R"("b";r=3;t=40)"}}) == "99 3 40000");
}

TEST_CASE("readings name their resource") {
    const auto resource = [](const char* header, const char* name) {
        return again::http::classify("GET", 200, {{"x-ratelimit-remaining", "1"}, {header, name}})
            .quota_in(unit::requests)
            ->resource;
    };
    CHECK(resource("x-ratelimit-resource", "core") != resource("x-ratelimit-resource", "search"));
    CHECK(resource("X-RateLimit-Bucket", "abcd") != resource("X-RateLimit-Bucket", "abce"));
}

TEST_CASE("what cannot be read is no reading") {
    const char* const bad = GENERATE("-1", "", "nan", "1e3", "12 apples", "1.2.3");
    CHECK(read(trio("x-ratelimit", "60", bad, "5")) == "none");
    CHECK(read(trio("x-ratelimit", bad, "7", bad)) == "0 7 0");
    CHECK(read({{"RateLimit", bad}, {"X-Shopify-Shop-Api-Call-Limit", bad}}) == "none");
}
