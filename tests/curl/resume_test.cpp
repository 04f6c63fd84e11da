// A download goes on from where it was cut, and never joins two versions of a file.
#include "curl/fixture.hpp"

#include <again/budget.hpp>
#include <again/circuit_breaker.hpp>

namespace {

const std::string v1 = "ETag: \"v1\"\r\n";
const std::string v2 = "ETag: \"v2\"\r\n";

/// "abcdefgh", cut after six bytes.
play first_six(const std::string& headers = v1) {
    return cut_short(reply(200, "abcdefgh", headers));
}

play part(const std::string& range, const std::string& body, const std::string& headers = v1) {
    return reply(206, body, headers + "Content-Range: bytes " + range + "\r\n");
}

play chunked(const std::string& head, const std::string& chunks) {
    return {"HTTP/1.1 " + head + "Transfer-Encoding: chunked\r\n\r\n" + chunks, play::then::close};
}

struct fetching {
    [[nodiscard]] bool left_nothing_else() const {
        return std::distance(std::filesystem::directory_iterator{folder.path}, {}) ==
               (exists(path) ? 1 : 0);
    }

    scratch_folder folder;
    std::filesystem::path path = folder.path / "data";
};

bool asks_for_range(const received& request) {
    return request.head.find("Range:") != std::string::npos;
}

} // namespace

TEST_CASE_METHOD(fetching,
                 "the rest is asked for, beside the handle's own headers, and only for that call") {
    exchange test{{first_six(), reply(503, "busy"), part("6-7/8", "gh"), reply(200)}};
    const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> own{
        curl_slist_append(nullptr, "X-Key: k"), curl_slist_free_all};
    const auto result = test.set(CURLOPT_HTTPHEADER, own.get()).call({.download = path});
    CHECK(result.last().status == 200);
    CHECK(result.last().header("content-length") == "8");
    CHECK(contents(path) == "abcdefgh");
    CHECK(test.call().ok());
    const auto requests = test.server.requests();
    CHECK_THAT(requests[2].head,
               mentions("\r\nRange: bytes=6-\r\nIf-Range: \"v1\"\r\n") && mentions("X-Key: k"));
    CHECK_FALSE(asks_for_range(requests[3]));
}

TEST_CASE_METHOD(fetching, "a file that is cut fifty times arrives, at no cost to the guards") {
    const std::string payload = numbered_bytes(5200);
    const std::string end =
        '-' + std::to_string(payload.size() - 1) + '/' + std::to_string(payload.size());
    std::vector<play> plays;
    for (std::size_t from = 0; from <= 5000; from += 100) {
        play next = from == 0 ? reply(200, payload, v1)
                              : part(std::to_string(from) + end, payload.substr(from));
        next.bytes.resize(next.bytes.size() - (from < 5000 ? payload.size() - from - 100 : 0));
        plays.push_back({next.bytes, play::then::close});
    }
    exchange test{plays};
    again::budget budget{{.per_second = 0, .capacity = 1}};
    again::circuit_breaker breaker{{.min_attempts = 2}};
    const auto result =
        test.call({.download = path}, {.max_attempts = 2, .guards = {&budget, &breaker}});
    CHECK(result.attempts() == 51);
    CHECK((contents(path) == payload));
}

TEST_CASE_METHOD(fetching, "ordinary variations in a continuation") {
    const std::string dated =
        "Last-Modified: Sun, 06 Nov 1994 08:00:00 GMT\r\nDate: Sun, 06 Nov 1994 08:49:37 GMT\r\n";
    const std::vector<std::vector<play>> rows{
        {first_six(), part("4-7/8", "efgh")},
        {first_six(), part("6-6/8", "g"), part("7-7/8", "h")},
        {first_six(), reply(200, "gh", v1 + "content-range: Bytes=6 - 7 / 8\r\n")},
        {first_six(dated), part("6-7/8", "gh", dated)},
        {chunked("200 X\r\n" + v1, "6\r\nabcdef\r\n"),
         chunked("206 X\r\nContent-Range: bytes 6-7/8\r\n" + v1, "2\r\ngh\r\n0\r\n\r\n")},
        {{first_six().bytes, play::then::hang}, part("6-7/8", "gh")},
        {reply(302, "", "Location: /f?X-Amz-Date=1&v=7&sig=a\r\n"), first_six(),
         reply(302, "", "Location: /f?X-Amz-Date=2&v=7&sig=b\r\n"), part("6-7/8", "gh")}};
    for (const auto& plays : rows) {
        INFO("row " << &plays - rows.data());
        std::filesystem::remove(path);
        CHECK(exchange{plays}
                  .set(CURLOPT_FOLLOWLOCATION, 1L)
                  .call({.download = path, .stall_timeout = 300ms})
                  .ok());
        CHECK(contents(path) == "abcdefgh");
    }
}

TEST_CASE_METHOD(fetching, "without proof of the version, nothing is resumed") {
    for (
        const std::string& headers : std::vector<std::string>{
            "", "ETag: W/\"v1\"\r\n", "ETag: v1\r\n", "ETag: \"\"\r\n", "ETag: \"v\t1\"\r\n",
            v1 + v2, v1 + "Content-Encoding: gzip\r\n", v1 + "Accept-Ranges: none\r\n",
            "Last-Modified: Sun, 06 Nov 1994 08:49:30 GMT\r\nDate: Sun, 06 Nov 1994 08:49:37 GMT\r\n"}) {
        INFO(headers);
        exchange test{{first_six(headers)}};
        const auto result = test.call({.download = path});
        CHECK(result.attempts() == 5);
        CHECK_THAT(result.last().error, mentions("strong validator"));
        CHECK(std::ranges::none_of(test.server.requests(), asks_for_range));
        CHECK(left_nothing_else());
    }
    exchange post{{first_six(), reply(200, "new")}};
    CHECK(post.posting().call({.replay = again::http::replay::safe, .download = path}).ok());
    CHECK_FALSE(asks_for_range(post.server.requests()[1]));
}

TEST_CASE_METHOD(fetching, "an answer that does not continue the kept bytes starts the file over") {
    const std::string open_part = "206 X\r\nContent-Range: bytes 6-7/8\r\n" + v1;
    const std::vector<std::vector<play>> rows{
        {},
        {part("6-7/8", "GH", v2)},
        {part("6-7/8", "GH", "")},
        {part("6-7/8", "GH", "ETag: W/\"v1\"\r\n")},
        {part("6-7/8", "GH", v1 + "Content-Encoding: gzip\r\n")},
        {part("7-7/8", "H")},
        {part("6-8/9", "GHI")},
        {part("6-7/*", "GH")},
        {part("6-7/8", "ABCDEFGH")},
        {part("6-7/8", "")},
        {part("6-7/99999999999999999999", "GH")},
        {reply(206, "GH", v1)},
        {reply(200, "GH", v1)},
        {reply(416, "", "Content-Range: bytes */3\r\n")},
        {chunked(open_part, "3\r\nABC\r\n0\r\n\r\n")},
        {chunked(open_part, "1\r\nG\r\n0\r\n\r\n")},
        {chunked("200 X\r\n" + v1, "1\r\nG\r\n"), part("1-7/8", "BCDEFGH")},
        {reply(302, "", "Location: /?v=2\r\n"), part("6-7/8", "GH")},
        {reply(302, "", "Location: /other\r\n"), part("6-7/8", "GH")}};
    for (std::vector<play> plays : rows) {
        INFO((plays.empty() ? "" : plays.back().bytes));
        const bool unasked_part = plays.size() == 2 && plays[0].after == play::then::close;
        plays.insert(plays.begin(), first_six());
        plays.push_back(reply(200, "NEW", v2));
        std::ofstream{path} << "old";
        exchange test{plays};
        CHECK(test.set(CURLOPT_FOLLOWLOCATION, 1L)
                  .set(CURLOPT_ACCEPT_ENCODING, "")
                  .call({.download = path})
                  .ok() != unasked_part);
        CHECK(contents(path) == (unasked_part ? "old" : "NEW"));
        CHECK(left_nothing_else());
    }
}

TEST_CASE_METHOD(fetching, "a file that changes is resumed in its new version") {
    exchange test{{first_six(), cut_short(reply(200, "ABCD", v2)),
                   cut_short(part("2-3/4", "CD", v2)), part("2-2/4", "C", v2), reset, reset,
                   part("3-3/4", "D", v2)}};
    CHECK(test.call({.download = path}, {.max_attempts = 3}).ok());
    CHECK(contents(path) == "ABCD");
}

TEST_CASE_METHOD(fetching, "a download that never advances ends") {
    const play seventh = part("6-6/8", "g");
    const play wrong = part("7-7/8", "h");
    for (const std::vector<play>& cycle :
         std::vector<std::vector<play>>{{first_six()},
                                        {first_six(), first_six(v2)},
                                        {first_six(), seventh},
                                        {first_six(), wrong}}) {
        std::vector<play> plays;
        while (plays.size() < 40) {
            plays.insert(plays.end(), cycle.begin(), cycle.end());
        }
        const auto result = exchange{plays}.call({.download = path});
        CHECK_FALSE(result.ok());
        CHECK(result.attempts() <= 12);
        CHECK(left_nothing_else());
    }
}

TEST_CASE_METHOD(fetching,
                 "send resumes within a call, and claims no progress that it cannot keep") {
    exchange test{{first_six(), part("6-7/8", "gh"), first_six()}};
    const auto send = [&](const again::attempt& attempt) {
        return test.client.send({.download = path}, attempt);
    };
    CHECK(again::try_retry(send, again::fixed{0s}, again::curl::classify).ok());
    CHECK(contents(path) == "abcdefgh");
    const auto afresh = [&] {
        return again::curl::client{test.easy.get()}.send({.download = path}, {});
    };
    test.client =
        again::curl::client{test.easy.get()}; // The server takes one connection at a time.
    CHECK(again::try_retry(afresh, again::fixed{0s}, again::curl::classify).attempts() == 5);
}

TEST_CASE_METHOD(fetching, "progress is told across attempts") {
    exchange test{{first_six(), part("6-7/8", "gh"), reply(200, "new")}};
    std::vector<std::string> told;
    const auto note = [&](std::int64_t done, std::optional<std::int64_t> total) {
        told.push_back(std::to_string(done) + '/' + std::to_string(total.value_or(-1)));
    };
    CHECK(test.call({.download = path, .on_progress = note}).ok());
    CHECK(told == std::vector<std::string>{"6/8", "8/8"});
    CHECK_THROWS_AS(test.call({.download = path, .on_progress = [](auto...) { throw 1; }}), int);
    CHECK(contents(path) == "abcdefgh");
    CHECK(left_nothing_else());
    CHECK_THROWS_WITH(test.call({.on_progress = note}), mentions("needs request.download"));
}

TEST_CASE_METHOD(fetching, "retrying an exception from on_progress loses no bytes") {
    exchange test{{first_six(), part("6-6/8", "g"), part("7-7/8", "h")}};
    const auto throws = [](std::int64_t done, auto) { done == 7 ? throw 1 : void(); };
    const auto send = [&](const again::attempt& attempt) {
        return test.client.send({.download = path, .on_progress = throws}, attempt);
    };
    CHECK(again::try_retry(send, again::fixed{0s}, again::on<int>() | again::curl::classify).ok());
    CHECK(contents(path) == "abcdefgh");
}

TEST_CASE_METHOD(fetching, "a version whose size is known is not taken at another") {
    for (const play& shorter : {play{"HTTP/1.1 200 X\r\n" + v1 + "\r\nabc", play::then::close},
                                chunked("200 X\r\n" + v1, "3\r\nabc\r\n0\r\n\r\n")}) {
        CHECK_FALSE(exchange{{first_six(), shorter}}.call({.download = path}).ok());
        CHECK_FALSE(exists(path));
    }
}

TEST_CASE_METHOD(fetching,
                 "where the size is unknown, a 200 to a range is not taken for the file") {
    exchange test{{chunked("200 X\r\n" + v1, "6\r\nabcdef\r\n"), reply(200, "gh", v1),
                   reply(200, "abcdefgh", v1)}};
    CHECK(test.call({.download = path}).ok());
    CHECK(contents(path) == "abcdefgh");
}
