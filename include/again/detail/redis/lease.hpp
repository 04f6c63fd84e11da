// One attempt's claim on a job: asked for, kept alive, and settled.
#pragma once

#include <again/backoff.hpp>
#include <again/detail/redis/ledger_script.hpp>
#include <again/detail/redis/process.hpp>
#include <again/detail/sleeper.hpp>

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>
#include <thread>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Another machine cannot wake us, so we ask again: soon at first, and seldom after a long wait.
inline nanoseconds poll_delay(nanoseconds waited) noexcept {
    return std::clamp<nanoseconds>(waited / 4, std::chrono::milliseconds{10},
                                   std::chrono::seconds{1});
}

/// Its times are real ones, as Redis's are, whatever the call's clock.
class lease : pinned {
public:
    /// A forked child has no copy of the thread and no say in the job, so it only forgets.
    struct deleter {
        void operator()(lease* held) const noexcept {
            if (!held->inherited()) {
                delete held;
            }
        }
    };
    using pointer = std::unique_ptr<lease, deleter>;

    lease(record& job, nanoseconds length, nanoseconds ttl)
        : job_{job}, length_{length}, ttl_{ttl} {}
    ~lease() { end_thread(); }

    [[nodiscard]] bool inherited() const noexcept { return process_ != ::getpid(); }
    [[nodiscard]] bool granted() const noexcept { return attempt_ != 0; }
    [[nodiscard]] bool settled() const noexcept { return settled_; }

    /// Its attempt's number, counted from the job's latest progress.
    [[nodiscard]] int attempt() const noexcept { return static_cast<int>(attempt_ - restored_); }

    /// May be asked again, and is counted once.
    record::answer ask(int max_attempts, bool seen_leased = false) {
        const record::answer answer = job_.run("admit", stored_micros(ttl_), token_, max_attempts,
                                               stored_micros(length_), seen_leased ? 1 : 0);
        attempt_ = answer.number;
        restored_ = granted() ? static_cast<std::uint64_t>(stored_micros(answer.wait)) : 0;
        return answer;
    }

    /// Renews it from a thread until it is settled or lost, for at most `span`.
    void keep_alive(nanoseconds span) {
        thread_ = quiet_thread([this, end = add(now(), span)] {
            const nanoseconds usual = longer(length_ / renewals_a_lease, poll_delay({}));
            for (nanoseconds pause = usual; rest(pause) && now() < end;) {
                const record::answer answer = send("renew", length_);
                if (is_lost(answer)) {
                    return;
                }
                pause = answer.failed() ? poll_delay(usual) : usual;
            }
        });
    }

    /// Tries once to record how the attempt ended. `delay` holds off the next.
    bool settle(std::string_view action, nanoseconds delay, bool progressed) {
        end_thread();
        restored_ = progressed ? attempt_ : restored_;
        action_ = action;
        next_attempt_ = add(now(), delay);
        const record::answer answer = send(action_, delay);
        is_lost(answer);
        return settled_ = !answer.failed();
    }

    /// Goes on trying, for as long as a lease lasts.
    void insist() {
        const time_point start = now();
        while (send(action_, until(next_attempt_, now())).failed() && now() - start < length_ &&
               rest(poll_delay(now() - start))) {
        }
        settled_ = true;
    }

    /// The same from a thread. Destruction waits for a refund, which would otherwise cost the job
    /// an attempt; anything else only makes others wait for the lease to end.
    void insist_in_background() {
        must_finish_ = action_ == "refund";
        thread_ = quiet_thread([this] { insist(); });
    }

private:
    /// So that a renewal can fail, or be late by most of a lease, with no harm.
    static constexpr int renewals_a_lease = 3;

    static time_point now() noexcept { return std::chrono::steady_clock::now(); }

    record::answer send(std::string_view action, nanoseconds span) {
        return job_.run(action, stored_micros(ttl_), token_, attempt_, stored_micros(span),
                        restored_);
    }

    bool is_lost(const record::answer& answer) {
        if (answer.code == ledger_code::lost && !std::exchange(lost_, true)) {
            job_.report("the lease was lost, so another worker may have run the job as well");
        }
        return lost_;
    }

    /// False if the thread is to end.
    bool rest(nanoseconds pause) {
        if (!ending_) {
            sleeper_.sleep(pause);
        }
        return !ending_;
    }

    void end_thread() {
        if (thread_.joinable()) {
            ending_ = !must_finish_;
            sleeper_.wake();
            thread_.join();
            ending_ = false;
        }
    }

    record& job_;
    nanoseconds length_;
    nanoseconds ttl_;
    pid_t process_ = ::getpid();
    /// Lua's numbers are exact to 2^53.
    std::int64_t token_ =
        random_source{}.between(nanoseconds{1}, nanoseconds{std::int64_t{1} << 52}).count();
    std::uint64_t attempt_ = 0;
    std::uint64_t restored_ = 0;
    std::string_view action_ = "refund";
    time_point next_attempt_;
    bool lost_ = false;
    bool must_finish_ = false;
    std::atomic<bool> ending_ = false;
    std::atomic<bool> settled_ = false;
    sleeper sleeper_;
    std::thread thread_;
};

}}} // namespace again::AGAIN_ABI::detail
