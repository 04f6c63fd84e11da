// Our date parser against libcurl's.
#include "support/catch.hpp"

#include <again/http.hpp>

#include <curl/curl.h>

#include <array>
#include <ctime>
#include <random>

TEST_CASE("dates agree with curl_getdate") {
    constexpr std::time_t now = 1'800'000'000;
    std::mt19937_64 engine{1994};
    for (int round = 0; round < 5000; ++round) {
        const std::time_t moment =
            now + static_cast<std::time_t>(engine() % 1'300'000'000); // before 2069
        std::tm fields{};
        ::gmtime_r(&moment, &fields);
        for (const char* form : {"%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT",
                                 "%a %b %e %H:%M:%S %Y", "%a, %e %b %Y %H:%M:%S -0330"}) {
            std::array<char, 64> text{};
            std::strftime(text.data(), text.size(), form, &fields);
            INFO(text.data());
            REQUIRE(again::http::parse_retry_after(text.data(),
                                                   std::chrono::system_clock::from_time_t(now)) ==
                    std::chrono::seconds{curl_getdate(text.data(), nullptr) - now});
        }
    }
}
