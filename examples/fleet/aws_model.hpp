// Models of the AWS SDKs' retry quota and adaptive rate, as guards to compare ours with.
#pragma once

#include "world.hpp"

#include <again/guard.hpp>

#include <algorithm>
#include <list>

namespace fleet {

/// Standard mode's quota of 500 tokens. A retry costs 5, which its success refunds; any other
/// success adds 1.
class aws_quota final : public again::guard {
public:
    again::admission admit(again::ticket& caller, again::time_point /*now*/) override {
        if (price(caller) > tokens_) {
            return again::admission::stop(again::stop_reason::budget_exhausted);
        }
        tokens_ -= price(caller);
        return again::admission::go();
    }

    void release(again::ticket& caller, const again::report& result,
                 again::time_point /*now*/) noexcept override {
        if (result.what == again::report::fate::finished && result.verdict.is_success()) {
            tokens_ = std::min(tokens_ + std::max(price(caller), 1), capacity);
        }
    }

private:
    static constexpr int capacity = 500;
    static int price(const again::ticket& caller) { return caller.attempt > 1 ? 5 : 0; }

    int tokens_ = capacity;
};

/// Adaptive mode's rate limiter. Off until the first 429. Then a token bucket with a second of
/// burst, whose rate follows CUBIC: a 429 cuts it to 0.7 of W, the rate then, and it regrows as
/// 0.4 (t - K)^3 + W, to at most twice the measured rate and at least 0.5 a second.
class aws_limiter final : public again::guard {
public:
    again::admission admit(again::ticket& caller, again::time_point now) override {
        if (!enabled_) {
            return again::admission::go();
        }
        refill(in_seconds(now.time_since_epoch()));
        if (std::exchange(caller.note, 1) == 0) {
            waiting_.push_back(&caller);
        }
        if (waiting_.front() != &caller) {
            return again::admission::wait_until(now + 1min);
        }
        if (tokens_ < 1 - 1e-6) {
            return again::admission::wait_until(now + 1ns + 1s * (1 - tokens_) / rate_);
        }
        tokens_ -= 1;
        leave(caller);
        return again::admission::go();
    }

    void release(again::ticket& caller, const again::report& result,
                 again::time_point now) noexcept override {
        if (caller.note != 0) {
            leave(caller);
        } else if (result.what == again::report::fate::finished) {
            update(result.verdict.health() == again::server_health::throttling,
                   in_seconds(now.time_since_epoch()));
            wake_next();
        }
    }

private:
    void wake_next() const {
        if (!waiting_.empty()) {
            waiting_.front()->wake();
        }
    }

    void leave(again::ticket& caller) {
        caller.note = 0;
        waiting_.erase(std::find(waiting_.begin(), waiting_.end(), &caller));
        wake_next();
    }

    void refill(double now) {
        tokens_ =
            std::min(std::max(rate_, 1.0), tokens_ + (now - std::exchange(refilled_, now)) * rate_);
    }

    void update(bool throttled, double now) {
        ++responses_;
        if (const double bucket = std::floor(now * 2) / 2; bucket > bucket_) {
            measured_ = 0.8 * std::exchange(responses_, 0) / (bucket - bucket_) + 0.2 * measured_;
            bucket_ = bucket;
        }
        if (throttled) {
            peak_ = enabled_ ? std::min(measured_, rate_) : measured_;
            throttled_at_ = now;
            enabled_ = true;
        }
        const double wanted =
            0.4 * std::pow(now - throttled_at_ - std::cbrt(0.3 * peak_ / 0.4), 3) + peak_;
        refill(now);
        rate_ = std::max(0.5, std::min(wanted, 2 * measured_));
        refill(now);
    }

    bool enabled_ = false;
    double rate_ = 0;
    double tokens_ = 0;
    double refilled_ = 0;
    double measured_ = 0;
    double responses_ = 0;
    double bucket_ = 0;
    double peak_ = 0;
    double throttled_at_ = 0;
    std::list<again::ticket*> waiting_;
};

/// Adaptive mode is both. A retry pays the quota once, and then queues at the limiter.
class aws_adaptive final : public again::guard {
public:
    again::admission admit(again::ticket& caller, again::time_point now) override {
        const bool has_paid = caller.note != 0; // The limiter marks those in its queue.
        const again::admission paid = has_paid ? again::admission::go() : quota_.admit(caller, now);
        return paid.what == again::admission::action::go ? limiter_.admit(caller, now) : paid;
    }

    void release(again::ticket& caller, const again::report& result,
                 again::time_point now) noexcept override {
        quota_.release(caller, result, now);
        limiter_.release(caller, result, now);
    }

private:
    aws_quota quota_;
    aws_limiter limiter_;
};

} // namespace fleet
