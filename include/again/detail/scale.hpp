// Multiplies durations by real numbers using only integers. Hardware floating point rounds
// differently on 32-bit x86 and under fused multiply-add, and a seed must give the same delays
// everywhere.
#pragma once

#include <again/detail/duration.hpp>

#include <bit>
#include <cstdint>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// The upper half of the 128-bit product.
constexpr std::uint64_t multiply_high(std::uint64_t a, std::uint64_t b) noexcept {
#ifdef __SIZEOF_INT128__
    return static_cast<std::uint64_t>((static_cast<__uint128_t>(a) * b) >> 64);
#else
    constexpr std::uint64_t low = 0xffff'ffff;
    const std::uint64_t first = (a >> 32) * (b & low) + (((a & low) * (b & low)) >> 32);
    const std::uint64_t second = (a & low) * (b >> 32) + (first & low);
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
#endif
}

/// `mantissa * 2^exponent`, with the mantissa's top bit set.
struct real {
    std::uint64_t mantissa;
    int exponent;

    static constexpr real from(double positive) noexcept {
        const auto bits = std::bit_cast<std::uint64_t>(positive);
        return {(bits << 11) | (1ULL << 63), static_cast<int>((bits >> 52) & 0x7ff) - 1023 - 63};
    }

    constexpr real operator*(real other) const noexcept {
        const std::uint64_t product = multiply_high(mantissa, other.mantissa);
        const int shift = (product >> 63) == 0 ? 1 : 0;
        return {product << shift, exponent + other.exponent + 64 - shift};
    }
};

/// `value * factor^power` to the nearest nanosecond, saturating. No argument may be negative.
AGAIN_NOINLINE constexpr nanoseconds scale(nanoseconds value, double factor,
                                           int power = 1) noexcept {
    if (value.count() == 0) {
        return value;
    }
    const auto count = static_cast<std::uint64_t>(value.count());
    const int spare_bits = std::countl_zero(count);
    real result{count << spare_bits, -spare_bits};
    for (real square = real::from(factor); power > 0; power /= 2, square = square * square) {
        if (square.exponent >= 0) {
            return nanoseconds::max();
        }
        if (power % 2 == 1) {
            result = result * square;
        }
    }
    if (result.exponent >= 0) {
        return nanoseconds::max();
    }
    if (result.exponent < -64) {
        return {};
    }
    const std::uint64_t halves = result.mantissa >> (-result.exponent - 1);
    return add(nanoseconds{static_cast<std::int64_t>(halves / 2)},
               nanoseconds{static_cast<std::int64_t>(halves % 2)});
}

}}} // namespace again::AGAIN_ABI::detail
