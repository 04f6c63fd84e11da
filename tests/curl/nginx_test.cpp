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
