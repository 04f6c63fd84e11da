// What can interrupt an asynchronous call: a timer, a guard, a stop token or Asio's cancellation.
#pragma once

#include <again/detail/asio/flavour.hpp>
#include <again/detail/asio/mailbox.hpp>
#include <again/detail/asio/strand.hpp>
#include <again/options.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

namespace again { inline namespace AGAIN_ABI { namespace detail { inline namespace AGAIN_ASIO {

/// The part of a call that does not depend on its types. `wake` and `request_cancel` may be called
/// from any thread; everything else runs on `executor()`.
///
/// Queued handlers hold it weakly, so that destroying the `io_context` frees the call.
class interrupts : public waker, public std::enable_shared_from_this<interrupts> {
public:
    /// With `concurrent`, things can happen beside the call's coroutine, so it gets a strand.
    interrupts(const net::any_io_executor& given, clock_source* clock, bool concurrent)
        : executor_{concurrent ? strand_on(given) : given},
          mailbox_{concurrent ? &mailbox::of(executor_) : nullptr}, clock_{clock} {}

    [[nodiscard]] const net::any_io_executor& executor() const noexcept { return executor_; }
    [[nodiscard]] net::cancellation_slot slot() noexcept { return signal_.slot(); }

    void wake() noexcept override {
        later([](interrupts& self) { self.end_wait(); });
    }

    /// The flag is set at once, so that no further attempt starts.
    void request_cancel() noexcept {
        cancelled_ = true;
        later(
            [](interrupts& self) { self.watching_ ? self.interrupt_attempt() : self.end_wait(); });
    }

    void listen_for_stop([[maybe_unused]] const options& settings) {
#ifdef __cpp_lib_jthread
        if (settings.stop.stop_possible()) {
            on_stop_.emplace(settings.stop, stopper{this, settings.graceful_stop});
        }
#endif
    }

protected:
    [[nodiscard]] bool cancelled() const noexcept { return cancelled_; }
    [[nodiscard]] time_point now() const noexcept { return detail::now(clock_); }

    /// A backoff, or a wait in a guard's queue. Even the shortest lets other work run.
    net::awaitable<void> wait(nanoseconds delay) {
        woken_ = false;
        return clock_ != nullptr ? wait_on_clock(alarm::use::task, delay) : pause(delay);
    }

    /// A wait while attempts are running. It ends at `due`, or by an `end_wait` at any time since
    /// the last such wait.
    net::awaitable<void> wait_beside_attempts(time_point due) {
        const nanoseconds left = woken_ ? nanoseconds{} : until(due, now());
        if (clock_ != nullptr && left.count() > 0 && due != time_point::max()) {
            co_await wait_on_clock(alarm::use::attempt, left);
        } else {
            co_await sleep(left);
        }
        woken_ = false;
    }

    void end_wait() {
        woken_ = true;
        if (timer_ && !watching_) {
            timer_->cancel();
        }
    }

    /// An attempt is about to run in the call's own coroutine.
    void watch(std::optional<nanoseconds> limit) {
        watching_ = true;
        timed_out_ = false;
        if (limit && clock_ != nullptr) {
            alarm_ = std::make_unique<clock_wait>(*this, alarm::use::attempt, *limit);
            set_timeout(clock_->ask(alarm_->wait));
        } else if (limit) {
            set_timeout(*limit);
        }
    }

    /// The attempt is over. True if it was interrupted, which its coroutine must now forget.
    bool unwatch() {
        watching_ = false;
        alarm_.reset();
        ++attempt_serial_;
        return std::exchange(interrupted_, false);
    }

    [[nodiscard]] bool timed_out() const noexcept { return timed_out_; }

private:
    /// A wait on a clock of the user's, which cuts the real timer short when it has news.
    struct clock_wait final : waker {
        clock_wait(interrupts& owner, alarm::use kind, nanoseconds delay) noexcept
            : call{owner}, wait{kind, delay, this}, scope{owner.clock_, wait} {}

        void wake() noexcept override {
            call.later([](interrupts& self) {
                if (self.alarm_ && self.timer_) {
                    self.timer_->cancel();
                }
            });
        }

        interrupts& call;
        alarm wait;
        alarm_scope scope;
    };

    struct stopper {
        void operator()() const noexcept { graceful ? call->wake() : call->request_cancel(); }
        interrupts* call;
        bool graceful;
    };

    template <class Work>
    void later(Work work) {
        mailbox_->post(executor_, [weak = weak_from_this(), work] {
            if (const auto self = weak.lock()) {
                work(*self);
            }
        });
    }

    net::steady_timer& timer_for(nanoseconds real) {
        if (!timer_) {
            timer_.emplace(executor_);
        }
        timer_->expires_after(real);
        return *timer_;
    }

    net::awaitable<void> sleep(nanoseconds real) {
        return timer_for(real).async_wait(net::redirect_error(net::use_awaitable, timer_error_));
    }

    net::awaitable<void> pause(nanoseconds real) {
        return real.count() > 0 ? sleep(real) : net::post(executor_, net::use_awaitable);
    }

    net::awaitable<void> wait_on_clock(alarm::use kind, nanoseconds delay) {
        alarm_ = std::make_unique<clock_wait>(*this, kind, delay);
        while (!alarm_->wait.rings && !woken_) {
            co_await pause(clock_->ask(alarm_->wait));
        }
        alarm_.reset();
    }

    void set_timeout(nanoseconds real) {
        timer_for(real).async_wait(
            [weak = weak_from_this(), serial = attempt_serial_](net_error /*cut_short*/) {
                if (const auto self = weak.lock(); self && serial == self->attempt_serial_) {
                    self->on_timer();
                }
            });
    }

    void on_timer() {
        if (alarm_ && !alarm_->wait.rings) {
            set_timeout(clock_->ask(alarm_->wait));
            return;
        }
        alarm_.reset();
        timed_out_ = true;
        interrupt_attempt();
    }

    void interrupt_attempt() {
        interrupted_ = true;
        signal_.emit(net::cancellation_type::terminal);
    }

    net::any_io_executor executor_;
    mailbox* mailbox_; // null unless other threads can reach the call
    clock_source* clock_;
    net::cancellation_signal signal_;
    std::optional<net::steady_timer> timer_; // for waits, and for an attempt's timeout
    net_error timer_error_;
    std::unique_ptr<clock_wait> alarm_;
    std::uint32_t attempt_serial_ = 0;
    std::atomic<bool> cancelled_ = false;
    bool woken_ = false;
    bool watching_ = false;
    bool interrupted_ = false;
    bool timed_out_ = false;
#ifdef __cpp_lib_jthread
    std::optional<std::stop_callback<stopper>> on_stop_; // Last, so that it is the first to go.
#endif
};

}}}} // namespace again::AGAIN_ABI::detail::AGAIN_ASIO
