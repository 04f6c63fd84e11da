// Bodies in both directions stay whole.
#include "curl/fixture.hpp"

TEST_CASE("the caller gets the last attempt's body alone") {
    exchange test{
        {reply(503, "error page"), cut_short(reply(200, "half a body")), reply(200, "whole")}};
    CHECK(test.call().last().body == "whole");
}

TEST_CASE("the body is the body alone, whatever the handle says") {
    exchange test{
        {play{"HTTP/1.1 103 X\r\nLink: early\r\n\r\nHTTP/1.1 200 X\r\nA: 1\r\n\t2 \r\nB:\r\n"
              "Transfer-Encoding: chunked\r\n\r\n5\r\nwhole\r\n0\r\nLate: 1\r\n\r\n"}}};
    test.set(CURLOPT_HEADERDATA, stderr)
        .set(CURLOPT_HEADER, 1L)
        .set(CURLOPT_HTTP_TRANSFER_DECODING, 0L);
    const auto answer = test.call().last();
    CHECK(answer.body == "whole");
    CHECK(answer.headers ==
          decltype(answer.headers){{"A", "1 2"}, {"B", ""}, {"Transfer-Encoding", "chunked"}});
}

TEST_CASE("a response that ends inside its headers was cut short") {
    const play cut{GENERATE("HTTP/1.1 200 OK\r\nETag: \"v7\"\r\n",
                            "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n", "HTTP/1.1 200 OK\r\nETa",
                            "HTTP/1.1 204 X\r\n", "HTTP/1.1 100 X\r\n\r\n"),
                   play::then::close};
    INFO(cut.bytes);
    exchange get{{cut, reply(200, "whole")}};
    CHECK(get.call().last().body == "whole");
    exchange post{{cut}};
    CHECK(post.posting().call().reason() == stop_reason::permanent_failure);
    CHECK(post.received() == 1);
}

TEST_CASE("many headers are all kept, and too many are refused") {
    const auto with_headers = [](int count) {
        std::string headers;
        while (count-- > 0) {
            headers += "X: 1\r\n";
        }
        return reply(200, "", headers);
    };
    exchange test{{with_headers(4'000), with_headers(200'000)}};
    CHECK(test.call().last().headers.size() == 4'001);
    CHECK(test.call().attempts() == 1);
    CHECK_FALSE(test.call().ok());
}

TEST_CASE("an upload that fails half way is sent again from the start") {
    const std::string payload = numbered_bytes(3'000'000);
    std::istringstream source{payload};
    const bool post = GENERATE(false, true);
    exchange test{{play{.after = play::then::reset, .reads_at_most = 100'000},
                   reply(307, "", "Location: /new\r\n"), reply(200)}};
    test.posting().set(CURLOPT_FOLLOWLOCATION, 1L);
    CHECK(test.call(post
                        ? again::curl::request{.replay = again::http::replay::safe, .post = &source}
                        : again::curl::request{.put = &source})
              .ok());
    CHECK(test.call().ok());

    const auto requests = test.server.requests();
    REQUIRE(requests.size() == 4);
    CHECK(requests[2].method() == (post ? "POST" : "PUT"));
    CHECK((requests[1].body == payload && requests[2].body == payload));
    CHECK(requests[3].method() == "GET");
}

TEST_CASE("a MIME body is whole on every attempt") {
    exchange test{{reply(429), reply(200)}};
    const std::unique_ptr<curl_mime, decltype(&curl_mime_free)> form{
        curl_mime_init(test.easy.get()), curl_mime_free};
    curl_mime_data(curl_mime_addpart(form.get()), "the part", CURL_ZERO_TERMINATED);
    CHECK(test.set(CURLOPT_MIMEPOST, form.get()).call().ok());
    CHECK_THAT(test.server.requests().at(1).body, mentions("the part"));
}

TEST_CASE("an upload that could not be rewound is refused") {
    exchange test{{reply(200)}};
    std::ifstream missing{"/no/such/file"};
    CHECK_THROWS_WITH(test.call({.put = &missing}), mentions("seekable"));
    CHECK_THROWS_WITH(test.call({.put = &missing, .post = &missing}), mentions("not both"));
    CHECK(test.received() == 0);

    const auto result = test.set(CURLOPT_UPLOAD, 1L).set(CURLOPT_INFILESIZE, 5L).call();
    CHECK(result.reason() == stop_reason::permanent_failure);
    CHECK_THAT(result.last().error, mentions("request.put"));
}

TEST_CASE("an upload whose source shrinks fails instead of hanging") {
    struct shrinking : std::stringbuf {
        using std::stringbuf::stringbuf;
        std::streamsize xsgetn(char*, std::streamsize) override { return 0; }
    } buffer{"was here"};
    std::istream source{&buffer};
    exchange test{{reply(200)}};
    CHECK_THAT(test.call({.put = &source}).last().error, mentions("ended early"));
}

TEST_CASE("a body past the limit is a permanent failure") {
    exchange test{{GENERATE(reply(200, "eleven long"),
                            play{"HTTP/1.1 200 X\r\n\r\neleven long", play::then::close})}};
    CHECK(test.call({.max_body = 11}).ok());
    const auto result = test.call({.max_body = 10});
    CHECK(result.reason() == stop_reason::permanent_failure);
    CHECK_THAT(result.last().error, mentions("max_body"));
}

TEST_CASE("a body that the handle asks libcurl to skip was not cut short") {
    exchange test{{reply(200, "unread", "Last-Modified: Sun, 06 Nov 1994 08:49:37 GMT\r\n")}};
    SECTION("for NOBODY") {
        CHECK(test.set(CURLOPT_NOBODY, 1L).set(CURLOPT_CUSTOMREQUEST, "DELETE").call().ok());
    }
    SECTION("for a time condition") {
        test.set(CURLOPT_TIMECONDITION, CURL_TIMECOND_IFMODSINCE)
            .set(CURLOPT_TIMEVALUE, 1'700'000'000L);
        CHECK(test.call().last().status == 304);
    }
    CHECK(test.received() == 1);
}

TEST_CASE("an upload that was never sent is no success") {
    exchange test{{reply(303, "", "Location: /login\r\n"), reply(200)}};
    test.set(CURLOPT_HTTPAUTH, CURLAUTH_DIGEST)
        .set(CURLOPT_USERPWD, "a:b")
        .set(CURLOPT_FOLLOWLOCATION, 1L);
    std::istringstream source{"amount=5"};
    const bool ok = test.call({.post = &source}).ok();
    CHECK(ok == (test.server.requests().at(0).body == "amount=5"));
}

TEST_CASE("an error page past the limit does not make its status permanent") {
    exchange test{{reply(503, "a long error page"), reply(200, "ok")}};
    CHECK(test.call({.max_body = 10}).ok());
}
