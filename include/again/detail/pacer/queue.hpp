// The pacer's waiting callers, oldest first.
#pragma once

#include <again/guard.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Ordered by when an attempt first asked any guard, so that a caller sent back by a second pacer
/// keeps its turn. A queued ticket's note is its arrival number, with the top bit set.
class caller_queue {
public:
    static bool holds(const ticket& caller) noexcept { return caller.note >= first_place; }

    [[nodiscard]] bool empty() const noexcept { return places_.empty(); }
    [[nodiscard]] std::size_t size() const noexcept { return places_.size(); }
    [[nodiscard]] double total_cost() const noexcept { return total_cost_; }

    /// True if nobody in the queue comes before this caller.
    [[nodiscard]] bool is_next(const ticket& caller) const noexcept {
        return empty() || places_.begin()->second == &caller ||
               caller.since < places_.begin()->first.first;
    }

    void join(ticket& caller) {
        places_.emplace_hint(places_.end(), place{caller.since, next_place_}, &caller);
        caller.note = next_place_++;
        total_cost_ += caller.cost;
    }

    void leave(ticket& caller) noexcept {
        places_.erase({caller.since, std::exchange(caller.note, 0)});
        total_cost_ = empty() ? 0 : total_cost_ - caller.cost;
    }

    void wake_next() const noexcept {
        if (!empty()) {
            places_.begin()->second->wake();
        }
    }

    template <class Predicate>
    void wake_if(const Predicate& wanted) const noexcept {
        for (const auto& [where, caller] : places_) {
            if (wanted(*caller)) {
                caller->wake();
            }
        }
    }

private:
    using place = std::pair<time_point, std::uint64_t>;
    static constexpr std::uint64_t first_place = std::uint64_t{1} << 63;

    std::map<place, ticket*> places_;
    std::uint64_t next_place_ = first_place;
    double total_cost_ = 0;
};

}}} // namespace again::AGAIN_ABI::detail
