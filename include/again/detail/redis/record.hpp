// One key in Redis, and the script that makes every decision about it.
#pragma once

#include <again/clock.hpp>
#include <again/redis/client.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

struct script {
    std::string_view sha1; ///< of `source`; the tests fail if they differ
    std::string_view source;
};

/// Lua's numbers are exact to 2^53, which holds the present in microseconds plus two centuries.
inline constexpr std::chrono::hours longest_stored_time{24 * 365 * 100};

constexpr std::int64_t stored_micros(nanoseconds time) noexcept {
    return std::chrono::ceil<std::chrono::microseconds>(shorter(time, longest_stored_time)).count();
}

class record {
public:
    /// A script answers with a code and two numbers.
    struct answer {
        static constexpr std::int64_t not_run = -1;
        static constexpr std::int64_t in_doubt = -2;

        [[nodiscard]] bool failed() const noexcept { return code < 0; }

        std::int64_t code;
        nanoseconds wait{};
        std::uint64_t number = 0;
    };

    record(redis::client& client, const script& code, std::string key,
           redis::error_observer observer)
        : client_{client}, script_{code}, key_{std::move(key)}, observer_{std::move(observer)} {}

    /// A failure has been reported.
    template <class... Numbers>
    answer run(std::string_view action, Numbers... numbers) {
        const std::array<std::string, sizeof...(numbers)> texts{std::to_string(numbers)...};
        std::array<std::string_view, 5 + sizeof...(numbers)> arguments{"EVALSHA", script_.sha1, "1",
                                                                       key_, action};
        for (std::size_t index = 0; index < texts.size(); ++index) {
            arguments[5 + index] = texts[index];
        }
        redis::reply got = send(arguments);
        if (got.error.starts_with("NOSCRIPT")) { // It did not run. EVAL caches it again.
            arguments[0] = "EVAL";
            arguments[1] = script_.source;
            got = send(arguments);
        }
        if (!got.error.empty() || got.numbers.size() != 3) {
            report(got.error.empty() ? "the reply is not three integers" : got.error);
            return {got.may_have_run ? answer::in_doubt : answer::not_run};
        }
        failing_ = false;
        return answer{got.numbers[0], saturate(std::chrono::microseconds{got.numbers[1]}),
                      static_cast<std::uint64_t>(got.numbers[2])};
    }

    void report(std::string error) {
        for (char& letter : error) {
            letter = letter >= ' ' && letter <= '~' ? letter : '?';
        }
        if (observer_) {
            notify(observer_, error);
        } else if (!failing_.exchange(true)) {
            std::fprintf(stderr, "again: Redis: %s\n", error.c_str());
        }
    }

private:
    redis::reply send(std::span<const std::string_view> arguments) {
#ifdef __cpp_exceptions
        try {
            return client_.command(arguments);
        } catch (const std::exception& error) {
            return {.error = std::string{"the client threw: "} + error.what()};
        }
#else
        return client_.command(arguments);
#endif
    }

    redis::client& client_;
    const script& script_;
    std::string key_;
    redis::error_observer observer_;
    std::atomic<bool> failing_ = false;
};

}}} // namespace again::AGAIN_ABI::detail
