// Gets a batch of requests from many threads through a rate limit that it is not told.
// Build: c++ -std=c++20 -Iinclude batch.cpp -o batch -lcurl -pthread
// Usage: batch URL [REQUESTS [pacer|jitter [THREADS]]]
#include <again/curl.hpp>
#include <again/pacer.hpp>

#include <atomic>
#include <charconv>
#include <cstring>
#include <iostream>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

namespace {

/// Zero unless it is a whole number.
int number(const char* text) {
    int value = 0;
    const char* const end = text + std::strlen(text);
    return std::from_chars(text, end, value).ptr == end ? value : 0;
}

} // namespace

int main(int argc, char** argv) {
    const int requests = argc > 2 ? number(argv[2]) : 2000;
    const std::string_view strategy = argc > 3 ? argv[3] : "pacer";
    const int thread_count = argc > 4 ? number(argv[4]) : 64;
    if (argc < 2 || requests < 1 || thread_count < 1 || thread_count > 1000 ||
        (strategy != "pacer" && strategy != "jitter")) {
        std::cerr << "usage: batch URL [REQUESTS [pacer|jitter [THREADS]]]\n";
        return 2;
    }

    // One pacer for every thread. It reads any quota headers, and its queue uses up no attempts.
    again::pacer pacer;
    again::options settings{
        .max_attempts = again::unlimited, .time_limit = 2min, .attempt_timeout = 10s};
    if (strategy == "pacer") {
        settings.guards = {&pacer};
    }

    std::atomic<int> started = 0;
    std::atomic<int> succeeded = 0;
    std::atomic<int> calls = 0;
    const auto work = [&] {
        const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(),
                                                                       curl_easy_cleanup};
        curl_easy_setopt(easy.get(), CURLOPT_URL, argv[1]);
        curl_easy_setopt(easy.get(), CURLOPT_NOSIGNAL, 1L);
        again::curl::client http{easy.get()};
        while (started++ < requests) {
            const auto result = http.perform({}, again::full_jitter{100ms, 20s}, settings);
            succeeded += result.ok() ? 1 : 0;
            calls += result.attempts();
        }
    };

    curl_global_init(CURL_GLOBAL_DEFAULT);
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> threads(static_cast<std::size_t>(thread_count));
    for (std::thread& each : threads) {
        each = std::thread{work};
    }
    for (std::thread& each : threads) {
        each.join();
    }
    std::cout << succeeded << " of " << requests << " succeeded, " << calls - succeeded
              << " calls wasted, " << (std::chrono::steady_clock::now() - start) / 1.0s << " s\n";
    return succeeded == requests ? 0 : 1;
}
