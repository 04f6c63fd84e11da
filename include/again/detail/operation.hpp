// How the blocking driver calls an operation.
#pragma once

#include <again/core/attempt.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace again::inline AGAIN_ABI::detail {

/// Calls the operation. `describe()` makes its `attempt`, if it takes one.
template <class Operation, class Describe>
AGAIN_INLINE decltype(auto) call_operation(Operation& operation, const Describe& describe) {
    if constexpr (std::invocable<Operation&>) {
        return operation();
    } else if constexpr (std::invocable<Operation&, const attempt&>) {
        const attempt current = describe();
        return operation(current);
    } else {
        static_assert(
            never<Operation>,
            "again: the operation must be a callable taking nothing or const again::attempt&, as in [&] { return fetch(url); }");
        return 0;
    }
}

/// What an operation returns. A `const` on a value is dropped, so that it can be moved.
template <class Operation>
using result_of = std::remove_cv_t<decltype(call_operation(std::declval<Operation&>(),
                                                           std::declval<attempt (&)()>()))>;

} // namespace again::inline AGAIN_ABI::detail
