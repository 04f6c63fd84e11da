// What a response's headers say is left of its quotas.
#pragma once

#include <again/detail/http/advice.hpp>
#include <again/detail/http/reset.hpp>
#include <again/verdict.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace again { inline namespace AGAIN_ABI { namespace detail {

struct quota_news {
    verdict readings = verdict::success();
    /// Set if a window is spent: the time until its reset, or zero if that is unknown. A bucket has
    /// room long before its reset.
    std::optional<nanoseconds> spent_for{};
};

/// Holds views of the headers that it is shown.
class quota_headers {
public:
    /// Quick to rule out most other names.
    static constexpr bool may_matter(std::string_view name) noexcept {
        if (name.size() < 9) {
            return false;
        }
        const char first = to_lower(name[0]);
        return first == 'x' ? to_lower(name[3]) == 'a' || to_lower(name[3]) == 'h'
                            : (first == 'r' && to_lower(name[1]) == 'a') ||
                                  (first == 'a' && to_lower(name[1]) == 'n');
    }

    constexpr void take(std::string_view name, std::string_view value) noexcept {
        if (strip(name, "x-ratelimit-") || strip(name, "x-rate-limit-")) {
            take_field_first(name, value, legacy);
        } else if (strip(name, "ratelimit-")) {
            take_field_first(name, value, standard);
        } else if (same_letters(name, "ratelimit")) {
            lists_.add(value);
        } else if (strip(name, "anthropic-ratelimit-")) {
            const std::size_t dash = name.rfind('-');
            take_field(name.substr(dash + 1), value, family_of(name.substr(0, dash)));
        } else if (same_letters(name, "x-shopify-shop-api-call-limit")) {
            const std::size_t slash = std::min(value.find('/'), value.size());
            const double size = count_of(value.substr(std::min(slash + 1, value.size())));
            const double used = count_of(value.substr(0, slash));
            found_.readings = found_.readings.with_quota(
                {.limit = size, .remaining = used < 0 ? -1 : size - used});
        }
    }

    [[nodiscard]] quota_news news(std::string_view date) noexcept {
        date_ = date;
        for (const std::string_view list : lists_.values) {
            for (scanner text{list}; !text.rest.empty();) {
                read_item(text.list_item());
            }
        }
        for (std::size_t index = 0; index < unknown; ++index) {
            // Some list several limits, in the same order in each header.
            for (fields& rest = families_[index]; !rest.remaining.empty();) {
                read({pop(rest.limit), pop(rest.remaining), pop(rest.used), pop(rest.reset),
                      pop(rest.reset_after)},
                     index >= tokens ? quota::unit::cost : quota::unit::requests,
                     index >= requests);
            }
        }
        return found_;
    }

private:
    /// From `requests` on they are buckets, and from `tokens` on they count cost. Of equal readings
    /// the first is kept, and the standard's are the more exact.
    enum family : std::uint8_t {
        standard,
        legacy,
        requests,
        tokens,
        project_tokens,
        input_tokens,
        output_tokens,
        unknown
    };

    struct fields {
        std::string_view limit{}, remaining{}, used{}, reset{}, reset_after{};
    };

    /// A field may be sent on several lines.
    struct lines {
        constexpr void add(std::string_view value) noexcept {
            values[count++ % values.size()] = value;
        }
        std::array<std::string_view, 4> values{};
        std::size_t count = 0;
    };

    /// `prefix` is in lower case.
    AGAIN_INLINE static constexpr bool strip(std::string_view& name,
                                             std::string_view prefix) noexcept {
        const bool found = same_letters(name.substr(0, prefix.size()), prefix);
        name.remove_prefix(found ? prefix.size() : 0);
        return found;
    }

    static constexpr family family_of(std::string_view name) noexcept {
        if (same_letters(name, "requests")) {
            return requests;
        }
        if (same_letters(name, "tokens")) {
            return tokens;
        }
        if (same_letters(name, "project-tokens")) {
            return project_tokens;
        }
        if (same_letters(name, "input-tokens")) {
            return input_tokens;
        }
        return same_letters(name, "output-tokens") ? output_tokens : unknown;
    }

    static constexpr std::string_view pop(std::string_view& list) noexcept {
        scanner text{list};
        const std::string_view item = list.empty() ? list : text.list_item();
        list = text.rest;
        return item;
    }

    /// The number that leads a value such as `76;w=21600` or `599.0`; -1 if there is none.
    static constexpr double count_of(std::string_view value) noexcept {
        scanner text{value};
        const auto amount = parse_amount<nanoseconds>(text.run_of<is_numeral>());
        text.skip_spaces();
        return amount && (text.rest.empty() || text.skip(';'))
                   ? static_cast<double>(amount->count())
                   : -1;
    }

    /// The value of `key=value` among an item's parameters.
    static constexpr std::string_view parameter(std::string_view item,
                                                std::string_view key) noexcept {
        while (!item.empty()) {
            std::string_view part = trimmed(item.substr(0, item.find(';')));
            item.remove_prefix(std::min(item.find(';'), item.size() - 1) + 1);
            if (strip(part, key) && strip(part, "=")) {
                return part;
            }
        }
        return {};
    }

    static constexpr std::string_view name_of(std::string_view item) noexcept {
        item = trimmed(item.substr(0, item.find(';')));
        return item.size() >= 2 && item.front() == '"' ? item.substr(1, item.size() - 2) : item;
    }

    /// `remaining`, `remaining-tokens` and the like.
    constexpr void take_field_first(std::string_view name, std::string_view value,
                                    family plain) noexcept {
        const std::size_t dash = name.find('-');
        if (same_letters(name, "reset-after")) {
            families_[plain].reset_after = value;
        } else if (dash != std::string_view::npos) {
            take_field(name.substr(0, dash), value, family_of(name.substr(dash + 1)));
        } else if (same_letters(name, "policy")) {
            policies_.add(value);
        } else if (same_letters(name, "resource") || same_letters(name, "bucket")) {
            resource_ = 0;
            for (const char letter : value) {
                resource_ = static_cast<std::uint16_t>(
                    resource_ * 31 + static_cast<unsigned char>(to_lower(letter)));
            }
        } else {
            take_field(name, value, plain);
        }
    }

    constexpr void take_field(std::string_view name, std::string_view value,
                              family which) noexcept {
        fields& to = families_[which];
        if (same_letters(name, "limit")) {
            to.limit = value;
        } else if (same_letters(name, "remaining")) {
            to.remaining = value;
        } else if (same_letters(name, "reset")) {
            to.reset = value;
        } else if (same_letters(name, "used")) {
            to.used = value;
        }
    }

    /// An item of the `RateLimit` field: in draft 7 a part of one reading, and later a whole one.
    void read_item(std::string_view item) noexcept {
        if (const std::size_t equals = item.find('='); item.find(';') == std::string_view::npos) {
            take_field(item.substr(0, equals), item.substr(equals + 1), standard);
            return;
        }
        const bool renamed = parameter(item, "r").empty(); // by draft 12
        fields given{.remaining = parameter(item, renamed ? "a" : "r"),
                     .reset = parameter(item, renamed ? "w" : "t")};
        for (const std::string_view list : policies_.values) {
            for (scanner text{list}; !text.rest.empty();) {
                const std::string_view policy = text.list_item();
                if (!same_letters(name_of(policy), name_of(item))) {
                    continue;
                }
                if (const std::string_view unit = name_of(parameter(policy, "qu"));
                    !unit.empty() && !same_letters(unit, "requests")) {
                    return;
                }
                given.limit = parameter(policy, "q");
            }
        }
        read(given, quota::unit::requests, false);
    }

    void read(const fields& given, quota::unit unit, bool is_bucket) noexcept {
        const double remaining = count_of(given.remaining);
        const double used = count_of(given.used);
        const std::string_view when = given.reset_after.empty() ? given.reset : given.reset_after;
        const span_or_instant reset = parse_reset(when).value_or(span_or_instant{});
        const double limit =
            given.limit.empty() && used >= 0 ? used + remaining : count_of(given.limit);
        const nanoseconds left = reset.is_instant ? until_instant(reset.value) : reset.value;
        found_.readings = found_.readings.with_quota(
            {std::max(limit, 0.0), remaining, left, unit, is_bucket, reset.is_instant, resource_});
        if (!is_bucket && remaining == 0) {
            found_.spent_for = std::max(found_.spent_for, std::optional{left});
        }
    }

    /// The server's own Date is the better origin, since our clock may be off.
    nanoseconds until_instant(nanoseconds instant) noexcept {
        if (origin_.count() == 0) {
            const auto now = std::chrono::system_clock::now();
            const auto sent =
                parse_first_date(date_, std::chrono::floor<std::chrono::seconds>(now));
            origin_ =
                longer(sent ? saturate(sent->time_since_epoch()) : saturate(now.time_since_epoch()),
                       nanoseconds{1});
        }
        return longer(instant, origin_) - origin_;
    }

    std::array<fields, unknown + 1> families_{};
    lines lists_;
    lines policies_;
    std::string_view date_;
    nanoseconds origin_{};
    std::uint16_t resource_ = 0;
    quota_news found_;
};

template <class Headers>
quota_news quotas_in(const Headers& headers) {
    std::optional<quota_headers> found;
    std::string_view date;
    for_each_header(headers, [&](std::string_view name, std::string_view value) {
        if (quota_headers::may_matter(name)) {
            (found ? *found : found.emplace()).take(name, value);
        } else if (same_letters(name, "date")) {
            date = value;
        }
    });
    return found ? found->news(date) : quota_news{};
}

}}} // namespace again::AGAIN_ABI::detail
