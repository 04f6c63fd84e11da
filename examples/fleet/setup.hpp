// The numbers that describe a run, and what is measured in it.
#pragma once

#include <again/options.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace fleet {

/// Times are in seconds, rates are per second, and zero means none. Each is a flag of its name.
struct setup {
    double processes = 10;
    double workers = 64; ///< per process, in a batch
    double jobs = 2000;  ///< per process, in a batch
    double arrivals = 0; ///< Poisson, over all processes, instead of a batch
    double duration = 0; ///< of the arrivals

    double rate = 0;   ///< the server's limit
    double burst = 1;  ///< the size of its token bucket
    double window = 0; ///< it counts in fixed windows of this length instead
    double hints = 0;  ///< 1 to send Retry-After, rounded up to whole seconds
    double round_trip = 0.05;
    double work = 0;       ///< the extra time that a success takes
    double random_429 = 0; ///< the share of attempts throttled whatever the load
    double random_503 = 0;

    double attempts = 0;
    double time_limit = 0;
    double base = 0; ///< of the backoff, if not the strategy's own
    double cap = 20;
};

struct measures {
    void count_call(double now) {
        ++calls;
        const auto tenth = static_cast<std::size_t>(now * 10);
        load.resize(std::max(load.size(), tenth + 1));
        load[tenth] += 10;
    }

    [[nodiscard]] double peak_rate() const {
        return load.empty() ? 0 : *std::ranges::max_element(load);
    }

    double calls = 0;    ///< that reached the server
    double wasted = 0;   ///< those of them that failed
    double requests = 0; ///< that callers made
    double succeeded = 0;
    double seconds = 0; ///< until the last request ended
    std::vector<double> latencies;
    std::vector<double> load; ///< calls a second, in each tenth of a second
};

inline double quantile(std::vector<double> values, double share) {
    std::ranges::sort(values);
    return values.empty() ? 0
                          : values[static_cast<std::size_t>(
                                std::lround(share * static_cast<double>(values.size() - 1)))];
}

} // namespace fleet
