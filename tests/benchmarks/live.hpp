// A batch against a real nginx limit_req, for any way of retrying.
#pragma once

#include "support/easy_handle.hpp"
#include "support/nginx.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstdio>

/// `send()` makes one request and says whether it got a 200. A strategy retries it until it does.
using strategy = std::function<void(const std::function<bool()>& send)>;

inline constexpr int live_rate = 200;
inline constexpr int live_requests = 4000;
/// No request starts after this.
inline constexpr std::chrono::seconds live_patience{60};

/// Prints a table row. The workers are threads, or single-threaded processes.
inline void run_batch(const char* label, int workers, bool processes, const strategy& retrying) {
    struct counts {
        std::atomic<int> started;
        std::atomic<int> rejected;
        std::atomic<int> succeeded;
    };
    auto* const shared = new (::mmap(nullptr, sizeof(counts), PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS, -1, 0)) counts{};
    const nginx server{live_rate, live_rate / 10};
    const auto start = std::chrono::steady_clock::now();
    const auto work = [&] {
        const easy_handle easy = handle_for(server.url());
        curl_easy_setopt(easy.get(), CURLOPT_NOBODY, 1L);
        curl_easy_setopt(easy.get(), CURLOPT_NOSIGNAL, 1L);
        while (shared->started++ < live_requests &&
               std::chrono::steady_clock::now() - start < live_patience) {
            retrying([&] {
                long status = 0;
                curl_easy_perform(easy.get());
                curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &status);
                ++(status == 200 ? shared->succeeded : shared->rejected);
                return status == 200;
            });
        }
        return 0;
    };
    std::vector<child> children;
    std::vector<std::jthread> threads;
    for (int count = 0; count < workers; ++count) {
        processes ? void(children.emplace_back(work)) : void(threads.emplace_back(work));
    }
    threads.clear();
    for (child& each : children) {
        each.wait();
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::printf("| %d %s | %s | %d succeeded | %d rejected | %.1f s |\n", workers,
                processes ? "processes" : "threads", label, shared->succeeded.load(),
                shared->rejected.load(), took.count());
    std::fflush(stdout);
}
