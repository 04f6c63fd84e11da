// A rate limit shared through Redis, for fleets whose processes each have too few callers for a
// pacer.
#pragma once

#include <again/core/guard.hpp>
#include <again/redis/rate_script.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace again::inline AGAIN_ABI::redis {

/// Hands out evenly spaced slots to every process that uses the same name. A hint that one of them
/// sees holds them all, and they come back paced.
class rate_limit final : public guard {
public:
    struct settings {
        double rate = 0; ///< in units of `options.cost` a second; there is no default
        std::string prefix = "again:";
        redis::on_failure on_failure = on_failure::allow; ///< or `refuse`, with `refused`
        error_observer on_error{};
    };

    rate_limit(client& redis, std::string_view name, settings given)
        : record_{redis, detail::rate_limit_script, given.prefix.append("rate:").append(name),
                  std::move(given.on_error)},
          rate_{given.rate}, on_failure_{given.on_failure} {
        detail::require(!name.empty(), "again: the rate limit's name must not be empty");
        detail::require(given.rate > 0, "again: the rate limit's rate must be positive");
    }

    /// The ticket's note is its slot, on the server's clock. It is noted at the time when that is
    /// due, or at `sent` once it is used.
    admission admit(ticket& caller, time_point now) override {
        if (caller.note != 0 && now < caller.noted_at) {
            return admission::wait_until(caller.noted_at);
        }
        const auto answer =
            record_.run(caller.since < now && caller.note == 0 ? "rejoin" : "join", span(caller),
                        caller.note, detail::stored_micros(caller.max_hint),
                        detail::stored_micros(detail::until(caller.deadline, now)));
        caller.note = answer.number;
        if (answer.failed()) {
            return on_failure_ == on_failure::allow ? admission::go() : admission::stop();
        }
        if (answer.code != booked) {
            return admission::stop(answer.code == held_too_long ? stop_reason::hint_too_long
                                                                : stop_reason::out_of_time,
                                   answer.wait);
        }
        caller.noted_at = answer.wait.count() == 0 ? sent : detail::add(now, answer.wait);
        return caller.noted_at == sent ? admission::go() : admission::wait_until(caller.noted_at);
    }

    void release(ticket& caller, const report& result, time_point /*now*/) noexcept override {
        if (result.what == report::fate::unsent && caller.note != 0) {
            record_.run(caller.noted_at == sent ? "refund" : "leave", span(caller), caller.note);
        } else if (const auto hint = result.verdict.hint(); hint > nanoseconds{}) {
            record_.run("hold", detail::stored_micros(detail::shorter(*hint, caller.max_hint)), 0);
        }
    }

    [[nodiscard]] bool blocks() const noexcept override { return true; }

private:
    enum code : std::uint8_t { booked, held_too_long, too_late };
    static constexpr time_point sent = time_point::min();

    /// The length of the caller's slot, in microseconds.
    [[nodiscard]] std::int64_t span(const ticket& caller) const noexcept {
        return detail::stored_micros(duration{std::chrono::duration<double>{caller.cost / rate_}});
    }

    detail::record record_;
    double rate_;
    redis::on_failure on_failure_;
};

} // namespace again::inline AGAIN_ABI::redis
