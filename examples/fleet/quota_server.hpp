// A server that announces its quotas in the headers of a real service, read by http::classify.
#pragma once

#include "simulation.hpp"

#include <again/http.hpp>

#include <ctime>

namespace fleet {

/// The values of `setup::style`.
enum class style : std::uint8_t {
    openai = 1,
    anthropic,
    github,
    ietf,
    ietf_bucket,
    draft_6,
    express_legacy,
    express_6,
    express_8
};

/// A bucket, or a fixed window.
class allowance {
public:
    allowance(double per_period, const setup& given, bool is_bucket)
        : size{per_period}, left{per_period * given.left}, period_{given.period},
          outsider_{given.outsider}, is_bucket_{is_bucket},
          on_demand_{given.style >= static_cast<double>(style::express_legacy)},
          ends_{on_demand_ ? 0 : given.period * given.phase} {}

    void advance(double now) {
        now = std::max(now, at_);
        if (!is_bucket_ && now >= ends_) {
            at_ = on_demand_ ? now : ends_ + std::floor((now - ends_) / period_) * period_;
            ends_ = at_ + period_;
            left = size;
        }
        left = std::clamp(left + (now - std::exchange(at_, now)) * size / period_ *
                                     ((is_bucket_ ? 1 : 0) - outsider_),
                          0.0, size);
    }

    /// When it will have so much, which may be now.
    [[nodiscard]] double has(double amount) const {
        if (left >= amount - 1e-6) {
            return at_;
        }
        return is_bucket_ ? at_ + (amount - left) * period_ / size / (1 - outsider_) : ends_;
    }
    [[nodiscard]] double whole_at() const {
        return is_bucket_ ? at_ + (size - left) * period_ / size : ends_;
    }

    double size;
    double left;

private:
    double period_;
    double outsider_;
    bool is_bucket_;
    bool on_demand_; // a window begins at its first request
    double ends_;
    double at_ = 0;
};

class quota_server {
public:
    /// One that `queues` refuses nothing, and so shows the least possible time.
    quota_server(simulation& run, bool queues)
        : run_{run}, style_{static_cast<style>(run.given.style)}, queues_{queues},
          requests_{run.given.requests, run.given,
                    style_ <= style::anthropic || style_ == style::ietf_bucket},
          tokens_{run.given.tokens > 0 ? run.given.tokens : 1e15, run.given, true},
          hidden_{run.given.hidden > 0 ? run.given.hidden * 2 : 1e15, {.period = 2}, true} {}

    void operator()(const job& asked, double /*remaining*/, const answer& reply) {
        world& time = *run_.time;
        time.after(1s * one_way(), [=, this, &time] {
            const double now = time.seconds();
            double ready = now;
            for (double at = -1; at < ready && (at < 0 || queues_);) {
                at = ready;
                advance(at);
                ready = std::max({requests_.has(1), tokens_.has(asked.cost), hidden_.has(1)});
            }
            const bool accepted = queues_ || ready <= now;
            if (accepted) {
                requests_.left -= 1;
                tokens_.left -= asked.cost;
                hidden_.left -= 1;
            }
            run_.seen.count_attempt(now, !accepted);
            const double spread =
                run_.given.round_trip < 0.005 ? 0 : 0.5; // On loopback, all are in step.
            const double takes =
                accepted ? ready - now + run_.given.work * time.uniform(1 - spread, 1 + spread) : 0;
            time.after(1s * takes, [=, this, &time, early = describe(now)] {
                advance(time.seconds());
                headers sent = run_.given.read_late > 0 ? describe(time.seconds()) : early;
                sent.emplace_back(
                    "Date", calendar(std::floor(time.seconds()), "%a, %d %b %Y %H:%M:%S GMT"));
                if (!accepted && style_ != style::github) {
                    sent.emplace_back("Retry-After", whole(std::ceil(ready - now)));
                }
                time.after(1s * one_way(),
                           [reply, said = again::http::classify("POST", accepted ? 200 : 429,
                                                                sent)] { reply(said); });
            });
        });
    }

private:
    using headers = std::vector<std::pair<std::string, std::string>>;
    static constexpr double epoch = 1'800'000'000;

    static std::string whole(double number) {
        return std::to_string(static_cast<std::int64_t>(std::max(number, 0.0)));
    }
    static std::string calendar(double seconds, const char* form) {
        const auto moment = static_cast<std::time_t>(epoch + seconds);
        std::array<char, 40> text{};
        std::strftime(text.data(), text.size(), form,
                      std::gmtime(&moment)); // NOLINT(concurrency-mt-unsafe)
        return text.data();
    }

    [[nodiscard]] double one_way() const {
        return run_.given.round_trip / 2 *
               (run_.given.round_trip < 0.005 ? 1 : run_.time->uniform(0.8, 1.2));
    }

    void advance(double now) {
        for (allowance* const each : {&requests_, &tokens_, &hidden_}) {
            each->advance(now);
        }
    }

    [[nodiscard]] headers describe(double now) const {
        headers made;
        const auto trio = [&](const std::string& prefix, const std::string& suffix, double size,
                              double left, const std::string& reset) {
            made.emplace_back(prefix + "-limit" + suffix, whole(size));
            made.emplace_back(prefix + "-remaining" + suffix,
                              whole(run_.given.says_none > 0 ? 0 : left));
            made.emplace_back(prefix + "-reset" + suffix, reset);
        };
        const std::string delta = whole(std::ceil(requests_.whole_at() - now));
        for (const auto& [name, each] :
             {std::pair{"requests", &requests_}, std::pair{"tokens", &tokens_}}) {
            if (style_ == style::openai) {
                trio("x-ratelimit", std::string{"-"} + name, each->size, each->left,
                     whole(std::ceil((each->whole_at() - now) * 1000)) + "ms");
            } else if (style_ == style::anthropic) {
                trio(std::string{"anthropic-ratelimit-"} + name, "", each->size,
                     each == &tokens_ ? std::round(each->left / 1000) * 1000 : each->left,
                     calendar(std::ceil(each->whole_at()), "%Y-%m-%dT%H:%M:%SZ"));
            }
        }
        if (style_ == style::github || style_ == style::express_legacy) {
            trio("x-ratelimit", "", requests_.size, requests_.left,
                 whole(epoch + std::ceil(requests_.whole_at())));
        } else if (style_ == style::draft_6 || style_ == style::express_6) {
            trio("ratelimit", "", requests_.size, requests_.left, delta);
        } else if (style_ > style::anthropic) {
            made.emplace_back("RateLimit", "\"all\"; r=" + whole(requests_.left) + "; t=" + delta);
            made.emplace_back("RateLimit-Policy", "\"all\"; q=" + whole(requests_.size) +
                                                      "; w=" + whole(run_.given.period));
        }
        return made;
    }

    simulation& run_;
    style style_;
    bool queues_;
    allowance requests_;
    allowance tokens_;
    allowance hidden_;
};

inline measures announced(simulation& run) {
    quota_server target{run, false};
    return run.run(std::ref(target));
}

/// In seconds, for the same calls.
inline double least_time(const setup& numbers, std::uint64_t seed) {
    simulation run{numbers, "full", seed};
    quota_server target{run, true};
    return run.run(std::ref(target)).seconds;
}

/// Three in four are minutes of work for any kind of service. The rest are express-rate-limit, with
/// short windows that a few waves of calls use up.
inline setup random_quota(std::uint64_t seed) {
    world draw{seed};
    setup to{.round_trip = 0.04, .phase = draw.uniform()};
    if (draw.uniform() < 0.25) {
        to.style = std::floor(draw.uniform(7, 10));
        to.processes = std::floor(draw.log_uniform(1, 12));
        to.work = draw.log_uniform(0.03, 0.3);
        to.requests = std::round(draw.log_uniform(60, 600));
        to.period = std::round(draw.uniform(2, 15));
        to.workers = std::ceil(to.requests / draw.uniform(2, 8) / to.processes);
        to.jobs = std::ceil(to.requests * draw.uniform(5, 15) / to.processes);
        to.round_trip = draw.uniform() < 0.5 ? 0.002 : to.round_trip;
        return to;
    }
    to.style = std::floor(draw.uniform(1, 7));
    to.processes = std::floor(draw.log_uniform(1, 40));
    to.work = draw.log_uniform(0.3, 6);
    to.requests = std::round(draw.log_uniform(200, 3000));
    to.left = draw.uniform(0.3, 1);
    to.outsider = draw.uniform() < 0.25 ? draw.uniform(0.1, 0.5) : 0;
    to.read_late = draw.uniform() < 0.25 ? 1 : 0;
    double a_minute = to.requests;
    if (to.style <= 2) {
        to.cost = std::round(draw.uniform(100, 300));
        const double mean_cost = to.cost * 9 / std::numbers::ln10;
        to.tokens = std::round(to.requests * draw.log_uniform(0.3, 3) * mean_cost / 1000) * 1000;
        a_minute = std::min(a_minute, to.tokens / mean_cost);
    }
    to.workers =
        std::ceil(std::max(4.0, a_minute / 60 * to.work * draw.uniform(2, 6) / to.processes));
    to.jobs = std::ceil(a_minute * (1 - to.outsider) * draw.uniform(3, 8) / to.processes);
    return to;
}

} // namespace fleet
