// A call's decisions, for a loop of your own to obey.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/retry_state/progress.hpp>

#include <memory>
#include <utility>

namespace again { inline namespace AGAIN_ABI {

/// Holds what the guards granted to one attempt, or its place in a queue. That is given back by a
/// `report`, by `abandon()` and by destruction.
class permit : public detail::tickets {
public:
    /// For a caller that polls while it is in a guard's queue.
    permit() noexcept : tickets{nullptr} {}
    /// For a caller that a guard can wake. The waker must outlive the permit.
    explicit permit(waker& wakes) noexcept : tickets{&wakes} {}
};

/// Decides when to attempt, how long to wait and when to stop. It never sleeps and does not know
/// the operation, so any event loop can drive it: call `admit`, obey the answer, and `report` each
/// attempt. A last argument of `result_view` is only passed on to the observer. Not thread-safe.
class retry_state : detail::progress {
public:
    /// Keeps its own copy of both arguments. The call's time starts now.
    template <backoff_policy Policy>
    explicit retry_state(Policy backoff, options settings = {})
        : retry_state{std::make_shared<const std::pair<Policy, options>>(std::move(backoff),
                                                                         std::move(settings))} {}

    using progress::admit;       ///< may an attempt start? On `wait`, ask again; early is harmless
    using progress::admit_hedge; ///< may a copy start now? It never waits; a refusal ends nothing
    using progress::cancel;      ///< ends the call as `cancelled`, unless it has ended
    using progress::current;     ///< describes the attempt that was just admitted
    using progress::fail;        ///< ends the call for an exception that no classifier claimed
    using progress::report;      ///< takes the verdict, and answers `wait` or `stop`
    using progress::report_hedged; ///< the same while a copy runs; `go` leaves the decision to that
    using progress::reset;         ///< restarts the count, the backoff and the time limit

    // As in an `outcome`, but `reason()` is empty until the end.
    using progress::attempts, progress::hint, progress::reason, progress::waited;

private:
    template <class Policy>
    explicit retry_state(const std::shared_ptr<const std::pair<Policy, options>>& owned)
        : progress{detail::backoff_ref{owned->first}, owned->second}, owned_{owned} {
        reset();
    }

    std::shared_ptr<const void> owned_;
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
