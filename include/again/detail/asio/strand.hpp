// The strand that a call runs on when things can happen beside its coroutine.
#pragma once

#include <again/detail/asio/flavour.hpp>

#include <string_view>
#include <typeinfo>

namespace again { inline namespace AGAIN_ABI { namespace detail { inline namespace AGAIN_ASIO {

/// The executor itself if it is a strand, and otherwise a new strand on it.
inline net::any_io_executor strand_on(const net::any_io_executor& executor) {
#ifdef __cpp_rtti
    // A strand on the usual executor fits inside an `any_io_executor`. One on a type-erased
    // executor does not, and every copy of it allocates.
    using usual = net::io_context::executor_type;
    if (executor.target_type() == typeid(usual)) {
        return net::make_strand(*executor.target<usual>());
    }
    // Asio cannot be asked. But whatever it wraps, a strand's type has a name that begins alike.
    const std::string_view model = typeid(net::strand<usual>).name();
    const std::string_view word = "strand";
    if (std::string_view{executor.target_type().name()}.starts_with(
            model.substr(0, model.find(word) + word.size() + 1))) {
        return executor;
    }
#endif
    return net::make_strand(executor);
}

}}}} // namespace again::AGAIN_ABI::detail::AGAIN_ASIO
