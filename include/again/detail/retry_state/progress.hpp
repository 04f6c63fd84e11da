// Every decision about one call: the inside of a `retry_state`, which documents its members.
#pragma once

#include <again/backoff.hpp>
#include <again/detail/options/queries.hpp>
#include <again/detail/retry_state/tickets.hpp>
#include <again/detail/retry_state/timings.hpp>
#include <again/outcome.hpp>

#include <optional>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Refers to any policy, so that `progress` need not be a template.
class backoff_ref {
public:
    template <backoff_policy Policy>
    explicit backoff_ref(const Policy& policy) noexcept
        : policy_{&policy}, call_{[](const void* erased, const backoff_context& context) {
              return delay_of(*static_cast<const Policy*>(erased), context);
          }} {}

    nanoseconds operator()(const backoff_context& context) const { return call_(policy_, context); }

private:
    const void* policy_;
    nanoseconds (*call_)(const void*, const backoff_context&);
};

class progress {
public:
    /// Borrows the policy and options, and allocates nothing. The call's time starts at `reset`, or
    /// at an `admit` that needs it. Until then each wait is taken to be made in full.
    progress(backoff_ref backoff, const options& settings)
        : backoff_{backoff}, options_{&settings}, random_{settings.seed},
          last_attempt_{settings.max_attempts}, watched_{is_watched(settings)} {
        validate(settings);
    }

    [[nodiscard]] AGAIN_INLINE step admit(tickets& holder, const result_view& last = {}) {
        if (reason_ || stop_requested(*options_)) [[unlikely]] {
            return cancel(holder, last);
        }
        return watched_ || delay_.count() > 0 ? admit_with_care(holder, last) : begin_attempt();
    }

    [[nodiscard]] attempt current() const noexcept {
        return describe(*options_, attempts_, latest_, time_left(admitted_));
    }

    /// Counts an attempt. A first one that `is_plain` allows needs this in place of `admit`.
    step begin_attempt() noexcept {
        if (attempts_ < unlimited - 1) [[likely]] { // So `unlimited` is never reached.
            ++attempts_;
        }
        return {step::action::go};
    }

    AGAIN_INLINE step report(tickets& holder, const verdict& said, const result_view& last = {}) {
        if (reason_) [[unlikely]] {
            return cancel(holder, last);
        }
        const verdict_kind before = latest_.kind();
        record(said);
        if (!said.is_retry() || exhausted() || hint_ > options_->max_hint ||
            stop_requested(*options_)) {
            return end_after_attempt(holder, last);
        }
        const bool at_once = said.kind() == verdict_kind::retry_now &&
                             (before != said.kind() || said.has_progress());
        const nanoseconds backoff = at_once ? nanoseconds{} : next_backoff();
        if (started_ || hint_.count() > 0) {
            return plan_wait(holder, backoff, last);
        }
        waited_ = add(waited_, backoff);
        return {step::action::wait, backoff};
    }

    [[nodiscard]] bool admit_hedge(tickets& holder) {
        if (reason_ || copy_failed_ || out_of_attempts() || stop_requested(*options_)) {
            return false;
        }
        holder.timed_ = true;
        if (time_point time = now(); ask(holder, time).what != admission::action::go) {
            holder.abandon();
            return false;
        }
        holder.copy_ = timings_.on_hedge();
        return begin_attempt().is_go();
    }

    step report_hedged(tickets& holder, const verdict& said, result_view last = {}) {
        if (reason_ || said.is_success() || said == verdict::fail() || attempt_stopped(*options_)) {
            return report(holder, said, last);
        }
        record(said);
        timings_.on_verdict(holder.copy_, said);
        copy_failed_ = true;
        holder.release({again::report::fate::finished, said}, now());
        return {step::action::go};
    }

    AGAIN_NOINLINE step cancel(tickets& holder, result_view last = {}) {
        holder.abandon(true);
        holder.copy_ = 0; // It gave no verdict.
        if (!reason_) {
            count_wait(now());
            end(holder, stop_reason::cancelled, last);
        }
        return {step::action::stop};
    }

    AGAIN_NOINLINE void fail(tickets& holder, const std::exception_ptr& thrown) {
        holder.abandon(attempt_stopped(*options_)); // It may have thrown in order to stop.
        if (!reason_) {
            record(verdict::fail());
            end(holder, stop_reason::permanent_failure, result_view::of_exception(&thrown));
        }
    }

    void reset() {
        const random_source kept = random_;
        *this = progress{backoff_, *options_};
        random_ = kept;
        start_clock(watched_ ? now() : time_point{});
    }

    [[nodiscard]] std::optional<stop_reason> reason() const noexcept { return reason_; }
    [[nodiscard]] int attempts() const noexcept { return attempts_; }
    [[nodiscard]] nanoseconds waited() const noexcept { return waited_; }
    [[nodiscard]] std::optional<nanoseconds> hint() const noexcept {
        return hint_ == no_hint ? std::nullopt : std::optional{hint_};
    }

    [[nodiscard]] summary ending() const noexcept {
        summary made{reason_.value_or(stop_reason::cancelled), out_of_attempts(), attempts_,
                     waited_};
        // In place: g++ stalls on copying an optional that it has just built.
        if (hint_ != no_hint) {
            made.hint = hint_;
        }
        return made;
    }

private:
    /// How often a caller with no waker asks a guard again: short beside a network round trip.
    static constexpr std::chrono::milliseconds poll_interval{10};
    /// Clients given the same hint return spread over this fraction of it: a fifth.
    static constexpr int hint_spread_divisor = 5;
    /// Enough for any policy that grows from its last delay to reach its cap.
    static constexpr int replayed_delays = 64;
    static constexpr nanoseconds no_hint{-1};

    [[nodiscard]] time_point now() const noexcept { return detail::now(options_->clock); }

    void start_clock(time_point time) noexcept {
        start_ = time;
        end_ = end_of_call(*options_, time);
        started_ = true;
    }

    [[nodiscard]] nanoseconds time_left(time_point time) const noexcept {
        return end_ == time_point::max() ? nanoseconds::max() : until(end_, time);
    }

    /// The next attempt's number, counted from the latest progress.
    [[nodiscard]] int next_counted() const noexcept { return attempts_ - restored_ + 1; }

    [[nodiscard]] bool out_of_attempts() const noexcept { return attempts_ >= last_attempt_; }

    [[nodiscard]] bool exhausted() const noexcept {
        return out_of_attempts() || amend::is_last(latest_);
    }

    // Before an attempt.

    /// Counts the part of the wait that has passed. True if that is all of it.
    AGAIN_NOINLINE bool count_wait(time_point time) noexcept {
        // At the end of time a fake clock stands still, and every wait is over.
        const nanoseconds passed =
            time == time_point::max() ? delay_ : shorter(delay_, time - wait_start_);
        waited_ = add(waited_, passed);
        timings_.on_queued(queued_ ? passed : nanoseconds{});
        delay_ -= passed;
        wait_start_ = time;
        return delay_.count() == 0;
    }

    AGAIN_INLINE admission ask(tickets& holder, time_point& time) {
        if (time_left(time).count() == 0) {
            return admission::stop(stop_reason::out_of_time);
        }
        const ticket fresh{.attempt = next_counted(),
                           .max_attempts = options_->max_attempts,
                           .cost = options_->cost,
                           .max_hint = options_->max_hint,
                           .attempt_timeout = options_->attempt_timeout,
                           .deadline = end_,
                           .began = start_,
                           .since = time,
                           .waker = holder.waker_,
                           .holds_thread = holder.holds_thread_};
        holder.clock_ = options_->clock;
        const admission answer = holder.acquire(options_->guards, fresh, time);
        admitted_ = time;
        // Asking may have taken a while.
        const bool stopped = stop_requested(*options_);
        const bool goes = answer.what == admission::action::go;
        if (goes && (stopped || time_left(time).count() == 0)) {
            holder.release({again::report::fate::unsent}, time);
            return admission::stop(stopped ? stop_reason::cancelled : stop_reason::out_of_time);
        }
        if (goes && holder.attempt_ > next_counted()) {
            count_others(holder.attempt_ - next_counted());
        }
        return answer;
    }

    /// Other calls have made this many attempts at the same job. The policy is taken through the
    /// last few of their delays, since its next may depend on them.
    AGAIN_NOINLINE void count_others(int others) {
        const int skipped =
            others - others_ > replayed_delays ? others - others_ - replayed_delays : 0;
        position_.retry += skipped;
        for (others_ += skipped; others_ < others; ++others_) {
            position_.advance(backoff_, random_, plain_retry);
        }
        set_last_attempt();
    }

    void set_last_attempt() noexcept {
        const int allowed = options_->max_attempts - others_;
        last_attempt_ = allowed > unlimited - restored_ ? unlimited : allowed + restored_;
    }

    AGAIN_NOINLINE step admit_with_care(tickets& holder, result_view last) {
        holder.timed_ = delay_.count() > 0 || needs_time(*options_, next_counted());
        time_point time = holder.timed_ ? now() : time_point{};
        if (!started_) {
            start_clock(time);
        }
        if (delay_.count() > 0 && !count_wait(time) && !queued_) {
            return {step::action::wait, delay_};
        }
        delay_ = {};
        const admission answer = ask(holder, time);
        queued_ = answer.what == admission::action::wait;
        const admission refusal = queued_ ? foresee(*options_, time, time) : answer;
        if (refusal.what == admission::action::stop) {
            return end_refused(holder, refusal, last);
        }
        if (queued_) {
            const nanoseconds wait = shorter(until(answer.until, time), time_left(time));
            return begin_wait(holder.waker_ != nullptr ? wait : shorter(wait, poll_interval), time);
        }
        holder.copy_ = 0;
        timings_.on_attempt(time);
        return begin_attempt();
    }

    step end_refused(tickets& holder, const admission& refusal, result_view last) {
        holder.abandon();
        hint_ = refusal.hint.value_or(hint_);
        return end(holder, refusal.reason, last);
    }

    // After an attempt.

    void record(const verdict& said) noexcept {
        const nanoseconds earlier = std::exchange(hint_, amend::raw_hint(said));
        if (copy_failed_) [[unlikely]] {
            hint_ = said.is_success() ? hint_ : longer(hint_, earlier);
            copy_failed_ = false;
        }
        if (amend::assign(latest_, said) && said.has_progress()) [[unlikely]] {
            restore_count();
        }
    }

    AGAIN_NOINLINE void restore_count() noexcept {
        restored_ = attempts_;
        others_ = 0;
        position_ = {};
        set_last_attempt();
    }

    nanoseconds next_backoff() { return position_.advance(backoff_, random_, latest_); }

    /// max(backoff, hint * U[1, 1.2]). Near the time limit the wait narrows, leaving the attempt
    /// half of what the hint leaves.
    nanoseconds obey_hint(nanoseconds backoff, nanoseconds left) noexcept {
        const nanoseconds room = longer(left - hint_, {}) / 2;
        const bool backoff_fits = backoff < left || left == nanoseconds::max();
        const nanoseconds spread = backoff_fits ? shorter(hint_ / hint_spread_divisor, room) : room;
        return longer(backoff_fits ? backoff : hint_, hint_ + random_.between({}, spread));
    }

    AGAIN_NOINLINE step plan_wait(tickets& holder, nanoseconds backoff, result_view last) {
        const time_point time = now();
        const nanoseconds left = time_left(time);
        const nanoseconds delay = hint_.count() > 0 ? obey_hint(backoff, left) : backoff;
        if (delay >= left && left != nanoseconds::max()) {
            return end(holder, stop_reason::out_of_time, last);
        }
        holder.release({again::report::fate::finished, latest_, delay}, time);
        if (const admission refusal = foresee(*options_, add(time, delay), time);
            refusal.what == admission::action::stop) {
            return end_refused(holder, refusal, last);
        }
        tell_observer(holder, delay, time, last);
        return begin_wait(delay, time);
    }

    step begin_wait(nanoseconds delay, time_point time) noexcept {
        wait_start_ = time;
        delay_ = delay;
        return {step::action::wait, delay};
    }

    step end_after_attempt(tickets& holder, result_view last) {
        using enum stop_reason;
        if (!latest_.is_success() && attempt_stopped(*options_)) {
            // The stop may have caused the failure, so no guard counts it. But only a server hints.
            return latest_.hint() ? end(holder, cancelled, last) : cancel(holder, last);
        }
        switch (latest_.kind()) {
        case verdict_kind::success: return end(holder, succeeded, last);
        case verdict_kind::fail: return end(holder, permanent_failure, last);
        case verdict_kind::unavailable: return end(holder, unavailable, last);
        default: break;
        }
        if (exhausted()) {
            return end(holder, attempts_exhausted, last);
        }
        return end(holder, stop_requested(*options_) ? cancelled : hint_too_long, last);
    }

    AGAIN_NOINLINE step end(tickets& holder, stop_reason reason, result_view last) {
        reason_ = reason;
        if (watched_) {
            const time_point time = holder.timed_ || options_->observer ? now() : time_point{};
            holder.release({again::report::fate::finished, latest_}, time);
            tell_observer(holder, {}, time, last);
        }
        return {step::action::stop};
    }

    void tell_observer(const tickets& holder, nanoseconds delay, time_point time,
                       result_view last) {
        if (options_->observer) {
            event next{last, attempts_, delay, time - start_, latest_, hint(), reason_};
            timings_.fill(next, holder.copy_, time);
            notify(options_->observer, next);
        }
    }

    backoff_ref backoff_;
    const options* options_;
    random_source random_;

    time_point start_;
    time_point end_ = time_point::max();
    time_point admitted_;   // when the latest attempt began
    time_point wait_start_; // with `delay_`, what is left of the wait under way
    nanoseconds delay_{};
    nanoseconds waited_{};
    backoff_position position_;
    timings timings_;
    nanoseconds hint_ = no_hint;
    verdict latest_ = verdict::success();
    int attempts_ = 0;
    int others_ = 0;   // made at the same job by other calls
    int restored_ = 0; // made up to the latest progress
    int last_attempt_; // that `max_attempts` allows
    std::optional<stop_reason> reason_;
    bool watched_;
    bool started_ = false;
    bool queued_ = false;      // the wait is a guard's, which may end early
    bool copy_failed_ = false; // a copy of the running attempt has failed
};

}}} // namespace again::AGAIN_ABI::detail
