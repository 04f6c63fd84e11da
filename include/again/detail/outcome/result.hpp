// Storage for what one attempt returned or threw.
#pragma once

#include <again/options.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Holds what a function returns, built in place: a move that threw after the operation had
/// succeeded could be taken for the operation's failure, and repeat it.
template <class T>
struct returned {
    template <class Function>
    AGAIN_INLINE returned(std::in_place_t /*tag*/, const Function& function) : value(function()) {}

    T& get() noexcept { return value; }
    [[nodiscard]] const T& get() const noexcept { return value; }
    T take() { return std::move(value); }

    T value;
};

template <class T>
    requires std::is_reference_v<T>
struct returned<T> {
    template <class Function>
    returned(std::in_place_t /*tag*/, const Function& function) {
        T reference = function();
        pointer = std::addressof(reference);
    }

    [[nodiscard]] T& get() const noexcept { return *pointer; }
    [[nodiscard]] T take() const noexcept { return static_cast<T>(*pointer); }

    std::remove_reference_t<T>* pointer;
};

template <>
struct returned<void> {
    template <class Function>
    returned(std::in_place_t /*tag*/, const Function& function) {
        function();
    }

    void get() const noexcept {}
    void take() const noexcept {}
};

/// A value, an exception, or nothing yet. `T` may be `void` or a reference.
template <class T>
struct result {
    [[nodiscard]] result_view view() const noexcept {
        if constexpr (!std::is_void_v<T>) {
            if (value) {
                return result_view::of_value(std::addressof(value->get()));
            }
        }
        return result_view::of_exception(&exception);
    }

    std::optional<returned<T>> value{};
    std::exception_ptr exception{};
};

}}} // namespace again::AGAIN_ABI::detail
