// A streamed body is never delivered twice.
#include "curl/fixture.hpp"

#include <again/fallback.hpp>

namespace {

struct sink {
    [[nodiscard]] again::curl::request request() {
        return {.on_data = [this](std::string_view bytes) { text += bytes; }};
    }

    std::string text;
};

const play stalls{cut_short(reply(200, "half..")).bytes, play::then::hang};

} // namespace

TEST_CASE_METHOD(sink,
                 "failures before the first byte are retried, and error pages are not passed on") {
    const std::string payload = numbered_bytes(300'000);
    exchange test{{reset, reply(503, payload), cut_short(reply(200, "..")), reply(200, payload)}};
    again::curl::request wanted = request();
    wanted.max_body = 10;
    const auto result = test.call(wanted);
    CHECK(result.ok());
    CHECK(result.attempts() == 4);
    CHECK((text == payload));
    CHECK(result.last().body.empty());
    CHECK(exchange{{reply(404, "why")}}.call(wanted).last().body == "why");
}

TEST_CASE_METHOD(sink, "after the first byte a failure is final, and guards still hear of it") {
    const bool times_out = GENERATE(false, true);
    exchange test{{times_out ? stalls : cut_short(reply(200, "half..")), reply(200, "whole")}};
    const auto send = [&](const again::attempt& attempt) {
        return test.client.send(request(), attempt);
    };
    const again::stage first{
        send, again::fixed{0s}, again::curl::classify, {.attempt_timeout = 200ms}};
    const auto result = again::fallback({first, first});
    CHECK(result.reason() == stop_reason::permanent_failure);
    CHECK(result.last().verdict.health() ==
          (times_out ? again::server_health::slow : again::server_health::failing));
    CHECK(text == "half");
    CHECK(test.received() == 1);
}

TEST_CASE("on_data's verdict decides, even for a POST, and its cost is kept") {
    const auto judge = [](std::string_view bytes) {
        if (bytes == "overloaded") {
            return verdict::throttled(3s);
        }
        return bytes == "bad" ? verdict::fail() : verdict::success().used(42);
    };
    exchange test{{reply(200, "overloaded"), reply(200, "fine", "x-ratelimit-remaining: 7\r\n"),
                   reply(200, "bad")}};
    const auto result = test.posting().call({.on_data = judge});
    CHECK(result.ok());
    CHECK(result.waited() >= 3s);
    CHECK(result.last().verdict.used() == 42);
    CHECK(result.last().verdict.quota_in(again::quota::unit::requests).value().remaining == 7);
    const auto ended = test.call({.on_data = judge});
    CHECK(ended.reason() == stop_reason::permanent_failure);
    CHECK_THAT(ended.last().error, mentions("on_data"));
    CHECK(test.received() == 3);
}

TEST_CASE("the latest cost that on_data gave stands, however the stream ends") {
    int pieces = 0;
    const auto count = [&](std::string_view) {
        return ++pieces <= 2 ? verdict::success().used(100 / pieces) : verdict::success();
    };
    exchange test{{cut_short(reply(200, numbered_bytes(100'000)))}};
    CHECK(test.call({.on_data = count}).last().verdict.used() == 50);
    CHECK(pieces > 2);
}

TEST_CASE_METHOD(sink, "an exception from on_data leaves the call, and the client still works") {
    exchange test{{reply(200, "body")}};
    CHECK_THROWS_AS(test.call({.on_data = [](std::string_view) { throw 7; }}), int);
    CHECK_THROWS_WITH(
        test.call({.on_data = [](std::string_view) { throw std::runtime_error{"full"}; }}), "full");
    CHECK(test.call(request()).ok());
    CHECK(text == "body");
    CHECK(test.received() == 3);
    CHECK_THROWS_WITH(test.call({.download = "x", .on_data = [](std::string_view) {}}),
                      mentions("not both"));
}

TEST_CASE("time inside on_data is no stall, but counts towards the attempt's own") {
    int pieces = 0;
    const auto slow = [&](std::string_view) {
        std::this_thread::sleep_for(++pieces <= 2 ? 300ms : 0ms);
    };
    const play large = reply(200, numbered_bytes(4'000'000));
    CHECK(exchange{{large}}.call({.stall_timeout = 200ms, .on_data = slow}).ok());
    pieces = 0;
    CHECK(exchange{{large}}.call({.on_data = slow}, {.attempt_timeout = 250ms}).last().code ==
          CURLE_OPERATION_TIMEDOUT);
    CHECK(pieces == 1);
}

TEST_CASE("nothing is passed on after a stop") {
    std::stop_source source;
    int pieces = 0;
    const auto stop = [&](std::string_view) { ++pieces, source.request_stop(); };
    exchange test{{reply(200, numbered_bytes(400'000))}};
    CHECK(test.call({.on_data = stop}, {.stop = source.get_token()}).reason() ==
          stop_reason::cancelled);
    CHECK(pieces == 1);
}

TEST_CASE_METHOD(sink,
                 "a classifier that retries on_data's exception does not get the body again") {
    exchange test{{reply(200, "body")}};
    const auto throws = [&](std::string_view bytes) {
        text += bytes;
        throw 1;
    };
    const auto send = [&](const again::attempt& attempt) {
        return test.client.send({.on_data = throws}, attempt);
    };
    const auto result =
        again::try_retry(send, again::fixed{0s}, again::on<int>() | again::curl::classify);
    CHECK(result.reason() == stop_reason::permanent_failure);
    CHECK(text == "body");
}
