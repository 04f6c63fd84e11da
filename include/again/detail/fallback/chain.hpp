// Runs a fallback's stages, and decides when to move on.
#pragma once

#include <again/detail/classifiers/rule.hpp>
#include <again/detail/options/narrowed.hpp>
#include <again/outcome.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>

namespace again { inline namespace AGAIN_ABI {

template <class T>
class stage;
template <class T>
class fallback_outcome;

namespace detail {

/// A first base, so that the operation outlives a result whose destructor uses it.
struct keeps_operation {
    std::shared_ptr<void> operation;
};

struct accept_all : rule_base<accept_all> {
    accept_all() = default;
};

/// True if the stage gave up on something that another stage may not suffer from.
constexpr bool moves_on(stop_reason reason) noexcept {
    using enum stop_reason;
    return reason == attempts_exhausted || reason == out_of_time || reason == hint_too_long ||
           reason == budget_exhausted || reason == circuit_open || reason == refused ||
           reason == unavailable;
}

constexpr std::optional<nanoseconds> sooner(std::optional<nanoseconds> a,
                                            std::optional<nanoseconds> b) noexcept {
    return a && (!b || *a < *b) ? a : b;
}

template <class T>
struct chain {
    static fallback_outcome<T> run(std::span<const stage<T>> stages, const auto& shared) {
        require(!stages.empty(), "again: fallback needs at least one stage");
        require(shared.time_limit.count() >= 0,
                "again: fallback's time_limit must not be negative or NaN");
        const bool limited = shared.time_limit != nanoseconds::max();
        const clock_source* const clock =
            shared.clock != nullptr ? shared.clock : stages.front().settings_.clock;
        const time_point end = limited ? add(now(clock), shared.time_limit) : time_point::max();
        summary total{.attempts = 0};
        std::optional<outcome<T>> kept;
        std::size_t kept_index = 0;
        bool goes_on = true;
        int spent = 0; // the max_attempts of the stage before, if this call made its last attempt
        for (std::size_t index = 0; index < stages.size() && goes_on; ++index) {
            outcome<T> latest = run_stage(stages[index], shared,
                                          limited ? until(end, now(clock)) : nanoseconds::max());
            const summary& ending = latest.summary_;
            const int allowed = stages[index].settings_.max_attempts;
            const bool spent_here =
                ending.made_last_attempt || (index > 0 && allowed <= spent &&
                                             !bypasses(stages[index], stages.subspan(index - 1)));
            spent = spent_here ? allowed : 0;
            goes_on = moves_on(ending.reason) &&
                      (spent_here || !bypasses(stages[index], stages.subspan(index + 1)));
            total = {.reason = ending.reason,
                     .attempts = total.attempts + ending.attempts,
                     .waited = add(total.waited, ending.waited),
                     .hint =
                         moves_on(ending.reason) ? sooner(total.hint, ending.hint) : ending.hint};
            if (latest.attempts() > 0 || total.attempts == 0) {
                kept.emplace(std::move(latest));
                kept_index = index;
            }
        }
        return {total, std::move(*kept), kept_index, stages[kept_index].operation_};
    }

    /// True if the next stage lacks an exclusive guard that this one has. Other calls may then be
    /// at the same job, now or later, and only the one that made its last attempt may take it
    /// further.
    static bool bypasses(const stage<T>& from, std::span<const stage<T>> rest) {
        const guard_list& own = from.settings_.guards;
        const guard_list& next = rest.empty() ? own : rest.front().settings_.guards;
        return std::any_of(own.begin(), own.end(), [&](const guard* each) {
            return each->is_exclusive() && !next.contains(each);
        });
    }

    static outcome<T> run_stage(const stage<T>& next, const auto& shared, nanoseconds left) {
        call_options own{.time_limit = left};
#ifdef __cpp_lib_jthread
        own.stop = shared.stop;
#endif
        options settings = next.settings_;
        settings.clock = settings.clock != nullptr ? settings.clock : shared.clock;
        return next.run_(narrowed{std::move(settings), own}.settings);
    }
};

} // namespace detail
}} // namespace again::AGAIN_ABI
