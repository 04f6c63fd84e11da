// What an observer is told.
#pragma once

#include <again/detail/duration.hpp>
#include <again/detail/stop_reason.hpp>
#include <again/verdict.hpp>

#include <exception>
#include <optional>
#include <type_traits>

namespace again::inline AGAIN_ABI {

/// Points to an attempt's value or exception, whatever its type. Owns nothing.
class result_view {
public:
    result_view() = default;

    template <class T>
    static result_view of_value(const T* value) noexcept {
        return {value, &type_tag<std::remove_cv_t<T>>};
    }
    static result_view of_exception(const std::exception_ptr* exception) noexcept {
        return {exception, nullptr};
    }

    /// Null unless the attempt returned a `T`.
    template <class T>
    [[nodiscard]] const T* value() const noexcept {
        return type_ == &type_tag<std::remove_cv_t<T>> ? static_cast<const T*>(object_) : nullptr;
    }

    /// Null unless the attempt threw.
    [[nodiscard]] std::exception_ptr exception() const noexcept {
        const bool threw = object_ != nullptr && type_ == nullptr;
        return threw ? *static_cast<const std::exception_ptr*>(object_) : nullptr;
    }

private:
    // Its address names a type without RTTI. Not const, so that no linker folds two together.
    template <class T>
    static inline char type_tag = 0;

    result_view(const void* object, const char* type) noexcept : object_{object}, type_{type} {}

    const void* object_ = nullptr;
    const char* type_ = nullptr;
};

/// One per retry, before its wait, and one when the call ends. `value<T>()` and `exception()` give
/// the latest attempt's result, and are valid only while the observer runs.
struct event : result_view {
    int attempt = 0;                                    ///< attempts made so far
    nanoseconds delay{};                                ///< the wait that follows; zero at the end
    nanoseconds elapsed{};                              ///< since the call began
    again::verdict verdict = again::verdict::success(); ///< of the latest attempt, if there was one
    std::optional<nanoseconds> hint{};   ///< from the server, or from a guard that refused
    std::optional<stop_reason> reason{}; ///< set at the end only
};

} // namespace again::inline AGAIN_ABI
