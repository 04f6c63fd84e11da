// The interface between calls and the state that they share: budgets, breakers, rate limits.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/verdict.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

namespace again { inline namespace AGAIN_ABI {

/// A guard's answer.
struct admission {
    enum class action : std::uint8_t { go, wait, stop };

    static constexpr admission go() noexcept { return {}; }
    /// The caller asks again, with the same ticket, by `time` at the latest. It may ask sooner.
    static constexpr admission wait_until(instant time) noexcept {
        return {.what = action::wait, .until = time};
    }
    /// Ends the call.
    static constexpr admission stop(stop_reason reason = stop_reason::refused) noexcept {
        return {.what = action::stop, .reason = reason};
    }
    /// Ends the call, and says how soon it is worth coming back.
    static constexpr admission stop(stop_reason reason, duration hint) noexcept {
        return {.what = action::stop, .reason = reason, .hint = detail::longer(hint, {})};
    }

    action what = action::go;
    stop_reason reason = stop_reason::refused;
    time_point until{};
    std::optional<nanoseconds> hint{};
};

/// What a driver does next.
struct step {
    using action = admission::action;

    action what;
    nanoseconds delay{}; ///< for `wait`

    [[nodiscard]] bool is_go() const noexcept { return what == action::go; }
    [[nodiscard]] bool is_wait() const noexcept { return what == action::wait; }
    [[nodiscard]] bool is_stop() const noexcept { return what == action::stop; }
};

/// One attempt's dealings with one guard. It keeps its address from the first `admit` to `release`.
struct ticket {
    /// Above 1 for retries and hedges, and 1 again after progress. A guard that knows of earlier
    /// calls' attempts may raise it as it says go; the count towards `max_attempts` and the backoff
    /// continue from there.
    int attempt = 1;
    int max_attempts = 1;                             ///< the call's option of that name
    double cost = 1;                                  ///< likewise
    nanoseconds max_hint = nanoseconds::max();        ///< likewise
    nanoseconds attempt_timeout = nanoseconds::max(); ///< likewise
    time_point deadline = time_point::max();          ///< when the call's time runs out
    time_point began{};                               ///< when the call did
    time_point since{};            ///< when this attempt first asked any guard: its queue order
    again::waker* waker = nullptr; ///< null for a caller that polls
    bool holds_thread = false;     ///< so any call on this thread meanwhile is nested in it

    std::uint64_t note = 0; ///< the guard's own, kept until release
    time_point noted_at{};  ///< likewise

    /// Makes a waiting caller ask again. Not to be called once `release` has returned.
    void wake() const noexcept {
        if (waker != nullptr) {
            waker->wake();
        }
    }

    /// The answer for a caller who certainly cannot go before `time`: wait, or stop at once if that
    /// is beyond its `max_hint` or time limit.
    [[nodiscard]] constexpr admission hold_until(time_point time, time_point now) const noexcept {
        const nanoseconds hold = detail::until(time, now);
        if (hold > max_hint) {
            return admission::stop(stop_reason::hint_too_long, hold);
        }
        return time >= deadline ? admission::stop(stop_reason::out_of_time, hold)
                                : admission::wait_until(time);
    }
};

/// What became of a ticket.
struct report {
    enum class fate : std::uint8_t {
        unsent,    ///< no attempt was made: refund whatever it took
        abandoned, ///< made, but no evidence: cancelled, unclassified or a losing hedge
        finished,  ///< made and classified
    };

    fate what = fate::unsent;
    again::verdict verdict = again::verdict::fail(); ///< if finished
    std::optional<nanoseconds> next_delay{};         ///< the wait that follows, if the call goes on
    bool cancelled = false;                          ///< is why it was abandoned
};

/// Stands between calls and a service. Many threads may call one guard at once.
///
/// A ticket that was told to go or to wait is released exactly once, however often it was asked
/// about. While it waits it may hold a place in a queue and nothing else. Whatever a ticket that
/// goes holds should be a lease that expires, so that a hung call cannot block the rest for ever.
class guard : detail::pinned {
public:
    virtual ~guard() = default;

    virtual admission admit(ticket& caller, time_point now) = 0;
    virtual void release(ticket& caller, const report& result, time_point now) noexcept = 0;

    /// A stop, if the guard knows now that it will refuse anyone who asks at `when`. A call then
    /// ends at once instead of waiting to be refused.
    virtual admission foresee(time_point /*when*/, time_point /*now*/) { return admission::go(); }

    /// True if `admit` or `release` waits for I/O. The Asio driver refuses such a guard.
    [[nodiscard]] virtual bool blocks() const noexcept { return false; }

    /// False if `admit` and `release` ignore the time for an attempt of this number. If all of a
    /// call's guards say so, it may not read the clock.
    [[nodiscard]] virtual bool needs_time(int /*attempt*/) const noexcept { return true; }

    /// Up to when what it remembers matters. A full `keyed` drops the earliest first, and never
    /// one that says `time_point::max()`.
    [[nodiscard]] virtual time_point matters_until() const noexcept { return time_point::min(); }

    /// True if it keeps other calls from the same job, so that `fallback` must not go round it.
    [[nodiscard]] virtual bool is_exclusive() const noexcept { return false; }
};

namespace detail {

/// The part of a `guard_list` that owns nothing. Inline, so that options never allocate for it.
class guard_pointers {
public:
    static constexpr std::size_t capacity = 8;

    guard_pointers() = default;
    // Not an initializer_list, which g++ 12 cannot build inside a co_await.
    template <std::convertible_to<guard*>... Pointers>
    guard_pointers(Pointers... guards) {
        (push_back(guards), ...);
    }

    template <class... Others>
        requires(!(std::convertible_to<Others, guard*> && ...) &&
                 !(std::derived_from<Others, guard_pointers> || ...))
    guard_pointers(const Others&... /*guards*/) {
        static_assert(
            never<Others...>,
            "again: options.guards holds pointers, and this g++ corrupts a shared one inside co_await, so name the options first");
    }

    void push_back(guard* added) {
        detail::require(added != nullptr, "again: options.guards holds a null pointer");
        detail::require(size_ < capacity, "again: options.guards holds more than 8 guards");
        detail::require(!contains(added), "again: options.guards holds the same guard twice");
        guards_[size_++] = added;
    }

    [[nodiscard]] guard* const* begin() const noexcept { return guards_.data(); }
    [[nodiscard]] guard* const* end() const noexcept { return guards_.data() + size_; }
    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

    [[nodiscard]] bool contains(const guard* wanted) const noexcept {
        for (const guard* const each : *this) {
            if (each == wanted) {
                return true;
            }
        }
        return false;
    }

private:
    std::size_t size_ = 0;
    std::array<guard*, capacity> guards_{};
};

template <class Pointer>
concept guard_pointer =
    std::convertible_to<Pointer, guard*> || std::convertible_to<Pointer, std::shared_ptr<guard>>;

} // namespace detail

/// The guards of a call. It keeps alive those given as a `shared_ptr`.
class guard_list : public detail::guard_pointers {
public:
    guard_list() = default;
    explicit guard_list(const detail::guard_pointers& borrowed) noexcept
        : guard_pointers{borrowed} {}

    template <detail::guard_pointer... Pointers>
    guard_list(const Pointers&... guards) {
        (push_back(guards), ...);
    }

    template <class... Others>
        requires(!(detail::guard_pointer<Others> && ...) &&
                 !(std::derived_from<Others, guard_pointers> || ...))
    guard_list(const Others&... /*guards*/) {
        static_assert(
            detail::never<Others...>,
            "again: options.guards holds pointers to guards, as in {&budget, breakers.get(host)}");
    }

    using guard_pointers::push_back;

    template <std::derived_from<guard> Guard>
    void push_back(const std::shared_ptr<Guard>& added) {
        push_back(added.get());
        keep(added);
    }

    /// Adds those of another list that are not here yet.
    void merge(const guard_list& others) {
        for (guard* const each : others) {
            if (!contains(each)) {
                push_back(each);
            }
        }
        keep(others.owned_);
    }

private:
    using owner = std::shared_ptr<const void>;

    void keep(owner more) {
        if (more) {
            owned_ = owned_ ? std::make_shared<std::pair<owner, owner>>(owned_, std::move(more))
                            : std::move(more);
        }
    }

    owner owned_;
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
