// Retries a GET made with cpp-httplib: again/http.hpp is tied to no client.
// Build: c++ -std=c++20 -Iinclude httplib_client.cpp -o httplib_client $(pkg-config --cflags --libs cpp-httplib) -pthread
// Usage: httplib_client http://HOST:PORT [PATH]
#include <again/http.hpp>
#include <again/retry.hpp>

#include <httplib.h>

#include <iostream>

using namespace std::chrono_literals;

namespace {

again::verdict classify(const httplib::Result& result) {
    if (result) {
        return again::http::classify("GET", result->status, result->headers);
    }
    using enum again::http::transport;
    switch (result.error()) {
    case httplib::Error::Connection:
    case httplib::Error::ConnectionTimeout: return again::http::classify("GET", never_sent);
    // httplib gives the same errors for a timeout, and hands over no half of a response.
    case httplib::Error::SSLConnection:
    case httplib::Error::Read:
    case httplib::Error::Write: return again::http::classify("GET", cut_short);
    default: return again::verdict::fail(); // such as a bad certificate
    }
}

} // namespace

int main(int argc, char** argv) {
    if (argc < 2) {
        std::cerr << "usage: httplib_client http://HOST:PORT [PATH]\n";
        return 2;
    }
    std::string origin = argv[1];
    origin.erase(origin.find_last_not_of('/') + 1);
    httplib::Client client{origin};
    const auto get = [&](const again::attempt& attempt) {
        client.set_connection_timeout(*attempt.remaining);
        client.set_read_timeout(*attempt.remaining);
        return client.Get(argc > 2 ? argv[2] : "/");
    };
    const auto result = again::try_retry(get, again::full_jitter{100ms, 20s}, classify,
                                         {.time_limit = 1min, .attempt_timeout = 10s});
    std::cerr << to_string(result.reason()) << " after " << result.attempts() << " attempts\n";
    if (result.ok()) {
        std::cout << result.last()->body;
    }
    return result.ok() ? 0 : 1;
}
