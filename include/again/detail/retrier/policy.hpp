// What a retrier's copies and calls share.
#pragma once

#include <again/backoff.hpp>
#include <again/detail/options/narrowed.hpp>
#include <again/detail/options/queries.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

template <class Classifier>
struct retry_policy : pinned {
    retry_policy(any_backoff waits, Classifier rules, options given)
        : backoff{std::move(waits)}, classifier{std::move(rules)},
          observer{std::exchange(given.observer, nullptr)}, limits{std::move(given), {}} {
        if (observer) { // By reference, so that a call can copy the options without allocating.
            limits.settings.observer = std::cref(observer);
        }
        check();
    }

    retry_policy(const std::shared_ptr<const retry_policy>& wider, const call_options& own)
        : parent{wider}, backoff{std::cref(wider->backoff)}, classifier{wider->classifier},
          limits{wider->limits.settings, own} {
        check();
    }

    void check() {
        validate(limits.settings);
        plain = is_plain(limits.settings) && !may_stop(limits.settings);
    }

    std::shared_ptr<const retry_policy> parent;
    any_backoff backoff;
    Classifier classifier;
    std::function<void(const event&)> observer;
    narrowed limits;
    bool plain = false; ///< nothing could ever refuse or watch a first attempt
};

}}} // namespace again::AGAIN_ABI::detail
