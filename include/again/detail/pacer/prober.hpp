// When every call fails, the pacer holds its queue and sends one now and then, until one gets
// through.
#pragma once

#include <again/backoff.hpp>
#include <again/detail/pacer/call.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class prober {
public:
    explicit prober(std::optional<std::uint64_t> seed) noexcept : random_{seed} {}

    [[nodiscard]] bool active() const noexcept { return gap_.count() > 0; }
    [[nodiscard]] time_point opens_at() const noexcept {
        return active() ? next_ : time_point::min();
    }

    /// A probe that has outlived the failures is taken as accepted, since a success may be slow.
    void on_send(std::uint64_t number, time_point now) noexcept {
        if (!active()) {
            return;
        }
        if (probe_ == 0) {
            probe_ = number;
            probe_sent_ = now;
        } else if ((now - probe_sent_) / 2 > failure_took_) {
            stop();
        }
        schedule(now);
    }

    void on_answer(const sent_call& call) noexcept {
        if (call.number > run_start_) {
            stop();
        }
    }

    /// A run is counted in the order of sending, since refusals overtake slow successes.
    void on_failure(const sent_call& call, time_point now) noexcept {
        failure_took_ = longer(call.took, failure_took_ - failure_took_ / 4);
        if (active()) {
            if (probe_ != 0 && call.number >= probe_) {
                probe_ = 0;
                gap_ = shorter(2 * gap_, longest_gap);
                schedule(now);
            }
            return;
        }
        if (run_ == 0 || call.number > run_end_ + 1) {
            run_ = 0;
            run_start_ = call.number;
        }
        run_end_ = std::max(run_end_, call.number);
        if (++run_ >= failures_in_a_row) {
            gap_ = first_gap;
            schedule(now);
        }
    }

private:
    /// At 10% independent failures, chance gives such a run once in 100,000 calls.
    static constexpr int failures_in_a_row = 5;
    /// The gap doubles between these. The longest trades wasted probes against a late recovery.
    static constexpr nanoseconds first_gap = std::chrono::seconds{1};
    static constexpr nanoseconds longest_gap = std::chrono::milliseconds{4500};

    void stop() noexcept {
        gap_ = {};
        run_ = 0;
        probe_ = 0;
    }

    /// Within a quarter either way, so that processes probe apart.
    void schedule(time_point now) noexcept {
        next_ = add(now, random_.between(gap_ * 3 / 4, gap_ * 5 / 4));
    }

    random_source random_;
    int run_ = 0;
    std::uint64_t run_start_ = 0; // these three are call numbers
    std::uint64_t run_end_ = 0;
    std::uint64_t probe_ = 0; // zero if none is in flight
    time_point probe_sent_;
    time_point next_;
    nanoseconds gap_{};
    nanoseconds failure_took_{}; // the longest lately
};

}}} // namespace again::AGAIN_ABI::detail
