// Against a real server.
#include "support/catch.hpp"
#include "support/easy_handle.hpp"
#include "support/nginx.hpp"

#include <again/curl.hpp>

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
