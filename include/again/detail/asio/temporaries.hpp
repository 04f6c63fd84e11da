// Before 12.3, g++ destroys a lambda or an aggregate once too often if it is built inside a
// co_await expression. That is harmless unless it owns something, so there such arguments do not
// compile.
#pragma once

#include <again/detail/options/queries.hpp>

#include <type_traits>

namespace again { inline namespace AGAIN_ABI { namespace detail {

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ * 100 + __GNUC_MINOR__ < 1203
inline constexpr bool temporaries_are_unsafe = true;
#else
inline constexpr bool temporaries_are_unsafe = false;
#endif

template <class Argument>
inline constexpr bool owning_temporary =
    !std::is_lvalue_reference_v<Argument> && !std::is_trivially_destructible_v<Argument>;

template <class... Arguments>
constexpr void refuse_owning_temporaries() {
    static_assert(
        !(owning_temporary<Arguments> || ...),
        "again: this g++ corrupts an argument that owns memory if it is written inside co_await, so name it first and pass the name (std::ref(name) if it cannot be copied)");
}

struct name_it_first {
    name_it_first() = default;
    template <class Value>
    name_it_first(const Value& /*value*/) {
        refuse_owning_temporaries<std::conditional_t<never<Value>, Value, options>>();
    }
};

/// What braced options become there: the same fields, with nothing to destroy.
struct braced_options {
    int max_attempts = default_options().max_attempts;
    duration time_limit = default_options().time_limit;
    instant deadline = default_options().deadline;
    duration attempt_timeout = default_options().attempt_timeout;
    duration max_hint = default_options().max_hint;
    name_it_first stop{};
    guard_pointers guards{};
    weight cost = default_options().cost;
    name_it_first observer{};
    clock_source* clock = nullptr;
    std::optional<std::uint64_t> seed{};
    bool graceful_stop = false;

    operator options() const {
        return {.max_attempts = max_attempts,
                .time_limit = time_limit,
                .deadline = deadline,
                .attempt_timeout = attempt_timeout,
                .max_hint = max_hint,
                .guards = guard_list{guards},
                .cost = cost,
                .clock = clock,
                .seed = seed,
                .graceful_stop = graceful_stop};
    }
};

/// Stops compiling if `options` gains or loses a field, so that the above cannot fall behind.
inline void require_same_fields([[maybe_unused]] const options& real) {
#ifdef __cpp_lib_jthread
    [[maybe_unused]] const auto& [max_attempts, time_limit, deadline, attempt_timeout, max_hint,
                                  stop, guards, cost, observer, clock, seed, graceful_stop] = real;
#endif
}

}}} // namespace again::AGAIN_ABI::detail
