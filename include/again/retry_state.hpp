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

    /// `step admit(permit&)`: may an attempt start? On `wait`, ask again after the delay or when
    /// woken; asking early does no harm.
    using progress::admit;
    /// `attempt current()`: describes the attempt that was just admitted.
    using progress::current;
    /// `step report(permit&, verdict)`: answers `wait` or `stop`, as `admit` would next.
    using progress::report;
    /// `bool admit_hedge(permit&)`: may a copy of the running attempt start now? A hedge counts as
    /// an attempt, but never waits, and a refusal does not end the call.
    using progress::admit_hedge;
    /// Like `report`, while a copy still runs. A transient failure leaves the decision to that copy
    /// (the answer is `go`), and its hint still holds afterwards.
    using progress::report_hedged;
    /// `step cancel(permit&)`: ends the call as `cancelled`, unless it has ended already.
    using progress::cancel;
    /// `fail(permit&, exception_ptr)`: the same for an exception that no classifier claimed. The
    /// observer hears of a permanent failure, and the guards learn nothing.
    using progress::fail;
    /// Starts afresh: the count, the backoff and the time limit.
    using progress::reset;

    // As in an `outcome`, but `reason()` is empty until the end.
    using progress::attempts;
    using progress::hint;
    using progress::reason;
    using progress::waited;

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
