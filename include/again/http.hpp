// Which HTTP responses to retry, and when. For any client; needs only the standard library.
//
//     auto classify = [](const reply& r) {
//         return again::http::classify("GET", r.status, r.headers);
//     };
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/http/advice.hpp>
#include <again/detail/http/quota_headers.hpp>
#include <again/detail/http/retry_after.hpp>
#include <again/verdict.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace http {

/// The wait that a Retry-After value asks for: seconds, or a date measured from `now`. A date in
/// the past gives zero, a list its largest, and a value that is unreadable or over 1 KiB nothing.
[[nodiscard]] constexpr std::optional<nanoseconds>
parse_retry_after(std::string_view value, std::chrono::system_clock::time_point now) noexcept {
    return detail::retry_after(value, now);
}

/// Whether a request may be sent again after the server may have acted on it. An idempotency key
/// alone does not make it safe, since a server may ignore one.
enum class replay : std::uint8_t { unsafe, safe };

/// Safe for the idempotent methods of RFC 9110, in any letter case.
[[nodiscard]] constexpr replay replay_of(std::string_view method) noexcept {
    for (const std::string_view idempotent : {"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"}) {
        if (detail::same_letters(method, idempotent)) {
            return replay::safe;
        }
    }
    return replay::unsafe;
}

/// A method's name, or a `replay` in its place.
struct method {
    constexpr method(http::replay given) noexcept : replay{given} {}
    template <std::convertible_to<std::string_view> Name>
    constexpr method(const Name& name) noexcept : replay{replay_of(name)} {}

    http::replay replay;
};

/// Why there is no whole response.
enum class transport : std::uint8_t {
    never_sent, ///< it failed in resolving, connecting or a handshake
    cut_short,  ///< the connection broke once the request may have left, even after a 200
    timed_out,
};

/// Any range of name/value pairs.
template <class Headers>
concept header_range =
    requires(const Headers& headers) { std::begin(headers) != std::end(headers); };

using header_list = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// The statuses to retry. Change them in a line: `rules{}.retry_if_safe(409).never_retry(500)`.
class rules {
public:
    constexpr rules() noexcept {
        for (int status = 300; has_rule(status); ++status) {
            table_[index_of(status)] = {usual(status), status == 429 || status == 529};
        }
    }

    /// For a status that proves that the server did not act: retried for any method.
    [[nodiscard]] constexpr rules always_retry(int status) const {
        return with(status, treatment::always);
    }
    /// Retried where the request may be repeated.
    [[nodiscard]] constexpr rules retry_if_safe(int status) const {
        return with(status, treatment::if_safe);
    }
    /// Permanent, whatever the headers say.
    [[nodiscard]] constexpr rules never_retry(int status) const {
        return with(status, treatment::never);
    }

    /// For a status that this server uses to ask for less traffic, such as nginx's and S3's bare
    /// 503. If it had no rule, it is now retried where the request may be repeated.
    [[nodiscard]] constexpr rules as_throttling(int status) const {
        const bool unlisted = !has_rule(status) || rule_for(status).retry == treatment::if_advised;
        rules changed = unlisted ? retry_if_safe(status) : *this;
        changed.table_[index_of(status)].throttles = true;
        return changed;
    }

    /// A status outside 200 to 599, such as 0, stands for a transport failure.
    template <header_range Headers = header_list>
    [[nodiscard]] verdict classify(method request, int status, const Headers& headers = {}) const {
        const detail::quota_news quotas = detail::quotas_in(headers);
        if (status >= 200 && status <= 299) {
            return quotas.readings;
        }
        const verdict said = decide(request, status, detail::advice_in(headers), quotas.spent_for);
        return detail::amend::merged(said, quotas.readings);
    }

private:
    enum class treatment : std::uint8_t { if_advised, if_safe, always, never };

    struct entry {
        treatment retry = treatment::if_safe;
        bool throttles = false;
    };

    [[nodiscard]] constexpr entry rule_for(int status) const noexcept {
        return has_rule(status) ? table_[index_of(status)] : entry{};
    }

    [[nodiscard]] constexpr verdict decide(method request, int status, const detail::advice& server,
                                           std::optional<nanoseconds> spent_for) const noexcept {
        const auto [rule, marked] = rule_for(status);
        const auto hint = server.hint || spent_for <= nanoseconds{} ? server.hint : spent_for;
        const bool limited = status == 403 && (spent_for || hint > nanoseconds{});
        const bool advised =
            rule == treatment::if_advised && status >= 400 && (server.should_retry || limited);
        const bool listed = rule == treatment::if_safe || rule == treatment::always;
        if (!listed && !advised && !limited && !marked && usual(status) == treatment::if_advised) {
            return verdict::fail();
        }
        const bool repeats = (listed || advised) && !server.should_not_retry &&
                             (rule == treatment::always || request.replay == replay::safe);
        const bool throttles = marked || (status == 503 && hint) || limited || server.sheds_load;
        const verdict said = trouble(throttles, hint);
        return repeats ? said : said.without_retry();
    }

    static constexpr treatment usual(int status) noexcept {
        switch (status) {
        case 425:
        case 429: return treatment::always;
        case 408: // Gateways also say it when the server behind them is slow, and may yet act.
        case 500:
        case 502:
        case 503:
        case 504:
        case 520: // Cloudflare's, for an origin that it could not reach or understand
        case 521:
        case 522:
        case 523:
        case 524:
        case 525:
        case 526:
        case 530:
        case 529: return treatment::if_safe;
        default: return treatment::if_advised;
        }
    }

    static constexpr verdict trouble(bool throttles, std::optional<nanoseconds> hint) noexcept {
        if (throttles) {
            return hint ? verdict::throttled(*hint) : verdict::throttled();
        }
        return hint ? verdict::retry_after(*hint) : verdict::retry();
    }

    static constexpr bool has_rule(int status) noexcept { return status >= 300 && status <= 599; }
    static constexpr std::size_t index_of(int status) noexcept {
        return static_cast<std::size_t>(status - 300);
    }

    [[nodiscard]] constexpr rules with(int status, treatment rule) const {
        detail::require(has_rule(status), "again: an HTTP rule's status must be from 300 to 599");
        rules changed = *this;
        changed.table_[index_of(status)].retry = rule;
        return changed;
    }

    std::array<entry, 300> table_{};
};

/// The verdict on a response, by the default rules.
template <header_range Headers = header_list>
[[nodiscard]] verdict classify(method request, int status, const Headers& headers = {}) {
    static constexpr rules defaults;
    return defaults.classify(request, status, headers);
}

/// The verdict on a request that got no whole response.
[[nodiscard]] constexpr verdict classify(method request, transport failure) noexcept {
    const verdict said = failure == transport::timed_out ? verdict::timed_out() : verdict::retry();
    return request.replay == replay::safe || failure == transport::never_sent
               ? said
               : said.without_retry();
}

}}} // namespace again::AGAIN_ABI::http

#include <again/detail/epilogue.hpp>
