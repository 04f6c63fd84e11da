// In an outage, the pacer holds its queue and sends one call now and then, until one gets through.
#pragma once

#include <again/backoff.hpp>
#include <again/detail/health/outage.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class prober {
public:
    explicit prober(std::optional<std::uint64_t> seed) noexcept : random_{seed} {}

    [[nodiscard]] bool active() const noexcept { return active_; }

    /// A few callers are no load, and may only have met a run of bad items, so they wait less.
    [[nodiscard]] time_point opens_at(const outage& run, std::int64_t waiting,
                                      bool for_probe) const noexcept {
        if (!for_probe) { // Others wait only to see whether a probe comes.
            return active_ ? add(alarm_, gap_per_caller) : time_point::min();
        }
        return add(latest_, scale(std::clamp(run.rest(latest_), gap_per_caller,
                                             gap_per_caller * (waiting + 1)),
                                  jitter_));
    }

    /// A probe that has outlived the failures is taken as accepted, since a success may be slow.
    void on_send(std::uint64_t number, time_point now) noexcept {
        if (probe_ == 0) {
            probe_ = number;
            probe_sent_ = now;
        } else if ((now - probe_sent_) / 2 > failure_took_) {
            active_ = false;
        }
        before_ = std::exchange(latest_, now);
        // So that processes probe apart. Never longer, so that a breaker's probe finds it ready.
        jitter_ =
            in_seconds(random_.between(std::chrono::milliseconds{800}, std::chrono::seconds{1}));
    }

    /// A probe that brings no evidence is replaced, and at once if it was never sent.
    void on_no_evidence(const sent_call& call, bool unsent) noexcept {
        if (active_ && call.number == probe_) {
            probe_ = 0;
            latest_ = unsent ? before_ : latest_;
        }
    }

    void on_failure(const sent_call& call, bool is_outage, time_point now) noexcept {
        failure_took_ = longer(call.took, failure_took_ - failure_took_ / 4);
        if (is_outage && !active_) {
            active_ = true;
            alarm_ = latest_ = now;
            probe_ = 0;
        }
        probe_ = call.number >= probe_ ? 0 : probe_;
    }

    void on_recovery() noexcept { active_ = false; }

private:
    /// About what a backoff would have kept each of them.
    static constexpr nanoseconds gap_per_caller = std::chrono::milliseconds{150};

    random_source random_;
    bool active_ = false;
    double jitter_ = 1;
    time_point alarm_;
    time_point latest_; // probe, or the alarm
    time_point before_;
    std::uint64_t probe_ = 0; // the oldest in flight, or zero
    time_point probe_sent_;
    nanoseconds failure_took_{}; // the longest lately
};

}}} // namespace again::AGAIN_ABI::detail
