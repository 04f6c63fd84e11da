// A rival that reads quota headers as GitHub's client libraries do: once a response says that
// nothing is left, it sends nothing until the reset. For a bucket, whose reset is when it is full,
// it waits only for what the call needs.
#pragma once

#include "world.hpp"

#include <again/guard.hpp>

#include <algorithm>

namespace fleet {

class wait_at_zero final : public again::guard {
public:
    again::admission admit(again::ticket& /*caller*/, again::time_point now) override {
        return now < until_ ? again::admission::wait_until(until_) : again::admission::go();
    }

    void release(again::ticket& caller, const again::report& result,
                 again::time_point now) noexcept override {
        for (const auto unit : {again::quota::unit::requests, again::quota::unit::cost}) {
            const double cost = unit == again::quota::unit::cost ? caller.cost : 1;
            if (const auto read = result.verdict.quota_in(unit); read && read->remaining < cost) {
                const double share = read->is_bucket ? cost / read->limit : 1;
                until_ = std::max(until_, now + again::duration{read->reset * share});
            }
        }
    }

private:
    again::time_point until_;
};

} // namespace fleet
