// What a server says is left of a rate limit.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/clock.hpp>

#include <cstdint>

namespace again { inline namespace AGAIN_ABI {

/// A reading of one limit, for `verdict::with_quota`. It is kept to about seven digits.
struct quota {
    enum class unit : std::uint8_t { requests, cost };

    double limit = 0; ///< its size; 0 if unknown
    double remaining = 0;
    duration reset{}; ///< until it is whole again; 0 if unknown
    unit counts = unit::requests;
    bool is_bucket = false;     ///< it refills steadily, and not all at once at its reset
    bool from_reply = false;    ///< `reset` runs from the reply, and not from the request
    std::uint16_t resource = 0; ///< tells apart limits that only some calls draw on
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
