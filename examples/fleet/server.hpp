// A server with every fault that a `setup` can describe, and the network that leads to it.
#pragma once

#include "simulation.hpp"

namespace fleet {

class server {
public:
    server(simulation& run, double tokens)
        : time_{*run.time}, given_{run.given}, seen_{run.seen}, tokens_{tokens} {}

    /// It decides as the request arrives.
    void operator()(const job& asked, double remaining, const answer& reply) {
        time_.after(1s * one_way(), [=, this, timeout = time_.seconds() + remaining] {
            const double now = time_.seconds();
            auto [said, takes] = respond(asked, now);
            const double back = now + takes + one_way();
            said = back <= timeout ? said : verdict::timed_out();
            seen_.count_attempt(now, !said.is_success());
            const bool refused = said.health() == again::server_health::throttling && !is_down(now);
            said = asked.post && !refused ? said.without_retry() : said;
            time_.after(1s * std::max(0.0, std::min(back, timeout) - now),
                        [reply, said] { reply(said); });
        });
    }

private:
    struct response {
        verdict said;
        double takes = 0;
    };

    static constexpr double hang_seconds = 3600;

    double one_way() { return given_.round_trip / 2 * time_.uniform(0.8, 1.2); }
    double work() {
        return given_.work * (given_.spread > 0 ? std::exp(time_.normal(0, given_.spread)) : 1);
    }
    bool happens(double share) { return share > 0 && time_.uniform() < share; }

    [[nodiscard]] bool in_trouble(double now) const {
        return now >= trouble_begins && now < trouble_begins + given_.trouble;
    }
    [[nodiscard]] bool is_down(double now) const { return in_trouble(now) && given_.down > 0; }

    response respond(const job& asked, double now) {
        const bool trouble = in_trouble(now);
        const bool noisy = now >= given_.random_from;
        if (trouble && happens(given_.down)) {
            return {given_.down_hint > 0 ? verdict::throttled(1s * given_.down_hint)
                                         : verdict::retry(),
                    given_.slow_failures * work()};
        }
        if (trouble && given_.paused > 0) {
            return {verdict::throttled(1s * std::ceil(trouble_begins + given_.trouble - now))};
        }
        if ((trouble && happens(given_.hung)) || (noisy && happens(given_.random_hang))) {
            return {verdict::retry(), hang_seconds};
        }
        if (asked.poisoned || (noisy && happens(given_.random_503))) {
            return {verdict::retry(), given_.slow_failures * work()};
        }
        if (asked.stray) {
            return {verdict::throttled(90s)};
        }
        if (const double wait = noisy && happens(given_.random_429) ? 1 : take_token(now);
            wait > 0) {
            return {given_.hints > 0 ? verdict::throttled(1s * std::ceil(wait))
                                     : verdict::throttled()};
        }
        return {noisy && happens(given_.random_404) ? verdict::fail() : verdict::success(),
                queue(now) + work()};
    }

    double queue(double now) {
        if (given_.capacity == 0) {
            return 0;
        }
        const double start = std::max(now, free_at_);
        free_at_ =
            start + 1 / (in_trouble(start) && given_.slowed > 0 ? given_.slowed : given_.capacity);
        return free_at_ - now;
    }

    /// Zero if there was a token, or else the seconds until the next.
    double take_token(double now) {
        if (given_.rate == 0 || now < given_.rate_from) {
            return 0;
        }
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
    measures& seen_;
    double tokens_;
    double mark_ = 0; // when the bucket was last filled, or the window ends
    double free_at_ = 0;
};

} // namespace fleet
