// std::function and std::invoke, without the rest of <functional>, which would add a sixth to the
// compile time of a minimal use.
#pragma once

#include <again/core/config.hpp>

#include <type_traits>

#if defined(__GLIBCXX__) && __has_include(<bits/std_function.h>)
#include <bits/std_function.h>
#else
#include <functional>
#endif

namespace again::inline AGAIN_ABI::detail {

template <class Function, class Argument>
constexpr decltype(auto) apply_to(const Function& function, const Argument& argument) {
    if constexpr (!std::is_member_pointer_v<Function>) {
        return function(argument);
    } else if constexpr (
        requires { *argument.*function; } || requires { (*argument.*function)(); }) {
        return apply_to(function, *argument);
    } else if constexpr (std::is_member_function_pointer_v<Function>) {
        return (argument.*function)();
    } else {
        return argument.*function;
    }
}

} // namespace again::inline AGAIN_ABI::detail
