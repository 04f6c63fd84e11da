// Shared options, with one call's own applied beside them.
#pragma once

#include <again/options.hpp>

#include <optional>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class narrowed : pinned {
public:
    narrowed(options shared, const call_options& own) : settings{std::move(shared)} {
        settings.time_limit = shorter(settings.time_limit, own.time_limit);
        const time_point first = on_clock::of(settings.deadline, settings.clock);
        const time_point second = on_clock::of(own.deadline, settings.clock);
        settings.deadline = second < first ? second : first;
        settings.guards.merge(own.guards);
        settings.cost = own.cost.value_or(settings.cost);
#ifdef __cpp_lib_jthread
        if (own.stop.stop_possible()) {
            settings.stop = settings.stop.stop_possible()
                                ? either_.emplace(settings.stop, own.stop).source.get_token()
                                : own.stop;
        }
#endif
    }

    options settings;

#ifdef __cpp_lib_jthread
private:
    struct passes_on {
        void operator()() const noexcept {
            std::stop_source kept = *to; // The call that it ends may destroy the original.
            kept.request_stop();
        }
        std::stop_source* to;
    };

    struct either_stop {
        either_stop(const std::stop_token& one, const std::stop_token& other)
            : first{one, passes_on{&source}}, second{other, passes_on{&source}} {}

        std::stop_source source;
        std::stop_callback<passes_on> first;
        std::stop_callback<passes_on> second;
    };

    std::optional<either_stop> either_;
#endif
};

}}} // namespace again::AGAIN_ABI::detail
