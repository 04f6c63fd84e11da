// How long a normal answer takes, and what follows from that for a caller with a time limit.
#pragma once

#include <again/guard.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class latency {
public:
    void on_answer(nanoseconds took) noexcept {
        recent_[static_cast<std::size_t>(answers_++ % recent_.size())] = took;
    }

    /// When a waiting caller should give up: once its time left is less than both its wait so far
    /// and twice a normal answer. Otherwise a full queue would admit only callers who are about to
    /// time out. Before any answer, it keeps a tenth of its time.
    [[nodiscard]] time_point last_start(const ticket& caller) const noexcept {
        if (caller.deadline == time_point::max()) {
            return caller.deadline;
        }
        const nanoseconds all = until(caller.deadline, caller.since);
        const nanoseconds usual = normal().value_or(all / 20);
        return caller.deadline - shorter(all / 2, add(usual, usual));
    }

    /// True for a timeout that says nothing of the server, since the caller's own limit came
    /// before a normal answer would have.
    [[nodiscard]] bool cut_short(const ticket& caller, const verdict& said,
                                 time_point now) const noexcept {
        const nanoseconds took = until(now, caller.noted_at);
        if (said.health() != server_health::slow) {
            return false;
        }
        const bool by_time_limit = until(caller.deadline, now) <= took / 8;
        return took < normal().value_or(by_time_limit ? first_guess : nanoseconds{});
    }

private:
    /// Few remote services answer sooner.
    static constexpr std::chrono::milliseconds first_guess{100};

    /// The slowest of the last 16 answers, leaving out one freak.
    [[nodiscard]] std::optional<nanoseconds> normal() const noexcept {
        std::array<nanoseconds, 2> slowest{};
        for (const nanoseconds each : recent_) {
            slowest = {longer(slowest[0], each), std::clamp(each, slowest[1], slowest[0])};
        }
        return answers_ == 0 ? std::nullopt
                             : std::optional{slowest[answers_ < recent_.size() ? 0 : 1]};
    }

    std::array<nanoseconds, 16> recent_{};
    std::uint64_t answers_ = 0;
};

}}} // namespace again::AGAIN_ABI::detail
