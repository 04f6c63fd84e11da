#pragma once

#include "curl/scripted_server.hpp"
#include "support/catch.hpp"
#include "support/easy_handle.hpp"

#include <again/curl.hpp>
#include <again/testing.hpp>

/// A client and the server that it calls. Backoff takes no real time.
struct exchange {
    explicit exchange(std::vector<play> plays) : server{std::move(plays)} {}

    template <class Value>
    exchange& set(CURLoption option, Value value) {
        REQUIRE(curl_easy_setopt(easy.get(), option, value) == CURLE_OK);
        return *this;
    }

    exchange& posting() { return set(CURLOPT_POSTFIELDS, "amount=5"); }

    again::outcome<again::curl::response> call(const again::curl::request& wanted = {},
                                               again::options settings = {}) {
        settings.clock = &clock;
        return client.perform(wanted, again::fixed{1s}, settings);
    }

    [[nodiscard]] std::size_t received() const { return server.requests().size(); }

    scripted_server server;
    easy_handle easy = handle_for(server.url());
    again::curl::client client{easy.get()};
    again::fake_clock clock;
};

inline const again::curl::request declared_safe{.replay = again::http::replay::safe};

inline std::string numbered_bytes(std::size_t size) {
    std::string bytes;
    while (bytes.size() < size) {
        bytes += std::to_string(bytes.size()) + '\0';
    }
    return bytes;
}
