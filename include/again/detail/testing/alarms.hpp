// The waits that a test's clock knows of, in the order in which they end.
#pragma once

#include <again/clock.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Its owner does the locking.
class alarms {
public:
    /// True if it is new. It then ends its delay after `now`.
    bool add(alarm& wait, time_point now) {
        if (wait.note != 0) {
            return false;
        }
        wait.due = detail::add(now, wait.delay);
        wait.note = ++added_;
        pending_.emplace(key_of(wait), entry{&wait, std::chrono::steady_clock::now()});
        return true;
    }

    void remove(const alarm& wait) noexcept { pending_.erase(key_of(wait)); }

    [[nodiscard]] const alarm* earliest() const noexcept {
        return pending_.empty() ? nullptr : pending_.begin()->second.wait;
    }

    /// In real time.
    [[nodiscard]] nanoseconds age_of(const alarm& wait) const {
        return std::chrono::steady_clock::now() - pending_.at(key_of(wait)).added;
    }

    template <class Visit>
    void for_each(const Visit& visit) const {
        for (const auto& each : pending_) {
            visit(*each.second.wait);
        }
    }

private:
    using key = std::pair<time_point, std::uint64_t>;

    struct entry {
        const alarm* wait;
        time_point added;
    };

    static key key_of(const alarm& wait) noexcept { return {wait.due, wait.note}; }

    std::map<key, entry> pending_;
    std::uint64_t added_ = 0;
};

}}} // namespace again::AGAIN_ABI::detail
