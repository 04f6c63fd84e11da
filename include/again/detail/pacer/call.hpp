// What the parts of the pacer know about an attempt.
#pragma once

#include <again/detail/duration.hpp>

#include <cstdint>

namespace again { inline namespace AGAIN_ABI { namespace detail {

struct sent_call {
    std::uint64_t number; ///< in the order of sending
    double cost;
    nanoseconds took;
};

constexpr double in_seconds(nanoseconds span) noexcept {
    return std::chrono::duration<double>{span}.count();
}
constexpr nanoseconds from_seconds(double seconds) noexcept {
    return saturate(std::chrono::duration<double>{seconds});
}

}}} // namespace again::AGAIN_ABI::detail
