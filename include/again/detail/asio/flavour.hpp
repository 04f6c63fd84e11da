// Standalone Asio, or Boost.Asio if AGAIN_USE_BOOST_ASIO is defined.
#pragma once

#include <again/detail/config.hpp>

#include <utility> // Older Asio uses std::exchange without including this.

#ifdef AGAIN_USE_BOOST_ASIO
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#define AGAIN_ASIO boost_asio
#elif __has_include(<asio/version.hpp>)
#include <asio/bind_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <asio/dispatch.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/multiple_exceptions.hpp>
#include <asio/post.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>
#define AGAIN_ASIO standalone_asio
#else
#error "again: install Asio 1.22 or later, or define AGAIN_USE_BOOST_ASIO for Boost 1.81 or later"
#endif

#if !defined(ASIO_HAS_CO_AWAIT) && !defined(BOOST_ASIO_HAS_CO_AWAIT)
#error "again: with clang, Asio needs -DASIO_HAS_CO_AWAIT -DASIO_HAS_STD_COROUTINE"
#endif

// A namespace for each flavour, so that one program may hold both.
namespace again { inline namespace AGAIN_ABI { namespace detail { inline namespace AGAIN_ASIO {

#ifdef AGAIN_USE_BOOST_ASIO
namespace net = ::boost::asio;
using net_error = ::boost::system::error_code;
#else
namespace net = ::asio;
using net_error = ::asio::error_code;
#endif

}}}} // namespace again::AGAIN_ABI::detail::AGAIN_ASIO
