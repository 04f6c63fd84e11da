// Lets other threads post to a call without racing the destruction of its context.
#pragma once

#include <again/detail/asio/flavour.hpp>

#include <mutex>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail { inline namespace AGAIN_ASIO {

/// One for each execution context. Services shut down newest first, so if it is made after a
/// strand, it closes before that strand and the scheduler are cleared.
class mailbox final : public net::execution_context::service {
public:
    using key_type = mailbox;
    static inline net::execution_context::id id;

    explicit mailbox(net::execution_context& owner) : service{owner} {}

    static mailbox& of(const net::any_io_executor& strand) {
        return net::use_service<mailbox>(net::query(strand, net::execution::context));
    }

    /// Drops the work once the context is shutting down.
    template <class Work>
    void post(const net::any_io_executor& strand, Work work) {
        const std::scoped_lock lock{mutex_};
        if (open_) {
            net::post(strand, std::move(work));
        }
    }

private:
    void shutdown() override {
        const std::scoped_lock lock{mutex_};
        open_ = false;
    }

    std::mutex mutex_;
    bool open_ = true;
};

}}}} // namespace again::AGAIN_ABI::detail::AGAIN_ASIO
