// The guards on real threads, against a real server.
#include "support/catch.hpp"
#include "support/easy_handle.hpp"
#include "support/nginx.hpp"

#include <again/circuit_breaker.hpp>
#include <again/curl.hpp>
#include <again/pacer.hpp>

#include <atomic>
#include <thread>

namespace {

/// `/item` answers 503 while the file `down` exists, and `/poisoned` always does.
const std::string locations =
    "location = /item { if (-f $document_root/down) { return 503; } return 200; }\n"
    "location = /poisoned { return 503; }\n";

void on_threads(const std::function<void()>& work) {
    std::vector<std::jthread> threads(16);
    for (std::jthread& each : threads) {
        each = std::jthread{work};
    }
}

again::outcome<again::curl::response> get(const std::string& url, const again::options& settings) {
    const easy_handle easy = handle_for(url);
    return again::curl::client{easy.get()}.perform({}, again::full_jitter{2ms, 20ms}, settings);
}

} // namespace

TEST_CASE("callers with a time limit recover after an outage") {
    const nginx server{1000, 100, false, locations};
    again::pacer pacer;
    again::circuit_breaker breaker;
    again::options settings{.time_limit = 1s, .guards = {&pacer}};
    if (GENERATE(false, true)) {
        settings.guards.push_back(&breaker);
    }
    std::ofstream{server.folder() / "down"} << "";
    std::atomic<int> in_a_row = 0;
    const auto give_up = std::chrono::steady_clock::now() + 30s;
    const std::jthread operations{[&] {
        while (!pacer.snapshot().probing && std::chrono::steady_clock::now() < give_up) {
            std::this_thread::sleep_for(1ms);
        }
        std::this_thread::sleep_for(1100ms); // long enough for the backlog to be paced
        std::filesystem::remove(server.folder() / "down");
    }};
    on_threads([&] {
        while (in_a_row < 100 && std::chrono::steady_clock::now() < give_up) {
            const auto result = get(server.url() + "item", settings);
            in_a_row = result.ok() ? in_a_row + 1 : 0;
            std::this_thread::sleep_for(result.ok() ? 0ms : 20ms);
        }
    });
    CHECK(in_a_row >= 100);
    CHECK_FALSE(pacer.snapshot().probing);
}

TEST_CASE("poisoned items cost the rest of a batch nothing") {
    const nginx server{1000, 100, false, locations};
    again::pacer pacer;
    again::circuit_breaker breaker;
    std::atomic<int> next = 0;
    std::atomic<int> succeeded = 0;
    on_threads([&] {
        for (int item = next++; item < 1000; item = next++) {
            const bool poisoned = item % 20 == 19 || (item >= 500 && item < 510);
            succeeded += get(server.url() + (poisoned ? "poisoned" : "item"),
                             {.max_attempts = 8, .guards = {&pacer, &breaker}})
                                 .ok()
                             ? 1
                             : 0;
        }
    });
    CHECK(succeeded == 940);
    CHECK(breaker.snapshot().refused == 0);
    CHECK(std::isinf(pacer.snapshot().rate));
}
