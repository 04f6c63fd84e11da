// Retries a flaky service with full jitter, and prints each retry.
// Build: c++ -std=c++20 -Iinclude quickstart.cpp -o quickstart
#include <again/retry.hpp>

#include <iostream>
#include <stdexcept>
#include <string>

using namespace std::chrono_literals;

namespace {

struct unavailable : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Stands in for a network call: it fails three times, then answers.
std::string fetch_greeting() {
    static int calls = 0;
    if (++calls <= 3) {
        throw unavailable{"503 Service Unavailable"};
    }
    return "hello";
}

void print_retry(const again::event& event) {
    if (!event.reason) {
        std::cout << "attempt " << event.attempt << " failed; waiting " << event.delay / 1ms
                  << " ms\n";
    }
}

} // namespace

int main() {
    const std::string greeting = again::retry(fetch_greeting, again::full_jitter{100ms, 2s},
                                              again::on<unavailable>(), {.observer = print_retry});
    std::cout << "the service says: " << greeting << '\n';
}
