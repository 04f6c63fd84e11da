// A rate limit shared through Redis, for fleets whose processes each have too few callers for a
// pacer.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/health/call.hpp>
#include <again/detail/health/latency.hpp>
#include <again/detail/redis/process.hpp>
#include <again/detail/redis/rate_script.hpp>
#include <again/guard.hpp>

#include <cmath>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace redis {

/// Hands out evenly spaced slots to every process that uses the same name. A hint that one of them
/// sees holds them all, and they come back paced.
class rate_limit final : public guard {
public:
    struct settings {
        double rate = 0;     ///< in units of `options.cost` a second
        double requests = 0; ///< in requests a second, instead
        std::string prefix = "again:";
        redis::on_failure on_failure = on_failure::allow; ///< or `refuse`, with `refused`
        error_observer on_error{};
    };

    rate_limit(client& redis, std::string_view name, settings given)
        : record_{redis, detail::rate_limit_script, given.prefix.append("rate:").append(name),
                  std::move(given.on_error)},
          rate_{given.rate + given.requests}, by_cost_{given.requests == 0},
          on_failure_{given.on_failure} {
        detail::require(!name.empty(), "again: the rate limit's name must not be empty");
        detail::require(given.rate == 0 || given.requests == 0,
                        "again: a rate limit counts cost or requests, so use one for each");
        detail::require(rate_ > 0,
                        "again: the rate limit's rate must be positive, or else its requests");
    }

    /// The ticket's note is its slot, on the server's clock, with `sent` added once that is used.
    /// It is noted at the time when the slot is due.
    admission admit(ticket& caller, time_point now) override {
        if (caller.note != 0 && now < caller.noted_at) {
            return admission::wait_until(caller.noted_at);
        }
        if (by_cost_ && detail::is_too_costly(caller, rate_)) {
            record_.report(
                "a call's cost would hold the others for over 2 minutes and over its max_hint");
            return admission::stop();
        }
        const auto answer = record_.run(caller.since < now && caller.note == 0 ? "rejoin" : "join",
                                        detail::stored_micros(slot_length(caller)), caller.note,
                                        detail::stored_micros(caller.max_hint),
                                        detail::stored_micros(patience(caller, now)));
        caller.note = answer.number;
        caller.noted_at = detail::add(now, answer.wait);
        if (answer.failed()) {
            return on_failure_ == on_failure::allow ? admission::go() : admission::stop();
        }
        if (answer.code != booked) {
            return admission::stop(answer.code == held_too_long ? stop_reason::hint_too_long
                                                                : stop_reason::out_of_time,
                                   answer.wait);
        }
        if (answer.wait.count() > 0) {
            return admission::wait_until(caller.noted_at);
        }
        caller.note |= sent;
        return admission::go();
    }

    void release(ticket& caller, const report& result, time_point now) noexcept override {
        if (const double extra = result.verdict.used().value_or(caller.cost) - caller.cost;
            by_cost_ && extra != 0) {
            const nanoseconds span = detail::shorter(detail::from_seconds(std::abs(extra) / rate_),
                                                     detail::longest_slot(caller));
            record_.run(extra > 0 ? "charge" : "credit", detail::stored_micros(span), 0);
        }
        if (result.what == report::fate::unsent && caller.note != 0) {
            record_.run(caller.note >= sent ? "refund" : "leave",
                        detail::stored_micros(slot_length(caller)), caller.note & ~sent);
        } else if (const auto hint = result.verdict.hint(); hint > nanoseconds{}) {
            record_.run("hold", detail::stored_micros(detail::shorter(*hint, caller.max_hint)), 0);
        } else if (result.verdict.is_success() || result.verdict.health() == server_health::slow) {
            const std::scoped_lock lock{mutex_};
            latency_.on_answer(detail::until(now, caller.noted_at)); // A timeout is a lower bound.
        }
    }

    [[nodiscard]] bool blocks() const noexcept override { return true; }

private:
    enum code : std::uint8_t { booked, held_too_long, too_late };
    static constexpr std::uint64_t sent = std::uint64_t{1} << 63;

    [[nodiscard]] nanoseconds slot_length(const ticket& caller) const noexcept {
        return detail::from_seconds((by_cost_ ? caller.cost : 1) / rate_);
    }

    [[nodiscard]] nanoseconds patience(const ticket& caller, time_point now) const {
        const std::scoped_lock lock{mutex_};
        // A slot that is free now is always taken.
        return detail::longer(detail::until(latency_.last_start(caller), now),
                              std::chrono::microseconds{1});
    }

    detail::record record_;
    double rate_;
    bool by_cost_;
    redis::on_failure on_failure_;
    std::mutex& mutex_ = detail::fork_safe_mutex();
    detail::latency latency_;
};

}}} // namespace again::AGAIN_ABI::redis

#include <again/detail/epilogue.hpp>
