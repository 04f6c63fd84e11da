// The Retry-After parser and the curl adapter, beside libcurl alone.
#include "fixtures.hpp"
#include "support/easy_handle.hpp"
#include "support/nginx.hpp"

#include <again/curl.hpp>
#include <again/fallback.hpp>

namespace {

void parsing(const std::string& job, const std::vector<std::string>& values) {
    const auto now = std::chrono::system_clock::now();
    const auto add = [&](const char* who, auto parse) {
        measure(
            job, who,
            [=] {
                std::int64_t sum = 0;
                for (const std::string& value : values) {
                    sum ^= parse(value);
                }
                return sum;
            },
            static_cast<int>(values.size()));
    };
    add("again parse_retry_after", [now](const std::string& value) {
        return again::http::parse_retry_after(value, now).value().count();
    });
    add("peer curl_getdate",
        [](const std::string& value) { return curl_getdate(value.c_str(), nullptr); });
}

std::vector<std::string> dates(const char* form) {
    std::vector<std::string> made;
    for (std::time_t moment = 1'800'000'000; made.size() < 100; moment += 2'999'999) {
        std::tm fields{};
        std::array<char, 64> text{};
        std::strftime(text.data(), text.size(), form, ::gmtime_r(&moment, &fields));
        made.emplace_back(text.data());
    }
    return made;
}

// Both collect the body in a string of the announced size.
void fetching(const std::string& job, const nginx& server, std::size_t size, int units) {
    const std::string name = std::to_string(size);
    std::ofstream{server.folder() / name} << std::string(size, 'x');
    const std::shared_ptr<CURL> bare = handle_for(server.url() + name);
    curl_easy_setopt(
        bare.get(), CURLOPT_WRITEFUNCTION,
        +[](char* data, std::size_t, std::size_t count, void* body) {
            static_cast<std::string*>(body)->append(data, count);
            return count;
        });
    measure(
        job, "curl_easy_perform",
        [=] {
            std::string body;
            body.reserve(size);
            curl_easy_setopt(bare.get(), CURLOPT_WRITEDATA, &body);
            return curl_easy_perform(bare.get()) == CURLE_OK ? body.size()
                                                             : throw std::runtime_error{"no body"};
        },
        units);
    const std::shared_ptr<CURL> ours = handle_for(server.url() + name);
    measure(
        job, "again curl::client",
        [ours, client = std::make_shared<again::curl::client>(ours.get())] {
            const auto result = client->perform({}, jitter);
            return result.ok() ? result.last().body.size() : throw std::runtime_error{"no body"};
        },
        units);
}

void classifying(const std::string& job, std::vector<std::pair<std::string, std::string>> headers) {
    for (const char* name : {"date",
                             "content-type",
                             "content-length",
                             "connection",
                             "access-control-expose-headers",
                             "openai-organization",
                             "openai-processing-ms",
                             "openai-version",
                             "x-request-id",
                             "strict-transport-security",
                             "cf-cache-status",
                             "set-cookie",
                             "x-content-type-options",
                             "server",
                             "cf-ray",
                             "alt-svc",
                             "vary",
                             "etag",
                             "cache-control",
                             "x-frame-options",
                             "referrer-policy",
                             "age",
                             "via",
                             "accept-ranges",
                             "x-envoy-upstream-service-time"}) {
        if (headers.size() < 25) {
            headers.emplace_back(name, "Fri, 15 Jan 2027 08:00:00 GMT");
        }
    }
    measure(job, "again http::classify", [=] {
        const again::verdict said = again::http::classify("GET", 200, headers);
        benchmark::DoNotOptimize(said);
        return 0;
    });
}

const measurement_file file{[] {
    classifying("classify a 200, 25 headers", {});
    classifying("classify a 200, 25 headers, 6 of quotas",
                {{"x-ratelimit-limit-requests", "5000"},
                 {"x-ratelimit-limit-tokens", "160000"},
                 {"x-ratelimit-remaining-requests", "4999"},
                 {"x-ratelimit-remaining-tokens", "159976"},
                 {"x-ratelimit-reset-requests", "12ms"},
                 {"x-ratelimit-reset-tokens", "6m0s"}});
    parsing("parse a date", dates("%a, %d %b %Y %H:%M:%S GMT"));
    parsing("parse an obsolete date", dates("%A, %d-%b-%y %H:%M:%S GMT"));
    const std::vector<std::pair<std::string, std::string>> headers{
        {"Date", "Sun, 06 Nov 1994 08:49:37 GMT"},
        {"Content-Type", "application/json"},
        {"Content-Length", "120"},
        {"Retry-After", "2"},
        {"Server", "nginx"}};
    measure("classify a 429", "again http::classify",
            [=] { return again::http::classify("POST", 429, headers); });
    measure("success at once", "again fallback",
            [stages = std::vector{again::stage{call, jitter, negative}}] {
                return again::fallback(stages).last();
            });

    static const nginx server{1, 1};
    fetching("GET 100 bytes", server, 100, 1);
    fetching("GET 100 MB, per MB", server, 100'000'000, 100);
}};

} // namespace
