// The situations that a fleet is put in.
#pragma once

#include "quota_server.hpp"
#include "server.hpp"

#include <string_view>

namespace fleet {

inline measures plain(simulation& run) {
    server target{run, run.given.burst};
    return run.run(std::ref(target));
}

/// Every call starts at once, and whatever is sent at that instant is refused uncounted.
inline measures herd(simulation& run) {
    server later{run, 0};
    run.given.workers = run.given.jobs;
    return run.run([&](const job& asked, double remaining, const answer& reply) {
        if (run.time->seconds() > 0) {
            later(asked, remaining, reply);
        } else {
            run.time->after(1ns, [reply] { reply(verdict::throttled()); });
        }
    });
}

/// The time is from the end of the trouble until every earlier call has ended.
inline measures outage(simulation& run) {
    measures seen = plain(run);
    const double over = trouble_begins + run.given.trouble;
    seen.seconds = 0;
    for (const ending& each : seen.calls) {
        seen.seconds =
            std::max(seen.seconds, each.start < over ? each.start + each.latency - over : 0);
    }
    return seen;
}

/// Each process calls the next, and the last calls the server.
inline measures layers(simulation& run) {
    server backend{run, run.given.burst};
    operation below = [&](double remaining, const answer& reply) { backend({}, remaining, reply); };
    for (std::size_t layer = run.processes.size() - 1; layer > 0; --layer) {
        below = [&run, layer, below](double /*remaining*/, const answer& reply) {
            run.processes[layer].start_call(below, reply);
        };
    }
    return run.run([&](const job& /*asked*/, double remaining,
                       const answer& reply) { below(remaining, reply); },
                   1);
}

/// The model of AWS's "Exponential Backoff and Jitter": each client reads a row's version and then
/// writes if it is still current. Each of the four messages takes |Normal(10, 2)| ms.
inline measures contention(simulation& run) {
    int version = 0;
    const auto message = [&] { return 1ms * std::abs(run.time->normal(10, 2)); };
    return run.run([&](const job& /*asked*/, double /*remaining*/, const answer& reply) {
        run.time->after(message(), [&, reply] {
            const auto reply_to_read = message();
            run.time->after(reply_to_read + message(), [&, reply, read = version] {
                const bool current = read == version;
                version += current ? 1 : 0;
                run.seen.count_attempt(run.time->seconds(), !current);
                run.time->after(message(), [reply, current] {
                    reply(current ? verdict::success() : verdict::retry());
                });
            });
        });
    });
}

struct scenario {
    std::string_view name;
    measures (*run)(simulation&);
    setup defaults;
    std::string_view strategies;
};

inline constexpr std::string_view policies_and_pacers =
    "fixed,linear,exponential,equal,full,decorrelated,aws-adaptive,pacer";
inline constexpr std::string_view quota_rivals = "full,aws-adaptive,wait-at-zero,pacer";
inline constexpr std::string_view guards = "full,budget,breaker,aws-adaptive,pacer";

// clang-format off
inline constexpr std::array scenarios{
    scenario{"contention", contention, {.processes = 100, .workers = 1, .jobs = 1, .base = 0.01, .cap = 2},
             "none,fixed,linear,exponential,equal,full,decorrelated"},
    scenario{"herd", herd, {.jobs = 100, .rate = 100, .burst = 10}, policies_and_pacers},
    scenario{"batch", plain, {.rate = 200, .burst = 20}, policies_and_pacers},
    scenario{"slow", plain, {.processes = 1, .jobs = 64, .work = 30}, "full,pacer"},
    scenario{"outage", outage, {.arrivals = 200, .duration = 100, .rate = 500, .burst = 50, .trouble = 30, .down = 1, .time_limit = 60}, guards},
    scenario{"overload", plain, {.arrivals = 200, .duration = 120, .capacity = 250, .trouble = 10, .slowed = 75,
                                 .attempts = 3, .time_limit = 10, .timeout = 1}, guards},
    scenario{"layers", layers, {.processes = 3, .arrivals = 200, .duration = 60, .random_503 = 1, .attempts = 3},
             "full,aws-quota,budget"},
    scenario{"noise", plain, {.arrivals = 200, .duration = 100, .random_503 = 0.1, .attempts = 3, .time_limit = 10}, guards},
    scenario{"quota", announced, {.workers = 16, .jobs = 520, .cost = 200, .round_trip = 0.04, .work = 2.5, .style = 1,
                                  .requests = 1000, .tokens = 800'000}, quota_rivals},
    scenario{"random-quota", announced, {}, quota_rivals},
    scenario{"plain", plain, {}, guards},
    scenario{"harm", plain, {}, ""},
    scenario{"random", plain, {}, "aws-adaptive,pacer"},
};
// clang-format on

/// A batch of about 100 s with sizes drawn at random, and enough workers to reach the limit.
inline setup random_batch(std::uint64_t seed) {
    world draw{seed};
    setup drawn;
    drawn.rate = std::round(draw.log_uniform(20, 2000));
    drawn.round_trip = draw.log_uniform(0.01, 5);
    drawn.processes = std::round(draw.log_uniform(1, 50));
    drawn.burst = std::ceil(drawn.rate * draw.log_uniform(0.1, 1));
    drawn.window = draw.uniform() < 0.5 ? 1 : 0;
    drawn.jobs = std::ceil(100 * drawn.rate / drawn.processes);
    drawn.workers = std::max(64.0, std::ceil(2 * drawn.rate * drawn.round_trip / drawn.processes));
    return drawn;
}

} // namespace fleet
