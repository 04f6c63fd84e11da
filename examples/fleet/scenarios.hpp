// The servers, and the situations that they are put in.
#pragma once

#include "clients.hpp"

#include <string_view>

namespace fleet {

/// A token bucket or fixed window that answers 429, with any random failures besides.
class limiter {
public:
    limiter(simulation& run, double tokens)
        : time_{*run.time}, given_{run.given}, tokens_{tokens} {}

    verdict operator()() {
        const double draw = time_.uniform();
        if (draw < given_.random_503) {
            return verdict::retry();
        }
        const double wait = draw < given_.random_503 + given_.random_429 ? 1 : take_token();
        if (wait == 0) {
            return verdict::success();
        }
        return given_.hints > 0 ? verdict::throttled(1s * std::ceil(wait)) : verdict::throttled();
    }

private:
    /// Zero if there was a token, or else the seconds until the next.
    double take_token() {
        if (given_.rate == 0) {
            return 0;
        }
        const double now = time_.seconds();
        if (given_.window == 0) {
            tokens_ =
                std::min(given_.burst, tokens_ + (now - std::exchange(mark_, now)) * given_.rate);
        } else if (now >= mark_) {
            mark_ = (std::floor(now / given_.window) + 1) * given_.window;
            tokens_ = given_.rate * given_.window;
        }
        if (tokens_ < 1) {
            return given_.window > 0 ? mark_ - now : (1 - tokens_) / given_.rate;
        }
        tokens_ -= 1;
        return 0;
    }

    world& time_;
    const setup& given_;
    double tokens_;
    double mark_ = 0; // when the bucket was last filled, or the window ends
};

inline double one_way(simulation& run) {
    return run.given.round_trip / 2 * run.time->uniform(0.8, 1.2);
}

/// An attempt on a server that decides as soon as the request arrives.
inline operation over_network(simulation& run, const std::function<verdict()>& server) {
    return
        [&run, decide = std::make_shared<std::function<verdict()>>(server)](const answer& reply) {
            run.time->after(1s * one_way(run), [&run, decide, reply] {
                const verdict said = (*decide)();
                run.seen.count_call(run.time->seconds());
                run.seen.wasted += said.is_success() ? 0 : 1;
                run.time->after(1s * (one_way(run) + (said.is_success() ? run.given.work : 0)),
                                [reply, said] { reply(said); });
            });
        };
}

inline measures limited(simulation& run) {
    return run.run(over_network(run, limiter{run, run.given.burst}));
}

/// Every call starts at once, and whatever is sent at that instant is refused uncounted.
inline measures herd(simulation& run) {
    const operation later = over_network(run, limiter{run, 0});
    run.given.workers = run.given.jobs;
    return run.run([&](const answer& reply) {
        if (run.time->seconds() > 0) {
            later(reply);
        } else {
            run.time->after(1ns, [reply] { reply(verdict::throttled()); });
        }
    });
}

/// 503 from 10 s to 40 s. The time is from then until every earlier request has ended.
inline measures outage(simulation& run) {
    limiter healthy{run, run.given.burst};
    run.timed_if_before = 40;
    measures seen = run.run(over_network(run, [&] {
        return run.time->seconds() >= 10 && run.time->seconds() < 40 ? verdict::retry() : healthy();
    }));
    seen.seconds = std::max(0.0, seen.seconds - 40);
    return seen;
}

/// One queue, served at 30% of its rate from 10 s to 20 s. An attempt times out after 1 s, but the
/// server still does its work.
inline measures overload(simulation& run) {
    double free_at = 0;
    return run.run([&](const answer& reply) {
        run.time->after(1s * one_way(run), [&, reply, timeout = run.time->seconds() + 1] {
            const double now = run.time->seconds();
            const double start = std::max(now, free_at);
            free_at = start + 1 / (run.given.rate * (start >= 10 && start < 20 ? 0.3 : 1));
            const double back = free_at + one_way(run);
            const verdict said = back <= timeout ? verdict::success() : verdict::timed_out();
            run.seen.count_call(now);
            run.seen.wasted += said.is_success() ? 0 : 1;
            run.time->after(1s * std::max(0.0, std::min(back, timeout) - now),
                            [reply, said] { reply(said); });
        });
    });
}

/// Each process calls the next, and the last calls a backend that is down.
inline measures layers(simulation& run) {
    operation below = over_network(run, verdict::retry);
    for (std::size_t layer = run.processes.size() - 1; layer > 0; --layer) {
        below = [&run, layer, below](const answer& reply) {
            run.processes[layer].start_call(below, reply);
        };
    }
    return run.run(below, 1);
}

/// The model of AWS's "Exponential Backoff and Jitter": each client reads a row's version and then
/// writes if it is still current. Each of the four messages takes |Normal(10, 2)| ms.
inline measures contention(simulation& run) {
    int version = 0;
    const auto message = [&] { return 1ms * std::abs(run.time->normal(10, 2)); };
    return run.run([&](const answer& reply) {
        run.time->after(message(), [&, reply] {
            const auto reply_to_read = message();
            run.time->after(reply_to_read + message(), [&, reply, read = version] {
                const bool current = read == version;
                version += current ? 1 : 0;
                run.seen.wasted += current ? 0 : 1;
                run.seen.count_call(run.time->seconds());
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
inline constexpr std::string_view guards = "full,budget,breaker,aws-adaptive,pacer";

// clang-format off
inline constexpr std::array scenarios{
    scenario{"contention", contention, {.processes = 100, .workers = 1, .jobs = 1, .base = 0.01, .cap = 2},
             "none,fixed,linear,exponential,equal,full,decorrelated"},
    scenario{"herd", herd, {.jobs = 100, .rate = 100, .burst = 10}, policies_and_pacers},
    scenario{"batch", limited, {.rate = 200, .burst = 20}, policies_and_pacers},
    scenario{"slow", limited, {.processes = 1, .jobs = 64, .work = 30}, "full,pacer"},
    scenario{"outage", outage, {.arrivals = 200, .duration = 100, .rate = 500, .burst = 50, .time_limit = 60}, guards},
    scenario{"overload", overload, {.arrivals = 200, .duration = 120, .rate = 250, .attempts = 3, .time_limit = 10}, guards},
    scenario{"layers", layers, {.processes = 3, .arrivals = 200, .duration = 60, .attempts = 3},
             "full,aws-quota,budget"},
    scenario{"noise", limited, {.arrivals = 200, .duration = 100, .random_503 = 0.1, .attempts = 3, .time_limit = 10}, guards},
    scenario{"random", limited, {}, "aws-adaptive,pacer"},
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
