// Who goes next. A place in the queue is a lease, renewed by asking, so that callers whose event
// loop has stopped hold up nobody.
#pragma once

#include <again/guard.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Ordered by when an attempt first asked any guard, so that a caller sent back by a second pacer
/// keeps its turn. A queued ticket's note is its arrival number, with the top bit set, and it is
/// noted at the time by which it will ask again. One that has lost its place has no note.
class caller_queue {
public:
    static bool holds(const ticket& caller) noexcept { return caller.note >= first_place; }

    [[nodiscard]] bool empty() const noexcept { return places_.empty(); }
    [[nodiscard]] std::size_t size() const noexcept { return places_.size(); }

    [[nodiscard]] std::int64_t first_attempts() const noexcept { return first_attempts_; }

    void join(ticket& caller) {
        places_.emplace_hint(places_.end(), place{caller.since, next_place_}, &caller);
        caller.note = next_place_++;
        first_attempts_ += caller.attempt == 1 ? 1 : 0;
    }

    void leave(ticket& caller) noexcept {
        places_.erase({caller.since, std::exchange(caller.note, 0)});
        first_attempts_ -= caller.attempt == 1 ? 1 : 0;
    }

    /// The oldest caller, or null. For a probe, the newest first attempt: it has the most time
    /// left, and is the least likely to be a call that can never succeed.
    ticket* next(bool for_probe, time_point now) noexcept {
        while (!empty()) {
            ticket* const chosen = for_probe ? freshest() : places_.begin()->second;
            if (until(now, chosen->noted_at) <= lease) {
                return chosen;
            }
            leave(*chosen);
        }
        return nullptr;
    }

    /// How soon those who are not next look up by themselves, to find whether the next has stalled.
    [[nodiscard]] nanoseconds recheck() const noexcept {
        return longer(lease, recheck_spacing * static_cast<std::int64_t>(size()));
    }

    /// Makes a caller ask again, unless it would by `time`.
    static void hurry(ticket& caller, time_point time, time_point now) noexcept {
        if (caller.noted_at > time && caller.noted_at > now) {
            caller.noted_at = now;
            caller.wake();
        }
    }

    template <class Predicate>
    void hurry_if(const Predicate& wanted, time_point now) const noexcept {
        for (const auto& [where, caller] : places_) {
            if (wanted(*caller)) {
                hurry(*caller, now, now);
            }
        }
    }

private:
    using place = std::pair<time_point, std::uint64_t>;
    static constexpr std::uint64_t first_place = std::uint64_t{1} << 63;
    /// Far longer than a busy machine keeps a thread waiting. One that is later joins again.
    static constexpr std::chrono::milliseconds lease{500};
    /// However long the queue, it costs at most one wake-up in this time.
    static constexpr std::chrono::milliseconds recheck_spacing{1};
    /// Bounds the search for a probe.
    static constexpr int searched = 64;

    [[nodiscard]] ticket* freshest() const noexcept {
        auto each = places_.rbegin();
        for (int count = 0; count < searched && each != places_.rend(); ++count, ++each) {
            if (each->second->attempt == 1) {
                return each->second;
            }
        }
        return places_.begin()->second;
    }

    std::map<place, ticket*> places_;
    std::uint64_t next_place_ = first_place;
    std::int64_t first_attempts_ = 0;
};

}}} // namespace again::AGAIN_ABI::detail
