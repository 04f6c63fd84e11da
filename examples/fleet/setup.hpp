// The numbers that describe a run, and what is measured in it.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <vector>

namespace fleet {

/// Times are in seconds, rates are per second, and zero means none. Each is a flag of its name.
struct setup {
    // The load.
    double processes = 10;
    double workers = 64;   ///< per process, in a batch; one that is refused sleeps for any hint
    double jobs = 2000;    ///< per process, in a batch
    double arrivals = 0;   ///< Poisson, over all processes, instead of a batch
    double duration = 0;   ///< after which no call starts
    double posts = 0;      ///< the share of calls that may not be repeated
    double cost = 0;       ///< of the cheapest call; the dearest costs ten times that
    double hides_cost = 0; ///< 1 if guards are not told it

    // The healthy server.
    double round_trip = 0.05;
    double work = 0;      ///< the extra time that a success takes
    double spread = 0;    ///< of that time: the deviation of its logarithm
    double capacity = 0;  ///< it has one queue, served at this rate even if the caller has gone
    double rate = 0;      ///< its limit
    double burst = 1;     ///< the size of its token bucket
    double window = 0;    ///< it counts in fixed windows of this length instead
    double hints = 0;     ///< 1 to send Retry-After with a 429, rounded up to whole seconds
    double rate_from = 0; ///< when the limit begins

    // Shares of attempts that fail whatever the load.
    double random_404 = 0;
    double random_429 = 0;
    double random_503 = 0;
    double random_hang = 0;
    double random_from = 0;   ///< when they begin
    double slow_failures = 0; ///< 1 if a 503 takes as long as a success

    // Calls that fail on every attempt.
    double poisoned = 0;     ///< the share that get a 503
    double poisoned_run = 0; ///< so many more in a row, from the 500th
    double stray = 0;        ///< the share that get a 429 and a hint of 90 s

    // Trouble, which begins at 10 s.
    double trouble = 0;   ///< how long it lasts
    double down = 0;      ///< the share of attempts that then get a 503,
    double down_hint = 0; ///< with this Retry-After
    double hung = 0;      ///< the share that get no answer
    double paused = 0;    ///< 1 for 429s, with a hint of when they end
    double slowed = 0;    ///< the capacity meanwhile

    // A server that announces its quotas instead.
    double style = 0;    ///< whose headers it sends: see quota_server.hpp
    double requests = 0; ///< in a period
    double tokens = 0;
    double period = 60;
    double phase = 0.75;  ///< the share of its first window that is still to come
    double left = 1;      ///< the share of each quota at the start
    double outsider = 0;  ///< the share that somebody else takes
    double read_late = 0; ///< 1 if it reads them as the reply leaves
    double hidden = 0;    ///< a rate that it enforces unannounced
    double says_none = 0; ///< 1 if it always says that nothing is left

    // The client.
    double attempts = 0;
    double time_limit = 0;
    double timeout = 0; ///< of an attempt
    double base = 0;    ///< of the backoff, if not the strategy's own
    double cap = 20;
    double limit = 0; ///< that the pacer is told
};

inline constexpr double trouble_begins = 10;

inline double quantile(std::vector<double> values, double share) {
    std::ranges::sort(values);
    return values.empty() ? 0
                          : values[static_cast<std::size_t>(
                                std::lround(share * static_cast<double>(values.size() - 1)))];
}

/// What became of one call.
struct ending {
    double start = 0;
    double latency = 0;
    bool doomed = false; ///< no attempt could have succeeded
    bool succeeded = false;
    bool hinted = false;
};

struct measures {
    void count_attempt(double now, bool failed) {
        ++attempts;
        const auto tenth = static_cast<std::size_t>(now * 10);
        load.resize(std::max(load.size(), tenth + 1));
        load[tenth] += 10;
        if (failed) {
            failed_at.push_back(now);
        }
    }

    [[nodiscard]] double peak_rate() const {
        return load.empty() ? 0 : *std::ranges::max_element(load);
    }

    /// Attempts that reached the server and failed.
    [[nodiscard]] double wasted(double from = 0, double to = HUGE_VAL) const {
        return static_cast<double>(
            std::ranges::count_if(failed_at, [&](double at) { return at >= from && at < to; }));
    }

    /// Of the calls that began in that time and were not doomed, the percentage that is `counted`.
    [[nodiscard]] double percent(std::predicate<ending> auto counted, double from = 0,
                                 double to = HUGE_VAL) const {
        double all = 0;
        double some = 0;
        for (const ending& each : calls) {
            if (!each.doomed && each.start >= from && each.start < to) {
                ++all;
                some += counted(each) ? 1 : 0;
            }
        }
        return 100 * some / std::max(all, 1.0);
    }

    [[nodiscard]] double lost(double from = 0, double to = HUGE_VAL) const {
        return percent([](const ending& each) { return !each.succeeded; }, from, to);
    }

    /// Of calls that were not doomed.
    [[nodiscard]] double latency(double share) const {
        std::vector<double> all;
        for (const ending& each : calls) {
            if (!each.doomed) {
                all.push_back(each.latency);
            }
        }
        return quantile(all, share);
    }

    double attempts = 0; ///< that reached the server
    double seconds = 0;  ///< until the last call ended
    std::vector<ending> calls;
    std::vector<double> failed_at;
    std::vector<double> load; ///< attempts a second, in each tenth of a second
};

} // namespace fleet
