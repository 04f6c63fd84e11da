// A proxy's lasting refusals are told from its passing ones.
#include "curl/fixture.hpp"

using namespace std::string_literals;

TEST_CASE("a refused CONNECT is judged by the proxy's status") {
    const auto [status, attempts] =
        GENERATE(std::pair{407, 1}, std::pair{403, 1}, std::pair{502, 5}, std::pair{503, 5});
    exchange test{{reply(status)}};
    test.posting()
        .set(CURLOPT_PROXY, test.server.url().c_str())
        .set(CURLOPT_NOPROXY, "")
        .set(CURLOPT_HTTPPROXYTUNNEL, 1L);
    const auto result = test.call();
    CHECK(result.attempts() == attempts);
    CHECK(result.last().status == 0);
    CHECK_THAT(result.last().error, mentions(std::to_string(status)));
}

TEST_CASE("a SOCKS proxy's refused login is permanent, and an unreachable host is not") {
    const auto refusal = [](char code) {
        return std::vector{"\5\0"s, "\5"s + code + "\0\1\0\0\0\0\0\0"s};
    };
    const std::vector<std::pair<std::vector<std::string>, int>> rows{
        {{"\5\2", "\1\1"}, 1}, {refusal(2), 1}, {refusal(4), 5}, {refusal(5), 5}, {{}, 5}};
    for (const auto& row : rows) {
        const raw_server socks{[&](int fd, int) {
            std::string heard;
            for (std::size_t turn = 0; read_more(fd, heard) && turn < row.first.size(); ++turn) {
                say(fd, row.first[turn]);
            }
        }};
        exchange test{{reply(200)}};
        test.posting()
            .set(CURLOPT_PROXY, socks.url("socks5").c_str())
            .set(CURLOPT_NOPROXY, "")
            .set(CURLOPT_PROXYUSERPWD, "a:b");
        const auto result = test.call();
        CHECK(result.last().code == CURLE_PROXY);
        CHECK(result.attempts() == row.second);
    }
}

TEST_CASE("a proxy's Retry-After is obeyed") {
    exchange test{{reply(503, "", "Retry-After: 1000\r\n")}};
    test.set(CURLOPT_PROXY, test.server.url().c_str())
        .set(CURLOPT_NOPROXY, "")
        .set(CURLOPT_HTTPPROXYTUNNEL, 1L);
    CHECK(test.call().hint() == 1000s);
}

TEST_CASE("a wrong proxy setting is permanent, and its password stays out of the error") {
    exchange test{{reply(200)}};
    const char* const proxy =
        GENERATE("http://u:SECRET@127.0.0.1:99999", "htp://u:SECRET@127.0.0.1:1");
    const auto result = test.set(CURLOPT_PROXY, proxy).set(CURLOPT_NOPROXY, "").call();
    CHECK(result.attempts() == 1);
    CHECK_THAT(result.last().error, !mentions("SECRET"));
}
