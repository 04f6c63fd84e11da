// Against a real server.
#include "support/catch.hpp"
#include "support/easy_handle.hpp"
#include "support/nginx.hpp"

#include <again/curl.hpp>

#include <algorithm>

TEST_CASE("calls get through nginx's rate limit") {
    const nginx server{20, 1};
    const easy_handle easy = handle_for(server.url());
    again::curl::client client{easy.get()};
    int throttled = 0;
    const auto count = [&](const again::event& seen) {
        throttled += seen.verdict == verdict::throttled() ? 1 : 0;
    };
    for (int call = 0; call < 10; ++call) {
        CHECK(
            client
                .perform({}, again::equal_jitter{20ms, 1s}, {.max_attempts = 20, .observer = count})
                .last()
                .body == "hello");
    }
    CHECK(throttled > 0);
}

TEST_CASE("a certificate error is permanent, and the handle's TLS settings are used") {
    const nginx server{1000, 100, true};
    const easy_handle easy = handle_for(server.url("https"));
    again::curl::client client{easy.get()};
    const auto distrusted = client.perform({}, again::fixed{0s});
    CHECK(distrusted.attempts() == 1);
    CHECK(distrusted.last().code == CURLE_PEER_FAILED_VERIFICATION);

    curl_easy_setopt(easy.get(), CURLOPT_CAINFO, (server.folder() / "cert").c_str());
    CHECK(client.perform({}, again::fixed{0s}).ok());
}

TEST_CASE("a missing or rejected client certificate is permanent") {
    const nginx keys{1000, 100, true};
    const nginx strangers{1000, 100, true};
    const bound_socket port;
    const std::string cert = keys.folder() / "cert";
    const child server = child::running({"sh", "-c", R"(exec openssl s_server "$@" 2>/dev/null)",
                                         "sh", "-quiet", "-www", GENERATE("-tls1_2", "-tls1_3"),
                                         "-accept", "127.0.0.1:" + std::to_string(port.port),
                                         "-cert", cert, "-key", keys.folder() / "key", "-Verify",
                                         "1", "-verify_return_error", "-CAfile", cert});
    eventually([&] { return accepts_connections(port.port); });
    const easy_handle easy = handle_for(port.url("https"));
    curl_easy_setopt(easy.get(), CURLOPT_CAINFO, cert.c_str());
    if (GENERATE(false, true)) {
        curl_easy_setopt(easy.get(), CURLOPT_SSLCERT, (strangers.folder() / "cert").c_str());
        curl_easy_setopt(easy.get(), CURLOPT_SSLKEY, (strangers.folder() / "key").c_str());
    }
    // The server's reset can overtake its alert, and then looks like any broken connection.
    const auto result =
        again::curl::client{easy.get()}.perform({}, again::fixed{1ms}, {.max_attempts = 50});
    INFO(result.last().error);
    CHECK(result.reason() == stop_reason::permanent_failure);
}

namespace {

/// A client of nginx over HTTP/2. /note answers with its connection's number, and logs each
/// request.
struct over_http2 {
    explicit over_http2(const std::string& extra = "")
        : server{1000, 100, true,
                 extra + "location = /note { access_log notes; return 200 $connection; }"} {
        curl_easy_setopt(easy.get(), CURLOPT_CAINFO, (server.folder() / "cert").c_str());
    }

    nginx server;
    easy_handle easy = handle_for(server.url("https") + "note");
    again::curl::client client{easy.get()};
};

} // namespace

TEST_CASE("after a timeout, the next attempt does not reuse a silent HTTP/2 connection") {
    const std::unique_ptr<CURLSH, decltype(&curl_share_cleanup)> share{curl_share_init(),
                                                                       curl_share_cleanup};
    over_http2 test;
    if (GENERATE(false, true)) {
        curl_share_setopt(share.get(), CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
        curl_easy_setopt(test.easy.get(), CURLOPT_SHARE, share.get());
    }
    const std::string first = test.client.send({}, {}).body;
    CHECK(again::detail::number_info(test.easy.get(), CURLINFO_HTTP_VERSION) ==
          CURL_HTTP_VERSION_2_0);
    CHECK(test.client.send({}, {}).body == first);

    test.server.process().signal(SIGSTOP);
    CHECK(test.client.send({}, {.remaining = 100ms}).verdict == verdict::timed_out());
    test.server.process().signal(SIGCONT);
    const again::curl::response next = test.client.send({}, {});
    CHECK(next.verdict.is_success());
    CHECK(next.body != first);
}

TEST_CASE("HTTP/2 POSTs are each done once while nginx retires its connections") {
    over_http2 test{"keepalive_requests 2;"};
    curl_easy_setopt(test.easy.get(), CURLOPT_POSTFIELDS, "amount=5");
    for (int call = 0; call < 9; ++call) {
        CHECK(test.client.perform({}, again::fixed{0s}).ok());
    }
    eventually(
        [&] { return std::ranges::count(contents(test.server.folder() / "notes"), '\n') == 9; });
}
