// A call leaves errno as its last attempt left it.
#pragma once

#include <again/detail/config.hpp>

#include <cerrno>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Puts `errno` back when destroyed, since classifiers, waits and observers may change it.
struct errno_keeper {
    errno_keeper() = default;
    errno_keeper(const errno_keeper&) = delete;
    errno_keeper& operator=(const errno_keeper&) = delete;
    ~errno_keeper() { errno = value; }

    int value = errno;
};

}}} // namespace again::AGAIN_ABI::detail
