// The asynchronous loop, where each attempt is a race between copies.
#pragma once

#include <again/detail/asio/call.hpp>

#include <algorithm>
#include <exception>
#include <list>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail { inline namespace AGAIN_ASIO {

template <class Arguments>
class hedged_call : public async_call<Arguments> {
public:
    using async_call<Arguments>::async_call;
    using value_type = typename Arguments::value_type;

    net::awaitable<void> run() {
        for (step next = this->admit(); !next.is_stop(); next = this->admit()) {
            if (next.is_go()) {
                begin_race();
                for (time_point due = tend(); !copies_.empty(); due = tend()) {
                    co_await this->wait_beside_attempts(due);
                }
                if (escaped_) {
                    std::rethrow_exception(escaped_);
                }
                next = decision_;
            }
            if (next.is_wait()) {
                co_await this->wait(next.delay);
            }
        }
    }

private:
    struct copy {
        tickets own{nullptr};
        tickets* holder = &own;
        attempt current;
        time_point due = time_point::max();
        net::cancellation_signal signal;
        result<value_type> got;
        bool late = false;
        bool done = false;
    };

    net::awaitable<void> perform(copy& one) {
        if constexpr (std::is_void_v<value_type>) {
            co_await start_operation(this->given_.operation, one.current);
            store(one.got);
        } else {
            store(one.got, co_await start_operation(this->given_.operation, one.current));
        }
    }

    void launch(copy& one) {
        one.current = this->state_.current();
        one.due = add(this->now(), one.current.remaining.value_or(nanoseconds::max()));
        hedge_due_ = ++launched_ < this->given_.operation.copies
                         ? add(this->now(), this->given_.operation.delay)
                         : time_point::max();
        const auto finished = [this, keep_alive = this->shared_from_this(),
                               &one](std::exception_ptr thrown) {
            one.got.exception = std::move(thrown);
            one.done = true;
            this->end_wait();
        };
        net::co_spawn(this->executor(), perform(one),
                      net::bind_cancellation_slot(one.signal.slot(), finished));
    }

    void begin_race() {
        this->last_.value.reset();
        this->last_.exception = nullptr;
        decision_ = {step::action::go};
        launched_ = 0;
        copy& first = copies_.emplace_back();
        first.holder = &this->held();
        launch(first);
    }

    [[nodiscard]] bool decided() const noexcept { return !decision_.is_go() || escaped_; }

    /// Deals with what has happened, and says when to look again. An exception waits in `escaped_`
    /// until every copy has returned, since they refer to the operation.
    time_point tend() noexcept {
        try {
            collect();
            hedge_if_due();
        } catch (...) {
            escaped_ = std::current_exception();
        }
        std::erase_if(copies_, [this](copy& one) { return one.done && decided(); });
        time_point due = decided() || this->cancelled() ? time_point::max() : hedge_due_;
        for (copy& one : copies_) {
            one.late = one.late || this->now() >= one.due;
            if (decided() || one.late || this->cancelled()) {
                one.signal.emit(net::cancellation_type::terminal);
            }
            due = decided() || one.late ? due : std::min(due, one.due);
        }
        if (copies_.empty()) {
            this->held().abandon(); // if the first copy lost
        }
        return due;
    }

    void collect() {
        for (auto one = copies_.begin(); one != copies_.end() && !decided();) {
            if (!one->done) {
                ++one;
                continue;
            }
            this->last_.value.reset();
            if (one->got.value) {
                this->last_.value.emplace(std::move(*one->got.value));
            }
            this->last_.exception = one->got.exception;
            decision_ = this->settle(*one->holder, one->late, copies_.size() == 1);
            one = copies_.erase(one);
        }
    }

    void hedge_if_due() {
        if (decided() || this->cancelled() || this->now() < hedge_due_) {
            return;
        }
        hedge_due_ = time_point::max();
        std::list<copy> extra(1);
        if (this->state_.admit_hedge(extra.front().own)) {
            launch(extra.front());
            copies_.splice(copies_.end(), extra);
        }
    }

    std::list<copy> copies_; // those of this attempt that are not yet accounted for
    time_point hedge_due_;
    int launched_ = 0;
    step decision_{step::action::go};
    std::exception_ptr escaped_;
};

}}}} // namespace again::AGAIN_ABI::detail::AGAIN_ASIO
