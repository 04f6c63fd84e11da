#include "support/catch.hpp"

#include <again/http.hpp>

using namespace std::chrono;

namespace {

const system_clock::time_point now = sys_days{1994y / November / 6} + 8h + 49min;

std::optional<nanoseconds> parse(std::string_view value, system_clock::time_point at = now) {
    return again::http::parse_retry_after(value, at);
}

} // namespace

TEST_CASE("seconds, with fractions and spaces") {
    CHECK(parse("120") == 120s);
    CHECK(parse(" \t120 \r\n") == 120s);
    CHECK(parse("0.503") == 503ms);
    CHECK(parse("299.997") == 299'997ms);
    CHECK(parse(".5") == 500ms);
    CHECK(parse("007.") == 7s);
    CHECK(parse("0") == 0s);
    CHECK(parse("1.0000000019999") == 1s + 1ns);
}

TEST_CASE("what is not a time is no hint") {
    for (const char* value : {"",
                              " ",
                              ".",
                              ",",
                              "-1",
                              "nan",
                              "inf",
                              "1m0s",
                              "1e3",
                              "0x10",
                              "1 2",
                              "1.2.3",
                              "soon",
                              "Sun",
                              "Sun, 06",
                              "Sun, 06 Nov 1994",
                              "Sun, 31 Nov 1994 08:49:37 GMT",
                              "Sun, 00 Nov 1994 08:49:37 GMT",
                              "Sun, 262 Nov 1994 08:49:37 GMT",
                              "Tue, 29 Feb 2100 08:49:37 GMT",
                              "Sun, 06 Nox 1994 08:49:37 GMT",
                              "Sun, 06 Nov 994 08:49:37 GMT",
                              "Sun, 06 Nov 1994 24:00:00 GMT",
                              "Sun, 06 Nov 1994 08:60:00 GMT",
                              "Sun, 06 Nov 1994 08:49:61 GMT",
                              "Sun, 06 Nov 1994 08:49:37 PST",
                              "Sun, 06 Nov 1994 08:49:37 +00",
                              "Sun, 06 Nov 1994 08:49:37 GMT x"}) {
        INFO(value);
        CHECK_FALSE(parse(value));
    }
}

TEST_CASE("dates, as servers write them") {
    for (const char* value :
         {"Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT",
          "Sun Nov  6 08:49:37 1994", "sun, 6 nov 1994 8:49:37 utc",
          "  SUN,06  NOV  1994  08:49:37  +0000 ", "Sun, 06-Nov-1994 08:49:37 UT",
          "06 November 1994 08:49:37Z", "Mon, 06 Nov 1994 08:49:37",
          "Sun, 06 Nov 1994 10:19:37 +0130", "Sun, 06 Nov 1994 03:49:37 GMT-05:00"}) {
        INFO(value);
        CHECK(parse(value) == 37s);
    }
    CHECK(parse("Sun, 06 Nov 1994 08:49:60 GMT") == 60s);
    CHECK(parse("Sun, 06 Nov 1994 08:49:37 GMT", now + 250ms) == 36'750ms);
    CHECK(parse("Thu, 01 Jan 1970 00:00:01 GMT", system_clock::time_point{} - 250ms) == 1250ms);
    CHECK(parse("Sun, 06 Nov 1994 08:48:59 GMT") == 0s);
    CHECK(parse("Sun, 06 Nov 0001 08:48:59 GMT") == 0s);
}

TEST_CASE("a two-digit year is at most 50 years ahead") {
    CHECK(parse("Sunday, 06-Nov-44 08:49:00 GMT") ==
          sys_days{2044y / November / 6} - sys_days{1994y / November / 6});
    CHECK(parse("Sunday, 06-Nov-45 08:49:00 GMT") == 0s);
}

TEST_CASE("huge values saturate") {
    CHECK(parse("9999999999") == nanoseconds::max());
    CHECK(parse(std::string(80, '9') + ".9") == nanoseconds::max());
    CHECK(parse("Fri, 31 Dec 9999 23:59:59 GMT", now + 1ms) == nanoseconds::max());
}

TEST_CASE("a list gives its largest") {
    CHECK(parse("7, 9") == 9s);
    CHECK(parse("9,7,,soon") == 9s);
    CHECK(parse("7, Sun, 06 Nov 1994 08:49:37 GMT, Sunday, 06-Nov-94 08:49:20 GMT") == 37s);
    CHECK(parse("Sun, 06 Nov 1994 08:49:37 GMT, 40") == 40s);
}

TEST_CASE("a value over 1 KiB is no hint") {
    CHECK(parse(std::string(1023, ' ') + "5") == 5s);
    CHECK_FALSE(parse(std::string(1024, ' ') + "5"));
}
