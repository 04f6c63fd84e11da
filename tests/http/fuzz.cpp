// A libFuzzer target for the header parsers.
#include <again/detail/curl/file_version.hpp>
#include <again/http.hpp>

#include <cstdint>
#include <cstdlib>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using std::chrono::system_clock;
    const std::string_view value{reinterpret_cast<const char*>(data), size};
    for (const auto now : {system_clock::time_point{}, system_clock::time_point::max(),
                           system_clock::time_point{} - std::chrono::years{200}}) {
        const auto hint = again::http::parse_retry_after(value, now);
        const bool padding_matters =
            size < 1000 &&
            hint != again::http::parse_retry_after(' ' + std::string{value} + ' ', now);
        if ((hint && hint->count() < 0) || padding_matters) {
            std::abort();
        }
    }
    const auto half = value.substr(size / 2);
    const auto said = again::http::classify(
        "GET", 429, {{"date", half}, {"retry-after", value}, {"retry-after-ms", half}});
    if (said.kind() != again::verdict_kind::throttled) {
        std::abort();
    }
    const auto read = again::http::classify("GET", 200,
                                            {{"date", half},
                                             {"ratelimit", value},
                                             {"ratelimit-policy", half},
                                             {"x-ratelimit-remaining-tokens", "1"},
                                             {"x-ratelimit-limit-tokens", half},
                                             {"x-ratelimit-reset-tokens", value},
                                             {"x-shopify-shop-api-call-limit", value},
                                             {value, half},
                                             {"anthropic-ratelimit-" + std::string{half}, value}});
    if (!read.is_success() || read.quota_in(again::quota::unit::cost).value().reset.count() < 0) {
        std::abort();
    }
    const auto limited = again::http::classify("POST", 403,
                                               {{"date", half},
                                                {"x-ratelimit-remaining", "0"},
                                                {"x-ratelimit-reset", value},
                                                {"x-amz-retry-after", half}});
    const auto range = again::detail::content_range::parse(value);
    if (limited.is_retry() ||
        (range && (range->begin < 0 || range->begin >= range->end || range->end > range->total)) ||
        again::detail::unsigned_url(value).size() > size) {
        std::abort();
    }
    return 0;
}
