// All the limits that a server has announced to the pacer.
#pragma once

#include <again/detail/pacer/announced_limit.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class quotas {
public:
    [[nodiscard]] const std::vector<announced_limit>& limits() const noexcept { return limits_; }

    void on_send(double cost, time_point now) noexcept {
        ++requests_;
        cost_ += cost;
        before_ = std::exchange(last_send_, now);
    }

    /// True if it was a refusal that the readings explain, and so will not be repeated.
    bool on_return(const ticket& caller, const report& result, time_point now) noexcept {
        cost_ = --requests_ == 0 ? 0 : cost_ - caller.cost;
        last_send_ = result.what == report::fate::unsent && caller.noted_at == last_send_
                         ? before_
                         : last_send_;
        const bool refused = result.verdict.health() == server_health::throttling;
        bool explained = false;
        for (const quota::unit unit : {quota::unit::requests, quota::unit::cost}) {
            if (const auto read = result.verdict.quota_in(unit)) {
                const double cost =
                    unit == quota::unit::cost ? result.verdict.used().value_or(caller.cost) : 1;
                const announced_limit* const limit = take(
                    {*read, refused ? 0 : cost, caller.noted_at, now, caller.max_hint}, !refused);
                // Tokens are rounded, and a caller may not know its cost.
                const double least =
                    unit == quota::unit::cost ? std::max(cost, read->limit / 100) : 1;
                explained = explained || (refused && limit != nullptr && applies(*limit, now) &&
                                          read->remaining < least && read->reset.count() > 0);
            }
        }
        if (result.what == report::fate::finished && result.verdict.is_success()) {
            // What a call sent after its reset has not heard of is no longer announced.
            std::erase_if(limits_, [&](const announced_limit& each) {
                return each.latest().received < now &&
                       caller.noted_at >= std::min(each.resets_at(), each.latest().doubted_at());
            });
        }
        return explained;
    }

    [[nodiscard]] time_point opens_at(const ticket& caller, time_point now) const noexcept {
        time_point latest = time_point::min();
        for (const announced_limit& each : limits_) {
            if (applies(each, now)) {
                const bool costs = each.latest().counts == quota::unit::cost;
                const double cost = costs ? caller.cost : 1;
                const double in_flight = costs ? cost_ : requests_;
                const time_point safe = each.opens_at(cost, in_flight, last_send_);
                // A caller who cannot wait for a margin has nothing to lose by going without it.
                latest = std::max(
                    latest, safe < caller.deadline ? safe : each.has_room_at(cost + in_flight));
            }
        }
        return latest;
    }

    /// A stop for a caller who cannot wait until the server has room.
    [[nodiscard]] admission answer(const ticket& caller, time_point now) const noexcept {
        for (const announced_limit& each : limits_) {
            if (applies(each, now) && now < each.latest().doubted_at()) {
                const time_point room =
                    each.has_room_at(each.latest().counts == quota::unit::cost ? caller.cost : 1);
                if (const admission held = caller.hold_until(room, now);
                    room > now && held.what == admission::action::stop) {
                    return held;
                }
            }
        }
        return admission::go();
    }

private:
    /// The one heard of least lately makes way.
    static constexpr std::size_t most_limits = 8;

    /// Which resource a call will draw on is unknown, so none holds callers while another is in
    /// use.
    [[nodiscard]] bool applies(const announced_limit& limit, time_point now) const noexcept {
        return limit.is_believed() &&
               std::ranges::none_of(limits_, [&](const announced_limit& other) {
                   return other.latest().resource != limit.latest().resource &&
                          std::max(other.resets_at(), other.latest().doubted_at()) > now;
               });
    }

    const announced_limit* take(const dated_quota& read, bool accepted) noexcept {
        for (announced_limit& each : limits_) {
            const quota& known = each.latest();
            if (known.counts == read.counts && known.resource == read.resource &&
                known.limit == read.limit) {
                each.on_reading(read, accepted);
                return &each;
            }
        }
        if (limits_.size() == most_limits) {
            limits_.erase(std::ranges::min_element(
                limits_, {}, [](const announced_limit& each) { return each.latest().received; }));
        }
        notify([&] { limits_.emplace_back(read); }); // Without memory, it learns from refusals.
        return nullptr;
    }

    std::vector<announced_limit> limits_;
    double requests_ = 0; // these two are in flight
    double cost_ = 0;
    time_point last_send_;
    time_point before_;
};

}}} // namespace again::AGAIN_ABI::detail
