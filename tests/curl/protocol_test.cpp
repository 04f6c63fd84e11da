// HTTP/2, and what is not HTTP at all.
#include "curl/fixture.hpp"

#include <atomic>

using namespace std::string_literals;

TEST_CASE("mail is refused before any is sent") {
    std::string heard;
    {
        const raw_server smtp{[&](int fd, int) {
            for (say(fd, "220 hello\r\n"); read_more(fd, heard);) {
                say(fd, "250 ok\r\n");
            }
        }};
        exchange test{{reply(200)}};
        std::istringstream mail{"hello"};
        const auto result = test.set(CURLOPT_URL, smtp.url("smtp").c_str()).call({.put = &mail});
        CHECK(result.attempts() == 1);
        CHECK_THAT(result.last().error, mentions("not HTTP"));
    }
    CHECK_THAT(heard, !mentions("MAIL"));
}

TEST_CASE("FTP is refused, also behind a redirect or a closed port") {
    const raw_server ftp{[](int fd, int) {
        std::string heard;
        for (say(fd, "220 hello\r\n"); read_more(fd, heard); heard.clear()) {
            say(fd, heard.starts_with("PWD") ? "257 \"/\"\r\n" : "230 ok\r\n");
        }
    }};
    const bound_socket closed;
    exchange test{{reply(301, "", "Location: " + ftp.url("ftp") + "file\r\n")}};
    for (const std::string& url : {test.server.url(), ftp.url("ftp"), closed.url("ftp")}) {
        const auto result =
            test.set(CURLOPT_FOLLOWLOCATION, 1L).set(CURLOPT_URL, url.c_str()).call();
        CHECK((result.attempts() == 1 && !result.ok()));
        CHECK_THAT(result.last().error, mentions("not HTTP"));
    }
}

TEST_CASE("a URL needs no scheme") {
    exchange test{{reply(200)}};
    CHECK(test.set(CURLOPT_URL, test.server.url().substr(7).c_str()).call().ok());
}

TEST_CASE("a handle that only connects has no success") {
    exchange test{{reply(200)}};
    CHECK_THAT(test.set(CURLOPT_CONNECT_ONLY, 1L).call().last().error, mentions("CONNECT_ONLY"));
}

TEST_CASE("an HTTP/2 POST is sent again only if its stream was refused") {
    const char refused_stream = 7;
    const char error = GENERATE(char{7}, char{2}, char{8});
    std::atomic<int> posts = 0;
    const raw_server http2{[&](int fd, int) {
        say(fd, "\0\0\0\4\0\0\0\0\0"s); // SETTINGS
        std::string heard;
        while (heard.find("amount=5") == std::string::npos) {
            if (!read_more(fd, heard)) {
                return;
            }
        }
        // RST_STREAM, or HEADERS with a status of 200.
        say(fd, ++posts == 1 ? "\0\0\4\3\0\0\0\0\1\0\0\0"s + error : "\0\0\1\1\5\0\0\0\1\x88"s);
        while (read_more(fd, heard)) {
        }
    }};
    exchange test{{reply(200)}};
    test.posting()
        .set(CURLOPT_URL, http2.url().c_str())
        .set(CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
    CHECK(test.call({}, {.attempt_timeout = 2s}).ok() == (error == refused_stream));
    CHECK(posts == (error == refused_stream ? 2 : 1));
}
