// What is sent again and what is not, counted at the server.
#include "curl/fixture.hpp"

TEST_CASE("a GET is retried on one connection, obeying the hint") {
    exchange test{{reply(503, "busy", "Retry-After: 30\r\nX-Old: 1\r\n"),
                   reply(200, "fine", "X-New: 2\r\n")}};
    const auto result = test.call();
    CHECK(result.ok());
    CHECK(result.last().status == 200);
    CHECK(result.last().body == "fine");
    CHECK(result.last().header("x-new") == "2");
    CHECK_FALSE(result.last().header("X-Old"));
    CHECK(result.waited() >= 30s);
    CHECK(test.call().attempts() == 1);
    CHECK(test.server.requests().at(2).connection == 0);
}

TEST_CASE("hints as they arrive over the wire") {
    const auto [headers, wait] = GENERATE(
        std::pair{"retry-after: 0\r\n", 1s}, std::pair{"Retry-After: 1m0s\r\n", 1s},
        std::pair{"Retry-After: 70\r\nRetry-After:  90 \r\n", 90s},
        std::pair{
            "Date: Sun, 06 Nov 1994 08:49:07 GMT\r\nRetry-After: Sun, 06 Nov 1994 08:49:37 GMT\r\n",
            30s},
        std::pair{"Retry-After: 9999999999\r\n", 0s});
    exchange test{{reply(429, "", headers), reply(200)}};
    const auto result = test.posting().call();
    CHECK(result.reason() == (wait == 0s ? stop_reason::hint_too_long : stop_reason::succeeded));
    CHECK((result.waited() >= wait && result.waited() <= wait * 1.2));
}

TEST_CASE("a POST that may have been acted on is not sent again, unless declared safe") {
    const play failure = GENERATE(play{reset}, play{.after = play::then::close}, reply(408),
                                  reply(500), reply(503), cut_short(reply(200, "charged")));
    exchange unsafe{{failure, reply(200)}};
    CHECK(unsafe.posting().call().reason() == stop_reason::permanent_failure);
    CHECK(unsafe.received() == 1);

    exchange safe{{failure, reply(200)}};
    CHECK(safe.posting().call(declared_safe).ok());
    CHECK(safe.received() == 2);
}

TEST_CASE("the handle's real method decides, unless the request is declared unsafe") {
    exchange patch{{reply(500)}};
    CHECK(patch.set(CURLOPT_CUSTOMREQUEST, "PATCH").call().attempts() == 1);
    exchange put{{reply(500)}};
    CHECK(put.posting().set(CURLOPT_CUSTOMREQUEST, "PUT").call().attempts() == 5);
    exchange get{{reply(200), reset}};
    CHECK(get.call().ok());
    CHECK(get.call({.replay = again::http::replay::unsafe}).attempts() == 1);
    CHECK(get.received() == 2);
}

TEST_CASE("libcurl's own resend on a dead connection is vetoed for a POST") {
    exchange test{
        {reply(429), GENERATE(play{reset}, play{.after = play::then::close}), reply(200)}};
    const auto result = test.posting().call();
    CHECK(result.reason() == stop_reason::permanent_failure);
    CHECK_THAT(result.last().error, mentions("not safe to repeat"));
    CHECK(test.received() == 2);
}

TEST_CASE("a proxy's answer to CONNECT is not taken for the server's") {
    const play tunnel{"HTTP/1.1 200 Connected\r\nVia: proxy\r\n\r\n"};
    exchange test{{tunnel, reply(429), reset, tunnel, reply(200)}};
    test.posting()
        .set(CURLOPT_PROXY, test.server.url().c_str())
        .set(CURLOPT_NOPROXY, "")
        .set(CURLOPT_HTTPPROXYTUNNEL, 1L);
    CHECK(test.call().reason() == stop_reason::permanent_failure);
    CHECK(test.received() == 4);
}

TEST_CASE("a POST that was refused or never sent is retried") {
    exchange test{{cut_short(reply(429, "slow down")), reply(425), reply(201)}};
    CHECK(test.posting().call().attempts() == 3);
    CHECK(test.server.requests().back().body == "amount=5");

    const bound_socket closed;
    const auto result = test.set(CURLOPT_URL, closed.url().c_str()).call();
    CHECK(result.attempts() == 5);
    CHECK(result.last().code == CURLE_COULDNT_CONNECT);
    CHECK(result.last().status == 0);
    CHECK(result.last().headers.empty());
}

TEST_CASE("a redirected POST counts as delivered") {
    const play see_other = reply(303, "moved", "Location: /result\r\n");
    const auto follow = [](exchange& test) {
        return test.posting().set(CURLOPT_FOLLOWLOCATION, 1L).call();
    };
    SECTION("a healthy redirect works") {
        exchange test{{see_other, reply(200, "done")}};
        CHECK(follow(test).last().body == "done");
    }
    SECTION("a 429 on the GET does not repeat the POST") {
        exchange test{{see_other, reply(429, "", "Retry-After: 7\r\n")}};
        const auto result = follow(test);
        CHECK(result.reason() == stop_reason::permanent_failure);
        CHECK(result.hint() == 7s);
        CHECK(test.received() == 2);
    }
    SECTION("nor does an unreachable target") {
        const bound_socket closed;
        exchange test{{reply(303, "", "Location: " + closed.url() + "\r\n")}};
        CHECK(follow(test).attempts() == 1);
    }
    SECTION("libcurl may resend the GET") {
        exchange test{{see_other, reset, reply(200)}};
        CHECK(follow(test).ok());
        CHECK(test.server.requests().back().method() == "GET");
    }
    SECTION("but not a POST that a 307 kept") {
        exchange test{{reply(307, "", "Location: /other\r\n"), reset, reply(200)}};
        CHECK_FALSE(follow(test).ok());
        CHECK(test.received() == 2);
    }
    SECTION("though a 307 alone shows that nothing was done") {
        exchange test{{reply(307, "", "Location: /other\r\n"), reply(429), reply(200)}};
        CHECK(follow(test).attempts() == 2);
    }
    SECTION("a redirect that is not followed is handed back") {
        exchange test{{see_other}};
        CHECK(test.call().reason() == stop_reason::permanent_failure);
        CHECK(test.call().last().header("location") == "/result");
    }
}

TEST_CASE("a round of authentication is no redirect") {
    exchange test{
        {reply(401, "", "WWW-Authenticate: Basic realm=\"x\"\r\n"), reply(429), reply(200)}};
    CHECK(
        test.posting().set(CURLOPT_HTTPAUTH, CURLAUTH_ANY).set(CURLOPT_USERPWD, "a:b").call().ok());
    CHECK(test.received() == 3);
}

TEST_CASE("a probe for authentication that the server accepts is not followed by the POST") {
    const play challenge = reply(401, "", "WWW-Authenticate: Digest realm=\"x\", nonce=\"1\"\r\n");
    const auto post = [](exchange& test, unsigned long scheme) {
        return test.posting().set(CURLOPT_HTTPAUTH, scheme).set(CURLOPT_USERPWD, "a:b").call();
    };
    exchange trusting{{reply(201)}};
    const bool has_ntlm = (curl_version_info(CURLVERSION_NOW)->features & CURL_VERSION_NTLM) != 0;
    const auto result =
        post(trusting, GENERATE(false, true) && has_ntlm ? CURLAUTH_NTLM : CURLAUTH_DIGEST);
    REQUIRE(trusting.received() == 1);
    CHECK(result.ok() == (trusting.server.requests()[0].body == "amount=5"));

    exchange strict{{challenge, reply(201)}};
    CHECK(post(strict, CURLAUTH_DIGEST).ok());
    CHECK(strict.server.requests().at(1).body == "amount=5");
}

TEST_CASE("an authorised send that is dropped is a transport failure, not a 401") {
    const play challenge =
        reply(401, "", "WWW-Authenticate: Basic realm=\"x\"\r\nConnection: close\r\n");
    exchange test{{challenge, GENERATE(play{reset}, play{.after = play::then::close}), reply(200)}};
    test.set(CURLOPT_HTTPAUTH, CURLAUTH_ANY).set(CURLOPT_USERPWD, "a:b");
    SECTION("so a GET is retried") { CHECK(test.call().ok()); }
    SECTION("and a POST is not") {
        CHECK(test.posting().call().last().status == 0);
        CHECK(test.received() == 2);
    }
}

TEST_CASE("a redirect does not repeat a method that was forced") {
    exchange test{{reply(GENERATE(300, 302, 303), "", "Location: /result\r\n"), reply(200)}};
    test.posting().set(CURLOPT_CUSTOMREQUEST, "POST").set(CURLOPT_FOLLOWLOCATION, 1L);
    const auto result = test.call();
    CHECK(result.reason() == stop_reason::permanent_failure);
    CHECK(result.last().header("location") == "/result");
    CHECK(test.received() == 1);
}

TEST_CASE("CURLOPT_FAILONERROR and custom rules are respected") {
    exchange test{{reply(409), reply(503), reply(404)}};
    const auto result =
        test.set(CURLOPT_FAILONERROR, 1L).call({.rules = again::http::rules{}.retry_if_safe(409)});
    CHECK(result.attempts() == 3);
    CHECK(result.last().status == 404);
}

TEST_CASE("a classifier can read the body and call a 429 permanent") {
    exchange test{{reply(429, "slow down"), reply(429, "quota spent")}};
    const auto spent = [](const again::curl::response& answer) {
        return answer.body == "quota spent" ? verdict::fail() : verdict::success();
    };
    const auto send = [&](const again::attempt& current) { return test.client.send({}, current); };
    CHECK(again::try_retry(send, again::fixed{0s}, spent | again::curl::classify).attempts() == 2);
}

TEST_CASE("URL errors are permanent") {
    exchange test{{reply(200)}};
    for (const char* url : {"http://[broken", "nonsense://127.0.0.1/", "file:///dev/null"}) {
        const auto result = test.set(CURLOPT_URL, url).call();
        CHECK(result.reason() == stop_reason::permanent_failure);
        CHECK_FALSE(result.last().error.empty());
    }
    CHECK_THROWS_WITH(again::curl::client{nullptr}, mentions("curl_easy_init"));
}

TEST_CASE("a failed response is no success under a classifier that does not claim it") {
    exchange test{{reply(404)}};
    const auto send = [&](const again::attempt& current) { return test.client.send({}, current); };
    const auto busy =
        again::retry_if([](const again::curl::response& answer) { return answer.status == 503; });
    CHECK(again::try_retry(send, again::fixed{0s}, busy).reason() ==
          stop_reason::permanent_failure);
}
