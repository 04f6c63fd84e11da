// A driver for again::retry_state in virtual time.
#pragma once

#include "world.hpp"

#include <again/retry.hpp>

#include <memory>

namespace fleet {

/// Takes the verdict on an attempt, or on a whole call.
using answer = std::function<void(verdict)>;
/// Makes one attempt, which may take so many seconds, and answers later.
using operation = std::function<void(double remaining, const answer&)>;

/// Lives as long as an event refers to it.
class call final : public again::waker, public std::enable_shared_from_this<call> {
public:
    call(world& where, const again::any_backoff& backoff, const again::options& settings,
         operation attempt, answer done)
        : world_{where}, state_{backoff, settings}, attempt_{std::move(attempt)},
          done_{std::move(done)} {}

    void start() { obey(state_.admit(permit_)); }

    void wake() noexcept override {
        if (!weak_from_this().expired()) {
            resume_after(0s);
        }
    }

private:
    void resume_after(nanoseconds delay) {
        world_.after(delay, [self = shared_from_this(), turn = turn_] {
            if (self->turn_ == turn) {
                self->start();
            }
        });
    }

    void obey(again::step next) {
        ++turn_; // Whatever was scheduled before is void.
        if (next.is_wait()) {
            resume_after(next.delay);
        } else if (next.is_go()) {
            const auto remaining = state_.current().remaining;
            attempt_(remaining ? in_seconds(*remaining) : HUGE_VAL,
                     [self = shared_from_this()](verdict said) {
                         self->obey(self->state_.report(self->permit_, said));
                     });
        } else if (state_.reason() == again::stop_reason::succeeded) {
            done_(verdict::success());
        } else {
            done_(state_.hint() ? verdict::retry_after(*state_.hint()) : verdict::retry());
        }
    }

    world& world_;
    again::retry_state state_;
    again::permit permit_{*this};
    operation attempt_;
    answer done_;
    std::uint64_t turn_ = 0;
};

} // namespace fleet
