// Registers work, which Google Benchmark times and callgrind counts in the same loop.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

struct measurement {
    std::string job; ///< measurements of one job are compared
    std::string who; ///< ours start with "again", and peers with "peer"
    std::function<void(std::int64_t)> repeat;
    int units;   ///< figures are divided by this, such as the retries in one call
    int threads; ///< that run it at once
};

inline std::vector<measurement>& measurements() {
    static std::vector<measurement> all;
    return all;
}

/// A call of its own each time, so that no set-up is hoisted out of the loop.
template <class Work>
[[gnu::noinline]] auto once(Work& work) {
    return work();
}

template <class Work>
void measure(std::string job, std::string who, Work work, int units = 1, int threads = 1) {
    auto repeat = [work = std::move(work)](std::int64_t times) mutable {
        for (; times > 0; --times) {
            auto result = once(work);
            benchmark::DoNotOptimize(result);
        }
    };
    measurements().push_back({std::move(job), std::move(who), std::move(repeat), units, threads});
}

/// A static one of these registers a file's measurements, which are built when main() starts.
struct measurement_file {
    explicit measurement_file(void (*add)()) { all().push_back(add); }

    static std::vector<void (*)()>& all() {
        static std::vector<void (*)()> files;
        return files;
    }
};

/// The operation that every contender calls, opaque to the optimizer. Returns -1 while the calling
/// thread has failures left, and then 1.
int operation();
void fail_next(int times);

/// The same, failing by exception.
inline int throwing() {
    if (operation() < 0) {
        throw std::runtime_error{"failed"};
    }
    return 1;
}

/// The failures in one call of a "later retry" job.
inline constexpr int many_retries = 1000;

/// The calls that one coroutine awaits in an "awaited" job.
inline constexpr int calls_a_coroutine = 1000;

inline std::string with_threads(const std::string& job, int threads) {
    return job + " x" + std::to_string(threads);
}
