// Why a call ended.
#pragma once

#include <again/detail/config.hpp>

#include <cstdint>
#include <string_view>

namespace again::inline AGAIN_ABI {

enum class stop_reason : std::uint8_t {
    succeeded,
    permanent_failure,
    attempts_exhausted,
    out_of_time,
    cancelled,
    hint_too_long,
    budget_exhausted,
    circuit_open,
    refused,            ///< by a guard with no reason of its own
    already_done,       ///< the attempt ledger has a success on record for this job
    ledger_unavailable, ///< the attempt ledger could not read or write its record
    unavailable,        ///< the classifier said so
};

constexpr std::string_view to_string(stop_reason reason) noexcept {
    switch (reason) {
    case stop_reason::succeeded: return "succeeded";
    case stop_reason::permanent_failure: return "permanent_failure";
    case stop_reason::attempts_exhausted: return "attempts_exhausted";
    case stop_reason::out_of_time: return "out_of_time";
    case stop_reason::cancelled: return "cancelled";
    case stop_reason::hint_too_long: return "hint_too_long";
    case stop_reason::budget_exhausted: return "budget_exhausted";
    case stop_reason::circuit_open: return "circuit_open";
    case stop_reason::refused: return "refused";
    case stop_reason::already_done: return "already_done";
    case stop_reason::ledger_unavailable: return "ledger_unavailable";
    case stop_reason::unavailable: return "unavailable";
    }
    return "unknown";
}

} // namespace again::inline AGAIN_ABI
